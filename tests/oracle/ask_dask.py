"""Runs in the oracles' environment. Reads Dask objects as JSON, and writes the pods that the operator makes.

The operator's own handlers run. What they would send to a cluster is recorded.
"""

import asyncio
import json
import logging
import sys
from types import SimpleNamespace
from unittest import mock

from dask_kubernetes.operator.controller import controller

HANDLERS = {
    "DaskJob": controller.daskjob_create_components,
    "DaskCluster": controller.daskcluster_create_components,
    "DaskWorkerGroup": controller.daskworkergroup_replica_update,
}
created = []


async def recorder(data, namespace):
    async def create():
        created.append(json.loads(json.dumps(data)))

    return mock.AsyncMock(exists=mock.AsyncMock(return_value=False), create=create)


async def nothing_yet(*_, **__):
    for item in ():
        yield item


async def pods(first):
    result = {}
    created.append(first)
    while created:
        item = created.pop()
        if item["kind"] in HANDLERS:
            await HANDLERS[item["kind"]](
                name=item["metadata"]["name"],
                namespace="default",
                meta=SimpleNamespace(**{"labels": {}, "annotations": {}} | item["metadata"]),
                spec=item["spec"],
                body=item,
                new=1,
                patch=SimpleNamespace(status={}),
                logger=logging.getLogger(),
            )
        elif item["kind"] != "Service":
            pod = item["spec"].get("template", item)
            result[pod["metadata"]["labels"]["dask.org/component"]] = pod
    return result


async def main():
    json.dump([await pods(item) for item in json.load(sys.stdin)], sys.stdout)


classes = dict.fromkeys(("Deployment", "Service", "Pod", "DaskCluster", "DaskWorkerGroup"), recorder)
with (
    mock.patch.multiple(controller, **classes),
    mock.patch.multiple("kopf", adopt=mock.Mock(), label=mock.Mock()),
    mock.patch("kr8s.asyncio.get", nothing_yet),
):
    asyncio.run(main())

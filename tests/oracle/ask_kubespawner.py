"""Runs in the oracles' environment. Reads KubeSpawner's settings as JSON, and writes each choice's pod."""

import asyncio
import copy
import itertools
import json
import sys
from unittest import mock

from kubernetes_asyncio.client import ApiClient
from kubespawner import KubeSpawner
from traitlets.config import Config


def spawner_for(settings):
    return KubeSpawner(_mock=True, config=Config({"KubeSpawner": copy.deepcopy(settings)}))


def forms(settings):
    """Yield the name and the user options of each way to fill in the hub's form."""
    spawner = spawner_for(settings)
    profiles = spawner._get_initialized_profile_list(spawner._sorted_dict_values(spawner.profile_list))
    if not profiles:
        yield "main", {}
    for profile in profiles:
        options = profile.get("profile_options", {})
        for chosen in itertools.product(*(option["choices"] for option in options.values())):
            user_options = {"profile": profile["slug"], **dict(zip(options, chosen, strict=True))}
            yield "/".join([profile["slug"], *chosen]), user_options


async def pods(settings, client):
    result = {}
    for name, user_options in forms(settings):
        spawner = spawner_for(settings)
        spawner.user_options = user_options
        await spawner.load_user_options()
        result[name] = client.sanitize_for_serialization(await spawner.get_pod_manifest())
    return result


async def main():
    async with ApiClient() as client:
        answers = [await pods(settings, client) for settings in json.load(sys.stdin)]
    json.dump({"pods": answers, "settings": KubeSpawner.class_trait_names(config=True)}, sys.stdout)


if __name__ == "__main__":
    # No cluster is asked, so no kubeconfig is read.
    with mock.patch("kubespawner.spawner.load_config"), mock.patch("kubespawner.spawner.shared_client"):
        asyncio.run(main())

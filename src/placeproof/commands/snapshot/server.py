"""A snapshot from a running cluster."""

from __future__ import annotations

from functools import cache
from urllib.parse import quote

from placeproof import progress
from placeproof.commands.snapshot import Snapshot, kinds
from placeproof.commands.snapshot.client import Client
from placeproof.data import Json, dig, mapping, maps
from placeproof.model import parameters, versions
from placeproof.model.objects import Kind
from placeproof.pools import autoscaler

PAGE = 500
_TRIES = 3
_ALWAYS_V1 = ("", "apps", "batch", "scheduling.k8s.io", "node.k8s.io", "storage.k8s.io", "policy")
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


class _Refused(Exception):
    pass


def take(context: str, kubeconfig: str | None = None) -> Snapshot:
    client = Client(context, kubeconfig)
    snapshot = Snapshot(kubernetes=versions.release_of(str(client.get("/version").body.get("gitVersion"))))
    if snapshot.kubernetes is None:
        snapshot.unreadable.append("version")
    discovery = _Discovery(client)
    for name, kind in kinds.every_kind():
        version = discovery.version_of(kind)
        if not version:
            continue
        try:
            snapshot.add(_listed(client, name, kind, version, None))
        except _Refused:
            if name == "Node":
                raise client.failure(
                    "does not let you list nodes, so a snapshot would be of no use"
                ) from None
            _add_own(snapshot, client, name, kind, version)
    if not snapshot:
        raise client.failure("lists no node")
    _add_config_maps(snapshot, client)
    return snapshot


def _add_config_maps(snapshot: Snapshot, client: Client) -> None:
    """Ask for each ConfigMap that a policy names, and for those of Kyverno, Kueue and the autoscaler."""
    needed = parameters.named_by(snapshot.saved_policies)
    for namespace, name in (*snapshot.named_config_maps(), ("kube-system", autoscaler.STATUS)):
        path = "/api/v1/configmaps"
        if namespace:
            path = f"/api/v1/namespaces/{quote(namespace, safe='')}/configmaps"
        answer = client.get(path, fieldSelector=f"metadata.name={name}")
        if answer.status != 200 and (namespace, name) in needed:
            snapshot.unreadable.append("configmaps")
        items = maps(answer.body, "items")
        snapshot.add_config_maps({**item, "apiVersion": "v1", "kind": "ConfigMap"} for item in items)


class _Discovery:
    """Says in which version a cluster serves a kind. A refusal to list comes before a 404, so it is asked."""

    def __init__(self, client: Client) -> None:
        self._get = cache(client.get)

    def version_of(self, kind: Kind) -> str | None:
        if kind.group in _ALWAYS_V1:
            return f"{kind.group}/v1" if kind.group else "v1"
        answer = self._get(f"/apis/{kind.group}")
        if answer.status == 404:
            return None
        # A group's preferred version need not have all of its kinds.
        served = [mapping(answer.body, "preferredVersion"), *maps(answer.body, "versions")]
        versions = [str(entry["groupVersion"]) for entry in served if "groupVersion" in entry]
        for version in versions or [f"{kind.group}/v1"]:
            resources = self._get(_root(version))
            if resources.status != 200 or kind.plural in (
                own.get("name") for own in maps(resources.body, "resources")
            ):
                return version
        return None


def _add_own(snapshot: Snapshot, client: Client, name: str, kind: Kind, version: str) -> None:
    """Add a kind's objects in the context's namespace, which users of a shared cluster may often list."""
    try:
        if not kind.namespaced:
            raise _Refused
        snapshot.add(_listed(client, name, kind, version, client.namespace))
        if name not in kinds.OWNERS:
            snapshot.partial[kind.plural] = client.namespace
    except _Refused:
        is_optional = name in kinds.KINDS and kinds.KINDS[name].is_optional
        (snapshot.refused if is_optional else snapshot.unreadable).append(kind.plural)


def _listed(client: Client, name: str, kind: Kind, version: str, namespace: str | None) -> list[Json]:
    """Return a whole list, from one moment. Each page is scrubbed at once, since raw pods are large."""
    plural = kind.plural
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    path = f"{_root(version)}{scope}/{plural}"
    query = {"limit": str(PAGE)}
    if name == "Pod":
        query["fieldSelector"] = _UNFINISHED
    for _ in range(_TRIES):
        items: list[Json] = []
        answer = client.get(path, **query)
        pages = 1
        while answer.status == 200:
            page = ({**item, "apiVersion": version, "kind": name} for item in maps(answer.body, "items"))
            items += filter(None, map(kinds.scrubbed, page))
            token = dig(answer.body, "metadata", "continue")
            if not token:
                return items
            pages += 1
            if pages % 10 == 0:
                progress.say(f"reading {plural}: {len(items):,} so far")
            answer = client.get(path, **query, **{"continue": str(token)})
        if answer.status == 404 and _is_absent(client, version, plural):
            return []
        if answer.status in (403, 404):  # some proxies hide what they refuse
            raise _Refused
    raise client.failure(f"let its list of {plural} expire {_TRIES} times before it was read to the end")


def _is_absent(client: Client, version: str, plural: str) -> bool:
    """Say whether discovery shows that the cluster has no such kind. Every cluster has the core kinds."""
    if version == "v1":
        return False
    answer = client.get(_root(version))
    served = [resource.get("name") for resource in maps(answer.body, "resources")]
    return answer.status != 403 and plural not in served


def _root(version: str) -> str:
    return "/api/v1" if version == "v1" else f"/apis/{quote(version)}"

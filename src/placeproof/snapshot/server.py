"""A snapshot from a running cluster."""

from __future__ import annotations

from urllib.parse import quote

from placeproof import progress
from placeproof.data import Json, dig, maps
from placeproof.model import versions
from placeproof.snapshot import Snapshot, kinds
from placeproof.snapshot.client import Client

PAGE = 500
_TRIES = 3
_UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"


class _Refused(Exception):
    pass


def take(context: str, kubeconfig: str | None = None) -> Snapshot:
    client = Client(context, kubeconfig)
    snapshot = Snapshot(kubernetes=versions.release_of(str(client.get("/version").body.get("gitVersion"))))
    if snapshot.kubernetes is None:
        snapshot.unreadable.append("version")
    for name, kept in kinds.KINDS.items():
        if not (version := _served(client, kept.kind.group)):
            continue
        try:
            snapshot.add(_listed(client, name, version, None))
        except _Refused:
            if name == "Node":
                raise client.failure(
                    "does not let you list nodes, so a snapshot would be of no use"
                ) from None
            _add_own(snapshot, client, name, version)
    if not snapshot:
        raise client.failure("lists no node")
    return snapshot


def _served(client: Client, group: str) -> str | None:
    """A group's version. A refusal to list comes before a 404, so only discovery shows what is absent."""
    if group != "karpenter.sh":
        return f"{group}/v1" if group else "v1"
    answer = client.get(f"/apis/{group}")
    preferred = dig(answer.body, "preferredVersion", "groupVersion") or f"{group}/v1"
    return None if answer.status == 404 else str(preferred)


def _add_own(snapshot: Snapshot, client: Client, name: str, version: str) -> None:
    """On a shared cluster, users may often see their own namespace."""
    kind = kinds.KINDS[name].kind
    try:
        if not kind.namespaced:
            raise _Refused
        snapshot.add(_listed(client, name, version, client.namespace))
        snapshot.partial[kind.plural] = client.namespace
    except _Refused:
        snapshot.unreadable.append(kind.plural)


def _listed(client: Client, name: str, version: str, namespace: str | None) -> list[Json]:
    """A whole list, from one moment. Each page is scrubbed at once: raw pods are twenty times the size."""
    plural = kinds.KINDS[name].kind.plural
    scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
    path = f"{'/apis' if '/' in version else '/api'}/{quote(version)}{scope}/{plural}"
    first = {"limit": str(PAGE), **({"fieldSelector": _UNFINISHED} if name == "Pod" else {})}
    for _ in range(_TRIES):
        found: list[Json] = []
        answer, pages = client.get(path, **first), 1
        if answer.status == 404:  # this version has no such kind
            return []
        while answer.status == 200:
            page = ({**item, "apiVersion": version, "kind": name} for item in maps(answer.body, "items"))
            found += filter(None, map(kinds.scrubbed, page))
            if not (token := dig(answer.body, "metadata", "continue")):
                return found
            if (pages := pages + 1) % 10 == 0:
                progress.say(f"reading {plural}: {len(found):,} so far")
            answer = client.get(path, **first, **{"continue": str(token)})
        if answer.status == 403:
            raise _Refused
    raise client.failure(f"let its list of {plural} expire {_TRIES} times before it was read to the end")

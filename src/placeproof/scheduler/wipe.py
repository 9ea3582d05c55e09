"""Clears a plane of what was created behind the harness's back: by a fixture's user, or by a kept run."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import quote

from placeproof.controlplane.api import KINDS, Api, collection_of, each, url_of
from placeproof.controlplane.base import Plane
from placeproof.data import Json
from placeproof.scheduler.manifests import bare
from placeproof.scheduler.sentinels import GUARDED, HOME, PARAMETERS
from placeproof.scheduler.state import BLANK, SYSTEM_PRIORITIES

_LASTING = ("default", "kube-system", "kube-public", "kube-node-lease")
# The control plane writes these for itself, some of them a while after it starts.
_SELF_MADE = (
    *("apiservices", "leases", "flowschemas", "prioritylevelconfigurations", "ipaddresses", "servicecidrs"),
    *("endpoints", "endpointslices", "certificatesigningrequests"),
)


def listing(api: Api, kinds: Iterable[str]) -> list[Json]:
    return [item for items in each(api.items, kinds) for item in items]


def other_kinds(api: Api) -> set[str]:
    """Return the address of every object of a kind that `everything` does not know."""
    groups = api.must("GET", "/apis")["groups"]
    roots = ["/api/v1", *(f"/apis/{group['preferredVersion']['groupVersion']}" for group in groups)]
    skipped = {*_SELF_MADE, *(kind.plural for kind in KINDS.values())}

    def addresses(root: str) -> list[str]:
        # An extension's group may have no server behind it.
        kinds = api.attempt("GET", root).body.get("resources") or ()
        plurals = {kind["name"] for kind in kinds if {"list", "delete"} <= set(kind["verbs"])} - skipped
        return [
            _address(root, plural, item["metadata"])
            for plural in plurals
            for item in api.attempt("GET", f"{root}/{plural}").body.get("items") or ()
            if not _is_system(plural, item["metadata"])
        ]

    return {address for group in each(addresses, roots) for address in group}


def remove(api: Api, addresses: set[str]) -> None:
    """Delete objects. Webhooks go first, as they could refuse the rest, and definitions go last."""
    hooks = {address for address in addresses if "webhookconfigurations/" in address}
    definitions = {address for address in addresses if "/customresourcedefinitions/" in address}
    for group in (hooks, addresses - hooks - definitions, definitions):
        each(api.delete, group)


def _address(root: str, plural: str, metadata: Json) -> str:
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    return f"{root}{scope}/{plural}/{quote(metadata['name'], safe='')}"


def _is_system(plural: str, metadata: Json) -> bool:
    is_default_role = "kubernetes.io/bootstrapping" in metadata.get("labels", {})
    return is_default_role or (plural, metadata["name"]) == ("services", "kubernetes")


def everything(plane: Plane) -> set[str]:
    """Remove every object of the known kinds, and return the kinds that had any."""
    api = plane.api
    doomed = [item for item in listing(api, KINDS) if not _is_fixed(item, plane)]
    for item in doomed:
        if item["kind"] in ("LimitRange", "ResourceQuota"):  # see State._prepare_namespace
            api.must("POST", collection_of(item), bare(item["kind"], BLANK), allow=409)
    each(lambda item: api.delete(url_of(item)), [item for item in doomed if item["kind"] != "Namespace"])
    each(lambda item: _remove_namespace(api, item), [item for item in doomed if item["kind"] == "Namespace"])
    return {item["kind"] for item in doomed}


def _remove_namespace(api: Api, item: Json) -> None:
    path = url_of(item)
    name = item["metadata"]["name"]
    if name in _LASTING:
        api.must("PUT", path, bare("Namespace", name))
    else:
        # No namespace controller runs, so its finalizer is lifted here.
        api.must("PUT", f"{path}/finalize", bare("Namespace", name, spec={"finalizers": []}), allow=409)
        api.delete(path)
        api.delete(path)


def is_harness(item: Json) -> bool:
    metadata = item["metadata"]
    names = (HOME, GUARDED, PARAMETERS, BLANK, *SYSTEM_PRIORITIES)
    return metadata["name"] in names or (metadata.get("namespace"), metadata["name"]) == (HOME, "sentinel")


def _is_fixed(item: Json, plane: Plane) -> bool:
    if item["kind"] in ("Node", "CSINode"):
        return item["metadata"]["name"] in plane.workers
    if item["kind"] in ("ServiceAccount", "ConfigMap", "Secret"):
        return bool(item["metadata"]["namespace"].startswith(("kube-", "placeproof-")))
    return is_harness(item)

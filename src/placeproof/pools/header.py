"""What a snapshot says of itself: its version, and what it lacks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from placeproof.data import Json, dig, place, spelling
from placeproof.errors import input_error, listed
from placeproof.model import versions
from placeproof.model.remarks import Caution, Code, Remark
from placeproof.policy.base import validate
from placeproof.policy.snapshot import Header


def is_header(item: Json) -> bool:
    return item.get("kind") == "Snapshot" and str(item.get("apiVersion")).startswith("placeproof/")


def read(item: Json) -> tuple[str | None, list[Remark]]:
    """Return the minor version to run, and the notes for every report."""
    header = validate(Header, item)
    notes: list[Remark] = [Caution(Code.PARTIAL_SNAPSHOT, text) for text in _gaps(header)]
    if header.kubernetes is None:
        return None, notes
    version = spelling(item, "kubernetes")
    own = versions.minor_of(version)
    if not own:
        fix = 'Write one such as "1.34.3".'
        raise input_error(header.at("kubernetes"), f"{version!r} is not a version", fix)
    minor = versions.nearest(own)
    if minor != own:
        text = f"the snapshot's Kubernetes {version} cannot be run; the nearest is {minor}"
        notes.insert(0, Caution(Code.OTHER_VERSION, text))
    return minor, notes


def _gaps(header: Header) -> Iterator[str]:
    if header.unreadable:
        yield f"the snapshot lacks lists that it could not read: {', '.join(header.unreadable)}"
    for namespace in sorted(set(header.partial.values())):
        names = ", ".join(name for name, only in header.partial.items() if only == namespace)
        yield f"the snapshot could read these only in the namespace {namespace}: {names}"
    if header.unsized:
        yield f"the snapshot lacks nodes that had not reported a size: {listed(header.unsized)}"


def of_kubelets(nodes: Iterable[Json]) -> tuple[str | None, list[Remark]]:
    """Return the minor to run for a dump with no header. No kubelet is newer than its API server."""
    reported = {}
    for node in nodes:
        minor = versions.minor_of(str(dig(node, "status", "nodeInfo", "kubeletVersion")))
        if minor:
            reported[minor] = place(node["status"]["nodeInfo"], "kubeletVersion")
    if not reported:
        return None, []
    newest = max(reported, key=lambda minor: int(minor.removeprefix("1.")))
    nearest = versions.nearest(newest)
    cause = f"the nodes' Kubernetes {newest} cannot be run; the nearest is {nearest}"
    return nearest, [] if nearest == newest else [Caution(Code.OTHER_VERSION, cause, reported[newest])]

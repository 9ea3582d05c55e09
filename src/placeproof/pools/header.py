"""What a snapshot says of itself: its version, and what it lacks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from placeproof.data import Json, dig, place, spelling
from placeproof.errors import input_error, listed
from placeproof.model import versions
from placeproof.model.codes import Code
from placeproof.model.objects import APPLIED
from placeproof.model.remarks import Doubt, Effect, Note, Remark, assumed
from placeproof.model.traits import TELLING_ANNOTATIONS
from placeproof.model.unread import effect_of_applied
from placeproof.policy.base import validate
from placeproof.policy.snapshot import Header

ANNOTATIONS = "annotations"  # under `keeps`: pods have those that make them critical
_TAKE_AGAIN = "Take it again once that can be read, or add what is missing under a Cluster."
_EFFECTS = {
    **{kind.plural: effect_of_applied(name) for name, kind in APPLIED.items()},
    **dict.fromkeys(("pods", "version"), Effect.CROWD),
    **dict.fromkeys(("nodes", "nodepools", "computeclasses", "ec2nodeclasses"), Effect.ADD_NODES),
}


def is_header(item: Json) -> bool:
    return item.get("kind") == "Snapshot" and str(item.get("apiVersion")).startswith("placeproof/")


def read(item: Json) -> tuple[str | None, list[Remark]]:
    """Return the minor version to run, and the notes for every report."""
    header = validate(Header, item)
    notes: list[Remark] = [
        assumed(Code.PARTIAL_SNAPSHOT, text, place(item), _TAKE_AGAIN, could=could)
        for text, could in _gaps(header)
    ]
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
        notes.insert(0, Note(Code.OTHER_VERSION, text))
    return minor, notes


def kept_annotations(items: Iterable[Json]) -> frozenset[str] | None:
    """Return the only annotations that the pods among some objects have kept. A dump has kept them all."""
    headers = [validate(Header, item) for item in filter(is_header, items)]
    if not headers:
        return None
    return frozenset(TELLING_ANNOTATIONS if all(ANNOTATIONS in own.keeps for own in headers) else ())


def gaps_in_pods(item: Json) -> Iterator[Doubt]:
    """Yield what a snapshot may lack of the pods that run."""
    header = validate(Header, item)
    lacking = {*header.unreadable, *header.partial}
    if "pods" in lacking:
        text = "the snapshot lacks pods that it could not read"
        yield assumed(Code.PARTIAL_SNAPSHOT, text, place(item), _TAKE_AGAIN, could=Effect.ADD_PODS)
    if ANNOTATIONS not in header.keeps or "poddisruptionbudgets" in lacking:
        what = "disruption budgets" if ANNOTATIONS in header.keeps else "annotations"
        text = f"the snapshot lacks the {what} that make a pod critical"
        yield assumed(Code.TRIMMED_PODS, text, place(item), "Take it again.", could=Effect.CROWD)


def _gaps(header: Header) -> Iterator[tuple[str, Effect]]:
    if header.unreadable:
        names = ", ".join(header.unreadable)
        yield f"the snapshot lacks lists that it could not read: {names}", _effect_of(header.unreadable)
    for namespace in sorted(set(header.partial.values())):
        lists = [name for name, only in header.partial.items() if only == namespace]
        text = f"the snapshot could read these only in the namespace {namespace}: {', '.join(lists)}"
        yield text, _effect_of(lists)
    if header.unsized:
        yield (
            f"the snapshot lacks nodes that had not reported a size: {listed(header.unsized)}",
            Effect.ADD_NODES,
        )


def _effect_of(lists: Iterable[str]) -> Effect:
    """Return what the objects of some lists could do. A list goes by its plural, such as pods."""
    could = Effect(0)
    for name in lists:
        could |= _EFFECTS.get(name, Effect.MOVE)
    return could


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
    return nearest, [] if nearest == newest else [Note(Code.OTHER_VERSION, cause, reported[newest])]

"""Exclusive topology, as JobSet and LeaderWorkerSet give it: one group of pods to each rack or pool."""

from __future__ import annotations

import hashlib

from placeproof.data import Json, copy
from placeproof.errors import Location
from placeproof.model.codes import Code
from placeproof.model.podspec import REQUIRED
from placeproof.model.remarks import Doubt, Remark
from placeproof.model.shapes import child, items


def group_key(namespace: str, name: str) -> str:
    """Return the label value by which both controllers know a group."""
    return hashlib.sha1(f"{namespace}/{name}".encode(), usedforsecurity=False).hexdigest()


def scenario_notes(groups: int, at: Location) -> tuple[Remark, ...]:
    """Say that a scenario cannot tell several groups apart, since all its replicas share one template."""
    if groups <= 1:
        return ()
    cause = f"each of these {groups} groups needs a domain of its own, and a scenario puts them in one"
    return (Doubt(Code.UNMODELLED_FIELD, cause, at, "Give each group as a workload of its own."),)


def keep_together(pod: Json, label: str, topology_key: str, at: Location, *, everywhere: bool) -> None:
    """Require the domain of the pod's own group, which `label` names, and one with no other group.

    `everywhere` counts the groups of all namespaces.
    """
    own_group = [pod["metadata"]["labels"][label]]
    selectors = {
        "podAffinity": [{"key": label, "operator": "In", "values": own_group}],
        "podAntiAffinity": [
            {"key": label, "operator": "Exists"},
            {"key": label, "operator": "NotIn", "values": own_group},
        ],
    }
    for side, expressions in selectors.items():
        term: Json = {"labelSelector": {"matchExpressions": expressions}, "topologyKey": topology_key}
        if everywhere:
            term["namespaceSelector"] = {}
        terms = items(child(child(pod["spec"], "affinity"), side), REQUIRED)
        terms.append(copy(term, at=at, note="exclusive topology"))

"""What every reader of pools is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from placeproof.data import Json, Map
from placeproof.errors import Location
from placeproof.files.intake import Intake
from placeproof.model.notes import Note, unproven
from placeproof.model.pool_specs import Diversion, PoolSpec
from placeproof.model.unread import Unread, ignore_line, not_judged

ANY_NODE_POOL = "*"  # as a missing pool, any of Karpenter's stands in for it
CLUSTER = "KubernetesCluster"  # the kind under which `ignore` leaves out a cluster with its pools
_DESCRIBE = "Describe its nodes under the Cluster's pools, and then leave it out."


@dataclass(frozen=True)
class Reading:
    """What a reader may know besides its own document."""

    intake: Intake
    provider: str = "none"
    variables: Mapping[str, Any] = field(default_factory=Map)
    node_classes: Sequence[Json] = ()  # those that a NodePool may refer to

    def ignores(self, kind: str, name: str, at: Location) -> bool:
        """Return whether an `ignore` entry leaves out a part of the code, and record it if so."""
        return not self.intake.kept([_as_object(kind, name, at)])

    def unread(self, kind: str, name: str, at: Location, cause: str, fix: str = _DESCRIBE) -> list[Unread]:
        """Return the record of a part of the code that cannot be read, unless it is ignored."""
        if self.ignores(kind, name, at):
            return []
        item = _as_object(kind, name, at)
        return [not_judged(item, unproven("unread-object", cause, at, f"{fix} {ignore_line(item)}"))]

    def skipped(self, kind: str, name: str, at: Location, cause: str, fix: str) -> list[Unread]:
        """Return the record of a part of the code that gets a warning, unless it is ignored."""
        records = self.unread(kind, name, at, cause, fix)
        return [replace(record, note=replace(record.note, severity="warning")) for record in records]

    def expects_node_pools(self, kind: str, name: str, at: Location) -> Pools:
        """Return what it means that some code installs Karpenter."""
        cause = "this installs Karpenter, and the cluster's files hold no NodePool"
        records = self.unread(
            kind, name, at, cause, "Name the NodePools' files under the Cluster's nodes too."
        )
        return Pools(missing={ANY_NODE_POOL: records[0]} if records else {})


def _as_object(kind: str, name: str, at: Location) -> Json:
    return Map({"apiVersion": "placeproof/code", "kind": kind, "metadata": {"name": name}}, at)


@dataclass
class Pools:
    """What readers give."""

    specs: list[PoolSpec] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    diversions: list[Diversion] = field(default_factory=list)
    objects: list[Json] = field(default_factory=list)  # Kubernetes objects that the code applies
    node_classes: list[Json] = field(default_factory=list)
    # Pools that the code speaks of and does not describe. Each counts unless another file has it.
    missing: dict[str, Unread] = field(default_factory=dict)
    clusters: dict[str, Location] = field(default_factory=dict)  # those that the code creates, by name

    def extend(self, other: Pools) -> None:
        self.specs += other.specs
        self.notes += other.notes
        self.unread += other.unread
        self.diversions += other.diversions
        self.objects += other.objects
        self.node_classes += other.node_classes
        self.missing |= other.missing
        self.clusters |= other.clusters

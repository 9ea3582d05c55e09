"""One pod in a scenario, and what has become of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from placeproof.data import Json, dig
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Pod

Fate = Literal["waiting", "bound", "gated", "rejected", "evicted", "preempted", "deleted"]


@dataclass(eq=False)
class Replica:
    label: str
    pod: Pod
    body: Json  # as it was last submitted, under its name in the cluster
    owner: str = ""  # equal for the replicas of one controller that a PodDisruptionBudget can count
    ordinal: int = 0
    dumped: bool = False
    admitted: Json | None = None
    fate: Fate = "waiting"
    node: str = ""
    message: str = ""
    rivals: frozenset[str] = frozenset()  # the nodes that tied for it, its own included
    deadline: int | None = None  # seconds that the eviction controller gave it
    was_preempted: bool = False  # unlike its fate, this outlasts a later deletion
    refused_in: int = -1  # the world's epoch when the scheduler last refused it
    names: list[str] = field(default_factory=list)  # every name that it has had

    @property
    def key(self) -> str:
        return f"{namespace_of(self.body)}/{self.body['metadata']['name']}"

    @property
    def priority(self) -> int:
        value = dig(self.admitted, "spec", "priority")
        return value if isinstance(value, int) else 0

    @property
    def doomed(self) -> bool:
        """Given time to leave. Whether that has run out depends on the clock, so no result may."""
        return bool(self.deadline) and self.fate in ("bound", "evicted")

    def __str__(self) -> str:
        if self.doomed:
            return f"is on {self.node}, to be evicted after {self.deadline}s"
        state = {
            "waiting": "is Pending",
            "bound": f"is on {self.node}",
            "gated": "is held by a scheduling gate",
            "rejected": "was rejected",
            "evicted": f"was evicted from {self.node} at once",
            "preempted": f"was preempted on {self.node}",
            "deleted": "was deleted",
        }[self.fate]
        return f"{state}: {self.message}" if self.message else state

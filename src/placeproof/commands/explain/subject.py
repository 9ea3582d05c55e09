"""One pod with the scheduler's answers, and what the rest of this package looks up about it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from placeproof.commands.explain.capacity import Room, Shortage
from placeproof.data import Json
from placeproof.model.cluster import Node
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.pod import Pod
from placeproof.model.requests import Amounts, requests
from placeproof.model.verdict import Verdict


@dataclass(frozen=True)
class Subject:
    pod: Pod
    verdict: Verdict  # with each check's own answer
    room: Room

    @property
    def admitted(self) -> Json:
        return self.verdict.admitted or {}

    @cached_property
    def wanted(self) -> Amounts:
        return requests(self.admitted)

    def shortages(self, node: Node) -> list[Shortage]:
        return self.room.shortages(self.wanted, node)

    def too_big_for(self, node: Node) -> bool:
        """Say whether the pod would not fit on a node even if it were empty."""
        return any(shortage.wanted > shortage.size for shortage in self.shortages(node))

    def refusing(self, node: Node) -> tuple[str, ...]:
        """Return the checks that the scheduler says refuse a node."""
        checks = self.verdict.checks or {}
        return tuple(check for check, passed in checks.items() if node.name not in passed)

    def find(self, kind: str, name: object) -> Json:
        """Return an object that the pod can see, or an empty map."""
        namespace = namespace_of(self.admitted) if kind.endswith("Claim") else "default"
        return self._objects.get((kind, namespace, str(name)), {})

    @cached_property
    def _objects(self) -> dict[tuple[str, str, str], Json]:
        objects = (*self.verdict.cluster.objects, *self.pod.objects)
        return {(item["kind"], namespace_of(item), name_of(item)): item for item in objects}

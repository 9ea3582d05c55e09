"""The ways to break an object that changes pods: a mutating policy, or one of Kueue's flavors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from placeproof.commands.mutate.mutants import Mutation
from placeproof.data import Json, copy, mapping, place
from placeproof.model.cluster import Cluster
from placeproof.model.unread import title

_POLICIES = (
    *("ClusterPolicy", "Policy", "MutatingPolicy", "MutatingAdmissionPolicy"),
    *("Assign", "AssignMetadata", "ModifySet"),
)
_FLAVOR_KEYS = {"nodeLabels": "flavor-labels-dropped", "tolerations": "flavor-tolerations-dropped"}


@dataclass(frozen=True)
class PolicyMutant:
    """An object taken away, with `instead` in its place."""

    mutation: Mutation
    item: Json
    instead: tuple[Json, ...]

    def applied(self, cluster: Cluster) -> Cluster:
        alternatives = (replace(own, mutators=self._broken(own.mutators)) for own in cluster.alternatives)
        return replace(cluster, mutators=self._broken(cluster.mutators), alternatives=tuple(alternatives))

    def _broken(self, items: tuple[Json, ...]) -> tuple[Json, ...]:
        broken: list[Json] = []
        for item in items:
            broken += self.instead if item == self.item else [item]
        return tuple(broken)


def mutants_of(cluster: Cluster) -> Iterator[PolicyMutant]:
    """Yield a mutant without each policy, and mutants without each flavor's labels and tolerations."""
    seen: list[Json] = []
    for item in cluster.all_mutators:
        if item in seen:
            continue
        seen.append(item)
        if item["kind"] in _POLICIES:
            mutation = Mutation("policy-removed", f"{title(item)} is removed", str(place(item)))
            yield PolicyMutant(mutation, item, ())
        elif item["kind"] == "ResourceFlavor":
            yield from _of_flavor(item)


def _of_flavor(flavor: Json) -> Iterator[PolicyMutant]:
    for key, kind in _FLAVOR_KEYS.items():
        if mapping(flavor, "spec").get(key):
            broken = copy(flavor)
            del broken["spec"][key]
            mutation = Mutation(kind, f"{title(flavor)} loses its {key}", str(place(flavor["spec"], key)))
            yield PolicyMutant(mutation, flavor, (broken,))

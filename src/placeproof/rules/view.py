"""A policy's pods on one cluster, pool by pool."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from placeproof.errors import Invalid
from placeproof.model.cluster import Cluster
from placeproof.model.coverage import Coverage, left_out, pool_keys
from placeproof.model.nodesets import NodeSet
from placeproof.model.notes import Note, distinct
from placeproof.model.pod import Gap, Pod
from placeproof.model.verdict import Verdict
from placeproof.rules.nodes import Nodes


@dataclass(frozen=True, eq=False)
class View:
    policy: str
    cluster: Cluster
    pods: Sequence[Pod]
    node_sets: Mapping[str, NodeSet] = field(default_factory=dict)
    gaps: Sequence[Gap] = ()
    own_notes: Sequence[Note] = ()
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # by id, for the pods asked about so far

    @cached_property
    def by_id(self) -> dict[str, Pod]:
        return {pod.id: pod for pod in self.pods}

    @cached_property
    def pools(self) -> dict[str, frozenset[str]]:
        return {pool: frozenset(node.name for node in nodes) for pool, nodes in self.cluster.pools.items()}

    @cached_property
    def special(self) -> dict[str, frozenset[str]]:
        """The nodes that are dear to reach by mistake, as the policy defines them."""
        return {"spot": self._named("spot"), "GPU": self._named("gpu")}

    @property
    def judged(self) -> list[tuple[Pod, Verdict]]:
        return [(pod, self.verdicts[pod.id]) for pod in self.pods if pod.id in self.verdicts]

    @property
    def notes(self) -> list[Note]:
        """Return all that a report should say of the cluster, and of the pods that were asked about."""
        notes = [*self.cluster.notes, *self.own_notes, *left_out(self.cluster, self.gaps)]
        for pod_id, verdict in self.verdicts.items():
            notes += [*self.by_id[pod_id].notes, *verdict.notes]
        return distinct(notes)

    def traits(self, nodes: frozenset[str]) -> tuple[str, ...]:
        return tuple(trait for trait, members in self.special.items() if not members.isdisjoint(nodes))

    def _named(self, name: str) -> frozenset[str]:
        try:
            return Nodes(self.cluster, self.node_sets).maybe(name)
        except Invalid:  # a wrong definition is for the rule that uses it to report
            return frozenset()


def coverage_of(views: Iterable[View]) -> Coverage:
    coverage = Coverage()
    for view in views:
        pods = ((view.policy, pod_id) for pod_id in view.verdicts)
        coverage.add(pods, pool_keys(view.cluster), left_out(view.cluster, view.gaps))
    return coverage


def guards(verdict: Verdict, nodes: Iterable[str]) -> tuple[str, ...]:
    """Return the checks that each, on its own, refuse all of these nodes."""
    names = frozenset(nodes)
    return tuple(check for check, passed in (verdict.checks or {}).items() if names and not passed & names)

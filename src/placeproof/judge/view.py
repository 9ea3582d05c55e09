"""A policy's pods on one cluster, pool by pool."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from placeproof.errors import Invalid
from placeproof.judge.nodes import Nodes
from placeproof.model.cluster import Cluster
from placeproof.model.nodesets import NodeSet
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict


@dataclass(frozen=True, eq=False)
class View:
    policy: str
    cluster: Cluster
    pods: Sequence[Pod]
    node_sets: Mapping[str, NodeSet] = field(default_factory=dict)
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

    def traits(self, nodes: frozenset[str]) -> tuple[str, ...]:
        return tuple(trait for trait, members in self.special.items() if not members.isdisjoint(nodes))

    def _named(self, name: str) -> frozenset[str]:
        try:
            return Nodes(self.cluster, self.node_sets).maybe(name)
        except Invalid:  # a wrong definition is for the rule that uses it to report
            return frozenset()


def guards(verdict: Verdict, nodes: Iterable[str]) -> tuple[str, ...]:
    """The checks that each, on its own, refuse all of these nodes."""
    names = frozenset(nodes)
    return tuple(check for check, passed in (verdict.checks or {}).items() if names and not passed & names)

"""What Kubernetes said about one pod."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from placeproof.data import Json
from placeproof.model.cluster import Cluster
from placeproof.model.notes import Note

Outcome = Literal["schedulable", "unschedulable", "rejected", "bypassed", "gated"]
# Which checks' own verdicts are wanted: all, none, or those named.
Checks = bool | Sequence[str]
# Node to score plugin to weighted score.
Scores = Mapping[str, Mapping[str, int]]
# The plugins that score what a pod or a node asks for; the others score size, load and images.
STATED = ("TaintToleration", "NodeAffinity", "PodTopologySpread", "InterPodAffinity")


@dataclass(frozen=True, kw_only=True)
class Verdict:
    outcome: Outcome
    nodes: frozenset[str] = field(default=frozenset(), repr=False)
    message: str = ""  # Kubernetes' own
    cluster: Cluster = field(repr=False, compare=False)
    admitted: Json | None = field(default=None, repr=False, compare=False)
    # Only when asked for, and only for a pod that reaches the scheduler:
    checks: Mapping[str, frozenset[str]] | None = field(default=None, repr=False)  # the nodes each lets by
    scores: Scores | None = field(default=None, repr=False)  # empty unless several nodes are eligible
    notes: tuple[Note, ...] = ()

    @property
    def eligible(self) -> list[str]:
        return sorted(self.nodes)

    @property
    def pools(self) -> list[str]:
        return list(self.cluster.pools_of(self.nodes))

    @property
    def scheduled(self) -> bool:
        """Whether the scheduler had a say."""
        return self.outcome in ("schedulable", "unschedulable")


def best(scores: Scores, plugins: tuple[str, ...] | None = None) -> frozenset[str]:
    """The nodes that tie for the highest total, from all plugins or from some."""
    totals = {
        node: sum(score for plugin, score in parts.items() if plugins is None or plugin in plugins)
        for node, parts in scores.items()
    }
    top = max(totals.values())
    return frozenset(node for node, total in totals.items() if total == top)

"""What Kubernetes said about one pod."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from placeproof.data import Json
from placeproof.model.changes import Change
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
    changes: tuple[Change, ...] = field(default=(), repr=False, compare=False)  # by policies and queues
    # A DaemonSet's template, if its controller rules out nodes that the admitted pod could use.
    daemon_template: Json | None = field(default=None, repr=False, compare=False)
    # The verdicts that this one unites: for each replica, Kueue flavor and case. Empty if there is one.
    ways: tuple[Verdict, ...] = field(default=(), repr=False, compare=False)
    # If admission could end in several ways by chance, the verdict in each case. A rule must hold in all.
    cases: tuple[Verdict, ...] = field(default=(), repr=False, compare=False)
    # For a pod of Volcano, KAI or YuniKorn: that name, and the nodes that taints and affinity leave open.
    other_scheduler: str = field(default="", repr=False, compare=False)
    unguarded: frozenset[str] = field(default=frozenset(), repr=False, compare=False)
    case: str = ""  # a clause such as "when the policy a runs before b"

    @property
    def eligible(self) -> list[str]:
        return sorted(self.nodes)

    @property
    def pools(self) -> list[str]:
        return list(self.cluster.pools_of(self.nodes))

    @property
    def scheduled(self) -> bool:
        """Return whether the scheduler had a say."""
        return self.outcome in ("schedulable", "unschedulable")

    @property
    def admitted_pods(self) -> list[Json]:
        """Return every form in which the pod can leave admission. `admitted` is the least confined."""
        return [way.admitted for way in self.ways or (self,) if way.admitted]

    def way_to(self, node: str, check: str | None = None) -> Verdict:
        """Return the verdict of a form of the pod that reaches a node, or that passes one check there."""
        for way in self.ways:
            passed = (way.checks or {}).get(check, frozenset()) if check else way.nodes
            if node in passed:
                return way
        return self


def best(scores: Scores, plugins: tuple[str, ...] | None = None) -> frozenset[str]:
    """Return the nodes that tie for the highest total, from all plugins or from some."""
    totals = {
        node: sum(score for plugin, score in parts.items() if plugins is None or plugin in plugins)
        for node, parts in scores.items()
    }
    top = max(totals.values())
    return frozenset(node for node, total in totals.items() if total == top)

"""The scheduler's scores."""

from __future__ import annotations

from collections.abc import Mapping

# Node to score plugin to weighted score.
Scores = Mapping[str, Mapping[str, int]]

# The plugins that score what a pod or a node asks for; the others score size, load and images.
STATED = ("TaintToleration", "NodeAffinity", "PodTopologySpread", "InterPodAffinity")


def best(scores: Scores, plugins: tuple[str, ...] | None = None) -> frozenset[str]:
    """Return the nodes that tie for the highest total, from all plugins or from some."""
    totals = {
        node: sum(score for plugin, score in parts.items() if plugins is None or plugin in plugins)
        for node, parts in scores.items()
    }
    top = max(totals.values())
    return frozenset(node for node, total in totals.items() if total == top)

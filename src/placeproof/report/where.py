"""Pods by pools."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache

from placeproof import text
from placeproof.data import Json
from placeproof.errors import listed
from placeproof.model import notes
from placeproof.model.cluster import Cluster
from placeproof.model.pod import identity
from placeproof.rules.view import View, coverage_of

_MOST_COLUMNS = 12


def cells(cluster: Cluster, nodes: frozenset[str]) -> list[str]:
    """Return a cell for each pool: yes, how many of its nodes, or a dash."""
    counts = Counter(cluster.by_name[name].pool for name in nodes)
    return [_cell(counts[pool], len(members)) for pool, members in cluster.pools.items()]


def _cell(eligible: int, size: int) -> str:
    if not eligible:
        return "-"
    return "yes" if eligible == size else f"{eligible}/{size}"


def as_text(views: Sequence[View], ran_on: dict[str, str]) -> str:
    blocks = []
    for view in views:
        title = f"{view.cluster.name} (provider {view.cluster.provider}), {text.ran_on(ran_on)}"
        parts = [[title], _grid(view), messages(view), text.note_lines(view.notes)]
        blocks += ["\n".join(part) for part in parts if part]
    return "\n\n".join([*blocks, str(coverage_of(views))])


def messages(view: View) -> list[str]:
    """Return what Kubernetes said of each pod that it refused."""
    return [f"{pod.id}: {verdict.message}" for pod, verdict in view.judged if verdict.message]


def _grid(view: View) -> list[str]:
    cluster = view.cluster
    wide = len(cluster.pools) > _MOST_COLUMNS

    @cache
    def row(nodes: frozenset[str]) -> list[str]:
        return [listed(cluster.pools_of(nodes)) or "-"] if wide else cells(cluster, nodes)

    head = ["POD", *(["POOLS"] if wide else cluster.pools), "OUTCOME"]
    rows = ([pod.id, *row(verdict.nodes), verdict.outcome] for pod, verdict in view.judged)
    return text.table([head, *rows])


def as_json(views: Sequence[View], ran_on: dict[str, str]) -> Json:
    in_order = cache(sorted)
    return {
        **ran_on,
        **coverage_of(views).as_json(),
        "clusters": [
            {"name": view.cluster.name, "provider": view.cluster.provider, **notes.as_json(view.notes)}
            for view in views
        ],
        "pods": [
            {
                **identity(pod),
                "cluster": view.cluster.name,
                "outcome": verdict.outcome,
                "eligible": in_order(verdict.nodes),
                "pools": verdict.pools,
                "message": verdict.message,
            }
            for view in views
            for pod, verdict in view.judged
        ],
    }

"""Pods by pools."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from placeproof import text
from placeproof.data import Json
from placeproof.errors import listed
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Pod, identity
from placeproof.model.verdict import Verdict

_MOST_COLUMNS = 12


@dataclass(frozen=True)
class Placement:
    """Every pod's verdict on one cluster."""

    cluster: Cluster
    judged: Sequence[tuple[Pod, Verdict]]

    @property
    def notes(self) -> list[str]:
        own = (note for pod, verdict in self.judged for note in (*pod.notes, *verdict.notes))
        return list(dict.fromkeys([*self.cluster.notes, *own]))


def cells(cluster: Cluster, nodes: frozenset[str]) -> list[str]:
    """For each pool: yes, how many of its nodes, or a dash."""
    counts = Counter(cluster.by_name[name].pool for name in nodes)
    return [
        "-"
        if not counts[pool]
        else "yes"
        if counts[pool] == len(members)
        else f"{counts[pool]}/{len(members)}"
        for pool, members in cluster.pools.items()
    ]


def as_text(placements: Sequence[Placement], ran_on: dict[str, str]) -> str:
    blocks = []
    for placement in placements:
        cluster = placement.cluster
        title = f"{cluster.name} (provider {cluster.provider}), {text.ran_on(ran_on)}"
        messages = [f"{pod.id}: {verdict.message}" for pod, verdict in placement.judged if verdict.message]
        parts = [[title], _grid(placement), messages, text.note_lines(placement.notes)]
        blocks += ["\n".join(part) for part in parts if part]
    return "\n\n".join(blocks)


def _grid(placement: Placement) -> list[str]:
    cluster = placement.cluster
    wide = len(cluster.pools) > _MOST_COLUMNS

    @cache
    def row(nodes: frozenset[str]) -> list[str]:
        return [listed(cluster.pools_of(nodes)) or "-"] if wide else cells(cluster, nodes)

    head = ["POD", *(["POOLS"] if wide else cluster.pools), "OUTCOME"]
    return text.table([head, *([pod.id, *row(each.nodes), each.outcome] for pod, each in placement.judged)])


def as_json(placements: Sequence[Placement], ran_on: dict[str, str]) -> Json:
    in_order = cache(sorted)
    return {
        **ran_on,
        "clusters": [
            {"name": each.cluster.name, "provider": each.cluster.provider, "notes": each.notes}
            for each in placements
        ],
        "pods": [
            {
                **identity(pod),
                "cluster": placement.cluster.name,
                "outcome": verdict.outcome,
                "eligible": in_order(verdict.nodes),
                "pools": verdict.pools,
                "message": verdict.message,
            }
            for placement in placements
            for pod, verdict in placement.judged
        ],
    }

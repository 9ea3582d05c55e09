"""Pods by pools."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from placeproof import text
from placeproof.data import Json
from placeproof.engine.reach import Reach
from placeproof.engine.views import View, coverage_of
from placeproof.errors import listed
from placeproof.model import remarks
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.pod import identity
from placeproof.model.remarks import Note, Remark

_MOST_COLUMNS = 12


def cells(reach: Reach) -> list[str]:
    """Return a cell for each pool: yes, how many of its nodes, a dash, or ? if it is only possible."""
    unsure = _unsure(reach)
    counts = _counts(reach.cluster, reach.surely or reach.likely)
    return [
        "?" if pool in unsure else _cell(counts[pool], len(members))
        for pool, members in reach.cluster.pools.items()
    ]


def pool_names(reach: Reach) -> list[str]:
    """Return the pools that a pod could land on, with a ? after each that is not sure."""
    unsure = _unsure(reach)
    return [f"{pool}?" if pool in unsure else pool for pool in reach.possible_pools]


def remarks_on(view: View) -> list[Remark]:
    """Return all that is to be said of a view, with the guess behind each question mark."""
    return [*view.notes, *(Note(Code.GUESSED, own.text, own.at, own.fix) for own in view.guesses)]


def _unsure(reach: Reach) -> set[str]:
    return set(reach.possible_pools).difference(reach.sure_pools)


@lru_cache(maxsize=256)  # many pods reach the same nodes
def _counts(cluster: Cluster, nodes: frozenset[str]) -> Counter[str]:
    return Counter(cluster.by_name[name].pool for name in nodes)


def _cell(eligible: int, size: int) -> str:
    if not eligible:
        return "-"
    return "yes" if eligible == size else f"{eligible}/{size}"


def as_text(views: Sequence[View], ran_on: dict[str, str]) -> str:
    blocks = []
    for view in views:
        title = f"{view.cluster.name} (provider {view.cluster.provider}), {text.ran_on(ran_on)}"
        parts = [[title], _grid(view), messages(view), text.note_lines(remarks_on(view))]
        blocks += ["\n".join(part) for part in parts if part]
    return "\n\n".join([*blocks, str(coverage_of(views))])


def messages(view: View) -> list[str]:
    """Return what Kubernetes said of each pod that it refused."""
    return [f"{pod.id}: {reach.message}" for pod, reach in view.judged if reach.message]


def _grid(view: View) -> list[str]:
    cluster = view.cluster
    wide = len(cluster.pools) > _MOST_COLUMNS

    def row(reach: Reach) -> list[str]:
        return [listed(pool_names(reach)) or "-"] if wide else cells(reach)

    head = ["POD", *(["POOLS"] if wide else cluster.pools), "OUTCOME"]
    rows = ([pod.id, *row(reach), reach.outcome] for pod, reach in view.judged)
    return text.table([head, *rows])


def as_json(views: Sequence[View], ran_on: dict[str, str]) -> Json:
    return {
        **ran_on,
        **coverage_of(views).as_json(),
        "clusters": [
            {
                "name": view.cluster.name,
                "provider": view.cluster.provider,
                **remarks.as_json(remarks_on(view)),
            }
            for view in views
        ],
        "pods": [
            {
                **identity(pod),
                "cluster": view.cluster.name,
                **reach.as_json(),
                "surely": reach.sure_pools,
                "possibly": reach.possible_pools,
            }
            for view in views
            for pod, reach in view.judged
        ],
    }

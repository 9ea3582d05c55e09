"""Stands a few pods in for a whole range, so that a report need not list thousands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from placeproof.engine import Engine, best_effort
from placeproof.errors import counted
from placeproof.model.choices import Range, gaps_of, ranges_of
from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.rules.plans import Judged
from placeproof.rules.ranges import sort_of
from placeproof.rules.view import View


def summarised(engine: Engine, view: View, also: Collection[str] = ()) -> View:
    """Return a view that also has, for each range, the simplest pod that reaches each pool.

    The pods whose ids are in `also` are shown too.
    """
    pods = list(view.pods)
    notes = []
    for pod_range in ranges_of(view.pods):
        judged, _ = best_effort.verdicts(engine, view.cluster, pod_range.pods)
        simplest = {pod.id for pod in _simplest(judged)}
        pods += (pod for pod in pod_range.pods if pod.choices and (pod.id in simplest or pod.id in also))
        notes += [_counts(pod_range, judged, view), *pod_range.notes]
    return replace(view, pods=pods, gaps=[*view.gaps, *gaps_of(view.pods)], own_notes=tuple(notes))


def _simplest(judged: Judged) -> Iterator[Pod]:
    seen: set[object] = set()
    for pod, verdict in judged:
        sort = sort_of(pod, verdict)
        places: set[object] = {(sort, pool) for pool in verdict.pools} or {(None, verdict.outcome)}
        if not places <= seen:
            seen |= places
            yield pod


def _counts(pod_range: Range, judged: Judged, view: View) -> Note:
    on_pool = Counter(pool for _, verdict in judged for pool in verdict.pools)
    shares = [f"{on_pool[pool]:,} on {pool}" for pool in view.pools]
    shares.append(f"{sum(not verdict.nodes for _, verdict in judged):,} nowhere")
    text = (
        f"{pod_range.name} ranges over {pod_range.extent}. "
        f"Of its {counted(len(judged), 'distinct pod')}, these can land: {', '.join(shares)}. "
        "Only the simplest pod that reaches each pool has a row"
    )
    return Note("range", text)

"""What a change opens or closes to any author. The simplest pod that moves stands for the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from placeproof.commands.diff.side import Side
from placeproof.engine import Engine
from placeproof.engine.views import in_range, sort_of
from placeproof.model.choices import Combination, Range, places, ranges_of, suffix_for
from placeproof.model.pod import Pod

_Pools = frozenset[tuple[str, tuple[str, ...]]]  # pools, each with whether it is spot or GPU there


class _Placed(NamedTuple):
    pod: Pod  # its id holds the combination's choices, even if a simpler combination makes the same pod
    sort: object
    reach: _Pools


_Placements = dict[str, _Placed]  # by id, simplest first


def with_moved_pods(engine: Engine, old: Side, new: Side) -> tuple[Side, Side]:
    """Return both sides, each with the simplest pods of its ranges that gain or lose a pool."""
    before = _placements(engine, old)
    after = _placements(engine, new)
    moved = {*_ahead(after, before), *_ahead(before, after)}
    return _with(old, before, moved), _with(new, after, moved)


def _with(side: Side, placements: _Placements, ids: set[str]) -> Side:
    chosen = [placed.pod for pod_id, placed in placements.items() if pod_id in ids and placed.pod.choices]
    return replace(side, pods=[*side.pods, *chosen]) if chosen else side


def _placements(engine: Engine, side: Side) -> _Placements:
    placements = {}
    for pod_range in ranges_of(side.pods):
        reaches = {reach.pod.id: reach for reach in in_range(engine, side.cluster, pod_range)}
        pools_of = {nodes: _pools(side, nodes) for nodes in {reach.possibly for reach in reaches.values()}}
        for choices, pod in _every_combination(pod_range):
            if reach := reaches.get(pod.id):
                named = replace(pod, id=pod.written_id + suffix_for(choices), choices=choices)
                placements[named.id] = _Placed(named, sort_of(reach), pools_of[reach.possibly])
    return placements


def _every_combination(pod_range: Range) -> Iterator[tuple[Combination, Pod]]:
    for choices, pods in pod_range.by_combination.items():
        yield from ((choices, pod) for pod in pods.values())


def _pools(side: Side, nodes: frozenset[str]) -> _Pools:
    return frozenset((pool, side.traits(nodes & side.pools[pool])) for pool in side.cluster.pools_of(nodes))


def _ahead(one: _Placements, other: _Placements) -> Iterator[str]:
    """Yield the ids of the simplest pods that reach a pool on one side, and not on the other."""
    any_author: dict[object, _Pools] = defaultdict(frozenset)
    for placed in other.values():
        any_author[placed.sort] |= placed.reach
    shown: dict[object, list[set[tuple[str, str]]]] = defaultdict(list)
    for pod_id, (pod, sort, reach) in one.items():
        # A value that only one side offers is news only if no other value did as much.
        known = other[pod_id].reach if pod_id in other else any_author[sort]
        for pool in reach - known:
            simpler = shown[pod.written_id, pod.interruptible, pool]
            own = places(pod.choices)
            if not any(choices <= own for choices in simpler):
                simpler.append(own)
                yield pod_id

"""Matches the policies and clusters of the revision with those of the working tree."""

from __future__ import annotations

from collections.abc import Iterator

from placeproof.commands.diff import questions
from placeproof.commands.diff.model import Event
from placeproof.commands.diff.side import Side

Pair = tuple[Side | None, Side | None]  # the old side, then the new
Policies = dict[str, list[Side]]  # by path in the repository


def paired(old: Policies, new: Policies, unreadable: set[str], base: str) -> tuple[list[Pair], list[Event]]:
    """Return the pairs to compare, and an event for each policy or cluster that only one side has.

    A file that moved is still the same policy, or the same cluster.
    """
    gone = {name: old[name] for name in old if name not in new}
    pairs: list[Pair] = []
    events = [Event(name, "", "the policy is removed") for name in sorted(unreadable - new.keys())]
    for name, now in new.items():
        then: list[Side] = []
        if name in unreadable:
            events.append(
                Event(name, "", f"the policy could not be read at {base}, so its pods count as new")
            )
        else:
            then = old.get(name) or gone.pop(_moved_from(gone, now[0]), [])
            if not then:
                events.append(Event(name, "", "the policy is new"))
        for before, after in _by_cluster(then, now):
            pairs.append((before, after))
            if before and not after:
                events.append(Event(name, before.cluster.name, "the cluster is removed"))
            elif then and after and not before:
                events.append(Event(name, after.cluster.name, "the cluster is new"))
    for name, then in gone.items():
        events.append(Event(name, "", "the policy is removed"))
        pairs += ((side, None) for side in then)
    return pairs, events


def _moved_from(gone: Policies, side: Side) -> str:
    """Return the name of the removed policy that shares at least half its pods with this one, if any does."""

    def likeness(name: str) -> tuple[float, bool, bool]:
        other = gone[name][0]
        shared = len(other.by_id.keys() & side.by_id.keys()) / max(len(other.pods), len(side.pods), 1)
        return shared, other.cluster.key == side.cluster.key, not questions.suspects(other, side)

    best = max(gone, key=likeness, default="")
    return best if best and likeness(best)[0] >= 0.5 else ""


def _by_cluster(then: list[Side], now: list[Side]) -> Iterator[Pair]:
    """Match a policy's clusters by name, then by content, and then in order.

    An inline cluster's name is only its position, so it does not count.
    """
    old = list(then)
    new = list(now)
    for key in (_file_name, lambda side: side.cluster.key, lambda side: side.cluster.name, lambda _: None):
        for side in list(new):
            twin = next((other for other in old if key(other) == key(side)), None)
            if twin:
                old.remove(twin)
                new.remove(side)
                yield twin, side
    yield from ((side, None) for side in old)
    yield from ((None, side) for side in new)


def _file_name(side: Side) -> object:
    """Return the name of a side's cluster file. For an inline cluster, return something equal to no other."""
    return side if side.cluster.name.startswith("inline") else side.cluster.name

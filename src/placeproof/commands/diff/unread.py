"""Changes to what is not known. Any such change may move a pod, so each is listed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from placeproof.commands.diff.model import Event, titled
from placeproof.commands.diff.side import Side
from placeproof.data import fingerprint
from placeproof.errors import listed
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt, Note

_Key = tuple[str, str]  # where the object is, and what it is called


def events(old: Side, new: Side, named: Callable[[str], str]) -> Iterator[Event]:
    then = _contents(old, named)
    now = _contents(new, named)
    for key in now | then:
        place, subject = key
        if key not in then:
            change = "is new, or can no longer be read"
        elif key not in now:
            change = "is removed, ignored or now read"
        elif then[key] != now[key]:
            change = "changed"
        else:
            continue
        yield Event(new.policy, new.cluster.name, f"not judged in {place}: {subject} {change}")
    yield from _of_guesses(old, new)
    for pod_id in new.reaches:
        if pod_id in old.reaches and _doubts(old, pod_id) != _doubts(new, pod_id):
            text = f"what cannot be proven of {pod_id} changed"
            yield Event(new.policy, new.cluster.name, text)


def _of_guesses(old: Side, new: Side) -> Iterator[Event]:
    """List the pools for which a guess has begun, or ceased, to decide whether a pod can land there."""
    pods: dict[tuple[str, str], list[str]] = defaultdict(list)
    for pod_id, after in new.reaches.items():
        before = old.reaches[pod_id].guessed_pools if pod_id in old.reaches else set()
        for pool in sorted(after.guessed_pools ^ before):
            name = titled(pool, new.traits(new.pools.get(pool, frozenset())))
            pods["no longer" if pool in before else "now", name].append(pod_id)
    for (when, pool), ids in pods.items():
        text = f"a guess {when} decides whether {listed(ids, most=3)} can land on {pool}"
        yield Event(new.policy, new.cluster.name, text)


def _doubts(side: Side, pod_id: str) -> set[Code]:
    notes = (*side.by_id[pod_id].notes, *side.reaches[pod_id].notes)
    return {note.code for note in notes if isinstance(note, Doubt)}


def _contents(side: Side, named: Callable[[str], str]) -> dict[_Key, set[str]]:
    contents: dict[_Key, set[str]] = {}
    for remark in side.cluster.remarks:
        thing = remark.left_out
        if not thing or isinstance(remark, Note):  # the user has said that it does not matter
            continue
        place = f"the workload {remark.scope.workload}" if remark.scope else "the cluster"
        subject = f"the {thing.kind} {'/'.join(filter(None, [thing.namespace, thing.name]))}".strip()
        if not thing.kind:
            subject = f"a file ({named(remark.text)})"
        contents.setdefault((place, subject), set()).add(
            fingerprint([remark.code.name, remark.lead, thing.content])
        )
    return contents

"""Changes to the objects that could not be read. Any such change may move a pod, so each is listed."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from placeproof.commands.diff.model import Event
from placeproof.commands.diff.side import Side
from placeproof.data import fingerprint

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
    for pod_id in new.verdicts:
        if pod_id in old.verdicts and _doubts(old, pod_id) != _doubts(new, pod_id):
            text = f"what cannot be proven of {pod_id} changed, such as which scheduler places it"
            yield Event(new.policy, new.cluster.name, text)


def _doubts(side: Side, pod_id: str) -> set[str]:
    notes = (*side.by_id[pod_id].notes, *side.verdicts[pod_id].notes)
    return {note.code for note in notes if note.severity == "unproven"}


def _contents(side: Side, named: Callable[[str], str]) -> dict[_Key, set[str]]:
    records = [("the cluster", record) for record in side.cluster.unread]
    records += [(f"the workload {gap.workload}", gap.unread) for gap in side.gaps]
    contents: dict[_Key, set[str]] = {}
    for place, record in records:
        if record.note.severity == "info":  # the user has said that it does not matter
            continue
        subject = f"the {record.kind} {'/'.join(filter(None, [record.namespace, record.name]))}".strip()
        if not record.kind:
            subject = f"a file ({named(record.note.text)})"
        content = fingerprint([record.note.code, record.note.severity, record.content])
        contents.setdefault((place, subject), set()).add(content)
    return contents

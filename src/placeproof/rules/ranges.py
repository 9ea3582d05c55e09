"""What a rule makes of every pod that an author may write."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from placeproof.errors import counted
from placeproof.model.choices import Range, places, weight
from placeproof.model.finding import Failure
from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.model.requests import requested
from placeproof.model.verdict import Verdict
from placeproof.rules.faults import Fault, faults, unplaced
from placeproof.rules.plans import Judged, Plan


@dataclass
class Cause:
    """The simplest pod that breaks a rule in some way, and the number of others that do so for its reason."""

    pod: Pod
    fault: Fault
    others: int = 0

    def covers(self, pod: Pod, fault: Fault) -> bool:
        """Return whether another pod has this problem, with these choices among its own."""
        is_alike = (fault.topic or fault.problem) == (self.fault.topic or self.fault.problem)
        return (
            is_alike
            and pod.written_id == self.pod.written_id
            and places(self.pod.choices) <= places(pod.choices)
        )


def by_range(judged: Judged) -> dict[Range, list[tuple[Pod, Verdict]]]:
    groups: dict[Range, list[tuple[Pod, Verdict]]] = {}
    for pod, verdict in judged:
        if pod.range:
            groups.setdefault(pod.range, []).append((pod, verdict))
    return groups


def causes(plan: Plan, judged: Judged) -> list[Cause]:
    """Return why some pods of one range break a rule, the simplest cause first."""
    known: list[Cause] = []
    for pod, verdict in sorted(judged, key=lambda pair: weight(pair[0].choices)):
        fault = next(faults(plan, pod, verdict), None)
        if fault is None:
            continue
        cause = next((cause for cause in known if cause.covers(pod, fault)), None)
        if cause:
            cause.others += 1
        else:
            known.append(Cause(pod, fault))
    return known


def failures(plan: Plan, judged: Judged) -> list[Failure]:
    """Return a failure for each cause in one range."""
    known = causes(plan, judged)
    if not known and plan.only_forbids and not any(verdict.nodes for _, verdict in judged):
        pod, verdict = judged[0]
        problem, reasons, _ = unplaced(plan, pod, verdict)
        none = f"none of the {counted(len(judged), 'pod')} in its range can land, so the rule proves nothing"
        return [Failure([pod.id], problem, [*reasons, none])]
    return [
        Failure([cause.pod.id], cause.fault.problem, list(cause.fault.reasons), others=cause.others)
        for cause in known
    ]


def notes(pod_range: Range, judged: Judged) -> Iterator[Note]:
    """Yield what a result says of one range: how many pods were asked about, and what they ranged over."""
    schedulable = sum(bool(verdict.nodes) for _, verdict in judged)
    asked = f"asked about {counted(len(judged), 'distinct pod')} of {pod_range.name}"
    yield Note("range", f"{asked}, and {schedulable:,} can land; the range is {pod_range.extent}")
    yield from pod_range.notes


def sort_of(pod: Pod, verdict: Verdict) -> tuple[str, bool, bool]:
    """Return what rules usually tell the pods of a range apart by: role, capacity, and use of a device."""
    has_device = any("/" in name for name in requested(verdict.admitted or pod.manifest))
    return pod.written_id, pod.interruptible, has_device

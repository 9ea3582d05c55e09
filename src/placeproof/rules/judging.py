"""Whether a rule holds."""

from __future__ import annotations

from dataclasses import replace

from placeproof.errors import shown
from placeproof.model.finding import Failure, Finding
from placeproof.model.notes import Note, distinct
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict
from placeproof.rules import preferences, ranges, schedulers
from placeproof.rules.faults import Fault, faults
from placeproof.rules.plans import Judged, Plan, forbidding_on, plan

__all__ = ["Judged", "Plan", "fails_on", "forbidding_on", "judge", "meeting", "plan"]


def meeting(planned: Plan, judged: Judged) -> Judged:
    """Return the pods for which a rule holds."""
    return [(pod, verdict) for pod, verdict in judged if not any(faults(planned, pod, verdict))]


def fails_on(planned: Plan, pod: Pod, verdict: Verdict) -> bool:
    """Return whether one pod is enough to fail a test, whatever the rule's other pods do."""
    breaks = any(faults(planned, pod, verdict))
    if not planned.rule.xfail:
        return breaks
    return not breaks and not pod.range  # another pod of its range may break the rule


def judge(planned: Plan, judged: Judged) -> Finding:
    """Judge a rule on the pods that it selects. With each check's verdicts, failures say more."""
    rule = planned.rule
    failures, held = _failures(planned, judged)
    finding = Finding(
        kind="rule",
        name=rule.title,
        file=shown(rule.at().file),
        line=rule.at().line,
        cluster=planned.cluster.name,
        provider=planned.cluster.provider,
        status="failed" if failures else "passed",
        exit_code=int(bool(failures)),
        pods=[pod.id for pod, _ in judged],
        failures=failures,
        notes=_notes(planned, judged),
    )
    if not rule.xfail:
        return finding
    if not held:
        return replace(finding, status="xfailed", exit_code=0, detail=rule.xfail)
    fix = "remove the xfail, or narrow the rule's pods to those that still fail"
    failure = Failure(held, f"meets the rule, which is marked xfail ({rule.xfail})", [fix])
    return replace(finding, status="failed", exit_code=1, failures=[failure])


def _failures(planned: Plan, judged: Judged) -> tuple[list[Failure], list[str]]:
    """Return the failures, and the ids of what meets the rule. A range counts as one thing."""
    alike: dict[Fault, list[str]] = {}
    held = []
    for pod, verdict in judged:
        if pod.range:
            continue
        own = list(faults(planned, pod, verdict))
        if not own:
            held.append(pod.id)
        for fault in own:
            alike.setdefault(fault, []).append(pod.id)
    failures = [Failure(pods, fault.problem, list(fault.reasons)) for fault, pods in alike.items()]
    for pod_range, members in ranges.by_range(judged).items():
        of_range = ranges.failures(planned, members)
        failures += of_range
        if not of_range:
            held.append(pod_range.name)
    return failures, held


def _notes(planned: Plan, judged: Judged) -> list[Note]:
    notes = [*planned.cluster.all_notes, *planned.notes, *(gap.unread.note for gap in planned.gaps)]
    for pod_range, members in ranges.by_range(judged).items():
        notes += ranges.notes(pod_range, members)
    first_of_kind: dict[tuple[str, str], Note] = {}
    for pod, verdict in judged:
        notes += pod.notes
        said = [
            *schedulers.notes_for(planned.rule, planned.forbidden, verdict),
            *preferences.overturned(planned, pod, verdict),
        ]
        if not pod.choices:
            notes += said
            continue
        # These name their pod, so a range would repeat them by the thousand.
        for note in said:
            if note.severity != "info":
                first_of_kind.setdefault((note.code, note.severity), note)
    return distinct([*notes, *first_of_kind.values()])

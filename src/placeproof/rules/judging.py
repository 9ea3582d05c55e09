"""Whether a rule holds, from the result for each of its pods."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from placeproof.errors import counted, shown
from placeproof.model.choices import Range, places, weight
from placeproof.model.codes import Code
from placeproof.model.finding import Failure, Finding
from placeproof.model.pod import Pod
from placeproof.model.remarks import Caution, Doubt, Note, Remark, distinct
from placeproof.model.verdict import Verdict
from placeproof.rules import faults
from placeproof.rules.assertions import Broken, Holds, Result, Undecided, in_the_way
from placeproof.rules.faults import Fault
from placeproof.rules.outlooks import with_subjects
from placeproof.rules.plans import Plan


class Judged(NamedTuple):
    pod: Pod
    verdict: Verdict
    result: Result


def finding_of(plan: Plan, judged: Sequence[Judged], *, strict: bool) -> Finding:
    """Judge a rule on the pods that it selects."""
    rule = plan.rule
    failures: list[Failure] = []
    held: list[str] = []
    undecided: list[Judged] = []
    alike: dict[Fault, list[str]] = {}
    by_range: dict[Range, list[Judged]] = {}
    for one in judged:
        if one.pod.range:
            by_range.setdefault(one.pod.range, []).append(one)
        elif isinstance(one.result, Broken):
            for fault in one.result.faults:
                alike.setdefault(fault, []).append(one.pod.id)
        elif isinstance(one.result, Undecided):
            undecided.append(one)
        else:
            held.append(one.pod.id)
    failures += (Failure(pods, fault.problem, list(fault.reasons)) for fault, pods in alike.items())
    notes = list(plan.remarks)
    for pod_range, members in by_range.items():  # a range counts as one thing
        notes += _notes_on_range(pod_range, members)
        own = _failures_in_range(plan, members)
        failures += own
        if not own:
            held.append(pod_range.name)
            undecided += (one for one in members if isinstance(one.result, Undecided))
    reasons = [*in_the_way(notes, strict=strict), *_reasons(undecided)]
    notes += _notes_on_pods(plan, judged)
    if rule.xfail:  # it is a kind of pass, so a doubt about a pod that fails stands in its way too
        reasons += in_the_way(notes, plan.depends_on, strict=strict)
    finding = Finding(
        kind="rule",
        name=rule.title,
        file=shown(rule.at().file),
        line=rule.at().line,
        cluster=plan.cluster.name,
        provider=plan.cluster.provider,
        status="passed",
        pods=[one.pod.id for one in judged],
        notes=distinct(notes),
    )
    if failures and not rule.xfail:
        return replace(finding, status="failed", exit_code=1, failures=failures)
    if reasons:
        return unproven(finding, reasons)
    # What could not have changed the result is only worth a note.
    notes = [
        Note(Code.ASIDE, own.text, own.at, own.fix) if isinstance(own, Doubt) else own
        for own in finding.notes
    ]
    finding = replace(finding, notes=notes)
    if not rule.xfail:
        return finding
    if not held:
        return replace(finding, status="xfailed", failures=failures, detail=rule.xfail)
    fix = "remove the xfail, or narrow the rule's pods to those that still fail"
    failure = Failure(held, f"meets the rule, which is marked xfail ({rule.xfail})", [fix])
    return replace(finding, status="failed", exit_code=1, failures=[failure])


def unproven(finding: Finding, reasons: Iterable[Remark]) -> Finding:
    """Return a test that neither passes nor fails, with what stands in its way."""
    reasons = distinct(reasons)
    lines = []
    for reason in reasons:
        under_strict = " (a warning, under --strict)" if isinstance(reason, Caution) else ""
        lines.append(str(reason.problem._replace(cause=reason.text + under_strict)))
    return replace(
        finding,
        status="unproven",
        exit_code=2,
        failures=[],
        notes=distinct([*finding.notes, *reasons]),
        unproven=reasons,
        detail="\n".join(lines),
    )


def _reasons(undecided: Iterable[Judged]) -> list[Remark]:
    pairs = []
    said_of_a_range = set()
    for pod, _, result in undecided:
        assert isinstance(result, Undecided)
        for reason in result.reasons:
            # These name their pod, so a range would repeat them by the thousand.
            if pod.choices and reason.code is not Code.GUESS:
                if (pod.range, reason.code) in said_of_a_range:
                    continue
                said_of_a_range.add((pod.range, reason.code))
            pairs.append((pod, reason))
    return with_subjects(pairs)


def _notes_on_pods(plan: Plan, judged: Sequence[Judged]) -> list[Remark]:
    notes: list[Remark] = []
    first_of_kind: dict[tuple[Code, str], Remark] = {}
    for pod, verdict, result in judged:
        notes += pod.notes
        notes += result.warnings if isinstance(result, Holds) else ()
        said = [*verdict.notes, *faults.overturned(plan, pod, verdict)]
        if verdict.other_scheduler and isinstance(result, Holds):
            text = "does not run, but taints and node affinity uphold the rule, and it applies those too"
            said = [note for note in said if note.code is not Code.OTHER_SCHEDULER]
            said.append(Note(Code.SHARED_FILTERS, f"{verdict.other_scheduler} {text}"))
        for note in said:
            if not pod.choices:
                notes.append(note)
            elif not isinstance(note, Note):
                first_of_kind.setdefault((note.code, note.lead), note)
    return [*notes, *first_of_kind.values()]


@dataclass
class _Cause:
    """The simplest pod that breaks a rule in some way, and the number of others that do so for its reason."""

    pod: Pod
    fault: Fault
    others: int = 0

    def covers(self, pod: Pod, fault: Fault) -> bool:
        """Return whether another pod has this problem, with these choices among its own."""
        is_alike = (fault.topic or fault.problem) == (self.fault.topic or self.fault.problem)
        is_same_pod = pod.written_id == self.pod.written_id
        return is_alike and is_same_pod and places(self.pod.choices) <= places(pod.choices)


def _failures_in_range(plan: Plan, judged: Sequence[Judged]) -> list[Failure]:
    """Return a failure for each cause in one range, the simplest first."""
    causes: list[_Cause] = []
    for pod, _, result in sorted(judged, key=lambda one: weight(one.pod.choices)):
        if isinstance(result, Broken):
            fault = result.faults[0]
            if cause := next((cause for cause in causes if cause.covers(pod, fault)), None):
                cause.others += 1
            else:
                causes.append(_Cause(pod, fault))
    if all(one.result == Holds(lands=False) for one in judged):
        pod, verdict, _ = judged[0]
        fault = faults.unplaced(plan, pod, verdict)
        none = f"none of the {counted(len(judged), 'pod')} in its range can land, so the rule proves nothing"
        return [Failure([pod.id], fault.problem, [*fault.reasons, none])]
    return [Failure([own.pod.id], own.fault.problem, list(own.fault.reasons), own.others) for own in causes]


def _notes_on_range(pod_range: Range, judged: Sequence[Judged]) -> Iterator[Remark]:
    schedulable = sum(bool(one.verdict.nodes) for one in judged)
    asked = f"asked about {counted(len(judged), 'distinct pod')} of {pod_range.name}"
    yield Note(Code.RANGE, f"{asked}, and {schedulable:,} can land; the range is {pod_range.extent}")
    yield from pod_range.notes

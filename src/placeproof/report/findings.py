"""The results of `test`, for a terminal and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from placeproof.data import Json
from placeproof.errors import counted, listed
from placeproof.model.coverage import Coverage
from placeproof.model.finding import Failure, Finding
from placeproof.model.remarks import Caution, Remark, distinct
from placeproof.text import indented, note_lines, safe

_MOST_FAILURES = 10
_VERBS = {
    "failed": "failed",
    "error": "could not be judged",
    "unproven": "is UNPROVEN",
    "passed": "passed",
    "xfailed": "failed as expected",
}


@dataclass
class Results:
    findings: list[Finding] = field(default_factory=list)
    ran_on: dict[str, str] = field(default_factory=lambda: {"backend": "", "kubernetes": ""})
    run_notes: list[Remark] = field(default_factory=list)  # about the run, and no one test

    @property
    def exit_code(self) -> int:
        return max((finding.exit_code for finding in self.findings), default=0)

    @property
    def notes(self) -> list[Remark]:
        of_tests = (note for finding in self.findings for note in (*finding.notes, *finding.not_judged))
        return distinct([*self.run_notes, *of_tests])

    @property
    def coverage(self) -> Coverage:
        coverage = Coverage()
        for finding in self.findings:
            coverage.add(((finding.file, pod) for pod in finding.pods), finding.pools, finding.not_judged)
        return coverage

    def as_json(self) -> Json:
        counts = Counter(finding.json_status for finding in self.findings)
        return {
            **self.ran_on,
            "summary": {status: counts[status] for status in ("passed", "failed", "xfailed", "error")},
            **self.coverage.as_json(),
            "warnings": [str(note) for note in self.notes if isinstance(note, Caution)],
            "tests": [finding.to_json() for finding in self.findings],
        }


def heading(finding: Finding) -> str:
    verb = _VERBS[finding.status]
    return f"{finding.file}:{finding.line}: the {finding.kind} {finding.name!r} {verb} on {finding.cluster}"


def body(finding: Finding) -> list[str]:
    """Return the lines that say why a test did not pass."""
    lines = [line for failure in finding.failures[:_MOST_FAILURES] for line in _failure(failure)]
    rest = finding.failures[_MOST_FAILURES:]
    if rest:
        lines.append(f"and {len(rest)} more kinds of failure; --json lists them all")
    return lines + finding.detail.splitlines()


def as_text(finding: Finding) -> str:
    if finding.kind == "policy":
        return safe(finding.detail)
    other_notes = [note for note in finding.notes if note not in finding.unproven]
    return safe("\n".join([heading(finding), *indented([*body(finding), *note_lines(other_notes, most=5)])]))


def _failure(failure: Failure) -> list[str]:
    details = [f"- {why}" for why in failure.reasons]
    if failure.others:
        details.append(f"The same cause accounts for {counted(failure.others, 'more pod')} of its range.")
    if failure.workload:
        details += [
            "To keep it as a test, add this under workloads:",
            *indented(failure.workload.splitlines()),
        ]
    return [f"{_subject(failure.pods)}{failure.problem}", *indented(details)]


def _subject(pods: Sequence[str]) -> str:
    if len(pods) < 2:
        return "".join(f"{pod} " for pod in pods)
    return f"each of {len(pods):,} pods ({listed(pods, most=4)}) "

"""Whether a result is proven, or rests on something that was guessed or could not be read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from placeproof.model.finding import Finding
from placeproof.model.notes import Note, distinct


def settled(finding: Finding, more: Iterable[Note] = (), *, strict: bool, xfail: bool = False) -> Finding:
    """Add notes to a finding, and make it unproven if one of its notes says that it may not pass.

    A failure stays a failure. But an xfail that fails has met its rule, and that is a kind of pass.
    """
    finding = replace(finding, notes=distinct([*finding.notes, *more]))
    blocking = ("unproven", "warning") if strict else ("unproven",)
    reasons = [note for note in finding.notes if note.severity in blocking]
    if not reasons or finding.status == "error" or (finding.status == "failed" and not xfail):
        return finding
    return replace(
        finding, status="error", exit_code=2, failures=[], unproven=reasons, detail=explained(reasons)
    )


def explained(reasons: Iterable[Note]) -> str:
    lines = []
    for note in reasons:
        under_strict = " (a warning, under --strict)" if note.severity == "warning" else ""
        lines.append(str(note.problem._replace(cause=note.text + under_strict)))
    return "\n".join(lines)

"""What a report says beside its results."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from placeproof.data import NOWHERE
from placeproof.errors import Location, Problem

# info: it cannot hide a false pass.
# warning: it could, but usually does not. Under --strict it counts as unproven.
# unproven: no test that it touches may pass.
Severity = Literal["info", "warning", "unproven"]


@dataclass(frozen=True)
class Note:
    """One remark. Code looks at `code` and `severity`, and never at the words."""

    code: str
    text: str
    at: Location = NOWHERE
    severity: Severity = "info"
    fix: str = ""  # what to do about it; where it can, it shows the line to add

    def __str__(self) -> str:
        return f"{self.at}: {self.text}" if any(self.at) else self.text

    @property
    def problem(self) -> Problem:
        return Problem(self.at, self.text, self.fix)


def warning(code: str, text: str, at: Location = NOWHERE, fix: str = "") -> Note:
    return Note(code, text, at, "warning", fix)


def unproven(code: str, text: str, at: Location, fix: str) -> Note:
    return Note(code, text, at, "unproven", fix)


def distinct(notes: Iterable[Note]) -> list[Note]:
    return list(dict.fromkeys(notes))


def as_json(notes: Iterable[Note]) -> dict[str, list[str]]:
    """Return the keys `notes` and `warnings` of a JSON report."""
    notes = distinct(notes)
    return {
        "notes": [str(note) for note in notes],
        "warnings": [str(note) for note in notes if note.severity == "warning"],
    }

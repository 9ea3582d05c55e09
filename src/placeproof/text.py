"""Plain-text building blocks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar, Protocol, TypeVar

from placeproof.masking import masked

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub obeys a line that starts with "::", after any spaces. It and Azure obey "##[" and "##vso[" anywhere.
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?:vso)?(?=\[)", re.MULTILINE)


def safe(text: str) -> str:
    """Escape users' text, so that it cannot move the cursor, change colours or give a CI runner a command."""
    escaped = _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), masked(text))
    return _CI_COMMAND.sub(r"\g<0>\\", escaped)


def one_line(text: str) -> str:
    """Escape line breaks too, so that users' text cannot leave a comment or a cell."""
    return safe(text).replace("\n", "\\n")


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    rows = [[masked(cell).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def indented(lines: Iterable[str], by: int = 2) -> list[str]:
    return [" " * by + part if part else "" for line in lines for part in line.split("\n")]


class Said(Protocol):
    """A remark, as far as text needs to know."""

    lead: ClassVar[str]


_LEADS = ("unproven", "warning", "note")
AnySaid = TypeVar("AnySaid", bound=Said)


def worst_first(notes: Iterable[AnySaid]) -> list[AnySaid]:
    """Return the distinct notes, the most severe first."""
    return sorted(dict.fromkeys(notes), key=lambda note: _LEADS.index(note.lead))


def note_lines(notes: Iterable[Said], most: int = 30) -> list[str]:
    """Return a line for each distinct note, the most severe first."""
    ordered = worst_first(notes)
    lines = [note_line(note) for note in ordered[:most]]
    if len(ordered) > most:
        lines.append(f"note: and {len(ordered) - most} more; --json lists them all")
    return lines


def note_line(note: Said) -> str:
    return f"{note.lead}: {note}"


def ran_on(run: dict[str, str]) -> str:
    return f"Kubernetes {run['kubernetes']}, {run['backend']} backend" if run["backend"] else ""

"""What the readers of the three clouds' resources share."""

from __future__ import annotations

from typing import Any

from placeproof.data import place
from placeproof.errors import Location
from placeproof.files.unknown import Unknown, unknown_in
from placeproof.pools.draft import PoolDraft


def known_text(value: Any) -> str:
    """Return a value that is known and is text, or ""."""
    return value if isinstance(value, str) and not unknown_in(value) else ""


def line_of(parent: Any, key: str, default: Location) -> Location:
    return place(parent, key) if any(place(parent, key)) else default


def items_of(value: Any) -> list[Any]:
    """Return the items of a list. One that is unknown as a whole has one item, which is unknown."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def exists(draft: PoolDraft, condition: bool | Unknown) -> bool:
    """Return whether a pool may exist, and record the doubt if that is unknown."""
    if isinstance(condition, Unknown):
        draft.guess("whether it exists depends", condition, draft.at)
    return bool(condition)


def negated(condition: bool | Unknown) -> bool | Unknown:
    return condition if isinstance(condition, Unknown) else not condition

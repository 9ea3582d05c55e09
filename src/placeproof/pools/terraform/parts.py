"""What the readers of the three clouds' resources share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from placeproof.data import Map, place
from placeproof.errors import Location
from placeproof.files.unknown import Unknown, unknown_in
from placeproof.model.codes import Code
from placeproof.model.remarks import Note
from placeproof.pools.draft import PoolDraft
from placeproof.terraform.versions import Version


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


def as_read_by(version: Version, pool: Any, since: Mapping[str, Version], draft: PoolDraft) -> Any:
    """Return a module's pool without the keys that only a later version reads. It drops them in silence."""
    if not isinstance(pool, dict):
        return pool
    kept = Map(at=place(pool))
    for key, value in pool.items():
        if version >= since.get(key, version):
            kept[key] = value
            kept.places[key] = place(pool, key)
        elif value is not None:
            text = f"the module drops {key} for the {draft.noun} {draft.name}, since its version is too old"
            fix = "It reads this key from version {}.{}.".format(*since[key])
            draft.notes.append(Note(Code.IGNORED_SETTING, text, line_of(pool, key, draft.at), fix))
    return kept


def negated(condition: bool | Unknown) -> bool | Unknown:
    return condition if isinstance(condition, Unknown) else not condition

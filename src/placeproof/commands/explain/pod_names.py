"""Which pods `--pod` names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

from placeproof.errors import Location, Problems, suggest

T = TypeVar("T")


def named(
    patterns: Sequence[str], items: Sequence[T], names: Callable[[T], Sequence[str]], among: str
) -> list[T]:
    """Return the items that the patterns match. A pattern that matches none is an error.

    `names` gives all that an item goes by, with its full name first.
    """
    names_of_items = [names(item) for item in items]
    problems = Problems()
    matched: set[int] = set()
    for pattern in patterns:
        glob = pattern.replace("[", "[[]")  # an id has brackets of its own
        hits = {
            index for index, own in enumerate(names_of_items) if any(fnmatchcase(name, glob) for name in own)
        }
        if not hits:
            fix = suggest(pattern, (own[part] for part in (0, -1) for own in names_of_items))
            problems.add(Location(note="--pod"), f"{pattern!r} matches no pod {among}", fix)
        matched |= hits
    problems.check()
    return [items[index] for index in sorted(matched)]

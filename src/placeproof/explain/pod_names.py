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
    """Each item goes by several names, its full one first. A pattern that matches none is an error."""
    known, problems, found = [names(item) for item in items], Problems(), set[int]()
    for pattern in patterns:
        glob = pattern.replace("[", "[[]")  # an id has brackets of its own
        hits = {index for index, own in enumerate(known) if any(fnmatchcase(name, glob) for name in own)}
        if not hits:
            fix = suggest(pattern, (own[part] for part in (0, -1) for own in known))
            problems.add(Location(note="--pod"), f"{pattern!r} matches no pod {among}", fix)
        found |= hits
    problems.check()
    return [items[index] for index in sorted(found)]

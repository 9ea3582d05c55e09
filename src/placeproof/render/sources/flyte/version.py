"""Which release's rules apply. Flyte 1 and 2 are parallel lines, and a change may reach only one."""

from __future__ import annotations

import re
from typing import NamedTuple

from placeproof.data import Json, place, spelling
from placeproof.errors import Location, input_error
from placeproof.model.notes import Note, warning


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return ".".join(map(str, self))

    @property
    def v1(self) -> bool:
        return self.major == 1


OLDEST = Version(1, 11, 0)
# The last patch of every modelled minor.
_LAST = {(1, 11): 0, (1, 12): 0, (1, 13): 3, (1, 14): 1, (1, 15): 3, (1, 16): 8, (2, 0): 43}
_NEWEST_1, _NEWEST_2 = Version(1, 16, 8), Version(2, 0, 43)
_MODELLED = f"{OLDEST} to {_NEWEST_1} and 2.0.0 to {_NEWEST_2} are modelled"


def read(source: Json, at: Location, notes: list[Note]) -> Version:
    if source.get("version") is None:
        cause = "flyte: version is missing, and pods differ from one version to the next"
        raise input_error(at, cause, f'Add the one that you run, as in version: "{_NEWEST_2}". Union is 2.x.')
    text, at = spelling(source, "version"), place(source, "version")
    match = re.fullmatch(
        r"v?([0-9]{1,6})(?:\.([0-9]{1,6}|x)(?:\.([0-9]{1,6}|x))?)?(?:[-+]?[a-z][-\w.]*)?", text
    )
    if not match:
        raise input_error(
            at, f"version: {text!r} is not a Flyte version", f'Write one such as "{_NEWEST_2}".'
        )
    major = int(match[1])
    minor, patch = (int(part) if part and part != "x" else None for part in match.groups()[1:])
    newest = _NEWEST_1 if major == 1 else _NEWEST_2
    minor = newest.minor if minor is None else minor
    version = Version(major, minor, _LAST.get((major, minor), 0) if patch is None else patch)
    if version < OLDEST:
        raise input_error(
            at, f"Flyte {text} is too old: {_MODELLED}", "Give its rendered pods as a manifest instead."
        )
    if version > newest:
        notes.append(
            warning(
                "newer-version",
                f"Flyte {text} is newer than those modelled, and is judged as the newest, {newest}",
                at,
            )
        )
        return newest
    if patch is None:
        notes.append(
            Note(
                "assumed-version",
                f"Flyte {text} is judged as {version}; give the patch too, as pods differ by it",
                at,
            )
        )
    return version

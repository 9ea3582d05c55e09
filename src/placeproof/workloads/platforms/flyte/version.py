"""Which release's rules apply. Flyte 1 and 2 are parallel lines, and a change may reach only one."""

from __future__ import annotations

import re
from typing import NamedTuple

from placeproof.data import Json, place, spelling
from placeproof.errors import Location, input_error
from placeproof.model.codes import Code
from placeproof.model.remarks import Ledger, Note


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
_LAST_PATCH = {(1, 11): 0, (1, 12): 0, (1, 13): 3, (1, 14): 1, (1, 15): 3, (1, 16): 8, (2, 0): 43}
_NEWEST_1 = Version(1, 16, 8)
_NEWEST_2 = Version(2, 0, 43)
_VERSION = re.compile(r"v?([0-9]{1,6})(?:\.([0-9]{1,6}|x)(?:\.([0-9]{1,6}|x))?)?(?:[-+]?[a-z][-\w.]*)?")
_MODELLED = f"{OLDEST} to {_NEWEST_1} and 2.0.0 to {_NEWEST_2} are modelled"


def read(source: Json, at: Location, ledger: Ledger) -> Version:
    """Return the modelled version that a `flyte` source is judged as."""
    if source.get("version") is None:
        cause = "flyte: version is missing, and pods differ from one version to the next"
        raise input_error(at, cause, f'Add the one that you run, as in version: "{_NEWEST_2}". Union is 2.x.')
    text = spelling(source, "version")
    at = place(source, "version")
    match = _VERSION.fullmatch(text)
    if not match:
        cause = f"version: {text!r} is not a Flyte version"
        raise input_error(at, cause, f'Write one such as "{_NEWEST_2}".')
    major = int(match[1])
    newest = _NEWEST_1 if major == 1 else _NEWEST_2
    minor = _number(match[2], default=newest.minor)
    patch = _number(match[3], default=_LAST_PATCH.get((major, minor), 0))
    version = Version(major, minor, patch)
    if version < OLDEST:
        cause = f"Flyte {text} is too old: {_MODELLED}"
        raise input_error(at, cause, "Give its rendered pods as a manifest instead.")
    if version > newest:
        cause = f"Flyte {text} is newer than those modelled, and is judged as the newest, {newest}"
        ledger.add(Note(Code.NEWER_VERSION, cause, at))
        return newest
    if match[3] in (None, "x"):
        cause = f"Flyte {text} is judged as {version}; give the patch too, as pods differ by it"
        ledger.add(Note(Code.USUAL_VERSION, cause, at, f'Write all of it, as in version: "{version}"'))
    return version


def _number(part: str | None, default: int) -> int:
    return default if part is None or part == "x" else int(part)


def first_patch(source: Json) -> str:
    """Return the oldest version that a source's valid version could stand for."""
    match = _VERSION.fullmatch(spelling(source, "version"))
    assert match
    judged = read(source, place(source), Ledger())
    return str(judged if match[3] not in (None, "x") else Version(judged.major, judged.minor, 0))

"""The files of a repository, without those that git or the user ignores."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from placeproof.errors import Location
from placeproof.files import files, search
from placeproof.files.ignore import Ignore
from placeproof.model.codes import Code
from placeproof.model.remarks import A_FILE, Doubt, Remark

_NEVER_DEPLOYED = (".*", "node_modules", "__pycache__")
Patterns = Sequence[tuple[Path, GitIgnoreSpec]]  # each .gitignore with its folder, from the top down


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)  # by --ignore
    not_judged: list[Remark] = field(default_factory=list)


def top_of(folder: Path) -> Path:
    """Return the top of the git repository that holds a folder, or else the folder."""
    return next((top for top in (folder, *folder.parents) if os.path.lexists(top / ".git")), folder)


def walk(folder: Path, ignore: Ignore) -> Listing:
    """List the files under a folder. A link is followed only if it leads to a folder not seen before."""
    top = top_of(folder)
    above = [parent for parent in reversed(folder.parents) if parent.is_relative_to(top)]
    outer = [
        *_patterns(top, ".git/info/exclude"),
        *(entry for parent in above for entry in _patterns(parent)),
    ]
    listing = Listing()
    seen = {os.path.realpath(parent) for parent in folder.parents}
    waiting: deque[tuple[Path, Patterns]] = deque([(folder, outer)])
    while waiting:
        current, patterns = waiting.popleft()
        if os.path.realpath(current) in seen:
            continue
        seen.add(os.path.realpath(current))
        patterns = [*patterns, *_patterns(current)]
        for path in _children(current, listing):
            is_folder = files.is_folder(path)
            if _git_ignores(path, patterns, is_folder=is_folder) or search.is_skipped(path, _NEVER_DEPLOYED):
                continue
            if ignore.of_file(path):
                listing.ignored.append(path)
            elif is_folder and path.is_symlink():
                waiting.append((path, patterns))  # links wait, so that a folder goes by its own name
            elif is_folder:
                waiting.appendleft((path, patterns))
            elif files.is_file(path) and not path.name.startswith("."):
                listing.files.append(path)
    listing.files.sort()
    return listing


def _children(folder: Path, listing: Listing) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        reason = f"this folder cannot be listed: {error.strerror}"
        listing.not_judged.append(
            Doubt(Code.BROKEN, reason, Location(str(folder)), "Make it readable.", left_out=A_FILE)
        )
        return []


def _patterns(folder: Path, name: str = ".gitignore") -> Patterns:
    if not files.is_file(folder / name):
        return []
    lines = []
    with suppress(OSError):
        lines = (folder / name).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))]


def _is_pattern(line: str) -> bool:
    """Say whether a line can be compiled. git passes over those that cannot."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _git_ignores(path: Path, patterns: Patterns, *, is_folder: bool) -> bool:
    """Say whether git would ignore a path. The nearest .gitignore that speaks of it decides."""
    for folder, spec in reversed(patterns):
        name = path.relative_to(folder).as_posix() + ("/" if is_folder else "")
        result = spec.check_file(name).include
        if result is not None:
            return result
    return False

"""The files of a repository, without those that git or the user ignores."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from placeproof.errors import Location
from placeproof.files import files, footprint, git, search
from placeproof.files.ignore import Ignore
from placeproof.files.intake import Intake
from placeproof.files.repository_root import EXPORT_MARK, git_top
from placeproof.model.codes import Code
from placeproof.model.remarks import A_FILE, Doubt, Remark

# The folders of tools. Any other hidden folder, such as .k8s or .helm, may well be deployed.
_NEVER_DEPLOYED = (
    *(
        ".git",
        ".hg",
        ".svn",
        ".github",
        ".gitlab",
        ".circleci",
        ".devcontainer",
        ".idea",
        ".vscode",
        ".*cache*",
    ),
    *(".terraform*", ".terragrunt*", ".tox", ".nox", ".venv", ".kube", ".aws", ".azure", ".ssh", ".docker"),
    *(".local", ".cargo", ".npm", ".yarn", ".next", "node_modules", "__pycache__"),
)
Patterns = Sequence[tuple[Path, GitIgnoreSpec]]  # each .gitignore with its folder, from the top down


@dataclass
class Listing:
    files: list[Path] = field(default_factory=list)
    not_judged: list[Remark] = field(default_factory=list)


def walk(folder: Path, ignore: Ignore) -> Listing:
    """List the files under a folder."""
    footprint.note(folder, footprint.entries)
    top = git_top(folder) or folder
    listing = Listing()
    intake = Intake(ignore)

    is_export = files.is_file(top / EXPORT_MARK)
    tracked = git.tracked_though_ignored(top) if git_top(folder) and not is_export else []
    ignored_folders: set[Path] = set()  # they are entered only for what is committed in them
    committed = {path for file in tracked for path in (file, *file.parents)}

    @cache
    def patterns_in(parent: Path) -> Patterns:
        outer = _patterns(top, ".git/info/exclude") if parent == top else patterns_in(parent.parent)
        return [*outer, *_patterns(parent)]

    def is_wanted(path: Path) -> bool:
        is_folder = files.is_folder(path)
        # In a revision that is written out, only what git does not track is a link.
        is_committed = not path.is_symlink() if is_export else path in committed
        is_named = _git_ignores(path, patterns_in(path.parent), is_folder=is_folder)
        if is_named or path.parent in ignored_folders:
            if not is_committed:
                return False
            ignored_folders.add(path)
        if search.is_skipped(path, _NEVER_DEPLOYED):
            return False
        if intake.skips(path):
            return False
        return is_folder or (files.is_file(path) and not path.name.startswith("."))

    def record(unlisted: Path, error: OSError) -> None:
        cause = f"this folder cannot be listed: {error.strerror}"
        at = Location(str(unlisted))
        listing.not_judged.append(Doubt(Code.BROKEN, cause, at, "Make it readable.", left_out=A_FILE))

    listing.files = sorted(path for _, held in files.walk(folder, is_wanted, record) for path in held)
    listing.not_judged += intake.ledger
    return listing


def _patterns(folder: Path, name: str = ".gitignore") -> Patterns:
    if not files.is_file(folder / name):
        return []
    footprint.note(folder / name, footprint.content)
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

"""The policies under some paths, found as pytest finds them, for commands that do not run pytest."""

from __future__ import annotations

import configparser
import os
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from placeproof.data import dig
from placeproof.errors import InputError, Location, Problems, input_error, shown
from placeproof.files import discover, files
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Remark

_SKIPPED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
# These hold other people's files, and are large. No policy is looked for in them.
_FOREIGN = (".git", ".hg", ".svn", ".terraform", "node_modules", "site-packages")
_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta/history")
# In pytest's order: each file, and where its settings are.
_CONFIGS = (
    ("pytest.toml", "pytest"),
    (".pytest.toml", "pytest"),
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)


def absolute(paths: Sequence[Path] | None) -> list[Path]:
    """Make paths absolute. No path means the working directory."""
    return [Path(os.path.normpath(path.absolute())) for path in paths or [Path()]]


def policies(paths: Sequence[Path]) -> list[Path]:
    """Return at least one policy. A missing path is an error, and so is a Policy that would never run."""
    problems = Problems()
    found = under(paths, skipped_folders(paths))
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 (pathlib raises on names that are too long)
            problems.found += missing(path).problems
    for path in found:
        with problems.gather():
            check_name(path)
    problems.check()
    if not found:
        raise nothing_in(paths)
    return found


def under(paths: Sequence[Path], skipped: Sequence[str]) -> list[Path]:
    """Return the policies under some paths, misnamed ones too. A path that is not there gives nothing."""
    entries = (entry for path in paths for entry in _walk(path, skipped, frozenset()))
    held = (entry for entry in entries if not entry.is_dir())
    return sorted({file for file in held if discover.is_policy(file) or discover.is_misnamed(file)})


def left_out(
    paths: Sequence[Path], skipped: Sequence[str] | None = None, on_purpose: Sequence[Path] = ()
) -> list[Remark]:
    """Return a warning for each folder that the search leaves out, and that holds a policy.

    `on_purpose` holds the paths that the user has asked to leave out.
    """
    if skipped is None:
        skipped = skipped_folders(paths)
    notes = []
    for path in paths:
        with suppress(InputError):  # the search itself reports a folder that cannot be listed
            for folder in filter(os.path.isdir, _walk(path, skipped, frozenset())):
                if not any(map(folder.is_relative_to, on_purpose)):
                    notes += _unsearched(folder, [*paths, *on_purpose])
    return notes


def _unsearched(folder: Path, named: Sequence[Path]) -> list[Remark]:
    """Return a warning if a folder that is left out holds policies, other than those under `named` paths."""
    if _is_foreign(folder):
        return []
    named = [path for path in named if path.is_relative_to(folder)]
    held = (file for file in _policy_files(folder) if not any(map(file.is_relative_to, named)))
    hidden = list(filter(discover.is_policy, held))
    if not hidden:
        return []
    subject = "this policy does" if len(hidden) == 1 else f"this policy and {len(hidden) - 1:,} more do"
    text = f"{subject} not run, because the search leaves out the folder {shown(folder)}"
    fix = "Name the folder on the command line too. To leave it out on purpose, give `test` --ignore=FOLDER."
    return [Caution(Code.UNSEARCHED_POLICIES, text, Location(str(hidden[0]), 1), fix)]


def _policy_files(folder: Path) -> list[Path]:
    """Return the files that are named as policies, through linked folders too."""
    walked = files.walk(folder, lambda path: not _is_foreign(path), lambda *_: None)
    return sorted(path for _, held in walked for path in held if path.name.endswith(discover.SUFFIXES))


def check_name(path: Path) -> None:
    if not path.name.endswith(discover.SUFFIXES):
        cause = "this Policy would never run, because its name does not end in .policy.yaml"
        raise input_error(
            Location(str(path), 1), cause, f"Rename it to {path.name.split('.')[0]}.policy.yaml."
        )


def missing(path: Path) -> InputError:
    return input_error(Location(), f"{shown(path)} does not exist", "Name a policy, or a folder to search.")


def nothing_in(paths: Sequence[Path]) -> InputError:
    fix = "Policies are files named *.policy.yaml. `placeproof init` writes a first one."
    return input_error(Location(), f"there is no policy in {', '.join(map(shown, paths))}", fix)


def skipped_folders(paths: Sequence[Path]) -> Sequence[str]:
    """Return the project's `norecursedirs`, or else pytest's own."""
    start = Path(os.path.commonpath(paths))
    for folder in (start, *start.parents):
        for name, section in _CONFIGS:
            settings = _settings(folder / name, section)
            if settings is None:
                continue
            patterns = settings.get("norecursedirs")
            if isinstance(patterns, str):
                with suppress(ValueError):
                    patterns = shlex.split(patterns)
            return [*map(str, patterns)] if isinstance(patterns, list) else _SKIPPED
    return _SKIPPED


def _settings(path: Path, section: str) -> dict[str, object] | None:
    """Return pytest's settings in a file, or None if pytest would go on to the next file."""
    with suppress(OSError, ValueError, configparser.Error):  # a broken file is for pytest to report
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".toml":
            settings = dig(tomllib.loads(text), *section.split("."))
        else:
            parser = configparser.ConfigParser(interpolation=None)
            parser.read_string(text)
            settings = dict(parser[section]) if section in parser else None
        if isinstance(settings, dict):
            return settings
        if "pytest" in path.name:  # pytest's own files count even when they are empty
            return {}
    return None


def _walk(path: Path, skipped: Sequence[str], above: frozenset[str]) -> Iterator[Path]:
    """Yield each file that the search sees, and each folder that it leaves out. Links are followed."""
    if os.path.isfile(path):  # noqa: PTH113 (pathlib can raise)
        yield path
        return
    real = os.path.realpath(path)
    if not os.path.isdir(path) or real in above:  # noqa: PTH112
        return
    try:
        children = sorted(path.iterdir())
    except OSError as error:
        cause = f"cannot search {shown(path)}: {error.strerror}"
        raise input_error(Location(), cause, "Name folders that you can read.") from None
    for child in children:
        if is_skipped(child, skipped):
            yield child
        else:
            yield from _walk(child, skipped, above | {real})


def is_skipped(path: Path, patterns: Sequence[str]) -> bool:
    """Say whether pytest would leave a folder out, given its `norecursedirs`."""
    if not os.path.isdir(path):  # noqa: PTH112
        return False
    return _is_environment(path) or any(_matches(path, pattern) for pattern in patterns)


def _matches(path: Path, pattern: str) -> bool:
    if "/" in pattern:
        return fnmatch(str(path), f"*/{pattern}")
    return fnmatch(path.name, pattern)


def _is_environment(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in _ENVIRONMENTS)  # noqa: PTH113


def _is_foreign(folder: Path) -> bool:
    return folder.name in _FOREIGN or _is_environment(folder)

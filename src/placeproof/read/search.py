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
from placeproof.read import discover

_SKIPPED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")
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
    """No path means the working directory."""
    return [Path(os.path.normpath(path.absolute())) for path in paths or [Path()]]


def policies(paths: Sequence[Path]) -> list[Path]:
    """At least one. A missing path, or a Policy that pytest would never run, is an error."""
    problems, found = Problems(), under(paths, skipped_folders(paths))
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
    """Misnamed policies too. A path that is not there gives nothing."""
    found = (file for path in paths for file in _walk(path, skipped, frozenset()))
    return sorted({file for file in found if discover.is_policy(file) or discover.is_misnamed(file)})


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
    """The project's `norecursedirs`, else pytest's own."""
    start = Path(os.path.commonpath(paths))
    for folder in (start, *start.parents):
        for name, section in _CONFIGS:
            if (settings := _settings(folder / name, section)) is not None:
                given = settings.get("norecursedirs")
                with suppress(ValueError):
                    given = shlex.split(given) if isinstance(given, str) else given
                return [*map(str, given)] if isinstance(given, list) else _SKIPPED
    return _SKIPPED


def _settings(path: Path, section: str) -> dict[str, object] | None:
    with suppress(OSError, ValueError, configparser.Error):  # a broken file is for pytest to report
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".toml":
            found = dig(tomllib.loads(text), *section.split("."))
        else:
            parser = configparser.ConfigParser(interpolation=None)
            parser.read_string(text)
            found = dict(parser[section]) if section in parser else None
        return found if isinstance(found, dict) else {} if "pytest" in path.name else None
    return None


def _walk(path: Path, skipped: Sequence[str], above: frozenset[str]) -> Iterator[Path]:
    if os.path.isfile(path):  # noqa: PTH113 (pathlib can raise)
        yield path
    elif os.path.isdir(path) and (real := os.path.realpath(path)) not in above:  # noqa: PTH112
        try:
            children = list(path.iterdir())
        except OSError as error:
            cause = f"cannot search {shown(path)}: {error.strerror}"
            raise input_error(Location(), cause, "Name folders that you can read.") from None
        for child in children:
            if not _is_skipped(child, skipped):
                yield from _walk(child, skipped, above | {real})


def _is_skipped(path: Path, patterns: Sequence[str]) -> bool:
    return os.path.isdir(path) and (  # noqa: PTH112
        any(fnmatch(str(path), f"*/{each}") if "/" in each else fnmatch(path.name, each) for each in patterns)
        or any(os.path.isfile(path / name) for name in _ENVIRONMENTS)  # noqa: PTH113
    )

"""The text that an expression is made from: its source, and the files that it reads.

Where a value cannot be known, this still tells whether it could be about nodes.
"""

from __future__ import annotations

import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from placeproof.errors import Location
from placeproof.files import files, unread
from placeproof.terraform import UNIT, modules
from placeproof.terraform.hcl import Expression
from placeproof.terraform.modules import ModuleScope

_MOST_FILES = 500  # for one path
_PATH = re.compile(r'"((?:\$\{[^{}\n]*\}|[\w./*-])+)"')


@dataclass(frozen=True)
class Text:
    content: str
    at: Location  # of its first line

    @cached_property
    def distinct_lines(self) -> set[str]:
        return {line.strip() for line in self.content.split("\n")}


def texts(scope: ModuleScope, expressions: Iterable[Expression]) -> list[Text]:
    closure = modules.closure(scope, expressions, into_resources=True)
    paths = (path for own, expression in closure.expressions for path in _paths(own, expression.text))
    # A unit's inputs come as quoted values, and a search needs their lines.
    sources = [Text(own.text.replace("\\u000a", "\n"), own.at) for _, own in closure.expressions]
    held = (path for _, expression in closure.expressions for path in expression.files)
    return [*sources, *filter(None, map(of_file, dict.fromkeys([*paths, *held])))]


def laid_over(root: ModuleScope) -> Path | None:
    """Return the folder of the unit whose files Terragrunt copies into a root module."""
    return Path(root.given[UNIT].at.file).parent if UNIT in root.given else None


def joined(parts: Iterable[Text]) -> str:
    return "\n".join(part.content for part in parts)


def of_file(path: Path) -> Text | None:
    content = unread.text_of(path)
    return Text(content, Location(str(path), 1)) if content else None


def _paths(scope: ModuleScope, source: str) -> Iterator[Path]:
    """Yield the files that the strings in some source could name."""
    top = list(scope.above())[-1]
    root = top.folder
    unit = laid_over(top)
    for literal in _PATH.findall(source):
        start = re.match(r"\$\{path\.(module|root|cwd)\}/", literal)
        pattern = re.sub(r"\$\{[^{}]*\}", "*", literal[start.end() :] if start else literal)
        looks_like_path = start or re.search(r"\w.*/|/.*\w|\.\w", pattern)
        if not looks_like_path or not re.search(r"\w", pattern) or pattern.startswith("/"):
            continue
        # fileset takes its folder from another argument, which is often the module's.
        for folder in dict.fromkeys([root if start and start[1] != "module" else scope.folder, root]):
            yield from _matches(pattern, folder)
            whole = Path(os.path.normpath(folder / pattern))
            if unit and whole.is_relative_to(root):
                yield from _matches(whole.relative_to(root).as_posix(), unit)


def _matches(pattern: str, folder: Path) -> Iterator[Path]:
    names = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (it may start with ..)
    matches = (Path(os.path.normpath(folder / name)) for name in names)
    return itertools.islice((path for match in matches for path in _files(match)), _MOST_FILES)


def _files(path: Path) -> Iterator[Path]:
    if not files.is_folder(path):
        yield path
        return
    for folder in files.folders(path):
        yield from sorted(folder.iterdir())

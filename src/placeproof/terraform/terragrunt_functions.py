"""Puts its value in place of each of Terragrunt's own functions. One that would run something is unknown."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from placeproof.files import files
from placeproof.files.repository_root import git_top
from placeproof.files.variables import as_text
from placeproof.terraform import UNIT, hcl
from placeproof.terraform.filling import UNKNOWN
from placeproof.terraform.hcl import Expression

_OWN = re.compile(r"get_\w+|find_in_parent_folders|path_relative_\w+|read_t\w+|run_cmd|sops_\w+|mark_as_read")
_ERROR = '{}["missing"]'  # `try` catches it, as it does Terragrunt's own error
_TEXT = r'"([^"$\\]*)"'
_MOST_STEPS = 10


class Folders(NamedTuple):
    """Where a file is evaluated."""

    unit: Path
    current: Path  # the unit's, but for a file that read_terragrunt_config reads
    included: Path | None  # that of the file which the unit includes
    environment: Mapping[str, Any]


def rewritten(
    text: str, folders: Folders, known: Mapping[str, Expression], read: Callable[[Path], str]
) -> str:
    """Return an expression for OpenTofu. `known` are the file's locals, and `read` evaluates another file."""
    edits: list[tuple[int, int, str]] = []
    for call in hcl.all_calls(text) if _OWN.search(text) else ():
        is_inside_another = edits and call.start < edits[-1][1]
        if _OWN.fullmatch(call.name) and not is_inside_another:
            arguments = [rewritten(text[start:end], folders, known, read) for start, end in call.arguments]
            value = _value(call.name, arguments, folders, known, read)
            edits.append((call.start, call.end, value))
    return hcl.edited(text, edits)


def static_path(text: str, folders: Folders, known: Mapping[str, Expression]) -> Path | None:
    """Return the path that an expression names, if that needs no evaluation."""
    for _ in range(_MOST_STEPS):  # one local may refer to another
        text = rewritten(text, folders, {}, lambda _: UNKNOWN).strip()
        if found := re.fullmatch(_TEXT, text):
            return Path(os.path.normpath(folders.current / found[1]))
        text = re.sub(r"\blocal\.(\w+)", lambda own: known[own[1]].text if own[1] in known else own[0], text)
        text = re.sub(rf"\bdirname\({_TEXT}\)", lambda own: hcl.quoted(str(Path(own[1]).parent)), text)
        text = re.sub(rf"\bbasename\({_TEXT}\)", lambda own: hcl.quoted(Path(own[1]).name), text)
        text = re.sub(rf"\$\{{\s*{_TEXT}\s*\}}", r"\1", text)
        if len(text) > 10_000:
            break
    return None


def _value(
    name: str,
    arguments: list[str],
    folders: Folders,
    known: Mapping[str, Expression],
    read: Callable[[Path], str],
) -> str:
    first = re.fullmatch(_TEXT, arguments[0].strip()) if arguments else None
    fallback = f"({arguments[1]}\n)" if len(arguments) > 1 else _ERROR
    if name == "read_terragrunt_config" and arguments:
        if _ERROR in arguments[0]:
            return _ERROR
        path = static_path(arguments[0], folders, known)
        if not path:
            return UNKNOWN
        return read(path) if files.is_file(path) else fallback
    if name == "find_in_parent_folders" and (first or not arguments):
        above = (folder / (first[1] if first else UNIT) for folder in folders.current.parents)
        path = next(filter(os.path.lexists, above), None)
        if path:
            return hcl.quoted(path.as_posix())
        return arguments[1] if len(arguments) > 1 else _ERROR
    if name == "get_env" and first and first[1] in folders.environment:
        return hcl.quoted(as_text(folders.environment, first[1]))
    if name == "mark_as_read" and arguments:
        return f"({arguments[0]}\n)"
    folder = None if arguments else _folder(name, folders)
    return hcl.quoted(Path(folder).as_posix()) if folder else UNKNOWN


def _folder(name: str, folders: Folders) -> Path | str | None:
    included = folders.included or folders.current
    top = git_top(folders.unit)
    known: dict[str, Path | str | None] = {
        "get_terragrunt_dir": folders.current,
        "get_original_terragrunt_dir": folders.unit,
        "get_parent_terragrunt_dir": included,
        "path_relative_to_include": os.path.relpath(folders.current, included),
        "path_relative_from_include": os.path.relpath(included, folders.current),
        "get_repo_root": top,
        "get_path_to_repo_root": top and os.path.relpath(top, folders.current),
        "get_path_from_repo_root": top and os.path.relpath(folders.current, top),
    }
    return known.get(name)

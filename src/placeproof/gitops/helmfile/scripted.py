"""What a repository's scripts give Helmfile on its command line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from placeproof.data import Json
from placeproof.errors import InputError, Location, shown
from placeproof.files import documents, scripts
from placeproof.files.scripts import COMPUTED, Script
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.helmfile import unknowns
from placeproof.gitops.helmfile.reader import Reader
from placeproof.model.codes import Code
from placeproof.model.remarks import A_FILE, Doubt

_FLAG = re.compile(r"""--state-values-(set|set-string|file)[=\s]+((?:"[^"]*"|'[^']*'|[^\s"';)])+)""")
_ENVIRONMENT = re.compile(r"""\bhelmfile\b.*?\s(?:-e|--environment)[=\s]+["']?([\w.-]+)["']?(?:\s|$)""")
_PLAIN_RUN = re.compile(rf"\bhelmfile(\s+(?!-e|--environment)[^\s;&|{COMPUTED}]+)*\s+(apply|sync)\b(.*)")


def values(path: Path, environment: str, reader: Reader) -> Json:
    """Return an unknown for each value that a script may give an environment."""
    result: Json = {}
    for script, top in _scripts(path, reader):
        for at, flag in script.search(_FLAG):
            named = _ENVIRONMENT.findall(flag.string)
            if (named and environment not in named) or reader.layer.intake.skips(script.path):
                continue
            argument = re.sub("[\"']", "", flag[2])
            given = _of_files(argument, top) if flag[1] == "file" else _of_assignments(argument)
            for own in given:
                result = overlay(result, _as_unknowns(own, unknowns.OF_SCRIPT, reader))
            if not given:
                _doubt(path, at, reader)
    return result


def deploys_default(path: Path, reader: Reader) -> bool:
    """Return whether a script runs Helmfile with no environment."""
    return any(
        not re.search(rf"\s(-e|--environment|{COMPUTED})", run[3])
        for script, _ in _scripts(path, reader)
        for _, run in script.search(_PLAIN_RUN)
        if "HELMFILE_ENVIRONMENT" not in script.text and not reader.layer.intake.skips(script.path)
    )


def _scripts(path: Path, reader: Reader) -> Iterator[tuple[Script, Path]]:
    top = scripts.top_of(path.parent, reader.layer.intake.policy_at)
    for script in scripts.around(path.parent, top, lambda folder: any(folder.glob("helmfile.*"))):
        yield script, top


def _of_assignments(argument: str) -> list[Json]:
    """Return the keys that are set, or nothing if one is computed. An item stands for its whole list."""
    result = []
    keys = re.findall(r"(?:^|,)([^=,\[]+)[^=,]*=", argument)
    for key in keys:
        value: Any = None
        for step in reversed(re.split(r"(?<!\\)\.", key)):
            value = {step.replace("\\", ""): value}
        result.append(value)
    return [] if COMPUTED in "".join(keys) else result


def _of_files(reference: str, top: Path) -> list[Json]:
    """Return the files that a reference may be to, or nothing if they cannot be told or read."""
    result = []
    is_told = re.sub(rf"{COMPUTED}\w*{COMPUTED}", "", reference).strip("./")
    for path in scripts.files_named(reference, top, (".yaml", ".yml")) if is_told else ():
        try:
            result += documents.load(path)
        except InputError:  # such as a template
            return []
    return [own for own in result if isinstance(own, dict)]


def _as_unknowns(value: Any, name: str, reader: Reader) -> Any:
    if isinstance(value, dict):
        return {key: _as_unknowns(inner, f"{name}.{key}", reader) for key, inner in value.items()}
    return reader.variables[name] if name in reader.variables else unknowns.value_of(name, {})


def _doubt(path: Path, at: Location, reader: Reader) -> None:
    intake = reader.layer.intake
    cause = f"this may give {shown(path)} values, and placeproof cannot tell which"
    fix = intake.ignoring(Path(at.file), "Put them in an environment, and then leave this file out.")
    intake.ledger.add(Doubt(Code.UNLOADED_VARIABLES, cause, at, fix, left_out=A_FILE))

"""What a Terragrunt unit gives the module that it deploys.

Terragrunt runs a repository's commands, so it is never run. Each of its files becomes a module with the same
locals, and OpenTofu evaluates those.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from placeproof.data import place
from placeproof.errors import InputError, Location
from placeproof.files import files, unread
from placeproof.files.unknown import Unknown, entry
from placeproof.terraform import UNIT, hcl, instances, terragrunt_generated
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.terragrunt_files import File, chain_of
from placeproof.terraform.terragrunt_flags import Flags
from placeproof.terraform.terragrunt_generated import Generated
from placeproof.terraform.values import BlockInstance

_KEY = re.compile(r'(?m)^[ -]*"?([\w./-]+)"?:')  # in YAML or JSON


@dataclass
class Unit:
    path: Path
    source: str | Unknown = ""  # empty for the unit's own folder
    source_at: Location = field(default_factory=Location)
    inputs: dict[str, Expression] = field(default_factory=dict)
    inherited: set[str] = field(default_factory=set)  # the inputs that only its included files give
    has_unknown_inputs: bool = False  # it may give any variable
    flags: Flags = field(default_factory=Flags)
    generated: list[Generated] = field(default_factory=list)
    excludes: list[str] = field(default_factory=list)  # globs of its files that are not copied
    read: set[Path] = field(default_factory=set)  # its files, but for those that generate resources
    includes: list[Path] = field(default_factory=list)

    @property
    def folder(self) -> Path | None:
        """The module that it deploys, if that is a folder on this machine."""
        if not isinstance(self.source, str) or not re.match(r"\.\.?(/|$)|/|$", self.source):
            return None
        return Path(os.path.normpath(self.path.parent / self.source))

    def flagged(self, names: Sequence[str]) -> list[str]:
        """Return those of some variables that a flag or a generated file may set."""
        return [name for name in names if self.flags.are_unknown or name in self.flags.names]


def unknown_input(name: str, at: Location) -> Expression:
    """Return a value that is not known, under a name that a message can show."""
    return Expression(f"terragrunt_input.{name}", at)


def load(paths: Sequence[Path], environment: Mapping[str, Any]) -> dict[Path, Unit | InputError]:
    """Evaluate some units together. `environment` is all that get_env knows."""
    top = ModuleScope(Path(os.path.commonpath([path.parent for path in paths]) if paths else ""))
    chains: dict[Path, list[File]] = {}
    results: dict[Path, Unit | InputError] = {}
    for path in paths:
        try:
            chains[path] = chain_of(path, top, environment)
        except InputError as error:
            results[path] = error
    wanted = [file.wanted() for chain in chains.values() for file in chain if not file.is_unknown]
    evaluated = {own.scope: own for own in instances.evaluated(top, wanted)}
    return results | {path: _merged(path, chain, evaluated) for path, chain in chains.items()}


def _merged(path: Path, chain: list[File], evaluated: Mapping[ModuleScope | None, BlockInstance]) -> Unit:
    unit = Unit(path, source_at=Location(str(path), 1), includes=[file.path for file in chain[:-1]])
    if chain[-1].is_unknown:
        unit.source = Unknown("a file that it includes, whose path is not known", "Write the path out.")
        unit.has_unknown_inputs = True
        return unit
    merged = {file: evaluated[file.scope].values for file in chain if file.strategy != "no_merge"}
    # A block replaces an earlier file's of the same label, whatever the strategy.
    extra: dict[str, tuple[Block, Any]] = {}
    generated: dict[str, Generated | None] = {}
    for file, values in merged.items():
        if values.get("source"):
            unit.source, unit.source_at = values["source"], values.places["source"]
        excludes = values.get("exclude_from_copy") or []
        for pattern in excludes if isinstance(excludes, list) else [excludes]:
            unit.excludes.append(pattern if isinstance(pattern, str) and "{" not in pattern else "*")
        for label, block in file.extra_arguments.items():
            extra[label] = block, entry(values, "extra_arguments", label)
        generated |= terragrunt_generated.of_file(file, values["generate"])
    _add_inputs(unit, merged)
    unit.generated = list(filter(None, generated.values()))
    for block, arguments in extra.values():
        unit.flags.add_arguments(block, arguments, path.parent)
    for own in unit.generated:
        unit.flags.add_generated(own, [path.parent, unit.folder or path.parent])
    unit.read = {file.path for file in merged} | {read for file in chain for read in file.reads}
    unit.read -= {Path(own.at.file) for own in unit.generated if own.declares_resources}
    return unit


def _add_inputs(unit: Unit, merged: Mapping[File, Mapping[str, Any]]) -> None:
    """Fold the inputs from the unit upward. Each included file goes under the result by its own strategy."""
    values: dict[str, Any] = {}
    written: dict[str, Expression] = {}
    unknown: Any = None  # the inputs of a nearer file, if they are unknown as a whole
    for file in reversed(list(merged)):
        inputs = merged[file].get("inputs") or {}
        is_deep = file.strategy == "deep"
        if not isinstance(inputs, dict):
            unknown = inputs
            unit.has_unknown_inputs = True
            if is_deep:
                values = {name: _deeply_merged(unknown, value) for name, value in values.items()}
            continue
        sources = tuple(value for scope in file.scope.below() for value in scope.locals.values())
        for name, value in inputs.items():
            if name not in values:
                values[name] = unknown or value
                written[name] = Expression("", place(inputs, name), parts=sources)
                if file.path != unit.path:
                    unit.inherited.add(name)
            elif is_deep:
                values[name] = _deeply_merged(value, values[name])
                written[name] = replace(written[name], parts=(*written[name].parts, *sources))
    keys = {path: set(_KEY.findall(unread.text_of(path))) for file in merged for path in file.opened}
    for name, value in values.items():
        if value is not None:
            text = _as_hcl(value, name)
            # A file that is opened may be for another input, or for none.
            words = set(re.findall(r"[\w./-]+", re.sub(r"\\u....", " ", f"{name} {text}")))
            held = sorted(path for path, own in keys.items() if own and own <= words)
            unit.inputs[name] = replace(written[name], text=text, files=tuple(held))


def _deeply_merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _deeply_merged(old.get(key), value) for key, value in new.items()}
    if isinstance(old, list) and isinstance(new, list):
        return [*old, *new]
    return old if isinstance(old, Unknown) and isinstance(new, dict | list) else new


def _as_hcl(value: Any, name: str) -> str:
    if isinstance(value, Unknown):
        return unknown_input(name, Location()).text
    if isinstance(value, dict):
        entries = (f"{hcl.quoted(key)} = {_as_hcl(inner, name)}" for key, inner in value.items())
        return "{\n" + "\n".join(entries) + "\n}"
    if isinstance(value, list):
        return f"[{', '.join(_as_hcl(item, name) for item in value)}]"
    return hcl.quoted(value) if isinstance(value, str) else json.dumps(value)


def unit_in(folder: Path) -> Path | None:
    return folder / UNIT if files.is_file(folder / UNIT) else None

"""What a Terragrunt unit gives the module that it deploys.

Terragrunt runs a repository's commands, so it is never run. Each of its files becomes a module with the same
locals, and OpenTofu evaluates those.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from placeproof import limits
from placeproof.data import place
from placeproof.errors import InputError, Location, input_error
from placeproof.files import files
from placeproof.files.unknown import Unknown
from placeproof.terraform import UNIT, hcl, instances, terragrunt_functions
from placeproof.terraform.filling import UNKNOWN
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.scratch import WantedBlock
from placeproof.terraform.terragrunt_functions import Folders
from placeproof.terraform.values import BlockInstance

_FILE_LISTS = ("required_var_files", "optional_var_files")
_MOST_DEPTH = 8  # of files that read each other


@dataclass
class Unit:
    path: Path
    source: str | Unknown = ""  # empty for the unit's own folder
    source_at: Location = field(default_factory=Location)
    inputs: dict[str, Expression] = field(default_factory=dict)
    inherited: set[str] = field(default_factory=set)  # the inputs that only its included files give
    has_unknown_inputs: bool = False  # it may give any variable
    var_files: list[Path] = field(default_factory=list)
    flags: str = ""  # the text of all else that could set variables. It outranks the inputs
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
        words = set(re.findall(r"[\w-]+", self.flags.replace("TF_VAR_", "")))
        return [name for name in names if name in words]


def unknown_input(name: str, at: Location) -> Expression:
    """Return a value that is not known, under a name that a message can show."""
    return Expression(f"terragrunt_input.{name}", at)


def load(paths: Sequence[Path], environment: Mapping[str, Any]) -> dict[Path, Unit | InputError]:
    """Evaluate some units together. `environment` is all that get_env knows."""
    top = ModuleScope(Path(os.path.commonpath([path.parent for path in paths]) if paths else ""))
    chains: dict[Path, list[_File]] = {}
    results: dict[Path, Unit | InputError] = {}
    for path in paths:
        try:
            chains[path] = _chain(path, top, environment)
        except InputError as error:
            results[path] = error
    wanted = [file.wanted() for chain in chains.values() for file in chain if not file.is_unknown]
    evaluated = {own.scope: own for own in instances.evaluated(top, wanted)}
    return results | {path: _merged(path, chain, evaluated) for path, chain in chains.items()}


class _File:
    """One of Terragrunt's files, as a module whose output `config` has its locals and its inputs."""

    def __init__(self, path: Path, parent: ModuleScope, folders: Folders, depth: int = 0) -> None:
        if depth > _MOST_DEPTH:
            raise input_error(
                Location(str(path)), "Terragrunt's files read each other without end", "Mend it."
            )
        self.path = path
        self.top = hcl.load(path)
        self.folders = folders
        self.strategy = "shallow"
        self.is_unknown = False  # what it includes is not known
        self.reads: set[Path] = set()
        self._depth = depth
        self._includes: dict[str, str] = {}  # the name of each one's module, by its label
        self.name = f"file{len(parent.children)}"
        call = Block("module", (self.name,), self.top.at)
        self.scope = ModuleScope(path.parent, parent, call, runs_in=folders.current)
        parent.children[self.name] = self.scope
        self._locals = {
            name: own for block in self.blocks("locals") for name, own in block.attributes.items()
        }

    def blocks(self, block_type: str) -> list[Block]:
        return [block for block in self.top.blocks if block.type == block_type]

    def include(self, block: Block) -> _File | None:
        """Return the file that an `include` block names, or None if its path is not known."""
        written = block.attributes.get("path")
        path = written and terragrunt_functions.static_path(written.text, self.folders, self._locals)
        if not path:
            return None
        if not files.is_file(path):
            raise input_error(block.at, "the file that this includes does not exist", "Correct its path.")
        included = _File(path, self.scope, self.folders._replace(included=path.parent))
        included.strategy = block.literal("merge_strategy") or "shallow"
        self._includes["".join(block.labels)] = included.name
        return included

    def translate(self) -> None:
        self.scope.locals = {name: self._translated(value) for name, value in self._locals.items()}
        inputs = self.top.attributes.get("inputs")
        self.scope.locals["placeproof_inputs"] = self._translated(inputs or Expression("{}", self.top.at))
        names = ", ".join(f'"{name}" = local.{name}' for name in self._locals)
        config = Expression(f"{{ locals = {{ {names} }}, inputs = local.placeproof_inputs }}", self.top.at)
        self.scope.blocks["output", "config"] = Block("output", ("config",), self.top.at, {"value": config})

    def wanted(self) -> WantedBlock:
        attributes = {"inputs": Expression("local.placeproof_inputs", self.top.at)}
        lists: dict[str, list[str]] = {name: [] for name in (*_FILE_LISTS, "arguments")}
        for block in self.blocks("terraform"):
            if "source" in block.attributes:
                attributes["source"] = self._translated(block.attributes["source"])
            for inner in (own for own in block.blocks if own.type == "extra_arguments"):
                for name in lists.keys() & inner.attributes.keys():
                    lists[name].append(f"({self._translated(inner.attributes[name]).text}\n)")
        for name, texts in lists.items():
            attributes[name] = Expression(f"concat([], {', '.join(texts)})" if texts else "[]", self.top.at)
        block = Block("resource", ("terragrunt_unit", self.name), self.top.at, attributes)
        return WantedBlock(self.scope, block, "unit", frozenset(attributes))

    def _translated(self, expression: Expression) -> Expression:
        text = terragrunt_functions.rewritten(expression.text, self.folders, self._locals, self._read)
        text = re.sub(r"(?<![\w.])(?=(dependency|feature)\.\w)", "terragrunt_", text)
        for label, name in self._includes.items():
            text = re.sub(
                rf"(?<![\w.])include{re.escape('.' + label) if label else ''}\.",
                f"module.{name}.config.",
                text,
            )
        return Expression(text, expression.at, parts=(expression,))

    def _read(self, path: Path) -> str:
        """Return what read_terragrunt_config gives for a file."""
        if path.suffix != ".hcl" or len(self.scope.children) > limits.TERRAFORM_MODULES:
            return UNKNOWN
        folders = self.folders._replace(current=path.parent, included=None)
        other = _File(path, self.scope, folders, self._depth + 1)
        other.translate()
        self.reads |= {path, *other.reads}
        return UNKNOWN if other.blocks("include") else f"module.{other.name}.config"


def _chain(path: Path, top: ModuleScope, environment: Mapping[str, Any]) -> list[_File]:
    """Return the files that a unit includes, and last its own."""
    unit = _File(path, top, Folders(path.parent, path.parent, None, environment))
    included = [unit.include(block) for block in unit.blocks("include")]
    unit.is_unknown = None in included
    chain = [*filter(None, included), unit]
    if len(chain) == 2:
        unit.folders = unit.folders._replace(included=chain[0].path.parent)
    for file in chain:
        file.translate()
    return chain


def _merged(path: Path, chain: list[_File], evaluated: Mapping[ModuleScope | None, BlockInstance]) -> Unit:
    unit = Unit(path, source_at=Location(str(path), 1), includes=[file.path for file in chain[:-1]])
    if chain[-1].is_unknown:
        unit.source = Unknown("a file that it includes, whose path is not known", "Write the path out.")
        unit.has_unknown_inputs = True
        return unit
    values: dict[str, Any] = {}
    is_deep = False
    for file in (own for own in chain if own.strategy != "no_merge"):
        own = evaluated[file.scope].values
        if own.get("source"):
            unit.source, unit.source_at = own["source"], own.places["source"]
        inputs = own.get("inputs") or {}
        if not isinstance(inputs, dict):
            unit.has_unknown_inputs = True
            values = dict.fromkeys(values, inputs)
            inputs = {}
        is_deep = is_deep or file.strategy == "deep"
        values = _deeply_merged(values, inputs) if is_deep else values | inputs
        sources = tuple(value for scope in file.scope.below() for value in scope.locals.values())
        for name in inputs:
            at = place(inputs, name)
            earlier = unit.inputs[name].parts if name in unit.inputs and is_deep else ()
            unit.inputs[name] = Expression("", at, parts=(*sources, *earlier))
        unit.inherited = set(values) - set(inputs)
        _add_flags(unit, file, own)
    for name, old in unit.inputs.items():
        unit.inputs[name] = Expression(_as_hcl(values[name], name), old.at, parts=old.parts)
    unit.inputs = {name: value for name, value in unit.inputs.items() if values[name] is not None}
    unit.read |= {read for file in chain for read in file.reads}
    return unit


def _add_flags(unit: Unit, file: _File, values: Mapping[str, Any]) -> None:
    """Add what else sets variables: extra arguments, and the files that Terragrunt generates."""
    for key in (*_FILE_LISTS, "arguments"):
        for entry in values[key] if isinstance(values[key], list) else [values[key]]:
            name = entry
            if key == "arguments" and isinstance(entry, str):
                is_file = entry.endswith((".tfvars", ".tfvars.json"))
                name = entry.removeprefix("-").removeprefix("-var-file=").removeprefix("var-file=") * is_file
                unit.flags += f" {entry}"
            if not isinstance(name, str):
                unit.has_unknown_inputs |= key in _FILE_LISTS
            elif name and (key != "optional_var_files" or files.is_file(unit.path.parent / name)):
                unit.var_files.append(Path(os.path.normpath(unit.path.parent / name)))
    for block in file.blocks("terraform"):
        for inner in (own for own in block.blocks if own.type == "extra_arguments"):
            unit.flags += " " + inner.literal("env_vars") + " " + inner.literal("arguments")
    generated = file.blocks("generate")
    unit.flags += " ".join(own.literal("contents") for own in generated if "tfvars" in own.literal("path"))
    if not any(re.search(r'\b(resource|module)\s+\\?"', own.literal("contents")) for own in generated):
        unit.read.add(file.path)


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

"""A root module with the values of its variables, whether Terraform or Terragrunt runs it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

from placeproof.errors import InputError, input_error, shown
from placeproof.files import files
from placeproof.files.intake import Intake
from placeproof.files.unknown import Unknown
from placeproof.terraform import files_in, hcl, inputs, modules, names, terragrunt
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.terragrunt import Unit

# These words mean something else in a call of a module, and no module has a variable of such a name.
_RESERVED = ("source", "version", "providers", "count", "for_each", "depends_on", "lifecycle")


@dataclass(frozen=True)
class Root:
    folder: Path  # that of the module, or of the unit
    scope: ModuleScope
    stated: Mapping[str, Any]  # the values that the user gives
    intake: Intake
    unit: Unit | None = None

    @property
    def sources(self) -> set[Path]:
        """The files of its code."""
        own = {path for scope in self.scope.below() for path in files_in(scope.folder)}
        return own | {*files_in(self.folder), *(self.unit.read if self.unit else ())}


def load(folder: Path, stated: Mapping[str, Any], intake: Intake) -> Root:
    path = terragrunt.unit_in(folder)
    unit = terragrunt.load([path], stated)[path] if path and not intake.skips(path) else None
    if isinstance(unit, InputError):
        raise unit
    scope = _scope_of(unit, intake) if unit else modules.load(folder, intake.skips, ignore=intake.ignore)
    names.resolve(scope)
    scope.given = inputs.given(scope, stated, unit)
    return Root(folder, scope, stated, intake, unit)


def _scope_of(unit: Unit, intake: Intake) -> ModuleScope:
    """Return the module that a unit deploys. Terragrunt copies the unit's own files into it."""
    if isinstance(unit.source, Unknown):
        cause = f"the source of this unit depends on {unit.source.source}"
        raise input_error(unit.source_at, cause, "Write it out, or give the output of terragrunt show -json.")
    if not unit.folder:
        return _calling(unit, unit.source)
    if not files.is_folder(unit.folder):
        cause = f"the module's folder {shown(unit.folder)} does not exist"
        raise input_error(unit.source_at, cause, "Correct its source.")
    return modules.load(unit.folder, intake.skips, unit.path.parent, intake.ignore)


def _calling(unit: Unit, source: str) -> ModuleScope:
    """Return a root that only calls a remote module, with the unit's inputs as its arguments."""
    arguments = {name: value for name, value in unit.inputs.items() if name not in _RESERVED}
    for path in inputs.files_of(unit.path.parent, unit):
        arguments |= inputs.of_file(ModuleScope(path.parent), path)
    for name in unit.flagged(list(arguments)):
        arguments[name] = terragrunt.unknown_input(name, arguments[name].at)
    if unit.has_unknown_inputs:
        cause = "the inputs of this unit are not known, and its module is not in the repository"
        raise input_error(unit.source_at, cause, "Give the output of terragrunt show -json.")
    address, version = address_of(source)
    arguments["source"] = Expression(hcl.quoted(address), unit.source_at)
    if version:
        arguments["version"] = Expression(hcl.quoted(version), unit.source_at)
    label = unit.path.parent.name
    call = Block("module", (label,), unit.source_at, arguments, loose=frozenset(unit.inherited))
    return ModuleScope(unit.path.parent, blocks={("module", label): call})


def address_of(source: str) -> tuple[str, str]:
    """Return the source and the version with which Terraform would call a unit's remote module."""
    version = ""
    if in_registry := re.fullmatch(r"tfr://[^/]*/([^?]*)\??(.*)", source):
        source = in_registry[1]
        version = "".join(parse_qs(in_registry[2]).get("version", ()))
    return re.sub(r"//\.?(?=\?|$)", "", source), version

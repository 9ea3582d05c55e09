"""The values that a root module's variables are given."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from placeproof.data import place, spelling
from placeproof.errors import Location, closest
from placeproof.files import files, variables
from placeproof.model.codes import Code
from placeproof.model.remarks import Remark, assumed
from placeproof.terraform import hcl, scripted
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.instances import WORKSPACE
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.terragrunt import Unit, unknown_input

SUFFIXES = scripted.SUFFIXES
_OF_ENVIRONMENT = "TF_VAR_"
Values = dict[str, Expression]


def given(root: ModuleScope, stated: Mapping[str, Any], unit: Unit | None = None) -> Values:
    """Return an expression for each variable that has a value.

    The user's `variables` win, but for a `TF_VAR_` name: Terraform ranks the environment below every file.
    A unit's inputs go through the environment too, and do not replace what is already there.
    """
    names = root.names("variable")
    values: Values = {}
    if unit:
        values = {name: unknown_input(name, unit.source_at) for name in names if unit.has_unknown_inputs}
        values |= unit.inputs
    values |= _literals(root, stated, [key for key in stated if key.startswith(_OF_ENVIRONMENT)])
    for path in files_of(root.folder, unit):
        values |= of_file(root, path)
    if unit:
        values |= {name: unknown_input(name, unit.source_at) for name in unit.flagged(names)}
    values |= _literals(root, stated, [key for key in stated if not key.startswith(_OF_ENVIRONMENT)])
    return {name: value for name, value in values.items() if name == WORKSPACE or name in names}


def files_of(folder: Path, unit: Unit | None = None) -> list[Path]:
    """Return the files of variables that are loaded without being asked for, in Terraform's order."""
    by_name: dict[str, Path] = {}
    for own in (folder, unit.path.parent) if unit else (folder,):
        by_name |= {path.name: path for path in own.glob("*.tfvars*") if is_automatic(path)}
    ordered = sorted(
        by_name.values(), key=lambda path: (not path.name.startswith("terraform.tfvars"), path.name)
    )
    return [*filter(files.is_file, ordered), *(unit.flags.var_files if unit else ())]


def is_automatic(path: Path) -> bool:
    name = path.name.removesuffix(".json")
    return name == "terraform.tfvars" or name.endswith(".auto.tfvars")


def of_file(root: ModuleScope, path: Path) -> Values:
    if path.suffix == ".json":
        values = variables.read_file(path, Location(str(path)))
        return _literals(root, values, list(values))
    return hcl.load(path).attributes


def _literals(root: ModuleScope, stated: Mapping[str, Any], keys: Sequence[str]) -> Values:
    literals = {}
    for key in keys:
        name = key.removeprefix(_OF_ENVIRONMENT)
        at = place(stated, key)
        if at.file.endswith(".tfvars"):  # its own text has the lines, and the exact meaning
            literals[name] = hcl.load(Path(at.file)).attributes[key]
        else:
            literals[name] = Expression(_literal(stated, key, root.blocks.get(("variable", name))), at)
    return literals


def _literal(stated: Mapping[str, Any], key: str, declared: Block | None) -> str:
    value = stated[key]
    wanted_type = declared.literal("type") if declared else ""
    if isinstance(value, str) and wanted_type.startswith(("list", "set", "map", "object", "tuple")):
        return hcl.checked(value, place(stated, key))  # as in a .env file, where everything is text
    if wanted_type == "string" and isinstance(value, int | float):
        return hcl.quoted(spelling(stated, key))  # 1.30 is not 1.3
    return f"jsondecode({hcl.quoted(json.dumps(value))})"


def misspelt(root: ModuleScope, stated: Mapping[str, Any], used: Collection[str]) -> Iterator[Remark]:
    """Yield a doubt for each name that is given a value, and looks like a variable that is left without."""
    defaulted = [name for name in used if name not in root.given]
    places = {key.removeprefix(_OF_ENVIRONMENT): place(stated, key) for key in stated}
    for path in files_of(root.folder):
        places |= {name: value.at for name, value in of_file(root, path).items()}
    for name, at in places.items():
        if ("variable", name) not in root.blocks and (meant := closest(name, defaulted)):
            cause = f"the Terraform module has no variable {name}"
            yield assumed(Code.UNUSED_VARIABLE, cause, at, f"Did you mean {meant!r}?")

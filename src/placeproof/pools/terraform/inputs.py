"""The values of a root module's variables, from its own .tfvars files and from the Cluster."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from placeproof.data import place, spelling
from placeproof.errors import Location, closest, listed
from placeproof.files import files, variables
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Remark
from placeproof.pools.reading import Reading
from placeproof.terraform import evidence, hcl
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope

WORKSPACE = "terraform.workspace"


def given(root: ModuleScope, stated: Mapping[str, Any]) -> dict[str, Expression]:
    """Return an expression for each variable that has a value. The Cluster's `variables` win."""
    values: dict[str, Expression] = {}
    for path in _automatic_files(root.folder):
        if path.suffix == ".json":
            values |= _literals(root, variables.read_file(path, Location(str(path))))
        else:
            values |= hcl.load(path).attributes
    values |= _literals(root, stated)
    return {
        name: value for name, value in values.items() if name == WORKSPACE or name in root.names("variable")
    }


def _automatic_files(folder: Path) -> list[Path]:
    """Return the files of variables that Terraform loads without being asked, in its order."""
    named = [folder / "terraform.tfvars", folder / "terraform.tfvars.json"]
    automatic = sorted([*folder.glob("*.auto.tfvars"), *folder.glob("*.auto.tfvars.json")])
    return list(filter(files.is_file, [*named, *automatic]))


def _literals(root: ModuleScope, stated: Mapping[str, Any]) -> dict[str, Expression]:
    literals = {}
    for key in stated:
        name = key.removeprefix("TF_VAR_")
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
        return f"jsondecode({hcl.quoted(value)})"  # as in a .env file, where everything is text
    if wanted_type == "string" and isinstance(value, int | float):
        return hcl.quoted(spelling(stated, key))  # 1.30 is not 1.3
    return f"jsondecode({hcl.quoted(json.dumps(value))})"


def misspelt(root: ModuleScope, stated: Mapping[str, Any], used: Collection[str]) -> Iterator[Remark]:
    """Yield a warning for each stated name that looks like a variable which is left to its default."""
    defaulted = [name for name in used if name not in root.given]
    for key in stated:
        name = key.removeprefix("TF_VAR_")
        meant = closest(name, defaulted) if ("variable", name) not in root.blocks else None
        if meant:
            cause = f"the Terraform module has no variable {name}"
            yield Caution(Code.UNUSED_VARIABLE, cause, place(stated, key), f"Did you mean {meant!r}?")


def not_loaded(root: ModuleScope, used: Collection[str], reading: Reading) -> None:
    """Warn of each .tfvars file that would change the pools, if the user gives no variables."""
    if reading.variables:
        return
    paths = {*root.folder.glob("*.tfvars"), *root.folder.glob("[!.]*/*.tfvars")}
    for path in sorted(paths - set(_automatic_files(root.folder))):
        text = evidence.of_file(path)
        assigned = re.findall(r"(?m)^([\w-]+)\s*=", text.content) if text else []
        names = [name for name in used if name in assigned]
        if names and not reading.intake.skips(path):
            cause = f"this file sets {listed(names)}, and it is not loaded"
            fix = "If you deploy with it, name it under the Cluster's variables."
            reading.skipped("File", path.name, Location(str(path), 1), cause, fix)

"""The values of a root module's variables: those that are loaded, and those that lie around and are not."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from placeproof import terraform
from placeproof.data import place, spelling
from placeproof.errors import InputError, Location, closest, listed
from placeproof.files import files, unread, variables
from placeproof.files.repository_root import git_top
from placeproof.model.codes import Code
from placeproof.model.remarks import A_FILE, Doubt, Remark, assumed
from placeproof.pools.reading import Reading
from placeproof.terraform import hcl, modules
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope

WORKSPACE = "terraform.workspace"
_MOST_TRIED = 6  # each file that is tried costs a run of OpenTofu
_TERRAGRUNT = "terragrunt.hcl"
Values = dict[str, Expression]


def given(root: ModuleScope, stated: Mapping[str, Any]) -> Values:
    """Return an expression for each variable that has a value. The Cluster's `variables` win."""
    values: Values = {}
    for path in _automatic_files(root.folder):
        values |= _of_file(root, path)
    values |= _literals(root, stated)
    return {
        name: value for name, value in values.items() if name == WORKSPACE or name in root.names("variable")
    }


def _automatic_files(folder: Path) -> list[Path]:
    """Return the files of variables that Terraform loads without being asked, in its order."""
    named = [folder / "terraform.tfvars", folder / "terraform.tfvars.json"]
    automatic = sorted([*folder.glob("*.auto.tfvars"), *folder.glob("*.auto.tfvars.json")])
    return list(filter(files.is_file, [*named, *automatic]))


def _of_file(root: ModuleScope, path: Path) -> Values:
    if path.suffix == ".json":
        return _literals(root, variables.read_file(path, Location(str(path))))
    return hcl.load(path).attributes


def _literals(root: ModuleScope, stated: Mapping[str, Any]) -> Values:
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
        return hcl.checked(value, place(stated, key))  # as in a .env file, where everything is text
    if wanted_type == "string" and isinstance(value, int | float):
        return hcl.quoted(spelling(stated, key))  # 1.30 is not 1.3
    return f"jsondecode({hcl.quoted(json.dumps(value))})"


def misspelt(root: ModuleScope, stated: Mapping[str, Any], used: Collection[str]) -> Iterator[Remark]:
    """Yield a doubt for each name that is given a value, and looks like a variable that is left without."""
    defaulted = [name for name in used if name not in root.given]
    places = {key.removeprefix("TF_VAR_"): place(stated, key) for key in stated}
    for path in _automatic_files(root.folder):
        places |= {name: value.at for name, value in _of_file(root, path).items()}
    for name, at in places.items():
        if ("variable", name) not in root.blocks and (meant := closest(name, defaulted)):
            cause = f"the Terraform module has no variable {name}"
            yield assumed(Code.UNUSED_VARIABLE, cause, at, f"Did you mean {meant!r}?")


def report_unloaded(
    root: ModuleScope, used: Collection[str], reading: Reading, changes_pools: Callable[[Values], bool]
) -> None:
    """Record a doubt for each file in the repository that is not loaded, and that would change the pools."""
    stated = {key.removeprefix("TF_VAR_") for key in reading.variables}
    # A variable with no value is unknown, so every value of it is tried already.
    values = {
        name: root.given.get(name) or root.blocks["variable", name].attributes.get("default") for name in used
    }
    current = {name: value for name, value in values.items() if value and name not in stated}
    tried = 0
    for path, assigned in _candidates(root, reading, list(current)) if current else ():
        changed = {
            name: value for name, value in assigned.items() if not value or value.text != current[name].text
        }
        if not changed or reading.intake.skips(path):
            continue
        known = {name: value for name, value in changed.items() if value}
        if known == changed and tried < _MOST_TRIED:
            tried += 1
            if not changes_pools(known):
                continue
        at = next((value.at for value in known.values()), Location(str(path), 1))
        verb = "sets" if known else "may set"
        cause = f"this file {verb} {listed(changed)}, which the pools depend on, and it is not loaded"
        fix = "If you deploy with it, name it under the Cluster's variables."
        if path.suffix == ".hcl":
            fix = f"Terragrunt is not run. Give the Cluster its inputs: variables: {{{min(changed)}: …}}"
        at = at._replace(file=str(path), line=at.line if at.file == str(path) else 1)
        doubt = Doubt(Code.UNLOADED_VARIABLES, cause, at, reading.intake.ignoring(path, fix), left_out=A_FILE)
        reading.intake.ledger.add(doubt)


def _candidates(
    root: ModuleScope, reading: Reading, names: Sequence[str]
) -> Iterator[tuple[Path, Mapping[str, Expression | None]]]:
    """Yield each file that could set some variables, with their values. One that is not known is None."""
    near = Path(os.path.commonpath([root.folder, files.beside(".", reading.intake.policy_at)]))
    top = git_top(root.folder) or (near if near.parent != near else root.folder)
    paths = [
        path for path in _near(root.folder, top) if path.name.endswith((".tfvars", ".tfvars.json", ".hcl"))
    ]
    loaded = {*_automatic_files(root.folder), *reading.intake.included}
    for path in paths:
        assigned: Mapping[str, Expression | None] = {}
        try:
            if path.name == _TERRAGRUNT:
                assigned = _of_unit(path, paths, root.folder, names)
            elif path.suffix != ".hcl" and path not in loaded:
                assigned = {name: value for name, value in _of_file(root, path).items() if name in names}
                assigned = {} if _is_for_another(path, assigned, root, top) else assigned
        except InputError:  # such as a template of a file, or one that is encrypted
            words = set(re.findall(r"[\w-]+", unread.text_of(path)))
            assigned = dict.fromkeys(name for name in names if name in words)
        yield path, assigned


def _near(folder: Path, top: Path) -> list[Path]:
    """Return the files in scope below `top`. The folders that lead to `folder` are, whatever their names."""
    ways = (own for own in (folder, *folder.parents) if own.is_relative_to(top))
    starts = [own for own in ways if own == top or not unread.is_in_scope(own / "x", own.parent)]
    return sorted(path for start in starts[:1] for path in unread.below(start))


def _is_for_another(path: Path, assigned: Collection[str], root: ModuleScope, top: Path) -> bool:
    """Return whether a file lies in another module, which declares the same variables."""
    folders = (folder for folder in path.parents if folder.is_relative_to(top))
    home = next(filter(terraform.files_in, folders), None) if assigned else None
    if home is None or home == root.folder:
        return False
    return set(assigned) <= set(modules.load(home).names("variable"))


def _of_unit(
    path: Path, others: Sequence[Path], folder: Path, names: Sequence[str]
) -> dict[str, Expression | None]:
    """Return what a Terragrunt unit gives some variables, if it deploys the module in a folder."""
    unit = hcl.load(path)
    chain = [*map(hcl.load, _included(unit, path, others)), unit]
    blocks = (block for file in chain for block in file.blocks if block.type in ("terraform", "locals"))
    sources = " ".join(
        part.text for block in blocks for name, part in block.attributes.items() if "source" in name
    )
    if path.parent != folder and not re.search(rf"/{re.escape(folder.name)}/*(\.git)?[?\"]", sources):
        return {}
    values: dict[str, Expression | None] = {}
    for inputs in filter(None, (file.attributes.get("inputs") for file in chain)):
        entries = hcl.as_object(inputs)
        if entries is None:
            values = dict.fromkeys(names)
        for name, value in (entries or {}).items():
            is_plain = not modules.references(re.sub(r'"[^"$]*"', "", value.text)) and not hcl.calls(
                value.text
            )
            values[name] = value if is_plain else None
    return {name: value for name, value in values.items() if name in names}


def _included(unit: Block, path: Path, others: Sequence[Path]) -> Iterator[Path]:
    """Yield the files that a unit's `include` blocks name. Of several of one name, the nearest counts."""
    for block in (block for block in unit.blocks if block.type == "include"):
        named = re.findall(r"[\w.-]+\.hcl", block.literal("path"))
        name = named[-1] if named else _TERRAGRUNT
        namesakes = [other for other in others if other.name == name and other != path]
        if namesakes:
            yield max(
                namesakes,
                key=lambda other: (path.is_relative_to(other.parent), len(os.path.commonpath([other, path]))),
            )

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
from placeproof.files import files, footprint, unread, variables
from placeproof.files.repository_root import git_top
from placeproof.model.codes import Code
from placeproof.model.remarks import A_FILE, Doubt, Effect, Remark, assumed
from placeproof.pools.reading import Reading
from placeproof.terraform import hcl, modules, terragrunt
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope

WORKSPACE = "terraform.workspace"
_OF_ENVIRONMENT = "TF_VAR_"
_MOST_TRIED = 3  # each try costs a run of OpenTofu, so after this many doubts the other files are not tried
_CACHES = (".git", ".terraform", ".terragrunt-cache", ".cache", ".tox")
# A folder named "test" is an environment if it lies in any of these, or beside one of the second.
_OF_ENVIRONMENTS = {"env", "envs", "environments", "live", "stages"}
_ENVIRONMENTS = {"dev", "stage", "staging", "prod", "production"}
Values = dict[str, Expression]


def given(root: ModuleScope, stated: Mapping[str, Any]) -> Values:
    """Return an expression for each variable that has a value.

    The Cluster's `variables` win, but for a `TF_VAR_` name: Terraform ranks the environment below every file.
    """
    values = _literals(root, stated, [key for key in stated if key.startswith(_OF_ENVIRONMENT)])
    for path in _automatic_files(root.folder):
        values |= _of_file(root, path)
    values |= _literals(root, stated, [key for key in stated if not key.startswith(_OF_ENVIRONMENT)])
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
    for path in _automatic_files(root.folder):
        places |= {name: value.at for name, value in _of_file(root, path).items()}
    for name, at in places.items():
        if ("variable", name) not in root.blocks and (meant := closest(name, defaulted)):
            cause = f"the Terraform module has no variable {name}"
            yield assumed(Code.UNUSED_VARIABLE, cause, at, f"Did you mean {meant!r}?")


def report_unloaded(
    root: ModuleScope, used: Collection[str], reading: Reading, effect_of: Callable[[Values], Effect]
) -> None:
    """Record a doubt for each file in the repository that is not loaded, and that would change the pools."""
    # A variable with no value is unknown, so every value of it is tried already.
    values = {
        name: root.given.get(name) or root.blocks["variable", name].attributes.get("default") for name in used
    }
    current = {name: value for name, value in values.items() if value and name not in reading.variables}
    proven = 0
    for path, assigned in _candidates(root, reading, list(current)):
        changed = {
            name: value for name, value in assigned.items() if not value or value.text != current[name].text
        }
        if not changed or reading.intake.skips(path):
            continue
        known = {name: value for name, value in changed.items() if value}
        is_tried = known == changed and proven < _MOST_TRIED
        could = effect_of(known) if is_tried else Effect.ANY
        if not could:
            continue
        proven += is_tried and could is Effect.ANY
        at = next((value.at for value in known.values()), Location(str(path), 1))
        verb = "sets" if known else "may set"
        cause = f"this file {verb} {listed(changed)}, which the pools depend on, and it is not loaded"
        _report(path, min(changed), cause, at, could, reading)


def report_unloaded_policies(root: ModuleScope, used: Collection[str], reading: Reading) -> None:
    """Record a doubt for each such file that holds what changes pods, as a namespace's tolerations do.

    The block that takes it looks harmless without that value, so it is not evaluated.
    """
    names = [name for name in used if name not in reading.variables]
    if not names:
        return
    for path, assigned in _candidates(root, reading, names, unread.changes_pods):
        for name, value in assigned.items():
            if unread.changes_pods(
                value.text if value else unread.text_of(path)
            ) and not reading.intake.skips(path):
                cause = f"this file may change pods through the variable {name}, and it is not loaded"
                _report(path, name, cause, value.at if value else Location(), Effect.MOVE, reading)
                break


def _report(path: Path, name: str, cause: str, at: Location, could: Effect, reading: Reading) -> None:
    fix = "If you deploy with it, name it under the Cluster's variables."
    if path.suffix == ".hcl":
        fix = f"Terragrunt is not run. Give the Cluster its inputs: variables: {{{name}: …}}"
    at = at._replace(file=str(path), line=at.line if at.file == str(path) else 1)
    remedy = reading.intake.ignoring(path, fix)
    reading.intake.ledger.add(Doubt(Code.UNLOADED_VARIABLES, cause, at, remedy, left_out=A_FILE, could=could))


def unloaded(root: ModuleScope, used: Collection[str], reading: Reading) -> list[Values | None]:
    """Return each way in which a file that is not loaded sets some variables. None is an unknown one."""
    names = [name for name in used if name not in reading.variables]
    ways: dict[object, Values | None] = {}
    for path, assigned in _candidates(root, reading, names) if names else ():
        if assigned and not reading.intake.skips(path):
            known = {name: value for name, value in assigned.items() if value}
            texts = tuple(sorted((name, value.text) for name, value in known.items()))
            ways[texts] = known if len(known) == len(assigned) else None
    return list(ways.values())


def _candidates(
    root: ModuleScope, reading: Reading, names: Sequence[str], holds: Callable[[str], object] | None = None
) -> Iterator[tuple[Path, Mapping[str, Expression | None]]]:
    """Yield each file that could set some variables, with their values. One that is not known is None."""
    near = Path(os.path.commonpath([root.folder, files.beside(".", reading.intake.policy_at)]))
    top = git_top(root.folder) or (near if near.parent != near else root.folder)
    paths = sorted(_files_of_values(top if names else root.folder, root.folder))
    loaded = {*_automatic_files(root.folder), *reading.intake.included}
    for path in paths:
        if holds and path.suffix != ".hcl" and not holds(unread.text_of(path)):
            continue
        assigned: Mapping[str, Expression | None] = {}
        try:
            if path.name == terragrunt.UNIT:
                assigned = _of_unit(terragrunt.Unit(path, paths), root, top, names, reading)
            elif path.suffix != ".hcl" and path not in loaded:
                assigned = {name: value for name, value in _of_file(root, path).items() if name in names}
                assigned = {} if _is_for_another(path, assigned, root, top) else assigned
        except InputError:  # such as a template of a file, or one that is encrypted
            words = set(re.findall(r"[\w-]+", unread.text_of(path)))
            assigned = dict.fromkeys(name for name in names if name in words)
        yield path, assigned


def _of_unit(
    unit: terragrunt.Unit, root: ModuleScope, top: Path, names: Sequence[str], reading: Reading
) -> dict[str, Expression | None]:
    deploys = unit.deploys(root.folder, top)
    if deploys is False:
        return {}
    if deploys:
        reading.intake.included.update(unit.read_in_full())
    # Inputs go through the environment, which a file of variables outranks. A flag outranks both.
    return unit.inputs([name for name in names if name not in root.given]) | dict.fromkeys(
        unit.flagged(names)
    )


def _files_of_values(top: Path, home: Path) -> Iterator[Path]:
    """Yield those of a repository, but for tests' and vendored ones. A folder above `home` always counts."""
    for folder, inner, names in os.walk(top):
        footprint.note(Path(folder), footprint.entries)
        holds_environments = Path(
            folder
        ).name in _OF_ENVIRONMENTS | _ENVIRONMENTS or not _ENVIRONMENTS.isdisjoint(inner)
        inner[:] = [
            name
            for name in inner
            if home.is_relative_to(Path(folder, name))
            or (name == "test" and holds_environments)
            or (unread.is_own_folder(name.lstrip(".")) and name not in _CACHES)
        ]
        yield from (
            Path(folder, name) for name in names if name.endswith((".tfvars", ".tfvars.json", ".hcl"))
        )


def _is_for_another(path: Path, assigned: Collection[str], root: ModuleScope, top: Path) -> bool:
    """Return whether a file lies in another module, which declares the same variables for itself."""
    folders = (folder for folder in path.parents if folder.is_relative_to(top))
    home = next(filter(terraform.files_in, folders), None) if assigned else None
    if home is None or home == root.folder:
        return False
    return not modules.calls(home, root.folder) and set(assigned) <= set(modules.load(home).names("variable"))

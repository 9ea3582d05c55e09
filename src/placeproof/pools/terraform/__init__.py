"""Pools from Terraform and OpenTofu: a root module's source, or the JSON of a plan or a state.

The parser and the readers load only when there is some Terraform to read.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from placeproof.data import Json, Map
from placeproof.errors import InputError, Location, input_error, listed, shown
from placeproof.files import files, variables
from placeproof.pools.reading import Pools, Reading
from placeproof.terraform import SUFFIXES, UNIT, files_in

_FOLDER = "terraform root module"  # the key of the document that stands for a folder
_ONE_SET = "variables of this cluster"


def root_of(path: Path, at: Location) -> Path | None:
    """Return the root module that a path stands for: a file's folder, a folder, or the one below it."""
    if not files.is_folder(path):
        return path.parent if path.name.endswith((*SUFFIXES, UNIT)) and files.is_file(path) else None
    if files_in(path) or _is_unit(path):
        return path
    modules = [folder for folder in files.folders(path) if files_in(folder)]
    if not modules:
        return None
    from placeproof.terraform.modules import called_folders

    called = {folder for module in modules for folder in called_folders(module)}
    roots = [module for module in modules if module not in called and declares_pools(module)]
    if len(roots) > 1:
        cause = f"{shown(path)} holds several Terraform root modules with pools: {listed(map(shown, roots))}"
        raise input_error(at, cause, "Name one of them.")
    return roots[0] if roots else None


def _is_unit(folder: Path) -> bool:
    """A file of that name may only hold what the units below it share."""
    return files.is_file(folder / UNIT) and not any(folder.glob(f"[!.]*/**/{UNIT}"))


def declares_pools(folder: Path) -> bool:
    """Return whether a folder's source declares anything that makes nodes. Nothing is evaluated.

    Source that cannot be parsed may do so, and gives True.
    """
    from placeproof.pools.terraform import source
    from placeproof.terraform import modules

    try:
        return bool(files_in(folder)) and bool(source.wanted_blocks(modules.load(folder), only_sure=True))
    except InputError:
        return True


def as_document(root: Path, variables: Sequence[Path] | None = None) -> Json:
    """`variables` are given if each other set of the root's variables is read as a cluster of its own."""
    document = Map({_FOLDER: str(root)}, Location(str(root)))
    if variables is not None:
        document[_ONE_SET] = list(map(str, variables))
    return document


def is_root(document: Json) -> bool:
    return _FOLDER in document


def name_of_root(entry: object) -> str:
    """Return the folder of the root that a Cluster's first `nodes` stand for, if discovery wrote them."""
    nodes = entry.get("nodes") if isinstance(entry, dict) else None
    first = nodes[0] if isinstance(nodes, list) and nodes else None
    return shown(first[_FOLDER]) if isinstance(first, dict) and is_root(first) else ""


def read_root(document: Json, reading: Reading) -> Pools:
    from placeproof.pools.terraform import source

    if document.get(_ONE_SET):
        given = variables.read({"variables": [*document[_ONE_SET], reading.variables]})
        reading.intake.included.update(map(Path, document[_ONE_SET]))
        reading = replace(reading, variables=given)
    return source.read(Path(document[_FOLDER]), reading, is_one_of_all=_ONE_SET in document)


def read_json(document: Json, reading: Reading) -> Pools:
    from placeproof.pools.terraform import plan

    return plan.read(document, reading)

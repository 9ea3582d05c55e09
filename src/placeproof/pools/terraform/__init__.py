"""Pools from Terraform and OpenTofu: a root module's source, or the JSON of a plan or a state.

The parser and the readers load only when there is some Terraform to read.
"""

from __future__ import annotations

from pathlib import Path

from placeproof.data import Json, Map
from placeproof.errors import InputError, Location, input_error, listed, shown
from placeproof.files import files
from placeproof.pools.reading import Pools, Reading
from placeproof.terraform import SUFFIXES, files_in

_FOLDER = "terraform root module"  # the one key of the document that stands for a folder


def root_of(path: Path, at: Location) -> Path | None:
    """Return the root module that a path stands for: a file's folder, a folder, or the one below it."""
    if not files.is_folder(path):
        return path.parent if path.name.endswith(SUFFIXES) and files.is_file(path) else None
    if files_in(path):
        return path
    modules = [folder for folder in files.folders(path) if files_in(folder)]
    called = {folder for module in modules for folder in called_folders(module)}
    roots = [module for module in modules if module not in called and declares_pools(module)]
    if len(roots) > 1:
        cause = f"{shown(path)} holds several Terraform root modules with pools: {listed(map(shown, roots))}"
        raise input_error(at, cause, "Name one of them.")
    return roots[0] if roots else None


def called_folders(folder: Path) -> list[Path]:
    """Return the local modules that a module calls, itself or through others."""
    from placeproof.terraform import modules

    try:
        return [scope.folder for scope in modules.load(folder).below()][1:]
    except InputError:
        return []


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


def as_document(root: Path) -> Json:
    return Map({_FOLDER: str(root)}, Location(str(root)))


def is_root(document: Json) -> bool:
    return _FOLDER in document


def read_root(document: Json, reading: Reading) -> Pools:
    from placeproof.pools.terraform import source

    return source.read(Path(document[_FOLDER]), reading)


def is_json(document: Json) -> bool:
    """Return whether a document is what `terraform show -json` prints, or a state file."""
    keys = document.keys()
    if "apiVersion" in keys:
        return False
    return "terraform_version" in keys or ("format_version" in keys and "kind" not in keys)


def read_json(document: Json, reading: Reading) -> Pools:
    from placeproof.pools.terraform import plan

    return plan.read(document, reading)

"""What Terraform deploys: from a root module, a Terragrunt unit, or the JSON of a plan or a state."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from placeproof import terraform
from placeproof.data import Json, place
from placeproof.errors import Location, input_error, shown
from placeproof.files import files
from placeproof.gitops.context import Context
from placeproof.model.unread import code_object

_WHAT_TO_NAME = "Name a root module, a Terragrunt unit or a plan, relative to this file."


def objects(context: Context) -> list[Json]:
    written = context.variant.spec.raw
    at = place(written, "terraform")
    path = files.beside(written["terraform"], at)
    if files.is_file(path):
        is_source = path.name.endswith((*terraform.SUFFIXES, terraform.UNIT))
        return [_as_object(path.parent if is_source else path)]
    if not files.is_folder(path):
        raise input_error(at, f"{shown(path)} does not exist", _WHAT_TO_NAME)
    if not terraform.is_module(path):
        raise input_error(at, f"{shown(path)} holds neither a .tf file nor a {terraform.UNIT}", _WHAT_TO_NAME)
    return [_as_object(path)]


def among(folders: Collection[Path]) -> list[Json]:
    """Return the root modules among some folders: those that none of the others calls."""
    from placeproof.terraform import modules  # its parser is slow to import

    called = {other for folder in folders for other in modules.called_folders(folder)}
    return [_as_object(folder) for folder in folders if folder not in called]


def _as_object(path: Path) -> Json:
    item = code_object(terraform.ROOT, path.name, Location(str(path)))
    item["path"] = str(path)
    return item

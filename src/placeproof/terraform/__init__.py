"""Evaluates Terraform and OpenTofu code. It knows nothing of pools, and renders no chart."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from placeproof.data import Json
from placeproof.files import files

SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json")
UNIT = "terragrunt.hcl"
ROOT = "TerraformRoot"  # the kind of the object that stands for all that a root module or a plan deploys


def files_in(folder: Path) -> list[Path]:
    """Return a module's source files. NAME.tofu takes the place of NAME.tf."""
    paths = sorted(
        path for suffix in SUFFIXES for path in folder.glob(f"[!.]*{suffix}") if files.is_file(path)
    )
    replaced = {re.sub(r"\.tofu(\.json)?$", r".tf\1", path.name) for path in paths if _is_tofu(path)}
    return [path for path in paths if path.name not in replaced]


def is_module(folder: Path) -> bool:
    """Return whether Terraform or Terragrunt can be run in a folder."""
    return bool(files_in(folder)) or files.is_file(folder / UNIT)


def is_plan(document: Json) -> bool:
    """Return whether a document is what `terraform show -json` prints, or a state file."""
    keys = document.keys()
    if "apiVersion" in keys:
        return False
    return "terraform_version" in keys or ("format_version" in keys and "kind" not in keys)


def _is_tofu(path: Path) -> bool:
    return path.name.endswith((".tofu", ".tofu.json"))


def reached(root: Path, called_by: Callable[[Path], Iterable[Path]]) -> set[Path]:
    """Return a module with all that it calls, itself or through others."""
    found = {root}
    waiting = [root]
    while waiting:
        new = set(called_by(waiting.pop())) - found
        found |= new
        waiting += new
    return found

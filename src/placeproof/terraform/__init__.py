"""Evaluates Terraform and OpenTofu code. It knows nothing of pools or pods."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from placeproof.files import files

SUFFIXES = (".tf", ".tofu", ".tf.json", ".tofu.json")


def files_in(folder: Path) -> list[Path]:
    """Return a module's source files. NAME.tofu takes the place of NAME.tf."""
    paths = sorted(
        path for suffix in SUFFIXES for path in folder.glob(f"[!.]*{suffix}") if files.is_file(path)
    )
    replaced = {re.sub(r"\.tofu(\.json)?$", r".tf\1", path.name) for path in paths if _is_tofu(path)}
    return [path for path in paths if path.name not in replaced]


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

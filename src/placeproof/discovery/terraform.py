"""Finds where Terraform is run: each root module with each set of its variables, and each Terragrunt unit."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from placeproof.data import Json
from placeproof.discovery import places
from placeproof.errors import InputError
from placeproof.files import files
from placeproof.pools.terraform import as_document
from placeproof.pools.terraform.resources import rows_in
from placeproof.terraform import SUFFIXES, UNIT, inputs, objects, reached, roots, terragrunt, variable_sets
from placeproof.terraform.modules import installed_text
from placeproof.terraform.terragrunt import Unit
from placeproof.terraform.variable_sets import VariableSet

_COMMENT = re.compile(r"^\s*(#|//).*|^\s*/\*(?s:.*?)\*/", re.MULTILINE)
_LOCAL_MODULE = re.compile(r'source"?\s*[=:]\s*"(\.\.?/[^"]*)"')
_MAKE_NO_POOL = {"aws_launch_template", "manifest", "release", "karpenter", "policies", "handed"}
_CLUSTER = re.compile(
    r'(?<!data )"(aws_eks_cluster|google_container_cluster|azurerm_kubernetes_(automatic_)?cluster)"'
    r'|source"?\s*[=:]\s*"[^"]*(terraform-aws-modules/eks/aws"|terraform-aws-eks(\.git)?[?"]|/aks/azurerm'
    r"|kubernetes-engine(/google\"|[^\"]*modules/[^\"]*cluster))",
    re.IGNORECASE,
)
_OF_KUBERNETES = re.compile(r'(?<!data )"((?:helm|kubernetes|kubectl)_\w+)"')
_VARIABLE = re.compile(r'(?m)^\s*variable\s+"?([\w-]+)')


@dataclass(frozen=True)
class Stack:
    """One run of Terraform. What it does is told by a search of its text, which is quick."""

    path: Path
    creates_cluster: bool
    adds_pools: bool  # to a cluster that other code creates
    deploys: bool
    label: str = ""  # it tells apart the sets of variables of one root
    variables: tuple[Path, ...] = ()

    @property
    def document(self) -> Json:
        """What stands for it under a Cluster's `nodes`."""
        return as_document(self.path, self.variables)


def stacks(paths: Sequence[Path], given: Mapping[str, str], named: Sequence[Path]) -> list[Stack]:
    """Return the stacks among some files. The user has `given` some variables, and `named` files of them."""
    texts = _texts([path for path in paths if path.name.endswith(SUFFIXES)])
    calls = {folder: _local_modules(folder, text) for folder, text in texts.items()}

    def whole_text(folder: Path) -> str:
        modules = reached(folder, lambda own: calls.get(own, ()))
        return "\n".join(texts.get(module, "") for module in modules)

    found = []
    no_roots = set[Path]().union(*calls.values(), _fragments(paths, texts))
    for unit in _units([path for path in paths if path.name == UNIT], given):
        own = unit.path.parent
        no_roots |= {own, unit.folder or own}
        module = whole_text(unit.folder) if unit.folder else _call_of(unit)
        found.append(
            _stack(own, module + whole_text(own) + _COMMENT.sub("", installed_text(unit.folder or own)))
        )
    of_variables = [path for path in paths if path.name.endswith(inputs.SUFFIXES)]
    for folder in (folder for folder in texts if folder not in no_roots):
        stack = _stack(folder, whole_text(folder) + _COMMENT.sub("", installed_text(folder)))
        if not stack:
            continue
        sets = variable_sets.of_root(folder, _VARIABLE.findall(texts[folder]), of_variables)
        if len(sets) == 1 and sets[0].label and _is_deployed_without(sets[0], folder, texts[folder]):
            sets.append(VariableSet())
        if any(path in named for own in sets for path in own.files):
            found.append(stack)
        else:
            found += (replace(stack, label=own.label, variables=own.files) for own in sets)
    return list(filter(None, found))


def _is_deployed_without(only: VariableSet, root: Path, text: str) -> bool:
    """A root's only file of variables may be an option, and the root may be deployed as it is too."""
    if files.is_file(root / "terraform.tfvars"):
        return True
    has_defaults = len(re.findall(r"(?m)(^|{)\s*default\s*=", text)) >= len(_VARIABLE.findall(text))
    return has_defaults and not places.environments(Path(only.label))


def _stack(path: Path, text: str) -> Stack | None:
    creates_cluster = _CLUSTER.search(text) is not None
    adds_pools = not creates_cluster and bool(rows_in(text) - _MAKE_NO_POOL)
    deploys = any(map(objects.deploys, _OF_KUBERNETES.findall(text)))
    return (
        Stack(path, creates_cluster, adds_pools, deploys)
        if creates_cluster or adds_pools or deploys
        else None
    )


def _texts(paths: Sequence[Path]) -> dict[Path, str]:
    """Return the source of each module, without comments."""
    texts: dict[Path, str] = {}
    for path in paths:
        with suppress(InputError):  # the reader will report it, if its folder is a root
            texts[path.parent] = texts.get(path.parent, "") + _COMMENT.sub("", files.read_text(path))
    return texts


def _fragments(paths: Sequence[Path], texts: Mapping[Path, str]) -> Iterator[Path]:
    """A folder with no settings of its own, whose files are linked elsewhere, is part of that root."""
    for path in paths:
        if path.name.endswith(SUFFIXES) and path.is_symlink():
            folder = path.resolve().parent
            if not re.search(r"(?m)^\s*(terraform|provider)\b", texts.get(folder, "")):
                yield folder


def _units(paths: Sequence[Path], given: Mapping[str, str]) -> list[Unit]:
    """Return the units whose module is known. Any other is a file that no reader has taken."""
    units = [unit for unit in terragrunt.load(paths, given).values() if isinstance(unit, Unit)]
    shared = {path for unit in units for path in unit.includes}
    return [unit for unit in units if unit.path not in shared and isinstance(unit.source, str)]


def _call_of(unit: Unit) -> str:
    """Return the line with which a module would call a unit's remote module."""
    return f'source = "{roots.address_of(str(unit.source))[0]}"\n'


def _local_modules(folder: Path, text: str) -> set[Path]:
    """Return the folders that a module's source calls."""
    return {Path(os.path.normpath(folder / source)) for source in _LOCAL_MODULE.findall(text)} - {folder}

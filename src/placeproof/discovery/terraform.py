"""Finds where Terraform is run: each root module with each set of its variables, and each Terragrunt unit."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from placeproof.data import Json
from placeproof.discovery import deployments
from placeproof.discovery.deployments import VariableSet
from placeproof.errors import InputError
from placeproof.files import files
from placeproof.files.repository_root import git_top
from placeproof.pools.terraform import as_document
from placeproof.pools.terraform.resources import rows_in
from placeproof.terraform import SUFFIXES, UNIT, files_in, inputs, objects, reached, roots, terragrunt
from placeproof.terraform.modules import installed_text
from placeproof.terraform.terragrunt import Unit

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
_HEADER = re.compile(r'(?m)^[ \t]*(resource|data)[ \t"]+([\w-]+)[ \t"]+([\w-]+)[ \t"]*\{')


@dataclass(frozen=True)
class Stack:
    """One run of Terraform. What it does is told by a search of its text, which is quick."""

    path: Path
    creates_cluster: bool
    adds_pools: bool  # to a cluster that other code creates
    deploys: bool
    variables: VariableSet = field(default_factory=VariableSet)

    @property
    def label(self) -> str:
        """It tells apart the sets of variables of one root."""
        return self.variables.label

    @property
    def is_guess(self) -> bool:
        """Whether it may never be run."""
        return bool(self.variables.guess)

    @property
    def document(self) -> Json:
        """What stands for it under a Cluster's `nodes`."""
        return as_document(self.path, self.variables.files)


class Sources:
    """The modules and the units among some files. The user has `given` some variables."""

    def __init__(self, paths: Sequence[Path], given: Mapping[str, str]) -> None:
        self.texts = _texts([path for path in paths if path.name.endswith(SUFFIXES)])
        self.units = _units([path for path in paths if path.name == UNIT], given)
        self.fragments = set(_fragments(paths, self.texts))
        self._top = Path(os.path.commonpath([path.parent for path in paths]) if paths else "")
        self._of_variables = [path for path in paths if path.name.endswith(inputs.SUFFIXES)]

    def _text(self, folder: Path) -> str:
        """A module that is called may lie outside the folder that is searched."""
        return self.texts.get(folder) or _texts(files_in(folder)).get(folder, "")

    def below(self, folder: Path) -> set[Path]:
        return reached(folder, lambda own: _local_modules(own, self._text(own)))

    def whole_text(self, folder: Path) -> str:
        return "\n".join(map(self._text, self.below(folder)))

    def stack_of(self, folder: Path) -> Stack | None:
        """Return what a module would be as a root."""
        return _stack(folder, self.whole_text(folder) + _plain(installed_text(folder)))

    def stacks(
        self, named: Sequence[Path] = (), skips: Callable[[Path], bool] = lambda _: False
    ) -> list[Stack]:
        """Return the stacks. The user has `named` some files of variables, and `skips` ignored files."""
        found = []
        no_roots = self.fragments.union(*(_local_modules(*pair) for pair in self.texts.items()))
        for unit in self.units.values():
            if not isinstance(unit, Unit) or not isinstance(unit.source, str):
                continue
            own = unit.path.parent
            no_roots |= {own, unit.folder or own}
            module = self.whole_text(unit.folder) if unit.folder else _call_of(unit)
            installed = _plain(installed_text(unit.folder or own))
            generated = "".join(_plain(file.text) for file in unit.generated if file.declares_resources)
            found.append(_stack(own, module + self.whole_text(own) + installed + generated))
        for folder in self.texts:
            stack = None if folder in no_roots else self.stack_of(folder)
            if not stack:
                continue
            sets = deployments.of_root(folder, git_top(folder) or self._top, self._of_variables, skips)
            if any(path in named for own in sets for path in own.files):
                sets = [VariableSet()]
            found += (replace(stack, variables=own) for own in sets)
        return list(filter(None, found))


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
            texts[path.parent] = texts.get(path.parent, "") + _plain(files.read_text(path))
    return texts


def _plain(source: str) -> str:
    """Return some source without comments, and with the quotes that a block's labels may lack."""
    return _HEADER.sub(r'\1 "\2" "\3" {', _COMMENT.sub("", source))


def _fragments(paths: Sequence[Path], texts: Mapping[Path, str]) -> Iterator[Path]:
    """A folder with no settings of its own, whose files are linked elsewhere, is part of that root."""
    for path in paths:
        if path.name.endswith(SUFFIXES) and path.is_symlink():
            folder = path.resolve().parent
            if not re.search(r"(?m)^\s*(terraform|provider)\b", texts.get(folder, "")):
                yield folder


def _units(paths: Sequence[Path], given: Mapping[str, str]) -> dict[Path, Unit | InputError]:
    """Return the units, without the files that only hold what others share."""
    units = terragrunt.load(paths, given)
    shared = {path for unit in units.values() if isinstance(unit, Unit) for path in unit.includes}
    return {path: unit for path, unit in units.items() if path not in shared}


def _call_of(unit: Unit) -> str:
    """Return the line with which a module would call a unit's remote module."""
    return f'source = "{roots.address_of(str(unit.source))[0]}"\n'


def _local_modules(folder: Path, text: str) -> set[Path]:
    """Return the folders that a module's source calls."""
    return {Path(os.path.normpath(folder / source)) for source in _LOCAL_MODULE.findall(text)} - {folder}

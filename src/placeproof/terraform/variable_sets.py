"""Tells from a root module's files of variables how many times it is deployed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from placeproof import terraform
from placeproof.errors import InputError
from placeproof.files.repository_root import git_top
from placeproof.terraform import inputs
from placeproof.terraform.modules import ModuleScope

_NEVER_DEPLOYED = {"example", "examples", "sample", "template", "backend"}
_FOR_ALL = {"common", "shared", "base", "global", "globals", "default", "defaults", "secret", "secrets"}
_SAYS_NOTHING = {"terraform", "vars", "variables", "values", "inputs", "main", "auto"}
_HOLDS_SETS = {"tfvars", "vars", "variables", "env", "envs", "environments", "projects", "clusters", "config"}


class VariableSet(NamedTuple):
    label: str = ""  # empty for the module's own values
    files: tuple[Path, ...] = ()


def is_accounted_for(path: Path, root: Path, declared: Collection[str]) -> bool:
    """Return whether `of_root` puts a file in a set, or knows that it is never deployed."""
    return not _words(path.name).isdisjoint(_NEVER_DEPLOYED) or bool(_keys_for(path, root, declared))


def of_root(root: Path, declared: Collection[str], paths: Iterable[Path]) -> list[VariableSet]:
    """Return each way in which a root is deployed. `paths` are all the files of variables that there are."""
    keys = {}
    loaded = {path.resolve() for path in inputs.files_of(root)}  # they may be links to shared files
    for path in paths:
        if path.resolve() not in loaded and _words(path.name).isdisjoint(_NEVER_DEPLOYED):
            keys[path] = _keys_for(path, root, declared)
    found = [path for path in keys if keys[path]]
    shared = [path for path in found if _words(path.name) - _SAYS_NOTHING <= _FOR_ALL and _stem(path)]
    sets = []
    for folder in dict.fromkeys(path.parent for path in found):
        own = [path for path in found if path.parent == folder and path not in shared]
        under = [path for path in shared if folder.is_relative_to(path.parent) or _is_for_all(path.parent)]
        # The files of an environment's folder are parts of one whole, if none sets what another does.
        is_whole = len(set().union(*map(keys.__getitem__, own))) == sum(len(keys[path]) for path in own)
        if own and is_whole and folder != root and folder.parent.name in _HOLDS_SETS:
            sets.append(VariableSet(folder.name, (*under, *own)))
        else:
            sets += (VariableSet(_stem(path) or folder.name, (*under, path)) for path in own)
    if len(sets) > 1:
        return _told_apart(sets)
    return sets or [VariableSet("", tuple(shared))]


def _told_apart(sets: list[VariableSet]) -> list[VariableSet]:
    """Put its folder's name before each label that another set has too."""
    labels = [own.label for own in sets]
    named = []
    for own in sets:
        last = own.files[-1]
        folder = last.parent.parent if own.label == last.parent.name else last.parent
        named.append(
            own if labels.count(own.label) == 1 else own._replace(label=f"{folder.name}-{own.label}")
        )
    return named


def _keys_for(path: Path, root: Path, declared: Collection[str]) -> set[str]:
    """Return the names that a file sets, or none if it is not for a root or cannot be read."""
    top = git_top(root)
    folders = (folder for folder in path.parents if not top or folder.is_relative_to(top))
    home = next(filter(terraform.files_in, folders), None)
    if home not in (None, root):
        return set()
    try:
        keys = set(inputs.of_file(ModuleScope(root), path))
    except InputError:
        return set()
    known = keys.intersection(declared)
    return keys if known and (home or 2 * len(known) > len(keys)) else set()


def _stem(path: Path) -> str:
    """Return a file's name without its ending, or "" if that tells nothing."""
    stem = re.sub(r"(\.auto)?\.tfvars(\.json)?$", "", path.name)
    return "" if stem in _SAYS_NOTHING else stem


def _words(name: str) -> set[str]:
    return set(re.split(r"[\W_]+", name.lower())) - {"tfvars", "json", ""}


def _is_for_all(folder: Path) -> bool:
    return folder.name in _FOR_ALL

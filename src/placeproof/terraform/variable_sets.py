"""Tells which files of variables are for a root module. Discovery puts each of those in a set."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from placeproof import terraform
from placeproof.errors import InputError
from placeproof.files.repository_root import git_top
from placeproof.terraform import inputs, modules
from placeproof.terraform.modules import ModuleScope

EXAMPLES = {"example", "examples", "sample", "template"}
SAYS_NOTHING = {"terraform", "vars", "variables", "values", "inputs", "main", "auto", "tfvars", "json", ""}
# A backend takes these, and a root may well have variables of the same names.
_OF_A_BACKEND = {"region", "profile", "role_arn", "resource_group_name", "subscription_id", "tenant_id"}


def is_accounted_for(path: Path, root: Path, declared: Collection[str]) -> bool:
    """Return whether a file is in one of a root's sets, or is known never to be deployed."""
    return _is_never_deployed(path, declared) or bool(keys_for(path, root, declared))


def keys_for(path: Path, root: Path, declared: Collection[str]) -> set[str]:
    """Return the names that a file sets, or none if it is not for a root or cannot be read."""
    top = git_top(root)
    folders = (folder for folder in path.parents if not top or folder.is_relative_to(top))
    home = next(filter(terraform.files_in, folders), None)
    if home not in (None, root) or _is_never_deployed(path, declared):
        return set()
    keys = keys_of(path)
    known = keys.intersection(declared)
    if home and "backend" not in words(path.name):
        return keys if known else set()
    return keys if 2 * len(known) > len(keys) and not _is_named_for_another(path, root, keys) else set()


def keys_of(path: Path) -> set[str]:
    try:
        return set(inputs.of_file(ModuleScope(path.parent), path))
    except InputError:
        return set()


def words(name: str) -> set[str]:
    """Return the words of a name that tell something."""
    return set(re.split(r"[\W_]+", name.lower())) - SAYS_NOTHING


def _is_never_deployed(path: Path, declared: Collection[str]) -> bool:
    """A file such as backend-prod or sample-shop may be a cluster's, so one word is not enough."""
    if any(own and own <= EXAMPLES for own in map(words, path.name.split("."))):
        return True
    is_named = not words(f"{path.parent.name} {path.name}").isdisjoint({"backend", "backends"})
    keys = keys_of(path) if is_named else set()
    known = keys.intersection(declared)
    # A folder of that name may be a service's, so its file must also say where a state is.
    is_meant = "backend" in words(path.name) or not keys.isdisjoint({"bucket", "key"})
    return is_meant and known != keys and known <= _OF_A_BACKEND


def _is_named_for_another(path: Path, root: Path, keys: set[str]) -> bool:
    """Return whether a file is named for a module beside the root, which declares all that it sets."""
    own = words(path.name) | words(path.parent.name)
    if own & words(root.name):
        return False
    for name in own:
        with suppress(InputError):
            other = root.parent / name
            if terraform.files_in(other) and keys <= set(modules.load(other).names("variable")):
                return True
    return False

"""Decides whether a source that a Flux or Argo CD object names is this repository."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from placeproof.errors import Location
from placeproof.files import git
from placeproof.gitops import downloads, revisions
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.revisions import Pin
from placeproof.model.codes import Code
from placeproof.model.remarks import Note

Use = tuple[str, str]  # a source, and a path in it
_IF_ANOTHER = "If it is another repository, leave out the objects that deploy from it with `ignore`."


def shown_to_be_this(layer: Layer, uses: Iterable[Use]) -> set[str]:
    """Return the sources of which some path is in this repository."""
    return {_normalized(source) for source, path in set(uses) if _shows_this_repository(layer, path)}


def locate(layer: Layer, use: Use, at: Location, others: set[str], pin: Pin) -> Path:
    """Return a source's path under the root. Raise NotInRepository if it is not there.

    `others` comes from `shown_to_be_this`. Every repository has a top folder, so that path shows nothing.
    """
    source, reference = use
    source = downloads.public(source)
    layer.repository = revisions.tree_for(layer, pin)
    path = layer.repository.from_root(layer.require_filled(reference, at), at)
    is_elsewhere = bool(others) and _normalized(source) not in others
    if not layer.repository.exists(path) or (path == layer.repository.root and is_elsewhere):
        cause = f"{layer.title} deploys {reference or '.'} of {source}, which is not in this repository"
        fix = "If it is, set the policy's root. If not, check that repository out, and give it as a workload."
        raise NotInRepository(cause, at, fix)
    # Git keeps no empty folder, except in the place of a submodule.
    if layer.repository.is_folder(path) and not any(path.iterdir()):
        cause = f"{layer.title} deploys {reference}, and that folder is empty"
        raise NotInRepository(cause, at, "If it is a submodule, run: git submodule update --init")
    take_for_this(layer, source, at, pin, others, is_shown=path != layer.repository.root or bool(others))
    return path


def take_for_this(
    layer: Layer, source: str, at: Location, pin: Pin, others: Iterable[str] = (), *, is_shown: bool = True
) -> None:
    """Say that a source is taken to be this repository. Naming its top folder does not show that."""
    revisions.record(layer, pin)
    text = f"{downloads.public(source)} is taken to be this repository"
    if why := _why_another(layer, _normalized(source), others, is_shown=is_shown):
        layer.assume(Code.OTHER_REPOSITORY, f"{text}, although {why}", at, _IF_ANOTHER)
    else:
        layer.ledger.add(Note(Code.THIS_REPOSITORY, f"{text}, since its paths are here"))


def _why_another(layer: Layer, source: str, others: Iterable[str], *, is_shown: bool) -> str:
    """Return a clause if a source could well be another repository. A fork or a mirror keeps the name."""
    if "/" not in source and "flux-system" in source:
        return ""  # Flux's bootstrap makes this source, for the repository that it runs from
    top = revisions.clone_of(layer)
    remotes = layer.context.setting.memo.get(("remotes", top), lambda: git.remotes(top) if top else [])
    own = [_normalized(address) for address in remotes if re.match(r"(?!file:)[^/]+:", address)]
    if source in own:
        return ""
    name = source.rpartition("/")[2]
    if own and "/" in source and not any(address.endswith(f"/{name}") for address in own):
        return "no remote of this clone has its name"
    if not own and "/" in source and any("/" in other and other != source for other in others):
        return "another source is too"
    return "" if is_shown or (own and "/" in source) else "only its top folder is named"


def is_this(source: str, shown: set[str]) -> bool:
    return _normalized(source) in shown


def _shows_this_repository(layer: Layer, reference: str) -> bool:
    root = layer.working_tree.root
    assert root
    path = Path(os.path.normpath(root / reference.lstrip("/")))
    return root in path.parents and layer.working_tree.exists(path)


def _normalized(source: str) -> str:
    """Return the same text for a repository's HTTPS and SSH addresses."""
    bare = re.sub(r"^\w+://|^[^/@]*@", "", downloads.public(source.lower()))
    return re.sub(r":(\d+/)?", "/", bare).rstrip("/").removesuffix(".git")

"""Decides whether a source that a Flux or Argo CD object names is this repository."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from placeproof.errors import Location
from placeproof.gitops import downloads
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.model.remarks import Caution, Code, Note

Use = tuple[str, str]  # a source, and a path in it
_IF_ANOTHER = "If it is another repository, leave out the objects that deploy from it with `ignore`."


def shown_to_be_this(layer: Layer, uses: Iterable[Use]) -> set[str]:
    """Return the sources of which some path is in this repository."""
    return {_normalized(source) for source, path in set(uses) if _shows_this_repository(layer, path)}


def locate(layer: Layer, use: Use, at: Location, others: set[str]) -> Path:
    """Return a source's path under the root. Raise NotInRepository if it is not there.

    `others` comes from `shown_to_be_this`. Every repository has a top folder, so that path shows nothing.
    """
    source, reference = use
    source = downloads.public(source)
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
    if path == layer.repository.root and not others:
        text = f"{source} is taken to be this repository, although only its top folder is named"
        layer.ledger.add(Caution(Code.THIS_REPOSITORY, text, at, _IF_ANOTHER))
    else:
        take_for_this(layer, source, others)
    return path


def take_for_this(layer: Layer, source: str, others: Iterable[str] = ()) -> None:
    """Say that a source is taken to be this repository. If another is too, one of them may not be."""
    text = f"{downloads.public(source)} is taken to be this repository as it is now, since its paths are here"
    if set(others) - {_normalized(source)}:
        layer.ledger.add(Caution(Code.THIS_REPOSITORY, f"{text}; but so is another source", fix=_IF_ANOTHER))
    else:
        layer.ledger.add(Note(Code.THIS_REPOSITORY, text))


def is_this(source: str, shown: set[str]) -> bool:
    return _normalized(source) in shown


def _shows_this_repository(layer: Layer, reference: str) -> bool:
    root = layer.repository.root
    assert root
    path = Path(os.path.normpath(root / reference.lstrip("/")))
    return root in path.parents and layer.repository.exists(path)


def _normalized(source: str) -> str:
    """Return the same text for a repository's HTTPS and SSH addresses."""
    bare = re.sub(r"^\w+://|^[^/@]*@", "", downloads.public(source.lower()))
    return re.sub(r":(\d+/)?", "/", bare).rstrip("/").removesuffix(".git")

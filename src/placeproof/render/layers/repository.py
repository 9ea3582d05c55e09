"""Decides whether a source that a Flux or Argo CD object names is this repository."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from placeproof.errors import Location
from placeproof.model.notes import Note, warning
from placeproof.render.layers import downloads
from placeproof.render.layers.layer import Layer, NotInRepository

Use = tuple[str, str]  # a source, and a path in it


def locate(layer: Layer, use: Use, at: Location, other_uses: Iterable[Use]) -> Path:
    """Return a source's path under the root. Raise NotInRepository if it is not there.

    Every repository has a top folder. So that path counts only if no other source is shown to be this one.
    """
    source, reference = use
    source = downloads.public(source)
    path = layer.repository.from_root(layer.require_filled(reference, at), at)
    others = {_normalized(other) for other, inner in other_uses if _shows_this_repository(layer, inner)}
    is_elsewhere = bool(others) and _normalized(source) not in others
    if not layer.repository.exists(path) or (path == layer.repository.root and is_elsewhere):
        cause = f"{layer.title} deploys {reference or '.'} of {source}, which is not in this repository"
        fix = "If it is, set the policy's root. If not, check that repository out, and give it as a workload."
        raise NotInRepository(cause, at, fix)
    take_for_this(layer, source, others)
    return path


def take_for_this(layer: Layer, source: str, others: Iterable[str] = ()) -> None:
    """Say that a source is taken to be this repository. If another is too, one of them may not be."""
    text = f"{downloads.public(source)} is taken to be this repository as it is now, since its paths are here"
    if set(others) - {_normalized(source)}:
        fix = "If it is another repository, leave out the objects that deploy from it with `ignore`."
        layer.notes.append(warning("this-repository", f"{text}; but so is another source", fix=fix))
    else:
        layer.notes.append(Note("this-repository", text))


def is_this(layer: Layer, source: str, uses: Iterable[Use]) -> bool:
    """Return whether some path of a source is in this repository."""
    own = (inner for other, inner in uses if _normalized(other) == _normalized(source))
    return any(_shows_this_repository(layer, inner) for inner in own)


def _shows_this_repository(layer: Layer, reference: str) -> bool:
    root = layer.repository.root
    assert root
    path = Path(os.path.normpath(root / reference.lstrip("/")))
    return root in path.parents and layer.repository.exists(path)


def _normalized(source: str) -> str:
    """Return the same text for a repository's HTTPS and SSH addresses."""
    bare = re.sub(r"^\w+://|^[^/@]*@", "", downloads.public(source.lower()))
    return re.sub(r":(\d+/)?", "/", bare).rstrip("/").removesuffix(".git")

"""Remote bases."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from placeproof.data import copy, plain
from placeproof.errors import Fetch, Location
from placeproof.files import documents, files, objects
from placeproof.gitops import downloads, programs
from placeproof.gitops.layer import NotInRepository

if TYPE_CHECKING:
    from placeproof.gitops.kustomize.stage import Staging


def add(stage: Staging, folder: Path, address: str, at: Location, *, is_component: bool) -> Path:
    """Stage the objects of a remote base from the cache. With --fetch, Kustomize builds it first."""
    layer = stage.layer
    public = downloads.public(layer.require_filled(address, at))
    cause = f"this kustomization includes {public}, which is not in the repository"
    if is_component or address.lower().startswith("file:"):
        raise NotInRepository(cause, at, "Copy it into the repository, and name the copy.")

    def fetch() -> bytes:
        with tempfile.TemporaryDirectory(prefix="placeproof-fetch-") as scratch:
            Path(scratch, "kustomization.yaml").write_text(json.dumps({"resources": [address]}))
            done = programs.run_in(Path(scratch), programs.KUSTOMIZE, ["build", "."], online=True)
        if done.status:
            raise downloads.FetchFailed(done.complaint)
        return done.stdout

    path = downloads.cached(layer, downloads.Wanted(public, "base.yaml", at, may_change=True), fetch)
    if path is None:
        raise NotInRepository(cause, at, Fetch("Run once with --fetch, or copy it into the repository."))
    loaded = documents.parse(files.read_text(path), "")
    items = objects.flatten(copy(plain(loaded), at=at._replace(note=public)), at)
    return folder / stage.add_objects(folder, items)

"""Lays files out as Flux's ArtifactGenerator does."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from placeproof.data import Json, maps, place, text_at, texts_at
from placeproof.errors import Location
from placeproof.gitops import globs, repository
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.tree import Artifact

_BY_HAND = "Give the objects that it deploys as a workload."


def generated(layer: Layer, name: str, at: Location) -> Artifact:
    """Return the files of an ExternalArtifact."""
    for generator in layer.all_of("source.extensions.fluxcd.io", "ArtifactGenerator"):
        for artifact in maps(generator, "spec", "artifacts"):
            if text_at(artifact, "name") == name:
                operations = maps(artifact, "copy")
                pairs = (pair for operation in operations for pair in _copies(layer, generator, operation))
                return Artifact(dict(pairs))
    cause = f"{layer.title} needs the ExternalArtifact {name!r}, and no ArtifactGenerator here has that name"
    raise NotInRepository(cause, at, f"Add the generator's file to the manifests. Or: {_BY_HAND}")


def _copies(layer: Layer, generator: Json, operation: Json) -> Iterator[tuple[Path, Path]]:
    """Yield each path in the artifact that one operation writes, with the file on disk."""
    at = place(operation)
    strategy = text_at(operation, "strategy") or "Overwrite"
    if strategy != "Overwrite":
        raise NotInRepository(f"placeproof does not model the copy strategy {strategy}", at, _BY_HAND)
    alias, _, pattern = text_at(operation, "from").removeprefix("@").partition("/")
    source = next((entry for entry in maps(generator, "spec", "sources") if entry.get("alias") == alias), {})
    fixed = "/".join(itertools.takewhile(lambda part: not globs.has_magic(part), pattern.split("/")))
    address = f"the {text_at(source, 'kind')} {text_at(source, 'name')!r}"
    start = repository.locate(layer, (address, fixed), at, set())
    destination = text_at(operation, "to").removeprefix("@artifact").lstrip("/")
    target = Artifact({}).from_root(destination, at)
    tree = layer.repository
    if tree.is_file(start):
        into_folder = not destination or destination.endswith("/")
        yield (target / start.name if into_folder else target), start
        return
    is_glob = globs.has_magic(pattern)
    if not is_glob and start != tree.root:
        target /= start.name
    exclusions = [exclusion for exclusion, _ in texts_at(operation, "exclude")]
    for path in tree.files_below(start):
        from_root = Path(os.path.relpath(path, tree.root)).as_posix()
        from_start = path.relative_to(start).as_posix()
        names = (from_root, from_start, path.name)
        is_excluded = any(globs.matches(exclusion, name) for exclusion in exclusions for name in names)
        if not is_excluded and (not is_glob or globs.matches(pattern.removeprefix("./"), from_root)):
            tree.check(path, at)
            yield target / from_start, path

"""Finds the files that a Flux source stands for."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from placeproof.data import Json, mapping, maps, place, text_at, texts_at
from placeproof.errors import Location
from placeproof.files import files
from placeproof.gitops import globs, repository, revisions
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.tree import Artifact, Tree
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt

GROUP = "source.toolkit.fluxcd.io"
# Flux leaves these out of every git source.
_LEFT_OUT = (
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml"),
    *(".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
)
_BY_HAND = "Give the objects that it deploys as a workload."


def namespace_in(reference: Json, owner: Json) -> str:
    return text_at(reference, "namespace") or text_at(owner, "metadata", "namespace")


def referred_to(layer: Layer, reference: Json, owner: Json) -> Json | None:
    """Return the source that a sourceRef or a chartRef names."""
    kind = text_at(reference, "kind")
    name = text_at(reference, "name")
    return layer.find(GROUP, kind, name, namespace_in(reference, owner)) if name else None


def locate(layer: Layer, reference: Json, path: str, at: Location) -> tuple[Tree, Path]:
    """Return the files of the source that a sourceRef names, and a path among them."""
    if text_at(reference, "kind") == "ExternalArtifact":
        artifact = _generated_artifact(layer, text_at(reference, "name"), place(reference))
        inside = artifact.from_root(layer.require_filled(path, at), at)
        if not artifact.exists(inside):
            cause = f"{layer.title} deploys {path}, and no ArtifactGenerator copies a file there"
            raise NotInRepository(cause, at, "Correct the path, or the generator's copy.")
        return artifact, inside
    use = (_address(layer, reference, layer.item), path)
    key = ("flux sources", layer.working_tree.root)
    shown = layer.round.get(key, lambda: repository.shown_to_be_this(layer, _uses(layer)))
    source = referred_to(layer, reference, layer.item)
    inside = repository.locate(layer, use, at, shown, revisions.of_flux(source))
    _record_includes(layer, source, inside)
    return layer.repository, inside


def _address(layer: Layer, reference: Json, owner: Json) -> str:
    source = referred_to(layer, reference, owner)
    name = f"the {text_at(reference, 'kind') or 'source'} {text_at(reference, 'name')!r}"
    return text_at(source, "spec", "url") or name


def _uses(layer: Layer) -> Iterator[repository.Use]:
    for item in layer.known("kustomize.toolkit.fluxcd.io", "Kustomization"):
        reference = mapping(item, "spec", "sourceRef")
        if text_at(reference, "kind") != "ExternalArtifact":
            yield _address(layer, reference, item), text_at(item, "spec", "path")


def _record_includes(layer: Layer, source: Json | None, folder: Path) -> None:
    """A GitRepository can put another repository's files among its own."""
    for include in maps(source, "spec", "include"):
        name = text_at(include, "repository", "name")
        target = layer.repository.from_root(text_at(include, "toPath") or name, place(include))
        if target.is_relative_to(folder) and not layer.repository.exists(target):
            cause = f"{layer.title} also deploys the files that this includes from the GitRepository {name!r}"
            fix = "Check that repository out at this path."
            layer.record(Doubt(Code.NOT_IN_REPOSITORY, cause, place(include), fix))


def shipped(tree: Tree, paths: list[Path], source: Json | None) -> list[Path]:
    """Return the files that Flux puts in a source's artifact, after `.sourceignore` and `spec.ignore`."""
    from pathspec import GitIgnoreSpec

    assert tree.root
    own = text_at(source, "spec", "ignore").splitlines()
    folders = {folder for path in paths for folder in path.parents if folder.is_relative_to(tree.root)}
    listings = [folder / ".sourceignore" for folder in sorted(folders)]
    rules = [
        (listing.parent, files.read_text(tree.on_disk(listing)).splitlines())
        for listing in listings
        if tree.is_file(listing)
    ]
    rules = [(tree.root, list(_LEFT_OUT)), *rules, (tree.root, own)]
    specs = [(folder, GitIgnoreSpec.from_lines(lines)) for folder, lines in rules]

    def is_left_out(path: Path) -> bool:
        below = [(folder, spec) for folder, spec in specs if folder in path.parents]
        answers = [spec.check_file(os.path.relpath(path, folder)).include for folder, spec in below]
        return next((answer for answer in reversed(answers) if answer is not None), False)

    return [path for path in paths if not is_left_out(path)]


def _generated_artifact(layer: Layer, name: str, at: Location) -> Artifact:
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
    start = repository.locate(
        layer, (address, fixed), at, set(), revisions.of_flux(referred_to(layer, source, generator))
    )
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

"""An Application's directory source: plain manifests."""

from __future__ import annotations

from pathlib import Path

from placeproof.data import Json, copy, text_at
from placeproof.errors import Location, shown
from placeproof.files import files, objects
from placeproof.gitops import globs
from placeproof.gitops.layer import Layer
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt

_SKIP_MARK = "+argocd:skip-file-rendering"


def read(layer: Layer, settings: Json, folder: Path, at: Location) -> list[Json]:
    """Return the objects in a folder's files. Without `recurse`, Argo CD does not look below it."""
    tree = layer.repository
    paths = (
        tree.files_below(folder)
        if settings.get("recurse")
        else sorted(filter(tree.is_file, folder.iterdir()))
    )
    items: list[Json] = []
    for path in paths:
        if _is_chosen(settings, path.relative_to(folder)) and not layer.intake.skips(path):
            with layer.recording(), layer.intake.reading(path):
                tree.check(path, at)
                items += _objects_in(layer, path, at)
    return items


def _is_chosen(settings: Json, path: Path) -> bool:
    def matches(key: str) -> bool:
        return globs.matches(text_at(settings, key), path.as_posix(), star_crosses_folders=True)

    is_manifest = path.suffix in (*files.SUFFIXES, ".jsonnet") or bool(settings.get("disableExtensionFilter"))
    is_included = not text_at(settings, "include") or matches("include")
    return (
        is_manifest and is_included and not matches("exclude") and not path.name.startswith(".argocd-source")
    )


def _objects_in(layer: Layer, path: Path, at: Location) -> list[Json]:
    if _SKIP_MARK in layer.intake.text(path, at):
        return []
    if path.suffix == ".jsonnet":
        cause = f"{layer.title} deploys {shown(path)}, and placeproof does not run Jsonnet"
        layer.record(Doubt(Code.NOT_IN_REPOSITORY, cause, at, "Give its output as a workload."))
        return []
    loaded = layer.intake.manifests(path, at)
    if loaded and objects.are_stray(loaded):
        layer.intake.pass_over(path)
        return []
    # Argo CD applies a kustomization's file as it does any other, and does not build it.
    items = objects.flatten(copy(loaded), Location(str(path), 1))
    return [item for item in items if not item["apiVersion"].startswith("kustomize.config.k8s.io/")]

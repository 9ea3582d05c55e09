"""Manifests and Kustomize overlays: files, folders and globs of Kubernetes objects, or the objects inline."""

from __future__ import annotations

from placeproof.data import Json, texts_at
from placeproof.errors import Location, input_error, shown
from placeproof.files import files, folders
from placeproof.gitops.context import Context
from placeproof.terraform import SUFFIXES, UNIT
from placeproof.workloads.sources import terraform


def objects(context: Context) -> list[Json]:
    """Return what can be read, so that one run shows every broken file and overlay."""
    written = context.variant.spec.raw
    if context.variant.source == "manifest":
        items = context.intake.readable_objects(written, "manifest", context.problems)
        code = (path for path in context.intake.other_files if path.name.endswith((*SUFFIXES, UNIT)))
        if modules := list(dict.fromkeys(path.parent for path in code if not context.intake.skips(path))):
            items += terraform.among(modules)
        return items
    items = []
    for reference, at in texts_at(written, "kustomize"):
        with context.problems.gather():
            _check_is_overlay(reference, at)
            items += context.intake.objects_at(reference, at)
    return items


def _check_is_overlay(reference: str, at: Location) -> None:
    path = files.beside(reference, at)
    if folders.is_kustomization(path) or folders.kustomization_in(path):
        return
    if folders.matched_kustomizations(reference, at):
        return
    if files.is_folder(path):
        fix = "Name a folder with a kustomization.yaml. For plain files, use the key manifest."
        raise input_error(at, f"{shown(path)} holds no kustomization", fix)
    fix = "Name the folder of a kustomization.yaml. Paths are relative to the file that names them."
    raise input_error(at, f"{shown(path)} is not a folder", fix)

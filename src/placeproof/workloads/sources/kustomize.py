"""Kustomize overlays: a folder, or a list of them."""

from __future__ import annotations

from placeproof.data import Json, texts_at
from placeproof.errors import Location, Problems, input_error, shown
from placeproof.files import files, folders
from placeproof.gitops.context import Context
from placeproof.model.template import Rendered
from placeproof.workloads.objects import render_objects


def render(context: Context) -> Rendered:
    problems = Problems()
    items: list[Json] = []
    for reference, at in texts_at(context.variant.spec.raw, "kustomize"):
        with problems.gather():
            _check_is_overlay(reference, at)
            items += context.intake.objects_at(reference, at)
    with problems.gather():
        rendered = render_objects(items, context)
    problems.check()
    return rendered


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

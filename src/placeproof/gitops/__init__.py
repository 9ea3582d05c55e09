"""Follows the objects that deploy other objects: kustomizations, and those of Flux, Argo CD and Terraform.

A layer is a module here with `follow(layer)`, which adds to `layer.objects`, and a row in LAYERS.
"""

from __future__ import annotations

from placeproof.data import Json
from placeproof.errors import Problems
from placeproof.gitops.context import Context
from placeproof.model.objects import group_of
from placeproof.tools.parallel import imported

# By API group and kind. A module is imported on first use.
LAYERS = {
    ("kustomize.config.k8s.io", "Kustomization"): "kustomize",
    ("kustomize.config.k8s.io", "Component"): "kustomize",
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): "flux.kustomization",
    ("helm.toolkit.fluxcd.io", "HelmRelease"): "flux.release",
    ("argoproj.io", "Application"): "argocd.application",
    ("argoproj.io", "ApplicationSet"): "argocd.application_set",
    ("placeproof", "TerraformRoot"): "terraform.root",
    ("placeproof", "helm_release"): "terraform.release",
}


def module_of(item: Json) -> str | None:
    return LAYERS.get((group_of(item), item["kind"]))


def deployed(items: list[Json], context: Context, problems: Problems) -> list[Json]:
    """Return the objects with each layer replaced by what it deploys. Broken layers go to `problems`."""
    if not any(map(module_of, items)):
        return items
    result: list[Json] = imported(f"{__name__}.walk").Walk(items, context).finish(problems)
    return result

"""An Application's Kustomize source. Argo CD edits the kustomization, and then builds it."""

from __future__ import annotations

import re
from pathlib import Path

from placeproof.data import Json, mapping, maps, text_at, texts_at
from placeproof.errors import Location
from placeproof.gitops import kustomize
from placeproof.gitops.argocd import sources
from placeproof.gitops.kustomize import fields
from placeproof.gitops.kustomize.stage import Staging
from placeproof.gitops.layer import Layer

_IMAGE = re.compile(r"((?P<name>[^=]+)=)?(?P<newName>.+?)(:(?P<newTag>[^:/@]+))?(@(?P<digest>.+))?")


def build(layer: Layer, settings: Json, folder: Path, at: Location) -> list[Json]:
    def edit(kustomization: Json) -> None:
        for key in ("namePrefix", "nameSuffix", "namespace"):
            if text_at(settings, key):
                kustomization[key] = text_at(settings, key)
        for image, _ in texts_at(settings, "images"):
            _replace(kustomization, "images", _image(image))
        for replica in maps(settings, "replicas"):
            count = text_at(replica, "count")
            _replace(
                kustomization, "replicas", {**replica, "count": int(count) if count.isdigit() else count}
            )
        _add_labels(layer, kustomization, settings)
        annotations = mapping(kustomization, "commonAnnotations") | mapping(settings, "commonAnnotations")
        if annotations:
            kustomization["commonAnnotations"] = annotations
        fields.append(kustomization, "patches", settings.get("patches") or [])
        fields.add_components(kustomization, settings, layer.repository, folder)

    stage = Staging(layer, layer.repository)
    return kustomize.build(stage, stage.add_folder(folder, at, edit))


def _image(text: str) -> Json:
    """Return the entry of `images` for a text such as old=new:tag."""
    match = _IMAGE.fullmatch(text)
    parts = {key: value for key, value in match.groupdict().items() if value} if match else {}
    return {"name": parts.get("newName"), **parts}


def _replace(kustomization: Json, key: str, entry: Json) -> None:
    others = [own for own in maps(kustomization, key) if own.get("name") != entry.get("name")]
    kustomization[key] = [*others, entry]


def _add_labels(layer: Layer, kustomization: Json, settings: Json) -> None:
    given = mapping(settings, "commonLabels")
    labels = {key: sources.with_environment(text_at(given, key), layer.item, {}) for key in given}
    if not labels:
        return
    if settings.get("labelWithoutSelector"):
        entry = {"pairs": labels, "includeTemplates": bool(settings.get("labelIncludeTemplates"))}
        fields.append(kustomization, "labels", [entry])
    else:
        kustomization["commonLabels"] = mapping(kustomization, "commonLabels") | labels

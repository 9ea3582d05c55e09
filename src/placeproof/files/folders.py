"""Folders that are one thing and not a heap of manifests: kustomizations and Helm charts."""

from __future__ import annotations

import re
from itertools import filterfalse
from pathlib import Path
from typing import Any

from placeproof.data import Json, copy, dig, texts_at
from placeproof.errors import InputError, Location
from placeproof.files import documents, files

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
KUSTOMIZE_GROUP = "kustomize.config.k8s.io"
CHART = "Chart.yaml"
_FLUX_OBJECT = re.compile(rb"^apiVersion: *\W?kustomize\.toolkit\.fluxcd\.io/", re.MULTILINE)


def is_kustomization(path: Path) -> bool:
    return path.name in KUSTOMIZATIONS


def is_overlay(path: Path) -> bool:
    """Return whether a file is Kustomize's own, and not Flux's object in a file of the same name."""
    return is_kustomization(path) and not _is_manifest(path)


def kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in KUSTOMIZATIONS if files.is_file(folder / name)), None)


def kustomization_object(path: Path, loaded: list[Any]) -> Json:
    """Return the object that stands for a kustomization's file, which need not say what kind it is."""
    kind = "Component" if loaded and dig(loaded[0], "kind") == "Component" else "Kustomization"
    item = {"apiVersion": f"{KUSTOMIZE_GROUP}/v1beta1", "kind": kind, "metadata": {"name": path.parent.name}}
    return copy(item, at=Location(str(path), 1))


def entry_files(reference: str, at: Location) -> list[Path]:
    """Return the files of a file, a folder or a glob. A chart or an overlay counts as one file."""
    target = files.beside(reference, at)
    own = kustomization_in(target)
    if own and not _is_manifest(own):
        return [own]
    paths = _with_matched_overlays(reference, at)
    charts = {path.parent for path in paths if path.name == CHART}
    overlays = {path.parent for path in paths if is_overlay(path)}
    if not charts and not overlays:
        return paths
    return [path for path in paths if _stands_alone(path, charts, overlays)]


def holds_only_terraform(folder: Path) -> bool:
    """Return whether a folder has Terraform's source, and nothing in it or below it could be a manifest."""
    if not files.is_folder(folder) or any(files.below(folder, with_jsonnet=True)):
        return False
    return any(folder.rglob("*.tf"))


def matched_kustomizations(reference: str, at: Location) -> list[Path]:
    """Return the kustomizations of the folders that a glob matches, such as overlays/*."""
    matches = files.glob_matches(reference, at) if files.is_glob(reference, at) else []
    return sorted(filter(None, map(kustomization_in, filter(files.is_folder, matches))))


def _with_matched_overlays(reference: str, at: Location) -> list[Path]:
    overlays = matched_kustomizations(reference, at)
    if not overlays:
        return files.expand(reference, at, with_jsonnet=True)
    return sorted({*overlays, *filterfalse(files.is_folder, files.glob_matches(reference, at))})


def _stands_alone(path: Path, charts: set[Path], overlays: set[Path]) -> bool:
    if not charts.isdisjoint(path.parents):
        return path.name == CHART and charts.isdisjoint(path.parent.parents)
    # A folder below a kustomization may be deployed by something else, so its files are kept.
    return is_kustomization(path) or path.parent not in overlays


def _is_manifest(path: Path) -> bool:
    """Return whether a file that is named as a kustomization holds Flux's object of the same name."""
    return _FLUX_OBJECT.search(files.read_bytes(path)) is not None


def needs_build(reference: str, at: Location) -> bool:
    """Return whether a reference leads to a kustomization that changes what its files give."""
    if matched_kustomizations(reference, at):
        return True
    return any(map(is_overlay, without_plain_lists(files.expand(reference, at, with_jsonnet=True))))


def without_plain_lists(paths: list[Path]) -> list[Path]:
    """Return some files without the kustomizations that change nothing: they only list all that is below."""
    return [path for path in paths if not (is_kustomization(path) and _only_lists(path, set(paths)))]


def _only_lists(path: Path, present: set[Path]) -> bool:
    try:
        [kustomization] = documents.load(path)
    except (InputError, ValueError):
        return False
    if not isinstance(kustomization, dict) or kustomization.keys() - {"apiVersion", "kind", "metadata"} != {
        "resources"
    }:
        return False
    listed = [files.beside(reference, at) for reference, at in texts_at(kustomization, "resources")]
    below = (file for file in present - {path} if file.is_relative_to(path.parent))
    if any({file, *file.parents}.isdisjoint(listed) for file in below):
        return False  # a file that is not listed is not deployed
    return all((kustomization_in(resource) or resource) in present for resource in listed)

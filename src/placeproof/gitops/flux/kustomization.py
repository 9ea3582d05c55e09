"""Follows Flux's Kustomization, as kustomize-controller builds it."""

from __future__ import annotations

import json
from pathlib import Path

from placeproof.data import Json, Map, Seq, copy, mapping, maps, place, put, text_at
from placeproof.errors import Location, input_error, shown
from placeproof.files import objects, presence
from placeproof.gitops import kustomize, namespaces
from placeproof.gitops.flux import post_build, sources
from placeproof.gitops.kustomize import fields
from placeproof.gitops.kustomize.stage import Staging
from placeproof.gitops.layer import Layer
from placeproof.gitops.tree import Tree
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt
from placeproof.model.unread import title

_SETTINGS = {"targetNamespace": "namespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}
_OLD_PATCHES = {"patchesStrategicMerge": "patches", "patchesJson6902": "patches"}
# Flux neither applies nor prunes an object with one of these, so an earlier one may still be there.
_SKIPPING_MARKS = {"ssa": "Ignore", "reconcile": "disabled"}


def follow(layer: Layer) -> None:
    spec = mapping(layer.item, "spec")
    at = place(spec, "path") if spec else place(layer.item)
    if not mapping(spec, "sourceRef"):
        raise input_error(at, f"{layer.title} has no sourceRef", "Add spec.sourceRef, which Flux requires.")
    tree, folder = sources.locate(layer, spec["sourceRef"], text_at(spec, "path"), at)
    if not tree.is_folder(folder):
        raise input_error(at, f"{shown(folder)} is a file, and Flux deploys a folder", "Name its folder.")
    if "postBuild" in spec:
        # Flux substitutes after the build, and its own values come first.
        layer.intake.variables = {}

    def edit(kustomization: Json) -> None:
        for key, setting in _SETTINGS.items():
            if text_at(spec, key):
                kustomization[setting] = text_at(spec, key)
        add_patches(layer, kustomization, spec)
        fields.add_components(kustomization, spec, tree, folder)

    stage = Staging(layer, tree)
    if tree.kustomization_in(folder):
        folder = stage.add_folder(folder, at, edit)
    else:
        generated = _generated(layer, tree, folder, at)
        edit(generated)
        stage.add_kustomization(folder, generated)
    if stage.charts:
        cause = f"{layer.title} builds this, and Flux refuses a kustomization that has helmCharts"
        raise input_error(place(stage.charts[0].entry), cause, "Deploy the chart with a HelmRelease.")
    items = kustomize.build(stage, folder)
    if "postBuild" in spec:
        items = objects.flatten(post_build.substituted(layer, items), at)
    namespaces.add_common_metadata(mapping(spec, "commonMetadata"), items)
    layer.objects += [item for item in items if _is_deployed(layer, item)]


def _is_deployed(layer: Layer, item: Json) -> bool:
    """Return whether an object is taken to be on the cluster."""
    for key, value in _SKIPPING_MARKS.items():
        if _is_marked(item, key, value.lower()):
            why = f"is marked {key}: {value} for Flux to skip"
            if classify(item) is Role.REFERRED_TO:  # the cluster's may hold other values
                presence.doubt(item, why, layer.intake)
                return False
            return layer.counts_if_unsure(item, why)
    return True


def _is_marked(item: Json, key: str, value: str) -> bool:
    key = f"kustomize.toolkit.fluxcd.io/{key}"
    return any(text_at(item, "metadata", part, key).lower() == value for part in ("labels", "annotations"))


def without_removed(layer: Layer, settings: Json, instead: dict[str, str], owner: Json) -> Json:
    """Return settings without the fields that only Flux's beta APIs had. `instead` has their successors."""
    settings = copy(settings)
    for key, successor in instead.items():
        if not settings.get(key):
            continue
        at = place(settings, key)
        fix = f"Use {successor}."
        if "beta" in owner["apiVersion"]:
            text = f"{key} is taken to apply, but a Flux that has the stable API of this kind drops it"
            layer.assume(Code.ASSUMED_VERSION, text, at, fix)
        else:
            text = f"{owner['apiVersion']} has no {key}, so the field is dropped or {title(owner)} is refused"
            layer.record(Doubt(Code.DROPPED_FIELD, text, at, fix))
            del settings[key]
    return settings


def add_patches(layer: Layer, kustomization: Json, spec: Json) -> None:
    """Add the patches and images of a Kustomization or of a post-renderer, in their older forms too."""
    spec = without_removed(layer, spec, _OLD_PATCHES, layer.item)
    fields.append(kustomization, "patches", spec.get("patches") or [])
    for patch in maps(spec, "patchesStrategicMerge"):
        fields.append(kustomization, "patchesStrategicMerge", Seq([json.dumps(patch)], place(patch)))
    for patch in maps(spec, "patchesJson6902"):
        as_text = copy(patch)
        as_text["patch"] = json.dumps(patch.get("patch"))
        fields.append(kustomization, "patchesJson6902", [as_text])
    for image in maps(spec, "images"):
        same = [own for own in maps(kustomization, "images") if own.get("name") == image.get("name")]
        if not same:
            fields.append(kustomization, "images", [image])
        for key in image if same else ():
            put(same[0], image, key)


def _generated(layer: Layer, tree: Tree, folder: Path, at: Location) -> Json:
    """Return the kustomization that Flux writes for a folder with none. It lists all that is below."""
    source = sources.referred_to(layer, layer.item["spec"]["sourceRef"], layer.item)
    resources: dict[Path, None] = {}
    for path in sources.shipped(tree, tree.files_below(folder), source):
        between = reversed(path.parents[: len(path.parents) - len(folder.parents) - 1])
        overlay = next(filter(tree.kustomization_in, between), None)
        if overlay:
            resources[overlay] = None
        elif path.suffix in (".yaml", ".yml") and _is_manifest(layer, tree, path, at):
            resources[path] = None
    names = Seq([f"./{path.relative_to(folder).as_posix()}" for path in resources], at)
    return Map({"resources": names}, at)


def _is_manifest(layer: Layer, tree: Tree, path: Path, at: Location) -> bool:
    tree.check(path, at)
    file = tree.on_disk(path)
    if layer.intake.skips(file):
        return False
    with layer.recording(), layer.intake.reading(file):
        loaded = layer.intake.documents(file, at)
        if loaded and objects.are_stray(loaded):
            layer.intake.pass_over(file)
            return False
        return bool(objects.flatten(loaded, Location(str(file), 1)))
    return False

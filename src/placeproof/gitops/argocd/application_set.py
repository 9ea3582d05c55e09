"""Follows Argo CD's ApplicationSet to the Applications that it generates."""

from __future__ import annotations

from placeproof.data import Json, Map, copy, mapping, maps, place, plain, text_at
from placeproof.errors import input_error
from placeproof.files import documents
from placeproof.gitops.argocd import application, generators, templates
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.layer import Layer
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt
from placeproof.model.shapes import child


def follow(layer: Layer) -> None:
    spec = mapping(layer.item, "spec")
    if not maps(spec, "generators"):
        raise input_error(place(layer.item), f"{layer.title} has no generator", "Add spec.generators.")
    for generator in maps(spec, "generators"):
        for kind in generators.kinds_of(generator):
            with layer.recording():
                layer.objects += _applications(layer, generator, kind)


def _applications(layer: Layer, generator: Json, kind: str) -> list[Json]:
    spec = layer.item["spec"]
    sets = generators.parameter_sets(layer, generator, kind)
    if not sets and kind != "list":
        cause = f"this {kind} generator of {layer.title} matches nothing here, so its files may be elsewhere"
        fix = "Correct its paths. If they are in this repository, set the policy's root."
        layer.record(Doubt(Code.NOT_IN_REPOSITORY, cause, place(generator, kind), fix))
    template = overlay(mapping(spec, "template"), _stated(mapping(generator, kind, "template")))
    applications: list[Json] = []
    patches = templates.filled(layer, text_at(spec, "templatePatch"), sets)
    for filled, patch in zip(templates.filled(layer, template, sets), patches, strict=True):
        for document in documents.embedded(
            Map({"": patch}, place(spec, "templatePatch")._replace(line=0)), ""
        ):
            at = place(spec, "templatePatch")
            filled = application.merge_patched(filled, copy(plain(mapping(document)), at=at))
        head = {"apiVersion": layer.item["apiVersion"], "kind": "Application"}
        item = Map(head | filled, place(spec, "template"))
        child(item, "metadata")["namespace"] = text_at(layer.item, "metadata", "namespace")
        applications.append(item)
    return applications


def _stated(template: Json) -> Json:
    """Return a generator's own template without its empty values, which override nothing."""
    result = Map(at=place(template))
    for key, value in template.items():
        if value:
            result[key] = _stated(value) if isinstance(value, dict) else value
            result.places[key] = place(template, key)
    return result

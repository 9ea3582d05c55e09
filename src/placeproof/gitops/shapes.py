"""Checks the types of a layer's fields. One of the wrong type would be passed over, and its values lost."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from placeproof.data import Json, place
from placeproof.errors import InputError, Location, Problem
from placeproof.gitops.layer import Layer

# A shape is str for any scalar, a map of shapes for a map, or a list that holds the shape of its items.
_PATCH = {"patch": str, "path": str, "target": {}}
_KUSTOMIZE = {
    "patches": [_PATCH],
    "patchesStrategicMerge": [{}],
    "patchesJson6902": [{"target": {}}],
    "components": [str],
}
_REFERENCE = {"kind": str, "name": str, "namespace": str, "valuesKey": str, "targetPath": str}
_COMMON_METADATA: Json = {"labels": {}, "annotations": {}}
_SOURCE = {
    **dict.fromkeys(("repoURL", "path", "chart", "targetRevision", "ref"), str),
    "helm": {
        "valueFiles": [str],
        "valuesObject": {},
        "parameters": [{"name": str, "value": str}],
        "fileParameters": [{"name": str, "path": str}],
    },
    "kustomize": {
        **_KUSTOMIZE,
        "images": [str],
        "replicas": [{}],
        "commonLabels": {},
        "commonAnnotations": {},
    },
    "directory": {"include": str, "exclude": str},
}
_SPECS: dict[str, Json] = {
    "flux.kustomization": {
        **_KUSTOMIZE,
        **dict.fromkeys(("path", "targetNamespace", "namePrefix", "nameSuffix"), str),
        "images": [{}],
        "sourceRef": _REFERENCE,
        "postBuild": {"substitute": {}, "substituteFrom": [_REFERENCE]},
        "commonMetadata": _COMMON_METADATA,
    },
    "flux.release": {
        "chart": {"spec": {"chart": str, "version": str, "sourceRef": _REFERENCE, "valuesFiles": [str]}},
        "chartRef": _REFERENCE,
        "values": {},
        "valuesFrom": [_REFERENCE],
        "postRenderers": [{"kustomize": {**_KUSTOMIZE, "images": [{}]}}],
        "commonMetadata": _COMMON_METADATA,
    },
    "argocd.application": {"source": _SOURCE, "sources": [_SOURCE], "destination": {"namespace": str}},
    "argocd.application_set": {"generators": [{}], "template": {"metadata": {}}, "templatePatch": str},
}
# These choose files and values. With a placeholder left in them, they would choose none, and in silence.
_CHOOSING = ("components", "valuesFiles", "valuesKey", "targetPath", "include", "exclude")


def check(layer: Layer, module: str) -> None:
    """Raise an InputError with each field that the cluster would refuse for its type."""
    problems = list(_check(layer, layer.item, {"spec": _SPECS.get(module, {})}, "", place(layer.item)))
    if problems:
        raise InputError(*problems)


def _check(layer: Layer, value: Any, shape: Any, name: str, at: Location) -> Iterator[Problem]:
    if value is None:
        return
    if isinstance(value, str) and (shape is not str or name in _CHOOSING):
        layer.require_filled(value, at)
    if isinstance(shape, dict) and isinstance(value, dict):
        for key in shape.keys() & value.keys():
            yield from _check(layer, value[key], shape[key], key, place(value, key))
    elif isinstance(shape, list) and isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _check(layer, inner, shape[0], name, place(value, index))
    elif isinstance(shape, dict):
        yield Problem(at, f"{name}: expected a map", "Write it as key: value lines.")
    elif isinstance(shape, list):
        yield Problem(at, f"{name}: expected a list", "Start each item with '- '.")
    elif isinstance(value, dict | list):
        yield Problem(at, f"{name}: expected text", "Quote it, or write '|' and the text on the lines below.")

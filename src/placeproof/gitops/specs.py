"""The shapes of Flux's and Argo CD's objects, as far as they are read."""

from __future__ import annotations

from placeproof.data import Json, place
from placeproof.errors import Location
from placeproof.gitops.layer import Layer
from placeproof.model import shapes
from placeproof.model.shapes import Shape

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


def check_shape(layer: Layer, module: str) -> None:
    """Raise an InputError with each field that the cluster would refuse for its type."""

    def require_filled(text: str, shape: Shape, name: str, at: Location) -> None:
        if shape is not str or name in _CHOOSING:
            layer.require_filled(text, at)

    shapes.check(layer.item, {"spec": _SPECS.get(module, {})}, "", place(layer.item), require_filled)

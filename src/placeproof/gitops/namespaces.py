"""Gives objects the namespace that they are deployed to."""

from __future__ import annotations

from collections.abc import Iterable

from placeproof.data import Json, mapping, put
from placeproof.model.classify import Role, classify
from placeproof.model.objects import APPLIED, is_applied
from placeproof.model.shapes import child

# Beside the kinds that make nodes, and those whose name starts with Cluster.
_CLUSTER_WIDE = (
    *("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration"),
    *("MutatingPolicy", "Assign", "AssignImage", "AssignMetadata", "ModifySet", "CustomResourceDefinition"),
    *("ResourceFlavor", "Cohort", "Topology", "AdmissionCheck", "WorkloadPriorityClass"),
)


def is_namespaced(item: Json) -> bool:
    if is_applied(item):
        return APPLIED[item["kind"]].namespaced
    kind = item["kind"]
    if kind in _CLUSTER_WIDE or (kind.startswith("Cluster") and kind != "Cluster"):
        return False
    return classify(item) is not Role.MAKES_NODES


def default_to(namespace: str, items: Iterable[Json]) -> None:
    """Put the objects that name no namespace into this one, as Helm and Argo CD do."""
    for item in items:
        if namespace and is_namespaced(item) and not mapping(item, "metadata").get("namespace"):
            child(item, "metadata")["namespace"] = namespace


def clear_cluster_wide(items: Iterable[Json]) -> None:
    """Drop the namespace that Kustomize gives to every kind it does not know, as the API server does."""
    for item in items:
        if not is_namespaced(item):
            mapping(item, "metadata").pop("namespace", None)


def add_common_metadata(common: Json, items: Iterable[Json]) -> None:
    """Set labels and annotations on objects, but not on their pod templates."""
    for item in items:
        for part in ("labels", "annotations"):
            for key in mapping(common, part):
                put(child(child(item, "metadata"), part), common[part], key)

"""What GKE does to a pod that uses a ComputeClass, before the scheduler sees it."""

from __future__ import annotations

from collections.abc import Mapping

from placeproof.data import Json, Map, copy, mapping, maps
from placeproof.errors import Location
from placeproof.model import podspec
from placeproof.model.labels import Requirement

LABEL = "cloud.google.com/compute-class"
_DEFAULT = "cloud.google.com/default-compute-class"
_DEFAULT_BUT_DAEMONS = "cloud.google.com/default-compute-class-non-daemonset"


def with_compute_class(pod: Json, namespace_labels: Mapping[str, object], *, is_daemon: bool) -> Json:
    """Return a pod with its namespace's default class, and with a toleration for each class that it selects.

    A pod that uses no class is returned as it is.
    """
    classes = _selected_classes(pod)
    default = namespace_labels.get(_DEFAULT)
    if not is_daemon:
        default = namespace_labels.get(_DEFAULT_BUT_DAEMONS, default)
    if not (classes or default) or not _is_well_formed(pod):
        return pod
    changed = copy(pod)
    spec = changed["spec"]
    if not classes:
        classes = [str(default)]
        selector = Map(at=Location(note="GKE, from the namespace's default ComputeClass"))
        spec["nodeSelector"] = spec.get("nodeSelector") or selector
        spec["nodeSelector"][LABEL] = classes[0]
    spec["tolerations"] = spec.get("tolerations") or []
    for name in classes:
        toleration = {"key": LABEL, "operator": "Equal", "value": name, "effect": "NoSchedule"}
        if toleration not in spec["tolerations"]:
            spec["tolerations"].append(Map(toleration, Location(note="GKE, for the pod's ComputeClass")))
    return changed


def _selected_classes(pod: Json) -> list[str]:
    selector = mapping(pod, "spec", "nodeSelector")
    if LABEL in selector:
        return [str(selector[LABEL])]
    expressions = (part for term in podspec.required_terms(pod) for part in maps(term, "matchExpressions"))
    requirements = map(Requirement.of, expressions)
    names = (
        name for key, operator, values in requirements if (key, operator) == (LABEL, "In") for name in values
    )
    return list(dict.fromkeys(names))


def _is_well_formed(pod: Json) -> bool:
    """Return whether the fields to change have the right types. The API server refuses other pods."""
    spec = pod.get("spec")
    return (
        isinstance(spec, dict)
        and isinstance(spec.get("nodeSelector") or {}, dict)
        and isinstance(spec.get("tolerations") or [], list)
    )

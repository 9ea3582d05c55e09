"""Kubernetes objects: their names and groups, and the kinds that are applied to the throwaway cluster."""

from __future__ import annotations

from typing import Any, NamedTuple

from placeproof.data import Json, dig, maps, place
from placeproof.errors import Location, input_error


class Kind(NamedTuple):
    group: str
    plural: str
    namespaced: bool = False


# The kinds that are applied, in an order in which each finds what it needs.
APPLIED = {
    "Namespace": Kind("", "namespaces"),
    "PriorityClass": Kind("scheduling.k8s.io", "priorityclasses"),
    "RuntimeClass": Kind("node.k8s.io", "runtimeclasses"),
    "CSIDriver": Kind("storage.k8s.io", "csidrivers"),
    "CSINode": Kind("storage.k8s.io", "csinodes"),
    "StorageClass": Kind("storage.k8s.io", "storageclasses"),
    "CSIStorageCapacity": Kind("storage.k8s.io", "csistoragecapacities", True),
    "PersistentVolume": Kind("", "persistentvolumes"),
    "PersistentVolumeClaim": Kind("", "persistentvolumeclaims", True),
    "DeviceClass": Kind("resource.k8s.io", "deviceclasses"),
    "ResourceSlice": Kind("resource.k8s.io", "resourceslices"),
    "ResourceClaimTemplate": Kind("resource.k8s.io", "resourceclaimtemplates", True),
    "ResourceClaim": Kind("resource.k8s.io", "resourceclaims", True),
    "PodDisruptionBudget": Kind("policy", "poddisruptionbudgets", True),
    "LimitRange": Kind("", "limitranges", True),
    "ResourceQuota": Kind("", "resourcequotas", True),
    "ValidatingAdmissionPolicy": Kind("admissionregistration.k8s.io", "validatingadmissionpolicies"),
    "ValidatingAdmissionPolicyBinding": Kind(
        "admissionregistration.k8s.io", "validatingadmissionpolicybindings"
    ),
}
# Kubernetes' own controllers of pods.
WORKLOAD_KINDS = (
    "Deployment",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "CronJob",
)


def is_builtin_workload(item: Json) -> bool:
    """Return whether an object is a pod, or one of Kubernetes' own controllers of pods."""
    return item["kind"] in ("Pod", *WORKLOAD_KINDS) and group_of(item) in ("", "apps", "batch")


def group_of(item: Json) -> str:
    return str(item.get("apiVersion", "")).rpartition("/")[0]


def name_of(item: Json) -> str:
    """An object's name. One that leaves it to the server is known by its prefix."""
    name = dig(item, "metadata", "name") or str(dig(item, "metadata", "generateName") or "").rstrip("-")
    if not name:
        raise input_error(place(item), f"this {item['kind']} has no name", "Add metadata.name.")
    return str(name)


def namespace_of(item: Json) -> str:
    return str(dig(item, "metadata", "namespace") or "default")


def is_unready(pod: Json) -> bool:
    """A dumped pod that says nothing of it counts as ready."""
    conditions = maps(pod, "status", "conditions")
    return any(each.get("type") == "Ready" and each.get("status") != "True" for each in conditions)


def is_applied(item: Json) -> bool:
    kind = APPLIED.get(item["kind"])
    # A forgotten group is for the API server to refuse; another group's kind merely shares the name.
    return kind is not None and group_of(item) in (kind.group, "")


def pod_template_in(value: Any) -> Location | None:
    """Where an object of an unknown kind holds something that looks like a pod, if it does."""
    if isinstance(value, dict):
        if isinstance(value.get("containers"), list):
            return place(value, "containers")
        value = list(value.values())
    if isinstance(value, list):
        return next((at for item in value if (at := pod_template_in(item)) is not None), None)
    return None


def is_dumped(item: Json) -> bool:
    """Return whether an object came from a real cluster. Only an API server gives it a uid."""
    return bool(dig(item, "metadata", "uid"))


def identity_of(item: Json) -> tuple[str, str, str, str]:
    """Return what no two objects of one cluster can share."""
    kind = APPLIED.get(item["kind"])
    namespace = namespace_of(item) if kind is None or kind.namespaced else ""
    return group_of(item), item["kind"], namespace, str(dig(item, "metadata", "name"))

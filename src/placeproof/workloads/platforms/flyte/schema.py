"""The types of the settings that bear on placement, as Flyte's Go structs declare them.

A dict is a struct, a one-item list is a list of that type, and `object` is passed on as written.
"""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal
from typing import Any


@dataclass(frozen=True)
class MapOf:
    """A map whose keys are the user's."""

    value: Any
    upper: bool = False  # Flyte upper-cases the keys after loading
    placement: bool = True  # if not, {{ … }} is no error in it


class Open(dict[str, Any]):
    """A struct of which only some fields are listed. The rest are passed on as written."""


_STRINGS = MapOf(str)
_TOLERATION = {"key": str, "operator": str, "value": str, "effect": str, "tolerationSeconds": int}
_REQUIREMENT = {"key": str, "operator": str, "values": [str]}
_TERM = {"matchExpressions": [_REQUIREMENT], "matchFields": [_REQUIREMENT]}
_SELECTOR = {"matchLabels": _STRINGS, "matchExpressions": [_REQUIREMENT]}
_POD_TERM = {
    "labelSelector": _SELECTOR,
    "namespaceSelector": _SELECTOR,
    "namespaces": [str],
    "topologyKey": str,
    "matchLabelKeys": [str],
    "mismatchLabelKeys": [str],
}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_POD_AFFINITY = {REQUIRED: [_POD_TERM], _PREFERRED: [{"weight": int, "podAffinityTerm": _POD_TERM}]}
_AFFINITY = {
    "nodeAffinity": {
        REQUIRED: {"nodeSelectorTerms": [_TERM]},
        _PREFERRED: [{"weight": int, "preference": _TERM}],
    },
    "podAffinity": _POD_AFFINITY,
    "podAntiAffinity": _POD_AFFINITY,
}
_CONTAINER = Open(name=str, resources=Open(requests=MapOf(Decimal), limits=MapOf(Decimal)))
_POD_SPEC = Open(
    nodeSelector=_STRINGS,
    affinity=_AFFINITY,
    tolerations=[_TOLERATION],
    schedulerName=str,
    priorityClassName=str,
    runtimeClassName=str,
    containers=[_CONTAINER],
    initContainers=[_CONTAINER],
)
DEVICE_CLASS = {
    "resource-name": str,
    "device-node-label": str,
    "partition-size-node-label": str,
    "unpartitioned-node-selector-requirement": _REQUIREMENT,
    "unpartitioned-toleration": _TOLERATION,
    "pod-template": {
        **dict.fromkeys(("apiVersion", "kind", "metadata"), object),
        "template": {"metadata": object, "spec": _POD_SPEC},
    },
}
_PLACEMENT = {
    "default-tolerations": [_TOLERATION],
    "interruptible-tolerations": [_TOLERATION],
    "resource-tolerations": MapOf([_TOLERATION]),
    "default-node-selector": _STRINGS,
    "interruptible-node-selector": _STRINGS,
    "default-affinity": _AFFINITY,
    "interruptible-node-selector-requirement": _REQUIREMENT,
    "non-interruptible-node-selector-requirement": _REQUIREMENT,
    "scheduler-name": str,
    "default-pod-template-name": str,
    "gpu-resource-name": str,
    "gpu-device-node-label": str,
    "gpu-partition-size-node-label": str,
    "gpu-unpartitioned-node-selector-requirement": _REQUIREMENT,
    "gpu-unpartitioned-toleration": _TOLERATION,
    "add-tolerations-for-extended-resources": [str],
    "default-cpus": Decimal,
    "default-memory": Decimal,
    "accelerator-devices": _STRINGS,
    "accelerator-device-classes": MapOf(DEVICE_CLASS, upper=True),
}
PLACEMENT_KEYS = frozenset(_PLACEMENT)
_UNRELATED = """
    inject-finalizer default-env-vars default-env-vars-from-env default-env-from-configmaps
    default-env-from-secrets co-pilot delete-resource-on-finalize create-container-error-grace-period
    create-container-config-error-grace-period image-pull-backoff-grace-period image-pull-policy
    pod-pending-timeout default-pod-dns-config default-pod-template-resync send-object-events
    update-base-backoff-duration update-backoff-retries disable-inject-owner-references
    enable-distributed-error-aggregation
"""
K8S = {
    **_PLACEMENT,
    "default-labels": MapOf(str, placement=False),
    "default-annotations": MapOf(str, placement=False),
    "enable-host-networking-pod": bool,
    # Pod Security admission reads these two.
    "default-pod-security-context": object,
    "default-security-context": object,
    **dict.fromkeys(_UNRELATED.split(), object),
}
RAY = Open(submissionMode=str, logsSidecar=_CONTAINER)
_SPARK_CONF = MapOf(str, placement=False)
SPARK = Open(
    {
        "spark-config-default": _SPARK_CONF,
        "features": [{"name": str, "spark-config": _SPARK_CONF}],
        "enable-pod-template": bool,
    }
)
_SIZES = {**dict.fromkeys(("cpu", "memory", "gpu", "ephemeralStorage"), Decimal), "storage": object}
TASK_RESOURCES = {"defaults": _SIZES, "limits": _SIZES}

"""What each cloud puts on its nodes, and which admission plugins it turns on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from placeproof.model import quantity
from placeproof.model.cluster import POOL, Node
from placeproof.model.labels import Taint

_PREFIXES = {
    "eks": ("eks.amazonaws.com/", "karpenter.k8s.aws/", "alpha.eksctl.io/"),
    "gke": ("cloud.google.com/",),
    "aks": ("kubernetes.azure.com/", "karpenter.azure.com/"),
}
POOL_LABELS = (
    POOL,
    "karpenter.sh/nodepool",
    "eks.amazonaws.com/nodegroup",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "alpha.eksctl.io/nodegroup-name",
)
SPOT_LABELS = {
    "eks.amazonaws.com/capacityType": "SPOT",
    "karpenter.sh/capacity-type": "spot",
    "cloud.google.com/gke-spot": "true",
    "cloud.google.com/gke-provisioning": "spot",
    "cloud.google.com/gke-preemptible": "true",
    "kubernetes.azure.com/scalesetpriority": "spot",
    "kubernetes.azure.com/priority": "spot",
}
# A GPU node whose device plugin is down, or that offers its GPUs through DRA, still has one of these.
_GPU_LABELS = (
    "nvidia.com/gpu.product",
    "cloud.google.com/gke-accelerator",
    "kubernetes.azure.com/accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "amd.com/gpu.device-id",
)
_GPU_RESOURCE = re.compile(r"nvidia\.com/.*|gpu\.intel\.com/.*|.*/gpu")


def recognise(nodes: Iterable[Node]) -> str:
    keys = {key for node in nodes for key in node.labels}
    found = (name for name, prefixes in _PREFIXES.items() if any(key.startswith(prefixes) for key in keys))
    return next(found, "none")


def admission(provider: str) -> frozenset[str]:
    return frozenset() if provider == "none" else frozenset({"ExtendedResourceToleration"})


def pool_of(name: str, labels: Mapping[str, str]) -> str:
    return next((labels[key] for key in POOL_LABELS if labels.get(key)), name)


def is_spot(node: Node) -> bool:
    return node.spot or any(node.labels.get(key) == value for key, value in SPOT_LABELS.items())


def offers_gpu(resources: Mapping[str, str]) -> bool:
    return any(
        _GPU_RESOURCE.fullmatch(name) and quantity.amount(size) > 0 for name, size in resources.items()
    )


def has_gpu_label(labels: Mapping[str, str]) -> bool:
    return (
        any(key in labels for key in _GPU_LABELS)
        or labels.get("nvidia.com/gpu.present") == "true"
        or labels.get("nvidia.com/gpu.count", "0") != "0"
    )


def is_gpu(node: Node) -> bool:
    return has_gpu_label(node.labels) or ("resources" not in node.unknown and offers_gpu(node.allocatable))


def labels(provider: str, pool: str, *, karpenter: bool, spot: bool, gpu: bool) -> dict[str, str]:
    if karpenter:
        return {"karpenter.sh/nodepool": pool, "karpenter.sh/capacity-type": "spot" if spot else "on-demand"}
    found: dict[str, str | None] = {}
    if provider == "eks":
        found = {
            "eks.amazonaws.com/nodegroup": pool,
            "eks.amazonaws.com/capacityType": "SPOT" if spot else "ON_DEMAND",
        }
    elif provider == "gke":
        found = {
            "cloud.google.com/gke-nodepool": pool,
            "cloud.google.com/gke-spot": "true" if spot else None,
            "cloud.google.com/gke-provisioning": "spot" if spot else None,
        }
    elif provider == "aks":
        found = {
            "kubernetes.azure.com/agentpool": pool,
            "kubernetes.azure.com/priority": "spot" if spot else "regular",
            "kubernetes.azure.com/scalesetpriority": "spot" if spot else None,
            "kubernetes.azure.com/accelerator": "nvidia" if gpu else None,
        }
    return {key: value for key, value in found.items() if value}


def taints(provider: str, *, karpenter: bool, spot: bool, gpu: bool, has_cpu_pool: bool) -> list[Taint]:
    if provider == "aks" and spot and not karpenter:
        return [Taint("kubernetes.azure.com/scalesetpriority", "spot", "NoSchedule")]
    if provider == "gke" and gpu and has_cpu_pool and not karpenter:
        return [Taint("nvidia.com/gpu", "present", "NoSchedule")]
    return []

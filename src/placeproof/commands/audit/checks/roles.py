"""Which pods need no accelerator, and which ones a whole job depends on."""

from __future__ import annotations

from placeproof.commands.audit.checks.inquiry import Inquiry
from placeproof.engine.reach import Reach
from placeproof.model import podspec, providers
from placeproof.model.cluster import Node
from placeproof.model.pod import Pod
from placeproof.model.requests import requested

_CRITICAL_ROLES = {
    "head": "Ray head",
    "submitter": "Ray submitter",
    "driver": "Spark driver",
    "scheduler": "Dask scheduler",
    "launcher": "training launcher",
}


def accelerator_nodes(inquiry: Inquiry) -> frozenset[str]:
    return frozenset(node.name for node in inquiry.view.cluster.nodes if providers.is_accelerator(node))


def is_accelerator_resource(name: str) -> bool:
    return providers.is_accelerator(Node(name="", pool="", labels={}, allocatable={name: "1"}))


def is_cpu_only(pod: Pod, reach: Reach) -> bool:
    admitted = reach.admitted or pod.manifest
    asks = any(map(is_accelerator_resource, requested(admitted))) or podspec.resource_claims(admitted)
    return not asks and pod.template.kind != "DaemonSet"


def critical_noun(inquiry: Inquiry, pod: Pod) -> str | None:
    """Return what a pod is, if losing it loses its whole job."""
    role = pod.template.role.rpartition(".")[2]
    if pod.interruptible and role != "submitter":
        return None  # its author asked for spot
    if role in _CRITICAL_ROLES and not pod.template.worker:
        return _CRITICAL_ROLES[role]
    return "non-interruptible task" if pod.id in inquiry.tasks else None

"""Which pods are critical, and which ask for an accelerator. Selectors and the audit both go by this."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from placeproof.data import Json, dig, mapping
from placeproof.model import podspec
from placeproof.model.labels import selects
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Contribution, Pod
from placeproof.model.providers import is_accelerator_resource
from placeproof.model.requests import requested

BUDGET = "PodDisruptionBudget"
_CRITICAL_ROLES = {
    "head": "Ray head",
    "submitter": "Ray submitter",
    "driver": "Spark driver",
    "scheduler": "Dask scheduler",
    "launcher": "training launcher",
}
_SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
# Each annotation, with the one value that lets a pod be disrupted. A duration or a placeholder does not.
_PROTECTING = {
    "karpenter.sh/do-not-disrupt": "false",
    "karpenter.sh/do-not-evict": "false",
    _SAFE_TO_EVICT: "true|on-completion",
}
_SYSTEM_CLASSES = ("system-cluster-critical", "system-node-critical")
_SHARE_ANNOTATIONS = ("gpu-fraction", "gpu-memory")  # KAI's and Run:ai's


def critical_by_role(pod: Pod) -> str:
    """Return what a pod is, if to lose it is to lose its whole job."""
    template = pod.template
    role = template.role.rpartition(".")[2]
    is_task = pod.source == "flyte"
    if is_task and pod.is_discovered and pod.interruptible and role != "submitter":
        return ""  # it is a sample, which stands for a job whose author asked for spot
    if role in _CRITICAL_ROLES and not template.worker and template.kind != "DaemonSet":
        return _CRITICAL_ROLES[role]
    return "non-interruptible task" if is_task and not pod.interruptible else ""


def critical_noun(pod: Pod, admitted: Json) -> str:
    """Return what makes a pod critical, as a noun. It is empty for a pod that is not."""
    if pod.template.kind == "DaemonSet":
        return ""
    if noun := critical_by_role(pod):
        return noun
    annotations = mapping(admitted, "metadata", "annotations")
    for key, harmless in _PROTECTING.items():
        if key == _SAFE_TO_EVICT and pod.source == "flyte":
            continue  # by default Flyte puts it on every task, even one that asks for spot
        if key in annotations and not re.fullmatch(harmless, str(annotations[key]).lower()):
            return "pod that asks not to be disrupted"
    if dig(admitted, "spec", "priorityClassName") in _SYSTEM_CLASSES:
        return "pod with a system-critical priority"
    if any(_covers(budget, admitted) for budget in pod.budgets):
        return "pod whose budget allows no disruption"
    return ""


def asks_for_accelerator(admitted: Json) -> bool:
    if podspec.resource_claims(admitted) or any(map(is_accelerator_resource, requested(admitted))):
        return True
    return any(key in mapping(admitted, "metadata", "annotations") for key in _SHARE_ANNOTATIONS)


def with_budgets(contributions: Sequence[Contribution], of_cluster: Sequence[Json]) -> list[Contribution]:
    """Give each pod the budgets of its namespace that would allow it no disruption."""
    held = [(None, item) for item in of_cluster]
    by_namespace = defaultdict(list)
    for scope, item in (*held, *((own.scope, item) for own in contributions for item in own.objects)):
        if item["kind"] == BUDGET:
            by_namespace[namespace_of(item)].append((scope, item))
    if not by_namespace:
        return list(contributions)

    def marked(pod: Pod, beside: Sequence[Pod]) -> Pod:
        budgets = []
        for scope, budget in by_namespace.get(namespace_of(pod.manifest), ()):
            is_there = scope is None or scope.reaches(pod.workload, pod.variant)
            if is_there and _allows_none(budget, _replicas_under(budget, pod, beside)):
                budgets.append(budget)
        return replace(pod, budgets=tuple(budgets)) if budgets else pod

    return [replace(own, pods=[marked(pod, own.pods) for pod in own.pods]) for own in contributions]


def _replicas_under(budget: Json, pod: Pod, beside: Sequence[Pod]) -> int:
    """Other workloads may be alternatives to the pod's own, so their replicas are not counted."""
    covered = [other for other in beside if _covers(budget, other.manifest)]
    sizes = {(own.template.kind, own.template.name, own.template.role): own for own in (*covered, pod)}
    return sum(own.template.least_replicas or own.template.replicas for own in sizes.values())


def _covers(budget: Json, pod: Json) -> bool:
    selector = dig(budget, "spec", "selector")
    if not isinstance(selector, dict) or namespace_of(budget) != namespace_of(pod):
        return False
    return selects(selector, podspec.labels(pod))


def _allows_none(budget: Json, replicas: int) -> bool:
    replicas = max(replicas, 1)
    spec = mapping(budget, "spec")
    if spec.get("maxUnavailable") is not None:
        return _count(spec["maxUnavailable"], replicas, unknown=0) == 0
    return _count(spec.get("minAvailable") or 0, replicas, unknown=replicas) >= replicas


def _count(value: object, replicas: int, *, unknown: int) -> int:
    """Return a number of pods. Kubernetes rounds a percentage up."""
    match = re.fullmatch(r"(\d{1,9})(%?)", str(value))
    if not match:
        return unknown
    return math.ceil(int(match[1]) * replicas / 100) if match[2] else int(match[1])

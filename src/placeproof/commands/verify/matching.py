"""Finds the pods of the repository that a running pod could have come from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from placeproof.data import Json, dig
from placeproof.model import podspec
from placeproof.model.objects import WORKLOAD_KINDS, name_of, namespace_of
from placeproof.model.owners import Owner
from placeproof.model.pod import Pod
from placeproof.model.template import Template
from placeproof.rules.pods import unknown_keys

_BUILT_IN = ("Pod", *WORKLOAD_KINDS)
_MADE_BY_OPERATORS = (
    *("RayJob", "RayCluster", "Workflow", "JobSet", "SparkApplication"),
    *("DaskCluster", "DaskWorkerGroup", "StrimziPodSet"),
)
_SIDECARS = ("istio-proxy", "linkerd-proxy")
_OF_A_CHART = ("app.kubernetes.io/name", "app.kubernetes.io/component")
_CLOUDS_NAMESPACES = re.compile(
    r"kube-system|gke-.+|gmp-(system|public)|amazon-(cloudwatch|guardduty)|aks-.+|app-routing-system"
    r"|local-path-storage|openshift(-.+)?"
)
# EKS makes these add-ons from charts, and does not mark their pods.
_ADD_ONS = (
    *("aws-vpc-cni", "eks-pod-identity-agent", "eks-node-monitoring-agent", "metrics-server"),
    *("aws-ebs-csi-driver", "aws-efs-csi-driver", "aws-mountpoint-s3-csi-driver"),
)
_CLOUDS_LABELS = re.compile(
    r"addonmanager\.kubernetes\.io/mode|kubernetes\.azure\.com/managedby|eks\.amazonaws\.com/component"
    r"|kubernetes\.io/cluster-service"
)


def is_of_cloud(running: Template) -> bool:
    """Return whether a pod comes with the cluster. A team's own chart in kube-system does not."""
    labels = podspec.labels(running.pod)
    manager = labels.get("app.kubernetes.io/managed-by")
    if manager == "EKS" or any(map(_CLOUDS_LABELS.fullmatch, labels)):
        return True
    release = labels.get("app.kubernetes.io/instance")
    is_of_chart = (manager == "Helm" or "helm.sh/chart" in labels or release) and release not in _ADD_ONS
    return not is_of_chart and _CLOUDS_NAMESPACES.fullmatch(namespace_of(running.pod)) is not None


def owners_of(running: Template) -> list[Owner]:
    """Return each object above a running pod, from the top down. A pod with no owner is its own."""
    assert running.running
    return list(reversed(running.running.owners)) or [(running.kind, running.name)]


def has_authors(pod: Pod) -> bool:
    """Return whether a pod is only one of those that a platform's users could start."""
    return pod.source in ("flyte", "polyaxon")


def _platform_of(template: Template) -> str:
    labels = podspec.labels(template.pod)
    if labels.get("component") == "singleuser-server":
        return "jupyterhub"
    if (
        template.kind.lower() in ("flyteworkflow", "taskaction")
        or {"execution-id", "task-name"} <= labels.keys()
    ):
        return "flyte"
    return "polyaxon" if labels.get("app.kubernetes.io/managed-by") == "polyaxon" else ""


class Matcher:
    def __init__(self, pods: Sequence[Pod], running: Sequence[Template]) -> None:
        self._by_name: dict[Owner, list[Pod]] = defaultdict(list)
        self._by_platform: dict[str, list[Pod]] = defaultdict(list)
        for pod in pods:
            platform = pod.source if has_authors(pod) else _platform_of(pod.template)
            if platform and not pod.template.running:
                self._by_platform[platform].append(pod)
            else:
                self._by_name[pod.template.kind, pod.template.name].append(pod)
        self._taken = {id(pod) for own in running for pod in self._exact(own)}
        named = (pod for own in self._by_name.values() for pod in own if not pod.template.running)
        # These may run under another name: an operator's, a release's, or one that the server made up.
        self._renamed = [pod for pod in named if pod.template.kind not in _BUILT_IN or _has_open_name(pod)]

    def candidates(self, running: Template) -> list[Pod]:
        """A workload of running pods counts only for a pod that nothing else gives."""
        ways: list[Callable[[Template], list[Pod]]] = [self._exact, self._in_any_namespace, self._by_signs]
        found = [*self._by_platform.get(_platform_of(running), ())]
        for way in ways:
            found = found or [pod for pod in way(running) if not pod.template.running]
        found = found or self._exact(running)
        if said := podspec.labels(running.pod).get("interruptible"):
            # A task that must stay off spot is not explained by one that may use it.
            found = [pod for pod in found if pod.source != "flyte" or pod.interruptible == (said == "true")]
        found = [pod for pod in found if pod.template.worker == running.worker] or found
        found = [pod for pod in found if pod.template.role == running.role] or found
        return _most_alike(found, running) if found[1:] else found

    def _named(self, running: Template) -> list[Pod]:
        return [pod for owner in owners_of(running) for pod in self._by_name.get(owner, ())]

    def _exact(self, running: Template) -> list[Pod]:
        home = namespace_of(running.pod)
        return [pod for pod in self._named(running) if namespace_of(pod.manifest) == home]

    def _in_any_namespace(self, running: Template) -> list[Pod]:
        return [pod for pod in self._named(running) if self._may_be_beside(pod, running)]

    def _may_be_beside(self, pod: Pod, running: Template) -> bool:
        if namespace_of(pod.manifest) == namespace_of(running.pod):
            return True
        return id(pod) not in self._taken and _has_open_namespace(pod)

    def _by_signs(self, running: Template) -> list[Pod]:
        near = (pod for pod in self._renamed if self._may_be_beside(pod, running))
        return [pod for pod in near if self._is_renamed(pod, running)]

    def _is_renamed(self, pod: Pod, running: Template) -> bool:
        assert running.running
        template = pod.template
        kind, name = owners_of(running)[0]
        if kind != template.kind:
            # The dump does not show what owns its top owner, and an operator names what it makes for that.
            is_made = kind in _MADE_BY_OPERATORS or (kind in _BUILT_IN and not running.running.is_top_seen)
            starts = (f"{template.name}-", f"{template.kind.lower()}-{template.name}-")
            return is_made and template.kind not in _BUILT_IN and f"{name}-".startswith(starts)
        if _prefix_of(template):
            return name.startswith(_prefix_of(template))
        if id(pod) in self._taken or not _has_open_name(pod):
            return False
        is_known = _OF_A_CHART[0] in podspec.labels(template.pod) or pod.source != "helm"
        has_same_end = template.name.rpartition("-")[2] in name.split("-")
        return _marks_of(template.pod) == _marks_of(running.pod) and (is_known or has_same_end)


def _most_alike(pods: Sequence[Pod], running: Template) -> list[Pod]:
    """Keep those of an object's roles that a running pod's labels or name speak for."""
    assert running.running
    labels = podspec.labels(running.pod)
    name = f"-{name_of(running.running.replicas[0])}-".replace(f"-{running.name}-", "-", 1)

    def score(pod: Pod) -> tuple[int, bool]:
        conflicts = sum(
            labels.get(key, value) != value for key, value in podspec.labels(pod.manifest).items()
        )
        role = pod.template.role.rpartition(".")[2].lower()
        return -conflicts, f"-{role}-" in name or role in (value.lower() for value in labels.values())

    if has_authors(pods[0]):  # the labels of a sample are made up
        return list(pods)
    best = max(map(score, pods))
    return [pod for pod in pods if score(pod) == best]


def _has_open_namespace(pod: Pod) -> bool:
    """Return whether the files leave a pod's namespace to whoever deploys it."""
    written = dig(pod.template.source or pod.manifest, "metadata", "namespace")
    is_of_lone_chart = pod.source == "helm" and written == "default"
    is_unstated = namespace_of(pod.manifest) == "default" and (not written or is_of_lone_chart)
    return not pod.template.running and (is_unstated or "namespace" in unknown_keys(pod))


def _prefix_of(template: Template) -> str:
    metadata = dig(template.source, "metadata") or {}
    return "" if metadata.get("name") else str(metadata.get("generateName") or "")


def _has_open_name(pod: Pod) -> bool:
    """A chart on its own does not say what its release is called."""
    return pod.source == "helm" or "name" in unknown_keys(pod) or bool(_prefix_of(pod.template))


def _marks_of(pod: Json) -> object:
    """Return what a pod has under any name. Admission may add containers, but seldom as the first."""
    names = [
        own.get("name") for own in dig(pod, "spec", "containers") or () if own.get("name") not in _SIDECARS
    ]
    return names[:1], [podspec.labels(pod).get(key) for key in _OF_A_CHART]

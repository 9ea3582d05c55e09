"""The API versions that a chart sees in `.Capabilities`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from placeproof.data import Json, maps, text_at
from placeproof.gitops.helm.chart import Chart

# What an API server has by default in every version that can be run.
_ALWAYS = {
    "v1": "Binding ComponentStatus ConfigMap Endpoints Event Eviction LimitRange Namespace Node"
    " PersistentVolume PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret"
    " Service ServiceAccount",
    "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apiregistration.k8s.io/v1": "APIService",
    "apps/v1": "ControllerRevision DaemonSet Deployment ReplicaSet Scale StatefulSet",
    "authentication.k8s.io/v1": "SelfSubjectReview TokenReview",
    "authorization.k8s.io/v1": "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview"
    " SubjectAccessReview",
    "autoscaling/v1": "HorizontalPodAutoscaler",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "batch/v1": "CronJob Job",
    "certificates.k8s.io/v1": "CertificateSigningRequest",
    "coordination.k8s.io/v1": "Lease",
    "discovery.k8s.io/v1": "EndpointSlice",
    "events.k8s.io/v1": "Event",
    "flowcontrol.apiserver.k8s.io/v1": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy",
    "node.k8s.io/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment",
}
# The minors in which each of the others is there by default.
_SOMETIMES = (
    (range(29, 32), "flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema PriorityLevelConfiguration"),
    (
        range(30, 1000),
        "admissionregistration.k8s.io/v1",
        "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    ),
    (range(33, 1000), "networking.k8s.io/v1", "IPAddress ServiceCIDR"),
    (range(34, 1000), "resource.k8s.io/v1", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"),
    (range(34, 1000), "storage.k8s.io/v1", "VolumeAttributesClass"),
)
_BUILT_IN_GROUPS = {
    *(version.partition("/")[0] for version in _ALWAYS),
    *("extensions", "resource.k8s.io", "internal.apiserver.k8s.io", "storagemigration.k8s.io"),
}
_QUESTION = re.compile(r'(APIVersions\.Has\s+["`])([\w./-]+)')


def built_in(minor: str) -> list[str]:
    """Return each group/version and group/version/Kind that a version of Kubernetes serves by default."""
    number = int(minor.partition(".")[2])
    served = [*_ALWAYS.items(), *((name, kinds) for minors, name, kinds in _SOMETIMES if number in minors)]
    return [name for version, kinds in served for name in _names(version, kinds.split())]


def shown_by(items: Iterable[Json]) -> Iterator[str]:
    """Yield the APIs that a cluster must have, since it holds these objects or their definitions."""
    for item in items:
        if item["kind"] == "CustomResourceDefinition":
            for version in maps(item, "spec", "versions"):
                if version.get("served", True):
                    name = f"{text_at(item, 'spec', 'group')}/{text_at(version, 'name')}"
                    yield from _names(name, [text_at(item, "spec", "names", "kind")])
        elif not is_built_in(item["apiVersion"]):
            yield from _names(item["apiVersion"], [item["kind"]])


def is_built_in(name: str) -> bool:
    return name.partition("/")[0] in _BUILT_IN_GROUPS


def asked_by(chart: Chart) -> set[str]:
    """Return the APIs that a chart's templates plainly ask about."""
    return {match[2] for text in chart.templates.values() for match in _QUESTION.finditer(text)}


def without_removed(chart: Chart, served: set[str]) -> Chart:
    """Return a chart whose questions about a version that the cluster lacks get the answer no.

    With no cluster, Helm has every version that Kubernetes ever had, and no flag takes one away.
    """

    def question(match: re.Match[str]) -> str:
        is_removed = is_built_in(match[2]) and match[2] not in served
        return f"{match[1]}removed/{match[2]}" if is_removed else match[0]

    edited = {name: _QUESTION.sub(question, text) for name, text in chart.templates.items()}
    changed = {name: text.encode() for name, text in edited.items() if text != chart.templates[name]}
    return chart.with_files(changed) if changed else chart


def _names(version: str, kinds: list[str]) -> list[str]:
    return [version, *(f"{version}/{kind}" for kind in kinds)]

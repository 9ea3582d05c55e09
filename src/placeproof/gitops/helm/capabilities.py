"""The version and the APIs that a chart sees in `.Capabilities`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from placeproof.data import Json, maps, text_at
from placeproof.gitops.helm.chart import Chart

# What an API server has by default in every version from 1.23.
_ALWAYS = {
    "v1": "Binding ComponentStatus ConfigMap Endpoints Event Eviction LimitRange Namespace Node"
    " PersistentVolume PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret"
    " Service ServiceAccount",
    "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apiregistration.k8s.io/v1": "APIService",
    "apps/v1": "ControllerRevision DaemonSet Deployment ReplicaSet Scale StatefulSet",
    "authentication.k8s.io/v1": "TokenReview",
    "authorization.k8s.io/v1": "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview"
    " SubjectAccessReview",
    "autoscaling/v1": "HorizontalPodAutoscaler",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "batch/v1": "CronJob Job",
    "certificates.k8s.io/v1": "CertificateSigningRequest",
    "coordination.k8s.io/v1": "Lease",
    "discovery.k8s.io/v1": "EndpointSlice",
    "events.k8s.io/v1": "Event",
    "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy",
    "node.k8s.io/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "scheduling.k8s.io/v1": "PriorityClass",
    "storage.k8s.io/v1": "CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment",
}
# The minors in which each of the others is there by default.
_SOMETIMES = (
    (range(25), "batch/v1beta1", "CronJob"),
    (range(25), "policy/v1beta1", "PodDisruptionBudget PodSecurityPolicy"),
    (range(26), "autoscaling/v2beta2", "HorizontalPodAutoscaler"),
    (range(29), "flowcontrol.apiserver.k8s.io/v1beta2", "FlowSchema PriorityLevelConfiguration"),
    (range(26, 32), "flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema PriorityLevelConfiguration"),
    (range(29, 1000), "flowcontrol.apiserver.k8s.io/v1", "FlowSchema PriorityLevelConfiguration"),
    (range(28, 1000), "authentication.k8s.io/v1", "SelfSubjectReview"),
    (
        range(30, 1000),
        "admissionregistration.k8s.io/v1",
        "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    ),
    (range(33, 1000), "networking.k8s.io/v1", "IPAddress ServiceCIDR"),
    (range(34, 1000), "resource.k8s.io/v1", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice"),
    (range(34, 1000), "storage.k8s.io/v1", "VolumeAttributesClass"),
    (
        range(36, 1000),
        "admissionregistration.k8s.io/v1",
        "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding",
    ),
)
_BUILT_IN_GROUPS = {
    *(version.partition("/")[0] for version in _ALWAYS),
    *("extensions", "resource.k8s.io", "internal.apiserver.k8s.io", "storagemigration.k8s.io"),
}
_QUESTION = re.compile(r'(APIVersions\.Has\s+["`])([\w./-]+)')
# What follows the numbers in a managed server's version. Semver reads it as a pre-release. AKS has none.
SUFFIXES = {"eks": "-eks-1a2b3c4", "gke": "-gke.1000000"}
# Helm runs a chart's deepest template first, and the others see what that one changes.
_FIRST_TEMPLATE = "templates/" + "z/" * 10 + "placeproof-version.yaml"
_SET_VERSION = """
{{- $old := .Capabilities }}
{{- $version := dict "Version" "FULL" "GitVersion" "FULL" "String" "FULL" }}
{{- $minor := print (trimSuffix "+" $old.KubeVersion.Minor) "PLUS" }}
{{- $version = merge $version (dict "Major" $old.KubeVersion.Major "Minor" $minor) }}
{{- $new := dict "KubeVersion" $version "APIVersions" $old.APIVersions "HelmVersion" $old.HelmVersion }}
{{- $_ := set . "Capabilities" $new }}
"""
_PRINTS_VERSION = re.compile(r"(\{\{-?\s*)([$\w.]*\.KubeVersion)(?=\s*-?\}\})")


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

    return chart.edited(_QUESTION, question)


def with_version(chart: Chart, version: str, minor_suffix: str = "") -> Chart:
    """Return a chart that sees a server's full version. Most Helms drop the suffix of --kube-version."""
    template = _SET_VERSION.replace("FULL", version).replace("PLUS", minor_suffix)
    added = {}
    for name in chart.files:
        if re.fullmatch(r"(charts/[^/]+/)*Chart\.yaml", name):
            added[name.removesuffix("Chart.yaml") + _FIRST_TEMPLATE] = template.encode()
    # The version is now a map, which would be printed as one. The KubeVersion of `.Chart` is a text.
    printed = r"\1or (and (kindIs `map` \2) \2.Version) \2"
    return chart.edited(_PRINTS_VERSION, printed).with_files(added)


def _names(version: str, kinds: list[str]) -> list[str]:
    return [version, *(f"{version}/{kind}" for kind in kinds)]

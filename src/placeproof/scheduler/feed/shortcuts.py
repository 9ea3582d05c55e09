"""Which questions may take a shortcut. Each test lists what is known to be safe, and refuses all else."""

from __future__ import annotations

from collections.abc import Iterable

from placeproof.data import Json, fingerprint, mapping, maps
from placeproof.model.cluster import HOSTNAME, Node
from placeproof.model.placement import STRUCTURED
from placeproof.scheduler import manifests

# For these fields of a pod's spec, the scheduler reads no other objects than nodes, pods and namespaces.
_SELF_CONTAINED = {
    *("containers", "initContainers", "volumes", "resources", "overhead", "os", "hostNetwork", "hostUsers"),
    *STRUCTURED,
    "schedulerName",
    *("priority", "priorityClassName", "preemptionPolicy", "runtimeClassName", "restartPolicy"),
    *("serviceAccount", "serviceAccountName", "automountServiceAccountToken", "imagePullSecrets"),
    *("securityContext", "hostPID", "hostIPC", "shareProcessNamespace", "readinessGates"),
    *("dnsPolicy", "dnsConfig", "hostAliases", "hostname", "subdomain", "setHostnameAsFQDN"),
    *("activeDeadlineSeconds", "terminationGracePeriodSeconds", "enableServiceLinks"),
}
_LOCAL_VOLUMES = {"name", "emptyDir", "configMap", "secret", "projected", "downwardAPI", "hostPath", "nfs"}


def can_be_fed(probe: Json) -> bool:
    """Return whether a probe's answer needs no stored object, such as a volume or a device."""
    spec = probe["spec"]
    is_local = all(volume.keys() <= _LOCAL_VOLUMES for volume in maps(spec, "volumes"))
    # The API server merges matchLabelKeys into a probe's selectors when it stores the probe.
    has_label_keys = "LabelKeys" in fingerprint([spec.get("affinity"), spec.get("topologySpreadConstraints")])
    return spec.keys() <= _SELF_CONTAINED and is_local and not has_label_keys


def sees_nodes_alone(probe: Json) -> bool:
    """Return whether a probe that can be fed judges each empty node by itself, and never by its name."""
    spec = probe["spec"]
    affinity = mapping(spec, "affinity")
    if spec.get("topologySpreadConstraints") or not affinity.keys() <= {"nodeAffinity"}:
        return False
    asked = fingerprint([affinity, spec.get("nodeSelector")])
    return HOSTNAME not in asked and "matchFields" not in asked


def classes_of(nodes: Iterable[Node]) -> dict[str, list[Node]]:
    """Group the nodes that differ only in their names. Each group goes by the name of its first node."""
    groups: dict[str, list[Node]] = {}
    for node in nodes:
        # The key is all that the scheduler would be sent, so a field that is added later makes nodes differ.
        key = fingerprint(manifests.node(node.renamed("any")))
        groups.setdefault(key, []).append(node)
    return {group[0].name: group for group in groups.values()}

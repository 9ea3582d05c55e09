"""The kinds that a snapshot holds, and what it keeps of each."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from placeproof.commands.snapshot import devices, policies, scaling
from placeproof.data import Json, dig, mapping, maps
from placeproof.model import allow, dumped_pods
from placeproof.model.allow import each, fields, pairs, scalars
from placeproof.model.dumped_pods import PLACEHOLDER
from placeproof.model.objects import APPLIED, Kind, group_of, is_dumped, name_of, namespace_of

# In-tree disks count against their CSI driver's limit for a node.
_MIGRATED = {
    "awsElasticBlockStore": "ebs.csi.aws.com",
    "gcePersistentDisk": "pd.csi.storage.gke.io",
    "azureDisk": "disk.csi.azure.com",
}


class Kept(NamedTuple):
    kind: Kind
    body: Callable[[Json], Json | None]  # None leaves the object out
    labelled: bool = False  # whether a selector can look at its labels
    annotations: allow.Shape = fields()
    # It only settles what a reader would otherwise guess or doubt, so to lack it is no doubt of its own.
    is_optional: bool = False


def _node(node: Json) -> Json:
    spec = fields("unschedulable", taints=allow.taints)(node.get("spec"))
    capacity = pairs(dig(node, "status", "capacity"))
    size = pairs(dig(node, "status", "allocatable")) or capacity
    return {"spec": spec or None, "status": size and _present({"allocatable": size, "capacity": capacity})}


_volume_spec = fields(
    "storageClassName",
    "volumeMode",
    accessModes=scalars,
    capacity=pairs,
    claimRef=fields("namespace", "name"),
    nodeAffinity=fields(required=allow.node_selector),
)


def _volume(volume: Json) -> Json | None:
    if dig(volume, "status", "phase") in ("Released", "Failed"):  # nothing can bind it
        return None
    old = mapping(volume, "spec")
    migrated = next((driver for source, driver in _MIGRATED.items() if source in old), PLACEHOLDER)
    # Handles must differ, because the scheduler counts a node's volumes by them.
    driver = allow.scalar(dig(old, "csi", "driver")) or migrated
    return {"spec": _volume_spec(old) | {"csi": {"driver": driver, "volumeHandle": name_of(volume)}}}


def _csi_node(item: Json) -> Json:
    driver = fields("name", topologyKeys=scalars, allocatable=fields("count"))
    drivers = [driver(own) | {"nodeID": PLACEHOLDER} for own in maps(item, "spec", "drivers")]
    return {"spec": {"drivers": sorted(drivers, key=lambda own: str(own.get("name")))}}


def _priority_class(item: Json) -> Json | None:
    built_in = name_of(item).startswith("system-")
    return None if built_in else fields("value", "globalDefault", "preemptionPolicy")(item)


def _runtime_class(item: Json) -> Json:
    scheduling = fields(nodeSelector=pairs, tolerations=allow.tolerations)
    return {"handler": PLACEHOLDER, **fields(overhead=fields(podFixed=pairs), scheduling=scheduling)(item)}


def _toleration_list(text: Any) -> str | None:
    try:
        return json.dumps(allow.tolerations(json.loads(text)) or [])
    except (TypeError, ValueError, RecursionError):
        return None


_limit = fields(
    "type", **dict.fromkeys(("min", "max", "default", "defaultRequest", "maxLimitRequestRatio"), pairs)
)
_scopes = fields(matchExpressions=each(fields("scopeName", "operator", values=scalars)))
_topologies = each(fields(matchLabelExpressions=each(fields("key", values=scalars))))
_budget = fields("minAvailable", "maxUnavailable", "unhealthyPodEvictionPolicy", selector=allow.selector)
_ADMISSION = "scheduler.alpha.kubernetes.io"
_NAMESPACE_NOTES = fields(
    f"{_ADMISSION}/node-selector",
    **{f"{_ADMISSION}/{name}": _toleration_list for name in ("defaultTolerations", "tolerationsWhitelist")},
)
_CLASS_NOTES = fields(*(f"storageclass.{beta}kubernetes.io/is-default-class" for beta in ("", "beta.")))
_OLD_CLASS = "volume.beta.kubernetes.io/storage-class"


def _applied(kind: str, body: allow.Shape, **rest: Any) -> dict[str, Kept]:
    return {kind: Kept(APPLIED[kind], body, **rest)}


# The kinds that own pods and may have an owner themselves, with their groups.
OWNERS = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps"),
    **dict.fromkeys(("CronJob", "Job"), "batch"),
    **dict.fromkeys(("RayJob", "RayCluster"), "ray.io"),
    **dict.fromkeys(("PyTorchJob", "TFJob", "MPIJob"), "kubeflow.org"),
    "JobSet": "jobset.x-k8s.io",
    "SparkApplication": "sparkoperator.k8s.io",
}
# In the order of the file.
KINDS = {
    "Node": Kept(Kind("", "nodes"), _node, labelled=True),
    "NodePool": Kept(Kind("karpenter.sh", "nodepools"), scaling.node_pool),
    "EC2NodeClass": Kept(Kind("karpenter.k8s.aws", "ec2nodeclasses"), scaling.node_class, is_optional=True),
    "AKSNodeClass": Kept(Kind("karpenter.azure.com", "aksnodeclasses"), scaling.node_class, is_optional=True),
    "NodeClass": Kept(Kind("eks.amazonaws.com", "nodeclasses"), scaling.node_class, is_optional=True),
    **_applied("Namespace", fields(), labelled=True, annotations=_NAMESPACE_NOTES),
    **_applied("PriorityClass", _priority_class),
    **_applied("RuntimeClass", _runtime_class),
    **_applied("LimitRange", fields(spec=fields(limits=each(_limit)))),
    **_applied("ResourceQuota", fields(spec=fields(hard=pairs, scopes=scalars, scopeSelector=_scopes))),
    **_applied("PodDisruptionBudget", fields(spec=_budget)),
    **_applied("CSIDriver", fields(spec=fields("attachRequired", "storageCapacity"))),
    **_applied("CSINode", _csi_node),
    **_applied(
        "StorageClass",
        fields("provisioner", "volumeBindingMode", allowedTopologies=_topologies),
        annotations=_CLASS_NOTES,
    ),
    **_applied(
        "CSIStorageCapacity",
        fields("storageClassName", "capacity", "maximumVolumeSize", nodeTopology=allow.selector),
    ),
    **_applied("PersistentVolume", _volume, labelled=True, annotations=fields(_OLD_CLASS)),
    **_applied(
        "PersistentVolumeClaim",
        fields(spec=allow.claim_spec),
        annotations=fields(_OLD_CLASS, "volume.kubernetes.io/selected-node"),
    ),
    **_applied("DeviceClass", devices.keep, is_optional=True),
    **_applied("ResourceSlice", devices.keep, is_optional=True),
    **{
        name: Kept(Kind(group, f"{name.lower()}s", True), dumped_pods.keep_owner, is_optional=True)
        for name, group in OWNERS.items()
    },
    "Pod": Kept(Kind("", "pods", True), dumped_pods.keep, labelled=True),
}


def is_kept(item: Json) -> bool:
    kept = KINDS.get(item["kind"])
    is_own = kept is not None and group_of(item) == kept.kind.group
    if is_own and item["kind"] in OWNERS:
        return is_dumped(item)  # one that is only written down owns nothing
    return is_own or policies.key_of(item) in policies.KINDS


def every_kind() -> list[tuple[str, Kind]]:
    """Return each kind's name with its resource, in the order of the file."""
    own = [(name, kept.kind) for name, kept in KINDS.items()]
    return [*own, *((name, kind) for (_, name), kind in policies.KINDS.items())]


def scrubbed(item: Json) -> Json | None:
    """Return a new object with only the allowed fields, or None if it has no bearing on placement."""
    if policies.key_of(item) in policies.KINDS:
        return policies.scrubbed(item)
    kept = KINDS[item["kind"]]
    old = mapping(item, "metadata")
    body = kept.body(item)
    if body is None:
        return None
    metadata = {
        "name": name_of(item),
        "namespace": namespace_of(item) if kept.kind.namespaced else None,
        "labels": pairs(old.get("labels")) if kept.labelled else None,
        "annotations": kept.annotations(old.get("annotations")) or None,
        **body.pop("metadata", {}),
    }
    whole = {"apiVersion": item["apiVersion"], "kind": item["kind"], "metadata": _present(metadata), **body}
    return _present(whole)


def _present(entries: Json) -> Json:
    return {key: value for key, value in entries.items() if value is not None}

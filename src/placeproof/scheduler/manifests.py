"""Nodes, dumped pods and users' objects, as they are sent to the API server."""

from __future__ import annotations

import json

from placeproof.controlplane.api import HARNESS, KINDS
from placeproof.controlplane.base import PAUSED
from placeproof.data import Json, Map, dig, mapping, maps, place
from placeproof.model.cluster import CORDON, Node
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.owners import is_static

DAEMON = "placeproof/daemon"  # an annotation: drain leaves this pod
OWNER = "placeproof/owner"  # an annotation: pods with the same value are replicas of one controller
# The node-lifecycle controller strips one of these taints from a node that lacks its condition.
_CONDITIONS = {
    "memory-pressure": "MemoryPressure",
    "disk-pressure": "DiskPressure",
    "pid-pressure": "PIDPressure",
    "network-unavailable": "NetworkUnavailable",
}
_DOWN = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_HARD = ("NoSchedule", "NoExecute")
_BOUND = ("pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller")
_PLACING = ("nodeName", "affinity", "tolerations", "hostNetwork", "resources")


def bare(kind: str, name: str, namespace: str | None = None, version: str = "v1", **rest: object) -> Json:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **rest}


def node(described: Node) -> Json:
    """Return the Node object for a node of the model."""
    cordoned = described.cordoned or CORDON in described.taints
    # As in a real cluster, a node that is down has its taint with both effects.
    down = (
        taint._replace(effect=effect) for taint in described.taints if taint.key in _DOWN for effect in _HARD
    )
    taints = dict.fromkeys([*described.taints, *down, *([CORDON] if cordoned else [])])
    keys = {taint.key.removeprefix("node.kubernetes.io/") for taint in taints}
    ready = str("not-ready" not in keys)
    if "unreachable" in keys:
        ready = "Unknown"
    conditions = [{"type": kind, "status": "True"} for key, kind in _CONDITIONS.items() if key in keys]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": described.name, "labels": described.labels},
        "spec": {"unschedulable": cordoned, "taints": [taint._asdict() for taint in taints]},
        "status": {
            "capacity": described.allocatable,
            "allocatable": described.allocatable,
            "conditions": [{"type": "Ready", "status": ready}, *conditions],
        },
    }


def fresh(item: Json) -> Json:
    """Return an object without what another cluster wrote on it. Unknown keys stay, to be refused."""
    written = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields", "selfLink")
    ending = (
        "ownerReferences",
        "finalizers",
        "deletionTimestamp",
        "deletionGracePeriodSeconds",
        "generateName",
    )
    metadata = {key: value for key, value in mapping(item, "metadata").items() if key not in written + ending}
    result = Map({key: value for key, value in item.items() if key != "status"}, place(item))
    result["metadata"] = {**metadata, "name": metadata.get("name") or name_of(item)}
    return result


def applied(item: Json) -> Json:
    """Return a user's object in the form that is safe to store on the throwaway cluster."""
    result = fresh(item)
    kind = item["kind"]
    if KINDS[kind].namespaced:
        result["metadata"]["namespace"] = namespace_of(item)
    else:
        result["metadata"].pop("namespace", None)
    if kind == "PersistentVolume":
        # Under any other policy the real controller would act on the volume: on a hostPath, it deletes it.
        spec = {**mapping(item, "spec"), "persistentVolumeReclaimPolicy": "Retain"}
        result["spec"] = spec
        # A released volume keeps its old claim's uid, and so binds to nothing.
        released = dig(item, "status", "phase") in ("Released", "Failed")
        claim = mapping(spec, "claimRef")
        if claim and not released:
            spec["claimRef"] = {key: claim[key] for key in ("namespace", "name") if key in claim}
    elif kind == "PersistentVolumeClaim":
        # Marked as bound to a volume that names another uid, it would be taken for lost.
        notes = mapping(item, "metadata", "annotations")
        result["metadata"]["annotations"] = {key: notes[key] for key in notes if key not in _BOUND}
    elif kind == "ResourceClaim" and item.get("status"):
        result["status"] = item["status"]
    elif kind == "ValidatingAdmissionPolicyBinding" and (wanted := mapping(item, "spec", "paramRef")):
        # Parameters that are missing here are a doubt, and no reason to refuse every pod.
        result["spec"] = {**item["spec"], "paramRef": {**wanted, "parameterNotFoundAction": "Allow"}}
    elif kind == "ValidatingAdmissionPolicy":
        # On kind, a pod that now runs the pause image was judged as written, in a dry run.
        paused = (
            f"object != null && has(object.metadata.annotations) && '{PAUSED}' in object.metadata.annotations"
        )
        judged = f"request.userInfo.username != '{HARNESS}' && (request.dryRun || !({paused}))"
        is_exempt = _in_group(exemption_from(name_of(item)))
        exempt = {"name": "placeproof-harness", "expression": f"{judged} && !({is_exempt})"}
        conditions = [exempt, *maps(item, "spec", "matchConditions")]
        result["spec"] = {**mapping(item, "spec"), "matchConditions": conditions}
    return result


def group_for(policy: str) -> str:
    """Return the group in whose name a request must be made for a mutating policy to act on it."""
    return f"placeproof:policy:{policy}"


def exemption_from(policy: str) -> str:
    """Return the group whose requests a validating policy leaves alone."""
    return f"placeproof:exempt:{policy}"


def asked_for(policy: str) -> Json:
    """Return the match condition that confines a mutating policy to such requests."""
    return {"name": "placeproof-asked", "expression": _in_group(group_for(policy))}


def _in_group(group: str) -> str:
    return f"has(request.userInfo.groups) && {json.dumps(group)} in request.userInfo.groups"


def unmerged(spec: Json) -> Json:
    """Return a dumped pod's spec without the matchLabelKeys that its API server has merged already."""

    def undo(value: object) -> object:
        if isinstance(value, list):
            return [undo(item) for item in value]
        if not isinstance(value, dict):
            return value
        merged = {str(part.get("key")) for part in maps(value, "labelSelector", "matchExpressions")}
        result = {key: undo(child) for key, child in value.items()}
        for key in ("matchLabelKeys", "mismatchLabelKeys"):
            if isinstance(value.get(key), list):
                result[key] = [name for name in value[key] if str(name) not in merged] or None
        return result

    return spec | {key: undo(spec[key]) for key in ("affinity", "topologySpreadConstraints") if key in spec}


def running(pod: Json, priorities: dict[str, object]) -> tuple[Json, Json | None]:
    """Return a pod that takes what a dumped pod takes, and a PriorityClass if the cluster has none."""
    old = mapping(pod, "spec")
    spec = unmerged({key: old[key] for key in _PLACING if key in old})
    spec["automountServiceAccountToken"] = False
    for key in ("containers", "initContainers"):
        spec[key] = [_container(own, f"{key[0]}{index}") for index, own in enumerate(maps(old, key))]
    overhead = old.get("overhead")
    if overhead:  # admission allows it only with its RuntimeClass
        spec["containers"].append(_container({"resources": {"requests": overhead}}, "overhead"))
    spec["volumes"] = list(filter(None, (_claim(pod, volume) for volume in maps(old, "volumes"))))
    name = str(old.get("priorityClassName"))
    priority = old.get("priority")
    made = None
    if name in priorities and priority in (None, priorities[name]):
        spec["priorityClassName"] = name
    elif priority or (priority == 0 and priorities.get("")):
        value = min(priority, 10**9) if isinstance(priority, int) else priority
        made = bare(
            "PriorityClass", f"placeproof-priority{value}", version="scheduling.k8s.io/v1", value=value
        )
        spec["priorityClassName"] = made["metadata"]["name"]
    result = Map(bare("Pod", name_of(pod), namespace_of(pod), spec=spec), place(pod))
    result["metadata"] |= {"labels": mapping(pod, "metadata", "labels"), "annotations": ownership(pod)}
    return result, made


def _claim(pod: Json, volume: Json) -> Json | None:
    if "ephemeral" not in volume:
        return volume if "persistentVolumeClaim" in volume else None
    name = volume.get("name")
    return {"name": name, "persistentVolumeClaim": {"claimName": f"{name_of(pod)}-{name}"}}


def _container(old: Json, name: str) -> Json:
    ports = [
        {key: port[key] for key in ("containerPort", "hostPort", "hostIP", "protocol") if key in port}
        for port in maps(old, "ports")
        if port.get("hostPort")
    ]
    resources = {key: value for key, value in mapping(old, "resources").items() if key != "claims"}
    sidecar = {"restartPolicy": "Always"} if old.get("restartPolicy") == "Always" and name[0] == "i" else {}
    return {"name": name, "image": "none", "resources": resources, "ports": ports, **sidecar}


def ownership(pod: Json) -> dict[str, str]:
    """Return the annotations that say what owns a dumped pod."""
    owner = next(iter(maps(pod, "metadata", "ownerReferences")), {})
    if owner.get("kind") == "DaemonSet" or is_static(pod):
        return {DAEMON: "true"}
    return {OWNER: f"{owner.get('kind')}/{owner.get('name')}"} if owner else {}

"""What is kept of a dumped pod. It stays valid, so that it can be asked about afresh."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from typing import Any

from placeproof.data import Json, dig, mapping, maps
from placeproof.model import allow, queues
from placeproof.model.allow import each, fields, pairs, scalars, unless_empty
from placeproof.model.objects import is_unready
from placeproof.model.owners import is_static, owner_of
from placeproof.model.traits import TELLING_ANNOTATIONS

PLACEHOLDER = "none"
_ANY_ADDRESS = "0.0.0.0"
_STAND_INS = ipaddress.ip_address("198.18.0.1")  # a range that is set aside for tests
_DOWN = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_AUTOMATIC = [
    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300} for key in _DOWN
]

_pod_term = fields(
    "topologyKey",
    labelSelector=allow.selector,
    namespaces=scalars,
    namespaceSelector=allow.selector,
    matchLabelKeys=scalars,
    mismatchLabelKeys=scalars,
)
_pod_affinity = fields(
    requiredDuringSchedulingIgnoredDuringExecution=each(_pod_term),
    preferredDuringSchedulingIgnoredDuringExecution=each(fields("weight", podAffinityTerm=_pod_term)),
)
_node_affinity = fields(
    requiredDuringSchedulingIgnoredDuringExecution=allow.node_selector,
    preferredDuringSchedulingIgnoredDuringExecution=each(fields("weight", preference=allow.node_term)),
)
_spread = fields(
    *("topologyKey", "maxSkew", "whenUnsatisfiable", "minDomains", "nodeAffinityPolicy", "nodeTaintsPolicy"),
    labelSelector=allow.selector,
    matchLabelKeys=scalars,
)
_resources = unless_empty(fields(requests=pairs, limits=pairs, claims=each(fields("name", "request"))))
_port = fields("containerPort", "hostPort", "protocol", "hostIP")


def _seccomp(profile: Any) -> Json | None:
    """Replace a local profile, which is a path, by the runtime's default. Pod Security accepts both."""
    return {"type": "RuntimeDefault"} if dig(profile, "type") in ("RuntimeDefault", "Localhost") else None


def _capabilities(given: Any) -> Json | None:
    return {"drop": ["ALL"]} if "ALL" in (scalars(dig(given, "drop")) or ()) else None


def _tolerations(given: Any) -> list[Json] | None:
    """Leave out the two that admission gives every pod, since they would be a quarter of the file."""
    tolerations = allow.tolerations(given) or []
    own = [toleration for toleration in tolerations if toleration not in _AUTOMATIC]
    # Admission would not add them beside another for the same taint.
    overlaps = any(toleration.get("key") in (None, "", *_DOWN) for toleration in own)
    return (tolerations if overlaps else own) or None


def _volume_with_claim(volume: Any) -> Json | None:
    """Keep a volume only if it has a claim, and not just a name."""
    kept: Json = _volume(volume) or {}
    return kept if len(kept) > 1 else None


# What a restricted namespace demands. What it forbids is dropped with everything else.
_security = unless_empty(
    fields("runAsNonRoot", "allowPrivilegeEscalation", seccompProfile=_seccomp, capabilities=_capabilities)
)
_container = fields("name", "restartPolicy", resources=_resources, securityContext=_security)
_volume = fields(
    "name",
    persistentVolumeClaim=fields("claimName", "readOnly"),
    ephemeral=fields(volumeClaimTemplate=fields(spec=allow.claim_spec)),
)
_spec = fields(
    *("nodeName", "schedulerName", "priorityClassName", "priority", "runtimeClassName", "hostNetwork"),
    "activeDeadlineSeconds",  # it decides which quotas count the pod
    nodeSelector=pairs,
    affinity=unless_empty(
        fields(nodeAffinity=_node_affinity, podAffinity=_pod_affinity, podAntiAffinity=_pod_affinity)
    ),
    tolerations=_tolerations,
    topologySpreadConstraints=each(_spread),
    schedulingGates=each(fields("name")),
    resourceClaims=each(fields("name", "resourceClaimName", "resourceClaimTemplateName")),
    overhead=pairs,
    resources=_resources,
    os=fields("name"),
    securityContext=_security,
    volumes=each(_volume_with_claim),
)
_owner = fields("apiVersion", "kind", "name")
_annotations = fields(*TELLING_ANNOTATIONS, *queues.NAMING_KEYS)
_queue_marks = unless_empty(fields(*queues.NAMING_KEYS))
_node_terms = unless_empty(fields(nodeAffinity=_node_affinity))
_pinning = fields(spec=fields("nodeName"))
# These change their template under their pods, and a DaemonSet's pod does not show its affinity.
_placing = fields(
    metadata=unless_empty(fields(annotations=unless_empty(fields(*TELLING_ANNOTATIONS)))),
    spec=fields(
        *("nodeName", "priorityClassName", "runtimeClassName"),
        nodeSelector=pairs,
        affinity=_node_terms,
        tolerations=allow.tolerations,
        containers=each(fields("name", resources=_resources)),
    ),
)
_updates = unless_empty(
    fields("replicas", "updatedReplicas", "desiredNumberScheduled", "updatedNumberScheduled")
)
_LONG_AGO = "1970-01-01T00:00:00Z"


def is_finished(pod: Json) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def _identity(item: Json) -> Json:
    """A uid marks a dumped object. The real one would change with every restart, and show in diffs."""
    references = maps(item, "metadata", "ownerReferences")
    controllers_first = sorted(references, key=lambda own: not own.get("controller"))
    return {"uid": "dumped", "ownerReferences": list(map(_owner, controllers_first)) or None}


def keep_owner(item: Json) -> Json:
    """Return what is kept of an object above a pod."""
    is_updated = item["kind"] in ("DaemonSet", "StatefulSet")
    template = (_placing if is_updated else _pinning)(mapping(item, "spec", "template"))
    spec = (fields("replicas")(item.get("spec")) or {}) | (
        {"template": template} if template.get("spec") else {}
    )
    marks = {key: _queue_marks(dig(item, "metadata", key)) for key in ("labels", "annotations")}
    status = _updates(item.get("status")) if is_updated else None
    return {"metadata": marks | _identity(item), "spec": spec or None, "status": status}


def keep(pod: Json) -> Json | None:
    if is_finished(pod):
        return None
    spec = _spec(pod.get("spec")) or {}
    if spec.get("schedulerName") == "default-scheduler":
        del spec["schedulerName"]
    for key in ("initContainers", "containers"):
        containers = [_kept_container(container, spec) for container in maps(pod, "spec", key)]
        if containers:
            spec[key] = containers
    annotations = _annotations(dig(pod, "metadata", "annotations")) or None
    kept: Json = {"metadata": {"annotations": annotations, **_identity(pod)}, "spec": spec}
    if is_static(pod) and not owner_of(pod):  # an older kubelet marks it only with an annotation
        kept["metadata"]["ownerReferences"] = [
            {"apiVersion": "v1", "kind": "Node", "name": spec.get("nodeName")}
        ]
    if dig(pod, "metadata", "deletionTimestamp"):
        kept["metadata"]["deletionTimestamp"] = _LONG_AGO
    if spec.get("nodeName") and is_unready(pod):  # it has used up some of its disruption budget
        kept["status"] = {"conditions": [{"type": "Ready", "status": "False"}]}
    return kept


def _kept_container(container: Json, spec: Json) -> Json:
    kept: Json = {**_container(container), "image": PLACEHOLDER}
    ports = [_port(port) for port in maps(container, "ports")]
    if spec.get("hostNetwork"):
        ports = [port | {"hostPort": port.get("containerPort")} for port in ports]
    on_host = [port for port in ports if port.get("hostPort")]
    if on_host:
        kept["ports"] = on_host
    return kept


def hide_addresses(pods: Iterable[Json]) -> None:
    """Replace host ports' addresses. Equal ones get equal stand-ins, so that the ports still clash."""
    bound = [
        port
        for pod in pods
        for key in ("initContainers", "containers")
        for container in pod["spec"].get(key, ())
        for port in container.get("ports", ())
        if port.get("hostIP") not in (None, "", _ANY_ADDRESS)
    ]
    stand_ins: dict[object, str] = {}
    for port in bound:
        port["hostIP"] = stand_ins.setdefault(port["hostIP"], str(_STAND_INS + len(stand_ins)))

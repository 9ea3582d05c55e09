"""The keys of a Polyaxonfile in Polyaxon 2.18. How a value is patched depends on its shape."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

VERSION = "2.18"


@dataclass(frozen=True)
class Model:
    """A map with known keys, which every strategy patches key by key."""

    name: str
    fields: dict[str, Any]  # each a Model, Each, Groups, STRINGS or a type; `object` for any value
    kubernetes: bool = False  # a class of the Kubernetes client, for which null is the same as absent
    open: bool = False


@dataclass(frozen=True)
class Each:
    """A list of maps."""

    item: Model


@dataclass(frozen=True)
class Groups:
    """Ray's worker groups, by name."""

    item: Model


STRINGS = "a map whose values become text"


def _any(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), object)


_CONTAINER = Model(
    "a container",
    {"resources": dict, "ports": list, "name": str, "image": str}
    | _any("args command env envFrom imagePullPolicy lifecycle livenessProbe readinessProbe resizePolicy")
    | _any("restartPolicy restartPolicyRules securityContext startupProbe stdin stdinOnce tty workingDir")
    | _any("terminationMessagePath terminationMessagePolicy volumeDevices volumeMounts"),
    kubernetes=True,
)
PORT = Model("a port", _any("containerPort hostPort hostIP name protocol"), kubernetes=True)
_TOLERATION = Model("a toleration", _any("key operator value effect tolerationSeconds"), kubernetes=True)
_AFFINITY = Model(
    "an affinity", dict.fromkeys(("nodeAffinity", "podAffinity", "podAntiAffinity"), dict), kubernetes=True
)
_UNCHECKED = Model("a map", {}, kubernetes=True, open=True)
_ENVIRONMENT = Model(
    "an environment",
    dict.fromkeys(("labels", "annotations", "nodeSelector"), STRINGS)
    | {"affinity": _AFFINITY, "tolerations": Each(_TOLERATION), "securityContext": _UNCHECKED}
    | dict.fromkeys(("nodeName", "schedulerName", "priorityClassName", "serviceAccountName"), str)
    | {"priority": int, "hostNetwork": bool, "hostPID": bool, "restartPolicy": str}
    | _any("hostAliases imagePullSecrets dnsPolicy dnsConfig"),
)
_INIT = Model(
    "an init step",
    {"container": _CONTAINER}
    | _any("artifacts paths git dockerfile file tensorboard lineageRef modelRef artifactRef connection path"),
)
POD_KEYS = {
    "container": _CONTAINER,
    "environment": _ENVIRONMENT,
    "init": Each(_INIT),
    "connections": object,
    "sidecars": Each(_CONTAINER),
    "volumes": Each(_UNCHECKED),
}
REPLICA = Model("a replica", POD_KEYS | _any("replicas"))
RAY_REPLICA = Model("a replica", REPLICA.fields | _any("minReplicas maxReplicas rayStartParams"))
ROLES = {
    "pytorchjob": ("master", "worker"),
    "tfjob": ("chief", "ps", "worker", "evaluator"),
    "mpijob": ("launcher", "worker"),
    "raycluster": ("head",),
    "daskcluster": ("scheduler", "worker"),
}
_KUBEFLOW = _any("cleanPodPolicy") | {
    "schedulingPolicy": Model(
        "a scheduling policy", _any("minAvailable queue minResources priorityClass scheduleTimeoutSeconds")
    )
}
_AUTOSCALER = Model("the autoscaler", {"resources": _UNCHECKED} | _any("upscalingMode imagePullPolicy"))
_RUN_KEYS: dict[str, dict[str, Any]] = {
    "job": POD_KEYS,
    "service": POD_KEYS | _any("ports rewritePath isExternal replicas"),
    "pytorchjob": _KUBEFLOW | _any("elasticPolicy nProcPerNode"),
    "tfjob": _KUBEFLOW | _any("enableDynamicWorker successPolicy"),
    "mpijob": _KUBEFLOW | _any("slotsPerWorker"),
    "raycluster": {"head": RAY_REPLICA, "workers": Groups(RAY_REPLICA)}
    | {"enableInTreeAutoscaling": bool, "autoscalerOptions": _AUTOSCALER}
    | _any("entrypoint runtimeEnv metadata rayVersion"),
    "daskcluster": _any("minReplicas maxReplicas"),
}
RUNS = {
    kind: Model(f"a {kind}", {"kind": str} | dict.fromkeys(ROLES.get(kind, ()), REPLICA) | keys)
    for kind, keys in _RUN_KEYS.items()
}

_PLUGINS = Model(
    "plugins",
    dict.fromkeys(("collectArtifacts", "collectLogs"), bool)
    | _any("auth docker shm tmux sandbox ssh mountArtifactsStore collectResources syncStatuses autoResume")
    | _any("logLevel externalHost sidecar notifications"),
)
# What a file says of the run as a whole, as far as pods or notes depend on it.
SETTINGS = {"name": str, "namespace": str, "presets": list, "plugins": _PLUGINS} | _any("queue build hooks")
SHORTCUTS = POD_KEYS | {"resources": dict} | _any("ports cmd env")
FILE = Model(
    "a Polyaxonfile",
    SETTINGS
    | SHORTCUTS
    | dict.fromkeys(("run", "runPatch", "component"), dict)
    | dict.fromkeys(("kind", "patchStrategy", "hubRef", "dagRef", "urlRef", "pathRef"), str)
    | _any("version description tags strictParams cache termination isApproved cost mount schedule events")
    | _any("matrix joins dependencies trigger conditions skipOnUpstreamSkip inputs outputs template params")
    | _any("isPreset"),
)

"""A Cluster guessed from what some pods ask for, to stand in until the user gives the real one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress

from placeproof.data import Json, fingerprint, maps
from placeproof.errors import Invalid
from placeproof.model import podspec, providers
from placeproof.model.cluster import Node
from placeproof.model.labels import check_key, check_value, parse_taint
from placeproof.model.pod import Pod
from placeproof.model.requests import requests
from placeproof.policy.base import API_VERSION

_DEFAULT_CPU = 16
_DEFAULT_GIBIBYTES = 64


def cluster(pods: Sequence[Pod]) -> Json:
    """Return a Cluster with a plain pool, and one for each set of labels, tolerations and devices."""
    mentioned: dict[str, str] = {}  # the labels by which the provider is recognised
    on_demand: dict[str, str] = {}
    for pod in pods:
        labels = _labels(pod.manifest)
        mentioned |= labels | {str(part.get("key")): "" for part in _expressions(pod.manifest)}
        on_demand |= {key: value for key, value in labels.items() if _means_on_demand(key, value)}
    distinct = {fingerprint(pool): pool for pool in ({}, *map(_pool_for, pods))}
    pools: Json = {}
    for pool in distinct.values():
        name = _name(pool, pools)
        pools[name] = pool | _size(pods)
        if on_demand and not pool.get("spot"):
            pools[name]["labels"] = on_demand | pool.get("labels", {})
    provider = providers.recognise([Node(name="", pool="", labels=mentioned, allocatable={})])
    return {"apiVersion": API_VERSION, "kind": "Cluster", "provider": provider, "pools": pools}


def _means_on_demand(key: str, value: str) -> bool:
    return key in providers.SPOT_LABELS and providers.SPOT_LABELS[key] != value


def _pool_for(pod: Pod) -> Json:
    labels = _labels(pod.manifest)
    selects_spot = not providers.SPOT_LABELS.items().isdisjoint(labels.items())
    pool = {
        "spot": selects_spot or (pod.interruptible and pod.template.role != "submitter"),
        "labels": {key: value for key, value in labels.items() if not _means_on_demand(key, value)},
        "taints": [] if pod.template.kind == "DaemonSet" else _taints(pod.manifest),
        "resources": {
            name: max(8, int(size)) for name, size in requests(pod.manifest).items() if "/" in name
        },
    }
    return {key: value for key, value in pool.items() if value}


def _name(pool: Json, taken: Json) -> str:
    parts = [word for key, word in (("spot", "cheap"), ("resources", "accel")) if key in pool]
    name = "-".join(parts) or ("special" if pool else "general")
    return f"{name}{len(taken) + 1}" if name in taken else name


def _size(pods: Sequence[Pod]) -> Json:
    """Return a size that every pod fits. It is stated, since no rule may rest on a pool's default."""
    cpu = max(requests(pod.manifest).get("cpu", 0) for pod in pods)
    memory = max(requests(pod.manifest).get("memory", 0) for pod in pods)
    gibibytes = max(math.ceil(memory / 2**30), _DEFAULT_GIBIBYTES)
    return {"cpu": max(math.ceil(cpu), _DEFAULT_CPU), "memory": f"{gibibytes}Gi"}


def _expressions(pod: Json) -> list[Json]:
    return [part for term in podspec.required_terms(pod)[:1] for part in maps(term, "matchExpressions")]


def _labels(pod: Json) -> dict[str, str]:
    """Return labels that meet a pod's selector, and the first term of its required affinity."""
    wanted = dict(podspec.node_selector(pod))
    for part in _expressions(pod):
        if part.get("operator") in ("In", "Exists"):
            values = part.get("values")
            value = values[0] if values and isinstance(values, list) else "true"
            wanted.setdefault(str(part.get("key")), value)
    labels = {}
    for key, value in wanted.items():
        with suppress(Invalid):  # the API server will say so, of the pod
            labels[check_key(key)] = check_value(str(value))
    return labels


def _taints(pod: Json) -> list[str]:
    """Return the taints that a pod tolerates by name."""
    taints = {}
    for toleration in podspec.tolerations(pod):
        effect = toleration.get("effect") or "NoSchedule"
        with suppress(Invalid):
            taint = parse_taint(
                {"key": toleration.get("key"), "value": toleration.get("value"), "effect": effect}
            )
            if not taint.key.startswith("node.kubernetes.io/"):
                taints[taint.key, taint.effect] = str(taint)
    return sorted(taints.values())

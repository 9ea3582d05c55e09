"""A Cluster guessed from what some pods ask for, to stand in until the user gives the real one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress

from placeproof.data import Json, fingerprint, mapping, maps
from placeproof.errors import Invalid
from placeproof.model import podspec as said
from placeproof.model import providers
from placeproof.model.cluster import Node
from placeproof.model.labels import check_key, check_value, parse_taint
from placeproof.model.pod import Pod
from placeproof.model.requests import requests
from placeproof.read.formats.base import API_VERSION


def cluster(pods: Sequence[Pod]) -> Json:
    """A plain pool, and one for each distinct set of labels, tolerations and devices."""
    keys: dict[str, str] = {}
    on_demand: dict[str, str] = {}
    kinds: dict[str, Json] = {fingerprint({}): {}}
    for pod in pods:
        labels = _labels(pod.manifest)
        keys |= labels | {str(part.get("key")): "" for part in _expressions(pod.manifest)}
        on_demand |= {
            key: value for key, value in labels.items() if providers.SPOT_LABELS.get(key, value) != value
        }
        devices = {name: max(8, int(size)) for name, size in requests(pod.manifest).items() if "/" in name}
        pool: Json = {
            "spot": not providers.SPOT_LABELS.items().isdisjoint(labels.items())
            or (pod.interruptible and pod.template.role != "submitter"),
            "labels": {key: value for key, value in labels.items() if on_demand.get(key) != value},
            "taints": [] if pod.template.kind == "DaemonSet" else _taints(pod.manifest),
            "resources": devices,
        }
        pool = {key: value for key, value in pool.items() if value}
        kinds.setdefault(fingerprint(pool), pool)
    pools: Json = {}
    for pool in kinds.values():
        labels = ({} if pool.get("spot") else on_demand) | pool.get("labels", {})
        pools[_name(pool, pools)] = pool | ({"labels": labels} if labels else {}) | _size(pods)
    provider = providers.recognise([Node(name="", pool="", labels=keys, allocatable={})])
    return {"apiVersion": API_VERSION, "kind": "Cluster", "provider": provider, "pools": pools}


def _name(pool: Json, taken: Json) -> str:
    parts = ["cheap"] * bool(pool.get("spot")) + ["accel"] * ("resources" in pool)
    name = "-".join(parts) or ("special" if pool else "general")
    return f"{name}{len(taken) + 1}" if name in taken else name


def _size(pods: Sequence[Pod]) -> Json:
    """Only where a pod would not fit a pool's default."""
    cpu, memory = (max(requests(pod.manifest).get(name, 0) for pod in pods) for name in ("cpu", "memory"))
    gibibytes = math.ceil(memory / 2**30)
    return ({"cpu": math.ceil(cpu)} if cpu > 16 else {}) | (
        {"memory": f"{gibibytes}Gi"} if gibibytes > 64 else {}
    )


def _expressions(pod: Json) -> list[Json]:
    return [part for term in said.required_terms(pod)[:1] for part in maps(term, "matchExpressions")]


def _labels(pod: Json) -> dict[str, str]:
    wanted = dict(mapping(pod, "spec", "nodeSelector"))
    for part in _expressions(pod):
        if part.get("operator") in ("In", "Exists"):
            values = part.get("values")
            wanted.setdefault(
                str(part.get("key")), values[0] if isinstance(values, list) and values else "true"
            )
    found = {}
    for key, value in wanted.items():
        with suppress(Invalid):  # the API server will say so, of the pod
            found[check_key(key)] = check_value(str(value))
    return found


def _taints(pod: Json) -> list[str]:
    found = {}
    for each in maps(pod, "spec", "tolerations"):
        with suppress(Invalid):
            taint = parse_taint(
                {
                    "key": each.get("key"),
                    "value": each.get("value"),
                    "effect": each.get("effect") or "NoSchedule",
                }
            )
            if not taint.key.startswith("node.kubernetes.io/"):
                found[taint.key, taint.effect] = str(taint)
    return sorted(found.values())

"""A policy, in one file, that holds what was explained."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from placeproof.data import Json
from placeproof.explain.model import Explanation
from placeproof.model import providers
from placeproof.model.cluster import POOL, Cluster, Node
from placeproof.model.objects import is_dumped
from placeproof.model.pod import Pod
from placeproof.read.formats.base import API_VERSION

Scrub = Callable[[Json], Json]


def policy(cluster: Cluster, found: Sequence[Explanation], stateful: set[str], scrub: Scrub) -> Json:
    """`stateful` pods get another answer at rest, which is all that rules see, so they get scenarios."""
    workloads: Json = {}
    tests: dict[str, list[Json]] = {"rules": [], "scenarios": []}
    for each in found:
        name = re.sub(r"[^A-Za-z0-9.]+", "-", each.pod.id).strip("-")
        name += f"-{len(workloads) + 1}" if name in workloads else ""
        workloads[name] = _workload(each.pod, scrub)
        if each.pod.id in stateful:
            tests["scenarios"].append(_scenario(name, each))
        else:
            tests["rules"].append(_rule(name, each))
    return {
        "apiVersion": API_VERSION,
        "kind": "Policy",
        **{key: listed for key, listed in tests.items() if listed},
        "workloads": workloads,
        "cluster": _cluster(cluster, scrub),
    }


def _rule(name: str, found: Explanation) -> Json:
    verdict, cluster = found.verdict, found.verdict.cluster
    head = {"name": _title(found), "pods": {"workload": name}}
    if verdict.outcome == "rejected":
        return head | {"rejected": _gist(verdict.message)}
    if verdict.outcome == "gated":
        return head | {"can": "all", "xfail": "a scheduling gate holds it"}
    refused = frozenset(cluster.by_name) - verdict.nodes
    if not refused:
        return head | {"covers": "all"}
    nodes = verdict.nodes and _node_set(cluster, verdict.nodes)
    # Only these two refuse a node whatever runs on it.
    guards = [
        check for check in ("taint", "affinity") if verdict.checks and not verdict.checks[check] & refused
    ]
    claim = {"only": nodes, "covers": nodes} if nodes else {"pending": True}
    return head | claim | ({"blockedBy": guards} if guards else {})


def _scenario(name: str, found: Explanation) -> Json:
    verdict, pods = found.verdict, {"pods": {"workload": name}}
    expected: Json = {"pending": True}
    if verdict.outcome == "rejected":
        expected = {"rejected": _gist(verdict.message)}
    elif nodes := verdict.nodes or found.may_preempt:
        expected = {"placedOn": _node_set(verdict.cluster, nodes)}
    return {"name": _title(found), "steps": [{"run": pods | {"count": 1}}, {"expect": pods | expected}]}


def _title(found: Explanation) -> str:
    said = {"unschedulable": "stays Pending", "rejected": "is rejected", "gated": "is scheduled"}
    outcome = (
        "preempts" if found.may_preempt else said.get(found.verdict.outcome, "lands where it does today")
    )
    return f"{found.pod.id} {outcome}"


def _gist(message: str) -> str:
    """Without the pod's name, which a scenario changes."""
    return re.sub(r'^\S+ "[^"]*" is (forbidden|invalid): ', "", message)


def _node_set(cluster: Cluster, names: frozenset[str]) -> list[Json | str]:
    found: list[Json | str] = []
    for pool in cluster.pools_of(names):
        members = [node.name for node in cluster.pools[pool]]
        found += (
            [{"pool": pool}] if names.issuperset(members) else [name for name in members if name in names]
        )
    return found


def _workload(pod: Pod, scrub: Scrub) -> Json:
    # A controller's own object carries its claim templates, and may itself be what is refused.
    item = pod.template.owner or pod.manifest
    dumped = item["kind"] == "Pod" and is_dumped(item)
    return {
        "manifest": [scrub(item) if dumped else item, *pod.objects],
        **({"interruptible": True} if pod.interruptible else {}),
        **({"judgeAs": pod.judge_as} if pod.judge_as else {}),
    }


def _cluster(cluster: Cluster, scrub: Scrub) -> Json:
    described = {
        "provider": cluster.provider,
        "kubernetes": cluster.kubernetes,
        "admission": sorted(cluster.admission - providers.admission(cluster.provider)),
        "nodes": [
            *map(_node, cluster.nodes),
            *(_node(replace(node, cordoned=True)) for node in cluster.spare),
        ],
        "objects": [*map(scrub, cluster.objects), *map(scrub, cluster.running)],
    }
    return {key: value for key, value in described.items() if value}


def _node(node: Node) -> Json:
    pool = {} if providers.pool_of(node.name, node.labels) == node.pool else {POOL: node.pool}
    spec = {"unschedulable": node.cordoned, "taints": [taint._asdict() for taint in node.taints]}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": node.name, "labels": node.labels | pool},
        "spec": {key: value for key, value in spec.items() if value},
        "status": {"allocatable": node.allocatable},
    }

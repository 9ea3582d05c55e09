"""A policy, in one file, that holds what was explained."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from placeproof.commands.explain.model import Explanation
from placeproof.data import Json
from placeproof.files import secrets
from placeproof.model import providers
from placeproof.model.cluster import POOL, Cluster, Node
from placeproof.model.objects import is_dumped
from placeproof.model.pod import Pod
from placeproof.policy.base import API_VERSION
from placeproof.writing import node_sets

Scrub = Callable[[Json], Json]


def policy(cluster: Cluster, explanations: Sequence[Explanation], stateful: set[str], scrub: Scrub) -> Json:
    """Return a policy with one test for each pod.

    `stateful` holds the ids of pods that get another answer at rest. Rules see only the cluster at rest,
    so those pods get scenarios.
    """
    workloads: Json = {}
    rules = []
    scenarios = []
    for explanation in explanations:
        name = re.sub(r"[^A-Za-z0-9.]+", "-", explanation.pod.id).strip("-")
        if name in workloads:
            name += f"-{len(workloads) + 1}"
        workloads[name] = _workload(explanation.pod, cluster, scrub)
        if explanation.pod.id in stateful:
            scenarios.append(_scenario(name, explanation))
        else:
            rules.append(_rule(name, explanation))
    return _without_empty(
        {
            "apiVersion": API_VERSION,
            "kind": "Policy",
            "rules": rules,
            "scenarios": scenarios,
            "workloads": workloads,
            "cluster": _cluster(cluster, scrub),
        }
    )


def _rule(workload: str, explanation: Explanation) -> Json:
    reach = explanation.reach
    rule: Json = {"name": _title(explanation), "pods": {"workload": workload}}
    if reach.outcome == "rejected":
        return rule | {"rejected": _without_pod_name(reach.message)}
    if reach.outcome == "gated":
        return rule | {"can": "all", "xfail": "a scheduling gate holds it"}
    refused = frozenset(reach.cluster.by_name) - reach.likely
    if not refused:
        return rule | {"covers": "all"}
    if reach.likely:
        nodes = node_sets.by_pool(reach.cluster, reach.likely)
        rule |= {"only": nodes, "covers": nodes}
    else:
        rule["pending"] = True
    if reach.checks:
        # Only these two checks refuse a node whatever runs on it.
        rule["blockedBy"] = [check for check in ("taint", "affinity") if not reach.checks[check] & refused]
    return _without_empty(rule)


def _scenario(workload: str, explanation: Explanation) -> Json:
    reach = explanation.reach
    pods = {"pods": {"workload": workload}}
    nodes = reach.likely or explanation.may_preempt
    expected: Json = {"pending": True}
    if reach.outcome == "rejected":
        expected = {"rejected": _without_pod_name(reach.message)}
    elif nodes:
        expected = {"placedOn": node_sets.by_pool(reach.cluster, nodes)}
    return {"name": _title(explanation), "steps": [{"run": pods | {"count": 1}}, {"expect": pods | expected}]}


def _title(explanation: Explanation) -> str:
    if explanation.may_preempt:
        return f"{explanation.pod.id} preempts"
    claims = {"unschedulable": "stays Pending", "rejected": "is rejected", "gated": "is scheduled"}
    claim = claims.get(explanation.reach.outcome, "lands where it does today")
    return f"{explanation.pod.id} {claim}"


def _without_pod_name(message: str) -> str:
    """Take the pod's name out of the API server's message, because a scenario renames the pod."""
    return re.sub(r'^\S+ "[^"]*" is (forbidden|invalid): ', "", message)


def _workload(pod: Pod, cluster: Cluster, scrub: Scrub) -> Json:
    # A controller's own object carries its claim templates, and may itself be what is refused.
    item = pod.template.owner or pod.manifest
    if item["kind"] == "Pod" and is_dumped(item):
        item = scrub(item)
    alternatives = (own for own in cluster.alternatives if own.is_own(pod.workload, pod.variant))
    held = [other for own in alternatives for other in (*own.objects, *own.mutators)]
    return _without_empty(
        {
            "manifest": [secrets.shown(own) for own in (item, *held)],
            "isolated": bool(held),
            "interruptible": pod.interruptible,
            "judgeAs": pod.judge_as,
        }
    )


def _cluster(cluster: Cluster, scrub: Scrub) -> Json:
    described = {
        "provider": cluster.provider,
        "kubernetes": cluster.kubernetes,
        "admission": sorted(cluster.admission - providers.admission(cluster.provider)),
        "nodes": [
            *map(_node, cluster.nodes),
            *(_node(replace(node, cordoned=True)) for node in cluster.spare),
        ],
        "objects": [
            *map(scrub, cluster.objects),
            *map(secrets.shown, cluster.mutators),
            *map(scrub, cluster.running),
        ],
    }
    return _without_empty(described)


def _node(node: Node) -> Json:
    labels = dict(node.labels)
    if providers.pool_of(node.name, node.labels) != node.pool:
        labels[POOL] = node.pool
    taints = [{"key": taint.key, "value": taint.value, "effect": taint.effect} for taint in node.taints]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": node.name, "labels": labels},
        "spec": _without_empty({"unschedulable": node.cordoned, "taints": taints}),
        "status": {"allocatable": node.allocatable},
    }


def _without_empty(keys: Json) -> Json:
    return {key: value for key, value in keys.items() if value}

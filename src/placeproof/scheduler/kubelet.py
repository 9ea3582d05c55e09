"""The checks that a kubelet repeats for a pod whose nodeName has skipped the scheduler.

They follow the kubelet's pkg/kubelet/lifecycle/predicate.go. It runs three of the scheduler's own filters,
so the real scheduler is asked about those.
"""

from __future__ import annotations

from collections.abc import Mapping

from placeproof.data import Json, dig, mapping, plain
from placeproof.model import podspec
from placeproof.model.cluster import Node

CHECKS = ("resources", "affinity", "ports")


def probe_for(pod: Json, node: Node) -> Json:
    """Return the pod to ask the scheduler about, for the CHECKS."""
    probe: Json = plain(pod)
    probe["spec"].pop("nodeName", None)
    # A kubelet does not count an extended resource that its node lacks altogether.
    for container in podspec.containers(probe):
        for side in ("requests", "limits"):
            sizes = mapping(container, "resources", side)
            for name in [name for name in sizes if "/" in name and name not in node.allocatable]:
                del sizes[name]
    return probe


def refusal(pod: Json, node: Node, passed: Mapping[str, frozenset[str]]) -> str:
    """Return why a kubelet refuses a pod, if it does. `passed` has the nodes that each check lets by."""
    failed = [check for check in CHECKS if node.name not in passed[check]]
    evicting = (taint for taint in node.taints if taint.effect == "NoExecute")
    failed += (f"the taint {taint}" for taint in evicting if not podspec.is_tolerated(taint, pod))
    system = node.labels.get("kubernetes.io/os", "linux")
    wanted = (dig(pod, "spec", "os", "name"), podspec.labels(pod).get("kubernetes.io/os"))
    if any(name not in (None, system) for name in wanted):
        failed.append("the operating system")
    return f"the kubelet of {node.name} refuses it, on {' and '.join(failed)}" if failed else ""

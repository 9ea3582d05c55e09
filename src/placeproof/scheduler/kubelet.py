"""The checks that a kubelet makes before it starts a pod. They follow pkg/kubelet/lifecycle/predicate.go.

It checks the operating system of every pod, which the scheduler does not look at. It also repeats three of
the scheduler's own filters. Those matter for a pod with a nodeName, and it is asked about them.
"""

from __future__ import annotations

from collections.abc import Mapping

from placeproof.data import Json, mapping, plain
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
    if podspec.other_system(pod, node):
        failed.append("the operating system")
    return f"the kubelet of {node.name} refuses it, on {' and '.join(failed)}" if failed else ""

"""Gives a real worker the labels, taints and fake devices of a node from a kind config."""

from __future__ import annotations

from placeproof import progress
from placeproof.controlplane.api import Api, url
from placeproof.data import Json, mapping
from placeproof.errors import input_error
from placeproof.model.cluster import CORDON, Node
from placeproof.pools.pools import kubelet_labels

_ARCH = "kubernetes.io/arch"
# The kubelet would put the first two back at its next update.
_PLATFORM = ("kubernetes.io/os", _ARCH, "beta.kubernetes.io/os", f"beta.{_ARCH}")


def configure_worker(api: Api, node: Node) -> None:
    path = url("Node", name=node.name)
    now = api.must("GET", path)
    labels = mapping(now, "metadata", "labels")
    platform = {key: labels[key] for key in _PLATFORM if key in labels}
    _check_platform(node, platform)
    cordoned = node.cordoned or CORDON in node.taints
    taints = [taint._asdict() for taint in dict.fromkeys([*node.taints, *([CORDON] if cordoned else [])])]
    api.patch(
        path,
        {
            "metadata": {"labels": _replacing(labels, node.labels | platform)},
            "spec": {"taints": taints or None, "unschedulable": cordoned or None},
        },
    )
    # The kubelet keeps an extended resource that is in capacity, and would copy it only at its next update.
    status = {
        part: _replacing(_extended(mapping(now, "status", part)), _extended(node.allocatable))
        for part in ("capacity", "allocatable")
    }
    api.patch(f"{path}/status", {"status": status})


def mention_architecture(api: Api, worker: str) -> None:
    """Say so if real workers are not amd64, as the embedded backend's are."""
    real = mapping(api.must("GET", url("Node", name=worker)), "metadata", "labels").get(_ARCH)
    if real != kubelet_labels(worker)[_ARCH]:
        progress.say(f"real workers have this host's {_ARCH}={real}; to choose it, use a Cluster")


def _check_platform(node: Node, real: dict[str, str]) -> None:
    usual = kubelet_labels(node.name)
    for key, value in real.items():
        if node.labels.get(key, value) not in (value, usual[key]):
            cause = f"{node.name} cannot have {key}={node.labels[key]} on kind: its kubelet sets {value}"
            raise input_error(node.at, cause, "Describe the pool in a Cluster, or use --backend embedded.")


def _extended(resources: Json) -> Json:
    return {name: amount for name, amount in resources.items() if "/" in name}


def _replacing(old: Json, new: Json) -> Json:
    """Return the merge patch that leaves only `new`."""
    return dict.fromkeys(old) | new

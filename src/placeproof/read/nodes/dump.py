"""What `kubectl get -o yaml` prints: nodes, and the objects beside them."""

from __future__ import annotations

from collections.abc import Iterable

from placeproof.data import Json, as_list, dig, mapping, place, spelling
from placeproof.errors import Location, Problems, counted, input_error, located
from placeproof.model import providers, quantity
from placeproof.model.cluster import Cluster, Node
from placeproof.model.labels import check_key, check_name, check_value, parse_taint
from placeproof.model.objects import group_of, is_applied, name_of, pod_template_in, skipped_note
from placeproof.read.nodes import header, karpenter

_CONTROLLERS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob")


def read(found: Iterable[Json], name: str, at: Location) -> Cluster:
    problems = Problems()
    nodes, pods, applied, skipped, node_pools, notes = [], [], [], [], [], []
    version = None
    for item in found:
        with problems.gather():
            kind = item["kind"]
            if kind == "Node" and not group_of(item):
                nodes.append(node(item))
            elif kind == "Pod" and not group_of(item):
                name_of(item)
                pods.append(item)
            elif karpenter.is_node_pool(item):
                node_pools.append(item)
            elif header.is_header(item):
                minor, gaps = header.read(item)
                version = version or minor
                notes += gaps
            elif is_applied(item):
                name_of(item)
                applied.append(item)
            else:
                _check_skippable(item)
                skipped.append(item)
    problems.check()
    live = [pod for pod in pods if dig(pod, "status", "phase") not in ("Succeeded", "Failed")]
    pending = tuple(pod for pod in live if not dig(pod, "spec", "nodeName"))
    notes += skipped_note(skipped)
    if pending:
        notes.append(f"{counted(len(pending), 'pending pod')} in the dump will not be placed")
    return Cluster(
        name=name,
        at=at,
        nodes=tuple(nodes),
        objects=tuple(applied),
        running=tuple(pod for pod in live if dig(pod, "spec", "nodeName")),
        pending=pending,
        node_pools=tuple(node_pools),
        kubernetes=version,
        notes=tuple(notes),
    )


def _check_skippable(item: Json) -> None:
    if item["kind"] == "MutatingAdmissionPolicy":
        cause = "a MutatingAdmissionPolicy could change placement, and cannot be applied"
        raise input_error(place(item), cause, "Leave it out, and write its effect into the workloads.")
    # A dumped controller's pods are in the dump themselves.
    dumped_controller = item["kind"] in _CONTROLLERS and dig(item, "metadata", "uid")
    if not dumped_controller and (at := pod_template_in(item)):
        cause = f"this {item['kind']} holds a pod template, which a cluster file does not run"
        raise input_error(at, cause, "Move it under a policy's workloads, or leave it out.")


def node(item: Json) -> Node:
    name, given = name_of(item), mapping(item, "metadata", "labels")
    with located(place(item)):
        check_name(name)
    labels = {}
    for key, value in given.items():
        with located(place(given, key)):
            labels[check_key(key)] = "" if value is None else check_value(spelling(given, key))
    taints, listed = [], as_list(mapping(item, "spec"), "taints")
    for index, taint in enumerate(listed):
        with located(place(listed, index)):
            taints.append(parse_taint(taint))
    size = mapping(item, "status", "allocatable") or mapping(item, "status", "capacity")
    if not size:
        cause = f"the node {name!r} has no status.allocatable, so nothing would fit on it"
        raise input_error(
            place(item), cause, "Dump it with kubectl get nodes -o yaml, or describe it as a pool."
        )
    for key, value in size.items():
        with located(place(size, key)):
            quantity.parse(value)
    return Node(
        name=name,
        pool=providers.pool_of(name, labels),
        labels=labels,
        allocatable={key: str(value) for key, value in size.items()},
        taints=tuple(taints),
        cordoned=dig(item, "spec", "unschedulable") is True,
        at=place(item),
    )

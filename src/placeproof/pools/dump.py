"""What `kubectl get -o yaml` prints: nodes, and the objects beside them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from placeproof.data import Json, as_list, dig, mapping, place, spelling
from placeproof.errors import Location, Problems, counted, input_error, located
from placeproof.model import providers, quantity
from placeproof.model.classify import Role, by_role
from placeproof.model.cluster import Cluster, Node
from placeproof.model.codes import Code
from placeproof.model.dumped_pods import is_finished
from placeproof.model.labels import check_key, check_name, check_value, parse_taint
from placeproof.model.objects import is_dumped, name_of, pod_template_in
from placeproof.model.remarks import Note, Remark
from placeproof.pools import guessed, header, karpenter


def read(items: Iterable[Json], name: str, at: Location) -> Cluster:
    """Sort the objects of a cluster's files by what they are. Those that describe pools go in `others`."""
    items = list(items)
    problems = Problems()
    version = None
    notes: list[Remark] = []
    nodes = []
    roles = by_role(item for item in items if not header.is_header(item))
    for item in filter(header.is_header, items):
        with problems.gather():
            minor, gaps = header.read(item)
            version = version or minor
            notes += gaps
    node_makers = roles.pop(Role.MAKES_NODES, [])
    pod_makers = roles.pop(Role.MAKES_PODS, [])
    applied = roles.pop(Role.APPLIED, [])
    mutators = roles.pop(Role.CHANGES_PODS, [])
    pods = [item for item in pod_makers if item["kind"] == "Pod"]
    # A dumped controller's pods are in the dump themselves.
    controllers = [item for item in pod_makers if item["kind"] != "Pod" and not is_dumped(item)]
    pool_makers = [item for item in node_makers if item["kind"] != "Node"]
    for item in node_makers:
        if item["kind"] == "Node":
            with problems.gather():
                nodes.append(node(item))
    for item in (*pods, *applied):
        with problems.gather():
            name_of(item)
    for item in controllers:
        at_template = pod_template_in(item)
        if at_template:
            cause = f"this {item['kind']} holds a pod template, which a cluster file does not run"
            problems.add(at_template, cause, "Move it under a policy's workloads, or leave it out.")
    problems.check()
    if not version:
        version, guesses = header.of_kubelets(node_makers)
        notes += guesses
    is_snapshot = any(map(header.is_header, items))
    live = [pod for pod in pods if not is_finished(pod)]
    pending = tuple(pod for pod in live if not dig(pod, "spec", "nodeName"))
    if pending:
        text = f"{counted(len(pending), 'pending pod')} in the dump will not be placed"
        notes.append(Note(Code.PENDING_PODS, text))
    return Cluster(
        name=name,
        at=at,
        nodes=tuple(_with_startup_taints(nodes, node_makers)),
        objects=tuple(applied),
        mutators=tuple(mutators),
        others=(*controllers, *pool_makers, *(item for rest in roles.values() for item in rest)),
        running=tuple(pod for pod in live if dig(pod, "spec", "nodeName")),
        pending=pending,
        has_dumped_pods=any(map(is_dumped, live)),
        dump_files=tuple(dict.fromkeys(place(item).file for item in items if _is_from_cluster(item))),
        kubernetes=version,
        is_snapshot=is_snapshot,
        trimmed_namespaces=frozenset(
            name_of(item) for item in applied if is_snapshot and item["kind"] == "Namespace"
        ),
        remarks=tuple(notes),
    )


def _is_from_cluster(item: Json) -> bool:
    return bool(place(item).file) and (is_dumped(item) or item["kind"] == "Node")


def node(item: Json) -> Node:
    """Return the node that a Node object describes."""
    name = name_of(item)
    given = mapping(item, "metadata", "labels")
    with located(place(item)):
        check_name(name)
    labels = {}
    for key, value in given.items():
        with located(place(given, key)):
            labels[check_key(key)] = "" if value is None else check_value(spelling(given, key))
    taints = []
    listed = as_list(mapping(item, "spec"), "taints")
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
    pool = providers.pool_of(name, labels)
    capacity = mapping(item, "status", "capacity")
    return Node(
        name=name,
        pool=pool,
        devices_at_rest=_unhealthy_devices(size, capacity),
        size_guesses=guessed.missing_gpus(pool, labels, size | capacity),
        labels=labels,
        allocatable={key: str(value) for key, value in size.items()},
        capacity=capacity,
        taints=tuple(taints),
        cordoned=dig(item, "spec", "unschedulable") is True,
        at=place(item),
    )


def _unhealthy_devices(allocatable: Json, capacity: Json) -> dict[str, str]:
    """Return the devices that are in `capacity` and not in `allocatable`, as while their plugin restarts."""
    return {
        name: str(size)
        for name, size in capacity.items()
        if "/" in name and quantity.amount(size) > quantity.amount(allocatable.get(name))
    }


def _with_startup_taints(nodes: list[Node], node_makers: list[Json]) -> Iterator[Node]:
    """Tell each of Karpenter's nodes which of its taints go once it has started."""
    pools = filter(karpenter.is_node_pool, node_makers)
    keys = {name_of(item): karpenter.startup_taints(item) for item in pools}
    for dumped in nodes:
        startup = keys.get(dumped.labels.get(karpenter.NAME, ""))
        yield replace(dumped, startup_taints=startup) if startup else dumped

"""Gives a cluster the nodes that its provisioners would start for some pods."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from placeproof.data import Json, dig, fingerprint, mapping, place
from placeproof.files.intake import Intake
from placeproof.model.cluster import Cluster
from placeproof.model.demands import Demand, Term
from placeproof.model.notes import unproven
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Gap, Pod
from placeproof.model.pool_specs import Diversion
from placeproof.model.unread import Unread, ignore_line, not_judged, title, unreadable
from placeproof.model.verdict import Verdict
from placeproof.pools import building, compute_class, dump, from_code, node_classes, readers
from placeproof.pools.reading import Reading

Owner = tuple[str, ...]


def with_nodes_for(cluster: Cluster, demands: Iterable[Demand], selectors: Iterable[Term]) -> Cluster:
    """Return a cluster that can be asked about some pods. `selectors` are those in the rules."""
    return replace(building.add_provisionable_nodes(cluster, demands, selectors), prepared=True)


def owner_of(pod: Pod) -> Owner:
    return (pod.workload, *pod.variant)


def hidden_nodes(cluster: Cluster, pod: Pod) -> frozenset[str]:
    """Return the nodes that only the manifests of other workloads make."""
    return cluster.hidden_from(owner_of(pod))


def on_own_nodes(cluster: Cluster, pod: Pod, verdict: Verdict) -> Verdict:
    """Return a verdict without the nodes that only the manifests of other workloads make."""
    hidden = hidden_nodes(cluster, pod)
    if not hidden:
        return verdict
    verdict = replace(
        verdict,
        ways=tuple(on_own_nodes(cluster, pod, way) for way in verdict.ways),
        cases=tuple(on_own_nodes(cluster, pod, case) for case in verdict.cases),
        unguarded=verdict.unguarded - hidden,
        checks=verdict.checks and {check: passed - hidden for check, passed in verdict.checks.items()},
        scores=verdict.scores
        and {node: score for node, score in verdict.scores.items() if node not in hidden},
    )
    if verdict.nodes and verdict.nodes <= hidden:
        message = "It fits only nodes that the manifests of another workload make."
        return replace(verdict, outcome="unschedulable", nodes=frozenset(), message=message)
    return replace(verdict, nodes=verdict.nodes - hidden)


def add_workload_pools(cluster: Cluster, pods: Sequence[Pod]) -> tuple[Cluster, list[Gap]]:
    """Add the nodes that the workloads' own manifests make. Return what could not be read, too."""
    items: dict[str, Json] = {}
    users: dict[str, dict[Owner, Pod]] = {}
    keys: dict[int, str] = {}
    for pod in pods:
        for item in pod.node_makers:
            if id(item) not in keys:
                keys[id(item)] = fingerprint(item)
            items[keys[id(item)]] = item
            users.setdefault(keys[id(item)], {})[owner_of(pod)] = pod
    gaps: list[Gap] = []
    shared = cluster
    for key, item in items.items():
        if node_classes.is_node_class(item):
            unread = _changed_shared_pools(item, shared)
            gaps += (_gap(pod, record) for pod in users[key].values() for record in unread)
            continue
        for classes, owners in _by_node_classes(users[key]):
            cluster, unread = _with_nodes_of(item, cluster, frozenset(owners), classes)
            gaps += (_gap(users[key][owner], record) for owner in owners for record in unread)
    gaps += _diverted(cluster.diversions, pods)
    return cluster, list(dict.fromkeys(gaps))


def _by_node_classes(users: dict[Owner, Pod]) -> Iterable[tuple[list[Json], list[Owner]]]:
    """Group some workloads by the node classes among their manifests."""
    groups: dict[str, tuple[list[Json], list[Owner]]] = {}
    for owner, pod in users.items():
        classes = list(filter(node_classes.is_node_class, pod.node_makers))
        groups.setdefault(fingerprint(classes), (classes, []))[1].append(owner)
    return groups.values()


def _changed_shared_pools(item: Json, cluster: Cluster) -> list[Unread]:
    """Return a record if a workload's node class would change a pool that all workloads share."""
    pools = [spec.name for spec in cluster.open_pools if node_classes.is_used_by(item, spec)]
    is_known = any(other.get("spec") == item.get("spec") for other in cluster.node_classes)
    if not pools or is_known or not node_classes.changes_nodes(item):
        return []
    cause = f"{title(item)} changes the nodes of the NodePool {pools[0]}, and the cluster's files lack it"
    fix = f"Name its file under the Cluster's nodes too. {ignore_line(item)}"
    return [not_judged(item, unproven("unread-object", cause, place(item), fix))]


def _with_nodes_of(
    item: Json, cluster: Cluster, owners: frozenset[Owner], classes: Sequence[Json]
) -> tuple[Cluster, list[Unread]]:
    if item["kind"] == "Node":
        node = replace(dump.node(item), owners=owners)
        if any(other.name == node.name for other in (*cluster.nodes, *cluster.spare)):
            [node] = building.named([node], {other.name for other in (*cluster.nodes, *cluster.spare)})
        return replace(cluster, spare=(*cluster.spare, node)), []
    if not readers.reader_of(item):
        return cluster, list(filter(None, [unreadable(item)]))
    own_names = [dig(own, "metadata", "name") for own in classes]
    shared = [other for other in cluster.node_classes if dig(other, "metadata", "name") not in own_names]
    pools = readers.read_pools([item], Reading(Intake(), cluster.provider, node_classes=[*classes, *shared]))
    if compute_class.is_compute_class(item) and cluster.provider == "none":
        cluster = replace(cluster, provider="gke")  # it adds the class's toleration
    missing = from_code.still_missing(pools, [*cluster.nodes, *cluster.spare])
    return from_code.add_pools(cluster, replace(pools, unread=[]), {}, owners), [*pools.unread, *missing]


def _diverted(diversions: Sequence[Diversion], pods: Sequence[Pod]) -> Iterator[Gap]:
    for diversion in diversions:
        for pod in pods:
            labels = mapping(pod.manifest, "metadata", "labels")
            has_labels = all(
                key in labels and fnmatchcase(str(labels[key]), value)
                for key, value in diversion.labels.items()
            )
            if has_labels and fnmatchcase(namespace_of(pod.manifest), diversion.namespace):
                yield _gap(pod, diversion.unread)


def _gap(pod: Pod, record: Unread) -> Gap:
    return Gap(pod.workload, pod.variant, pod.interruptible, record)

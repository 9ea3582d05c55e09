"""Adds to a cluster the nodes that its workloads' own manifests make."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from placeproof.data import Json, fingerprint, place
from placeproof.files.intake import Intake
from placeproof.model.cluster import Alternative, Cluster
from placeproof.model.codes import Code
from placeproof.model.pod import Contribution
from placeproof.model.remarks import Doubt, Ledger
from placeproof.model.unread import ignoring, not_judged, pass_over, title
from placeproof.pools import building, compute_class, drivers, dump, from_code, node_classes, readers
from placeproof.pools.reading import Reading


def added(
    cluster: Cluster,
    shared: Sequence[Json],
    varying: Sequence[tuple[Alternative, Sequence[Json]]],
    ledger: Ledger,
    contributions: Sequence[Contribution],
) -> Cluster:
    """Return a cluster with the nodes of some objects. Those of an alternative are there in it alone."""
    readable = [item for item in shared if readers.reader_of(item) or node_classes.is_node_class(item)]
    lacks_driver = any(node.idle_accelerator for node in (*cluster.nodes, *cluster.spare))
    installs_driver = bool(readable or lacks_driver) and drivers.is_installed_by(_deployed(contributions))
    if (readable or installs_driver) and cluster.with_node_makers:
        cluster = replace(
            cluster.with_node_makers(readable, installs_driver), name=cluster.name, at=cluster.at
        )
    cluster = _with_the_rest(cluster, shared, None, ledger)
    for position, (alternative, items) in enumerate(varying):
        own = Ledger()
        cluster = _with_the_rest(_with_own_pools(cluster, items, position, own), items, position, own)
        ledger.add(*(replace(remark, scope=owner) for remark in own for owner in alternative.owners))
    return cluster


def _deployed(contributions: Sequence[Contribution]) -> Iterator[str]:
    """Yield the text of what could install a driver: the DaemonSets, and the objects that were left out."""
    for contribution in contributions:
        for pod in contribution.pods:
            if pod.template.kind == "DaemonSet":
                yield fingerprint(pod.manifest)
        for remark in contribution.remarks:
            if remark.left_out:
                yield fingerprint([remark.text, remark.left_out.name, remark.left_out.content])


def _with_the_rest(cluster: Cluster, items: Sequence[Json], only_in: int | None, ledger: Ledger) -> Cluster:
    """Add the Node objects among some, and report those that no reader knows."""
    for item in items:
        if item["kind"] == "Node":
            node = replace(dump.node(item), only_in=only_in)
            taken = {other.name for other in (*cluster.nodes, *cluster.spare)}
            if node.name in taken:
                [node] = building.named([node], taken)
            cluster = replace(cluster, spare=(*cluster.spare, node))
        elif not readers.reader_of(item) and not node_classes.is_node_class(item):
            pass_over([item], ledger)
    return cluster


def _with_own_pools(cluster: Cluster, items: Sequence[Json], only_in: int, ledger: Ledger) -> Cluster:
    for item in filter(node_classes.is_node_class, items):
        _check_changes_no_shared_pool(item, cluster, ledger)
    documents = list(filter(readers.reader_of, items))
    if not documents:
        return cluster
    reading = Reading(Intake(), cluster.provider)
    pools = readers.read_pools(documents, reading)
    pools = node_classes.applied(pools, node_classes.latest(cluster.node_classes, items), reading)
    if cluster.provider == "none" and any(map(compute_class.is_compute_class, documents)):
        cluster = replace(cluster, provider="gke")  # it adds the class's toleration
    ledger.add(*reading.intake.ledger, *from_code.still_missing(pools, [*cluster.nodes, *cluster.spare]))
    return from_code.add_pools(cluster, pools, {}, only_in)


def _check_changes_no_shared_pool(item: Json, cluster: Cluster, ledger: Ledger) -> None:
    """A pool has the same nodes in every alternative, so a node class of one cannot be applied to it."""
    nodes = (node for node in (*cluster.nodes, *cluster.spare) if node.only_in is None)
    pools = [node.pool for node in nodes if node.spec and node_classes.is_used_by(item, node.spec)]
    replaced = [other for other in cluster.node_classes if node_classes.replaces(item, other)]
    is_known = any(other.get("spec") == item.get("spec") for other in replaced)
    if pools and not is_known and any(map(node_classes.changes_nodes, (item, *replaced))):
        cause = f"{title(item)} changes the nodes of the NodePool {pools[0]}, which other pods use without it"
        fix = ignoring(item, "Give the NodePool beside it, or name its file under the Cluster's nodes.")
        ledger.add(not_judged(item, Doubt(Code.UNREAD_OBJECT, cause, place(item), fix)))

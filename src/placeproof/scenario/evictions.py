"""What the real taint-eviction controller has decided."""

from __future__ import annotations

from collections.abc import Collection

from placeproof.controlplane import components, wait
from placeproof.controlplane.api import each, url_of
from placeproof.model.cluster import Node
from placeproof.model.labels import Taint
from placeproof.scheduler import manifests, sentinels
from placeproof.scheduler.logs import EvictionLog
from placeproof.scheduler.session import Session


def evicting(node: Node) -> set[Taint]:
    """Return the NoExecute taints that a node has on the plane."""
    taints = (Taint(**taint) for taint in manifests.node(node)["spec"]["taints"])
    return {taint for taint in taints if taint.effect == "NoExecute"}


def deadlines(session: Session, nodes: Collection[Node]) -> dict[str, int]:
    """Return each doomed pod's seconds by namespace/name, once the controller has dealt with these nodes."""
    session.running.ensure(components.EVICTIONS)
    log = session.running.reader(components.EVICTIONS.name, EvictionLog)
    api = session.api
    wanted = {node.name: evicting(node) for node in nodes}

    def knows_taints() -> bool:
        known = log.catch_up().taints
        return all(known.get(name, set()) == taints for name, taints in wanted.items())

    wait.until(knows_taints, "the eviction controller to log the nodes' taints", api.check)
    # One worker handles a node and its pods in order, so a pod that it notices now comes after them all.
    markers = [
        sentinels.pod(
            f"marker-{session.unique_number()}", nodeName=name, tolerations=[{"operator": "Exists"}]
        )
        for name in wanted
    ]
    each(api.create, markers)
    keys = {f"{sentinels.HOME}/{marker['metadata']['name']}" for marker in markers}
    wait.until(lambda: keys <= log.catch_up().noticed, "the eviction controller to log a pod", api.check)
    each(lambda marker: api.delete(url_of(marker)), markers)
    return log.deadlines

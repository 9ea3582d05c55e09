"""What the real taint-eviction controller has decided."""

from __future__ import annotations

from collections.abc import Collection

from placeproof.model.cluster import Node
from placeproof.model.labels import Taint
from placeproof.plane import components, wait
from placeproof.plane.api import each, url_of
from placeproof.probe import manifests, sentinels
from placeproof.probe.logs import EvictionLog
from placeproof.probe.session import Session


def evicting(node: Node) -> set[Taint]:
    return {Taint(**each) for each in manifests.node(node)["spec"]["taints"] if each["effect"] == "NoExecute"}


def deadlines(session: Session, nodes: Collection[Node]) -> dict[str, int]:
    """Seconds by namespace/name, once the controller has dealt with every pod on these nodes."""
    session.running.ensure(components.EVICTIONS)
    log, api = session.running.reader(components.EVICTIONS.name, EvictionLog), session.api
    wanted = {node.name: evicting(node) for node in nodes}

    def knows_taints() -> bool:
        known = log.catch_up().taints
        return all(known.get(name, set()) == taints for name, taints in wanted.items())

    wait.until(knows_taints, "the eviction controller to log the nodes' taints", api.check)
    # One worker handles a node and its pods in order, so a pod that it notices now comes after them all.
    markers = [
        sentinels.pod(
            f"marker-{session.barriers.stamp()}", nodeName=name, tolerations=[{"operator": "Exists"}]
        )
        for name in wanted
    ]
    each(api.create, markers)
    keys = {f"{sentinels.HOME}/{marker['metadata']['name']}" for marker in markers}
    wait.until(lambda: keys <= log.catch_up().noticed, "the eviction controller to log a pod", api.check)
    each(lambda marker: api.delete(url_of(marker)), markers)
    session.state.touch(["Pod"])
    return log.deadlines

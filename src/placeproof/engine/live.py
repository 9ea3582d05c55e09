"""A cluster that someone changes through its API while placeproof answers questions about it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from placeproof.controlplane import components, wait
from placeproof.data import Json, dig
from placeproof.engine.guesses import Guesses, Turner
from placeproof.engine.reach import Reach
from placeproof.engine.verdicts import Verdicts
from placeproof.errors import input_error, unless_errors
from placeproof.model.cluster import Cluster, Node
from placeproof.model.objects import APPLIED
from placeproof.model.pod import Pod
from placeproof.pools import dump
from placeproof.scenario.kubelet import Kubelet
from placeproof.scheduler import state, wipe
from placeproof.scheduler.ask import scheduling_failure
from placeproof.scheduler.profiles import BINDER
from placeproof.scheduler.session import Lease, Session


@contextmanager
def opened(lease: Lease, cluster: Cluster) -> Iterator[Live]:
    """Yield a cluster in which pods really bind. Afterwards its control plane is wiped."""
    with lease(cluster) as session:
        session.load(cluster, state.index(cluster.objects), BINDER)
        session.protect_host()
        session.sync(BINDER)
        for component in (components.ACCOUNTS, components.QUOTAS, components.VOLUMES, components.EVICTIONS):
            session.running.ensure(component)
        session.ensure_account("default")
        session.enforce_quotas()
        before = wipe.other_kinds(session.api)
        kubelet = Kubelet(session.plane)
        kubelet.tend()
        try:
            yield Live(lease, session, cluster)
        finally:
            kubelet.rest()
        session.running.stop(components.ACCOUNTS.name)
        wipe.remove(session.api, wipe.other_kinds(session.api) - before)
        session.wipe()


class Live:
    def __init__(self, lease: Lease, session: Session, cluster: Cluster) -> None:
        self._lease = lease
        self._session = session
        self._cluster = cluster
        self.kubeconfig = session.plane.kubeconfig
        self._versions = _versions(self._listing())

    def reach(self, described: Cluster, pod: Pod) -> Reach:
        """Return where a pod could land now. `described` has the remarks about the cluster's files."""
        session = self._session
        wait.until(self._all_tried, "the scheduler to try the pods created so far", session.plane.check)
        listing = self._listing()
        _check_not_running(pod, listing)
        before = self._versions
        self._versions = _versions(listing)
        now = replace(self.cluster(listing), remarks=described.remarks, prepared=True)
        objects = state.index(now.objects)
        session.adopt(now, objects, {kind for kind, _ in before ^ self._versions})
        try:
            # The fast path would not see the pods that the test has created.
            [verdict] = unless_errors(Verdicts(lambda _: nullcontext(session), plain=True).of(now, [pod]))
        finally:
            session.keep_only(objects)  # without the claims that were made for the question
            session.sync(BINDER)
            session.enforce_quotas()
        # Guesses are tried on another control plane, so that the test's own stays as the test left it.
        running = tuple(item for item in listing if item["kind"] == "Pod" and dig(item, "spec", "nodeName"))
        turner = Turner(
            Verdicts(self._lease), Guesses(replace(now, running=running)), checks=False, scores=False
        )
        return Reach(turner.outlooks(pod, verdict))

    def cluster(self, listing: list[Json] | None = None) -> Cluster:
        """Return the nodes and objects that are there now."""
        listing = listing or self._listing()
        nodes = [self._as_described(dump.node(item)) for item in listing if item["kind"] == "Node"]
        objects = tuple(item for item in listing if item["kind"] in APPLIED)
        return replace(self._cluster, nodes=tuple(nodes), objects=objects, running=())

    def _as_described(self, node: Node) -> Node:
        """Give a node back what only the cluster's file says of it."""
        described = self._cluster.by_name.get(node.name)
        if not described:
            return node
        return replace(
            described,
            labels=node.labels,
            allocatable=node.allocatable,
            taints=node.taints,
            cordoned=node.cordoned,
        )

    def _listing(self) -> list[Json]:
        items = wipe.listing(self._session.api, ["Node", "Pod", *APPLIED])
        return [item for item in items if not wipe.is_harness(item)]

    def _all_tried(self) -> bool:
        waiting = self._session.api.items(
            "Pod", fieldSelector="spec.nodeName=,spec.schedulerName=default-scheduler"
        )
        return all(scheduling_failure(pod) or dig(pod, "metadata", "deletionTimestamp") for pod in waiting)


def _check_not_running(pod: Pod, listing: list[Json]) -> None:
    uid = dig(pod.manifest, "metadata", "uid")
    if any(item["metadata"]["uid"] == uid and dig(item, "spec", "nodeName") for item in listing):
        cause = f"{pod.id} is running in this cluster, and would be in its own way"
        raise input_error(
            pod.template.at, cause, "Delete it first, or ask about a copy with no metadata.uid."
        )


def _versions(listing: list[Json]) -> set[tuple[str, str]]:
    return {(item["kind"], item["metadata"]["resourceVersion"]) for item in listing}

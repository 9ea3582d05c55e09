"""A scenario's cluster and pods. After `settle`, nothing more would happen without a step."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from placeproof import admission
from placeproof.admission import Draft, Setup
from placeproof.controlplane import components, wait
from placeproof.controlplane.api import each, url_of
from placeproof.data import Json, dig
from placeproof.model import podspec
from placeproof.model.cluster import Cluster, Node
from placeproof.model.labels import Taint
from placeproof.model.objects import is_unready, name_of
from placeproof.scenario.budgets import Budgets
from placeproof.scenario.kubelet import Kubelet
from placeproof.scenario.owners import Owners
from placeproof.scenario.placing import Placer
from placeproof.scenario.replica import Fate, Replica, from_dump
from placeproof.scheduler import kubelet, manifests, probes, profiles, sentinels, state
from placeproof.scheduler.instance import Ref
from placeproof.scheduler.logs import EvictionLog
from placeproof.scheduler.profiles import BINDER
from placeproof.scheduler.sentinels import HOME
from placeproof.scheduler.session import Session

_PARKED = "placeproof-parked"  # a scheduler that does not exist
# Binding changes these, so the next test gets them new.
_USED_UP = ("PersistentVolume", "PersistentVolumeClaim", "ResourceClaim", "PodDisruptionBudget")
_LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


class Scene:
    def __init__(self, session: Session, cluster: Cluster, favoured: frozenset[str] = frozenset()) -> None:
        """`favoured` are the nodes that win a tie."""
        self.session = session
        self.first_objects = cluster.objects
        self.most_open: dict[str, Node] = {}  # each node so far, with only the taints that it always had
        self._remember(cluster.nodes)
        self.owners = Owners(session)
        self._api = session.api
        self._placer = Placer(session, favoured)
        self._budgets = Budgets(session, cluster.pending)
        self._kubelet = Kubelet(session.plane, session.api)
        self._kubelet_of_placed = Kubelet(session.plane, session.binder_api)
        self._epoch = 0  # counts the changes that a waiting pod could gain from
        self._evictions_in = -1  # the epoch in which evictions were last collected
        self._counted_in = -1  # the epoch in which budgets were last counted
        session.load(cluster, state.index(cluster.objects), BINDER)

        def age(pod: Json) -> tuple[str, bool, str]:
            # The youngest is preempted first, so this is where a tie between victims is broken.
            return str(dig(pod, "status", "startTime")), podspec.node_name(pod) in favoured, name_of(pod)

        self.replicas = [from_dump(pod, session.objects) for pod in sorted(cluster.running, key=age)]
        self._unstarted = list(self.replicas)

    @property
    def nodes(self) -> Mapping[str, Node]:
        return self.session.nodes

    def bound(self) -> list[Replica]:
        return [replica for replica in self.replicas if replica.fate == "bound"]

    def set_nodes(self, nodes: Iterable[Node]) -> None:
        nodes = list(nodes)
        self._remember(nodes)
        self.session.set_nodes(nodes)
        self._epoch += 1

    def _remember(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            before = self.most_open.get(node.name, node)
            taints = tuple(taint for taint in node.taints if taint in before.taints)
            self.most_open[node.name] = replace(
                node, taints=taints, cordoned=node.cordoned and before.cordoned
            )

    def add_objects(self, objects: Mapping[Ref, Json]) -> None:
        if any(self.session.objects.get(key) != item for key, item in objects.items()):
            self.session.keep_only({**self.session.objects, **objects})
            self._epoch += 1

    def let_by(self, probe: Json, checks: Sequence[str]) -> dict[str, frozenset[str]]:
        """Return the nodes on which each check, on its own, accepts a probe now."""
        answers = self.session.ask([(probe, profiles.for_check(check)) for check in checks])
        return {check: answer.nodes for check, answer in zip(checks, answers, strict=True)}

    def admit(self, new: Sequence[tuple[Replica, Sequence[Draft]]], setup: Setup) -> None:
        """Put mutated pods before the API server, one by one.

        Waiting pods count against quotas. So while those judge, the waiting pods stand there unscheduled.
        """
        has_quotas = self.session.has_quotas
        parked = [replica for replica in self.replicas if replica.fate == "waiting" and has_quotas]
        self.session.lift_quotas()
        for replica in parked:
            self._placer.submit(replica, _PARKED)
        for replica, forms in new:
            self.replicas.append(replica)
            replica.take([*admission.validate(self.session, setup, forms[:1]), *forms[1:]])
            if has_quotas and replica.fate != "rejected":
                self._placer.submit(replica, _PARKED)
                if replica.fate == "waiting":
                    parked.append(replica)
        for replica in parked:
            self._placer.withdraw(replica)

    def end(self, replica: Replica, fate: Fate, message: str = "") -> None:
        if replica.fate in ("bound", "gated"):
            self._kubelet.finish({**replica.body, "spec": {"nodeName": replica.node}})
            self._epoch += 1
        replica.fate = fate
        replica.message = message

    def drain(self, names: frozenset[str]) -> None:
        self._count_budgets()
        for replica in self.bound():
            if replica.node not in names or replica.is_daemon:
                continue
            refusal = self._budgets.evict(replica)
            if refusal:
                replica.message = f"the drain was refused: {refusal}"
            else:
                replica.deadline = 0
                self.end(replica, "evicted", "by the drain")

    def settle(self) -> None:
        while True:
            self._collect_evictions()
            waiting = (replica for replica in self.replicas if replica.fate == "waiting")
            due = [replica for replica in waiting if replica.refused_in != self._epoch]
            if not due:
                return
            # The scheduler's own order: by priority, then by age. A new node gets its daemons first.
            for replica in sorted(due, key=lambda replica: (-replica.priority, not replica.is_daemon)):
                self._place(replica)

    def clear(self) -> None:
        self.session.break_ties_with(None)
        self.session.lift_quotas()
        on_workers = [replica for replica in self.bound() if replica.node in self.session.plane.workers]
        each(lambda replica: self.end(replica, "deleted"), on_workers)
        each(self._api.delete, self._placer.created)
        self._budgets.clear()
        self.owners.clear()
        objects = self.session.objects
        self.session.keep_only({key: item for key, item in objects.items() if key[0] not in _USED_UP})

    def _place(self, replica: Replica) -> None:
        refusal = self._kubelet_refusal(replica)
        if refusal:
            replica.fate = "rejected"
            replica.message = refusal
            return
        may_preempt = any(other.priority < replica.priority for other in self.bound())
        if may_preempt:
            self._count_budgets()
        self.session.sync(BINDER)
        pod = self._placer.place(replica, lambda node: self._end_victims(node, replica))
        if not pod:
            replica.refused_in = self._epoch
            return
        if may_preempt:
            self._end_victims(replica.node, replica)
        if podspec.other_system(replica.body, self.nodes[replica.node]):
            self.end(
                replica, "rejected", f"the kubelet of {replica.node} refuses it, on the operating system"
            )
            return
        self._kubelet_of_placed.start(pod)
        self._epoch += 1

    def _kubelet_refusal(self, replica: Replica) -> str:
        """A pod with a nodeName skips the scheduler, but its kubelet repeats some of the checks."""
        node = self.nodes.get(podspec.node_name(replica.body))
        if not node:
            return ""
        probe = kubelet.probe_for(probes.for_pod(replica.body), node)
        # A NoExecute taint is left to the eviction controller, which deletes the pod in any case.
        return kubelet.refusal(replica.body, replace(node, taints=()), self.let_by(probe, kubelet.CHECKS))

    def _end_victims(self, node: str, preemptor: Replica) -> None:
        there = self._api.items("Pod", fieldSelector=f"spec.nodeName={node}")
        alive = {url_of(pod) for pod in there if not dig(pod, "metadata", "deletionTimestamp")}
        for replica in self.bound():
            could_be_victim = replica.node == node and replica.priority < preemptor.priority
            if could_be_victim and url_of(replica.body) not in alive:
                replica.was_preempted = True
                self.end(replica, "preempted", f"by {preemptor.label}")

    def _count_budgets(self) -> None:
        # A dump's pods get their status only now, since only budgets and preemption look at it.
        def resume(aged: tuple[int, Replica]) -> None:
            age, replica = aged
            ready = not is_unready(replica.pod.manifest)
            self._kubelet.start(replica.body, _LONG_AGO + timedelta(seconds=age), ready=ready)

        each(resume, enumerate(self._unstarted))
        self._unstarted = []
        if self._counted_in != self._epoch:
            self._budgets.count(self.replicas)
            self._counted_in = self._epoch

    def _collect_evictions(self) -> None:
        if self._evictions_in == self._epoch:
            return
        self._evictions_in = self._epoch
        tainted = {name for name, node in self.nodes.items() if node.taints and _evicting(node)}
        exposed = [replica for replica in self.bound() if replica.node in tainted or replica.deadline]
        if not exposed:
            return
        names = {replica.node for replica in exposed}
        deadlines = _eviction_deadlines(self.session, [self.nodes[name] for name in names])
        for replica in exposed:
            self._apply_deadline(replica, deadlines.get(replica.key))
        self._evictions_in = self._epoch

    def _apply_deadline(self, replica: Replica, deadline: int | None) -> None:
        if deadline == 0:
            wait.until(partial(self._is_ending, replica), f"{replica.label}'s eviction", self._api.check)
        if not self._is_ending(replica):
            replica.deadline = deadline
            return
        if deadline is None:  # it was cancelled when the pod went
            deadline = replica.deadline or 0
        replica.deadline = deadline
        self.end(replica, "evicted", "by a NoExecute taint")

    def _is_ending(self, replica: Replica) -> bool:
        pod = self._api.get(url_of(replica.body))
        return pod is None or bool(dig(pod, "metadata", "deletionTimestamp"))


def _evicting(node: Node) -> set[Taint]:
    """Return the NoExecute taints that a node has on the plane."""
    taints = (Taint(**taint) for taint in manifests.node(node)["spec"]["taints"])
    return {taint for taint in taints if taint.effect == "NoExecute"}


def _eviction_deadlines(session: Session, nodes: Collection[Node]) -> dict[str, int]:
    """Return each doomed pod's seconds by namespace/name, once the controller has dealt with these nodes."""
    session.running.ensure(components.EVICTIONS)
    log = session.running.reader(components.EVICTIONS.name, EvictionLog)
    api = session.api
    wanted = {node.name: _evicting(node) for node in nodes}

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
    keys = {f"{HOME}/{marker['metadata']['name']}" for marker in markers}
    wait.until(lambda: keys <= log.catch_up().noticed, "the eviction controller to log a pod", api.check)
    each(lambda marker: api.delete(url_of(marker)), markers)
    return log.deadlines

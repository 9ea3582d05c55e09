"""A scenario's cluster and pods. After `settle`, nothing more would happen without a step."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from placeproof.data import Json, dig, place
from placeproof.model.cluster import Cluster, Node
from placeproof.model.objects import is_unready, name_of, namespace_of
from placeproof.model.pod import Pod
from placeproof.model.template import Template
from placeproof.plane import wait
from placeproof.plane.api import each, url_of
from placeproof.probe import manifests, profiles, state
from placeproof.probe.instance import Instance, Ref, ref
from placeproof.probe.profiles import BINDER
from placeproof.probe.session import Session
from placeproof.scenario import evictions
from placeproof.scenario.budgets import SCALABLE, Budgets
from placeproof.scenario.kubelet import Kubelet
from placeproof.scenario.placing import Placer
from placeproof.scenario.replica import Fate, Replica

_PARKED = "placeproof-parked"  # a scheduler that does not exist
_KUBELET_CHECKS = ("resources", "affinity", "ports")


class World:
    def __init__(self, session: Session, cluster: Cluster, favoured: frozenset[str] = frozenset()) -> None:
        self.session, self._api = session, session.api
        self._placer, self._budgets = Placer(session, favoured), Budgets(session, cluster.pending)
        self._kubelet = Kubelet(session.plane)
        self._epoch = 0  # counts changes that a waiting pod could gain from
        self._evictions_in = self._counted_in = -1
        session.load(cluster, state.index(cluster.objects), BINDER)
        session.unload()

        def age(pod: Json) -> tuple[str, bool, str]:
            # The youngest is preempted first, so this is where a tie between victims is broken.
            return str(dig(pod, "status", "startTime")), pod["spec"]["nodeName"] in favoured, name_of(pod)

        self.replicas = [_dumped(pod, session.state.objects) for pod in sorted(cluster.running, key=age)]
        self._unstarted = list(self.replicas)

    @property
    def nodes(self) -> Mapping[str, Node]:
        return self.session.state.nodes

    def bound(self) -> list[Replica]:
        return [replica for replica in self.replicas if replica.fate == "bound"]

    def set_nodes(self, nodes: Iterable[Node]) -> None:
        self.session.state.set_nodes(nodes)
        self._epoch += 1

    def add_objects(self, objects: Mapping[Ref, Json]) -> None:
        self.session.state.add_objects(objects)
        self._epoch += 1

    def let_by(self, pod: Json, checks: Sequence[str]) -> dict[str, frozenset[str]]:
        """The nodes on which each check, on its own, accepts a pod now."""
        spec = {
            key: value for key, value in pod["spec"].items() if key not in ("nodeName", "schedulingGates")
        }
        self.session.state.touch(["Pod"])
        answers = self.session.ask([({**pod, "spec": spec}, profiles.for_check(check)) for check in checks])
        return {check: answer.nodes for check, answer in zip(checks, answers, strict=True)}

    def admit(self, new: Sequence[tuple[Replica, Instance]]) -> None:
        """Waiting pods count against quotas, so while those judge, they stand there unscheduled."""
        counted = bool(self.session.quotas)
        parked = [replica for replica in self.replicas if replica.fate == "waiting" and counted]
        self.session.quotas.lift()
        for replica in parked:
            self._placer.submit(replica, _PARKED)
        for replica, subject in new:
            [reply] = self.session.admit([subject])
            self.replicas.append(replica)
            if not reply.ok:
                replica.fate, replica.message = "rejected", reply.message
                continue
            replica.admitted = reply.body
            if dig(reply.body, "spec", "schedulingGates"):
                replica.fate = "gated"
            if counted:
                self._placer.submit(replica, _PARKED)
                parked += [replica] if replica.fate == "waiting" else []
        for replica in parked:
            self._placer.withdraw(replica)
        self.session.state.touch(["Pod"] if counted else [])

    def end(self, replica: Replica, fate: Fate, message: str = "") -> None:
        if replica.fate in ("bound", "gated"):
            self._kubelet.finish({**replica.body, "spec": {"nodeName": replica.node}})
            # If it is a dump's pod, the next load restores it.
            self.session.state.objects.pop(ref(replica.body), None)
            self.session.state.touch(["Pod"])
            self._epoch += 1
        replica.fate, replica.message = fate, message

    def drain(self, names: frozenset[str]) -> None:
        self._count_budgets()
        for replica in self.bound():
            if replica.node in names and not _is_daemon(replica):
                if refusal := self._budgets.evict(replica):
                    replica.message = f"the drain was refused: {refusal}"
                else:
                    replica.deadline = 0
                    self.end(replica, "evicted", "by the drain")

    def settle(self) -> None:
        while True:
            self._collect_evictions()
            due = [
                each for each in self.replicas if each.fate == "waiting" and each.refused_in != self._epoch
            ]
            if not due:
                return
            # The scheduler's own order: by priority, then by age. A new node gets its daemons first.
            for replica in sorted(due, key=lambda each: (-each.priority, not _is_daemon(each))):
                self._place(replica)

    def clear(self) -> None:
        self.session.prober.break_tie = None
        self.session.quotas.lift()
        real = [replica for replica in self.bound() if replica.node in self.session.plane.workers]
        each(lambda replica: self.end(replica, "deleted"), real)
        each(self._api.delete, self._placer.created)
        self._budgets.clear()
        self.session.state.touch(["Pod"])
        # Binding has changed these, so the next test gets them new.
        self.session.state.drop(
            {"PersistentVolume", "PersistentVolumeClaim", "ResourceClaim", "PodDisruptionBudget"}
        )

    def _place(self, replica: Replica) -> None:
        if refusal := self._kubelet_refusal(replica):
            replica.fate, replica.message = "rejected", refusal
            return
        may_preempt = any(other.priority < replica.priority for other in self.bound())
        if may_preempt:
            self._count_budgets()
        self.session.sync(BINDER)
        if pod := self._placer.place(replica, lambda node: self._end_victims(node, replica)):
            if may_preempt:
                self._end_victims(replica.node, replica)
            self._kubelet.start(pod)
            self._epoch += 1
            if dig(replica.body, "spec", "nodeName"):  # the scheduler has yet to hear of it
                self.session.state.touch(["Pod"])
        else:
            replica.refused_in = self._epoch

    def _kubelet_refusal(self, replica: Replica) -> str:
        """A pod with a nodeName skips the scheduler, but its kubelet repeats some of the checks."""
        if not (node := dig(replica.body, "spec", "nodeName")):
            return ""
        passed = self.let_by(replica.body, _KUBELET_CHECKS)
        failed = [check for check in _KUBELET_CHECKS if node not in passed[check]]
        return f"the kubelet of {node} refuses it, on {' and '.join(failed)}" if failed else ""

    def _end_victims(self, node: str, preemptor: Replica) -> None:
        there = self._api.items("Pod", fieldSelector=f"spec.nodeName={node}")
        alive = {url_of(pod) for pod in there if not dig(pod, "metadata", "deletionTimestamp")}
        for replica in self.bound():
            if (
                replica.node == node
                and replica.priority < preemptor.priority
                and url_of(replica.body) not in alive
            ):
                replica.was_preempted = True
                self.end(replica, "preempted", f"by {preemptor.label}")

    def _count_budgets(self) -> None:
        # A dump's pods get their status only now, since only budgets and preemption look at it.
        start = datetime(2000, 1, 1, tzinfo=UTC)
        unstarted, self._unstarted = list(enumerate(self._unstarted)), []

        def resume(pair: tuple[int, Replica]) -> None:
            age, replica = pair
            ready = not is_unready(replica.pod.manifest)
            self._kubelet.start(replica.body, start + timedelta(seconds=age), ready=ready)

        each(resume, unstarted)
        self.session.state.touch(["Pod"] if unstarted else [])
        if self._counted_in != self._epoch:
            self._budgets.count(self.replicas)
            self._counted_in = self._epoch

    def _collect_evictions(self) -> None:
        if self._evictions_in == self._epoch:
            return
        tainted = {name for name, node in self.nodes.items() if node.taints and evictions.evicting(node)}
        exposed = [replica for replica in self.bound() if replica.node in tainted or replica.deadline]
        if exposed:
            deadlines = evictions.deadlines(
                self.session, [self.nodes[name] for name in {r.node for r in exposed}]
            )
            for replica in exposed:
                deadline = deadlines.get(replica.key)
                if deadline == 0:
                    wait.until(
                        partial(self._is_ending, replica), f"{replica.label}'s eviction", self._api.check
                    )
                if self._is_ending(replica):
                    # With no deadline in the log, it was cancelled when the pod went.
                    replica.deadline = (replica.deadline or 0) if deadline is None else deadline
                    self.end(replica, "evicted", "by a NoExecute taint")
                else:
                    replica.deadline = deadline
        self._evictions_in = self._epoch

    def _is_ending(self, replica: Replica) -> bool:
        pod = self._api.get(url_of(replica.body))
        return pod is None or bool(dig(pod, "metadata", "deletionTimestamp"))


def _dumped(item: Json, loaded: Mapping[Ref, Json]) -> Replica:
    name, node = name_of(item), item["spec"]["nodeName"]
    body = loaded["Pod", namespace_of(item), name]
    owner = body["metadata"]["annotations"].get(manifests.OWNER, "")
    pod = Pod(id=name, workload=name, template=Template(pod=item, kind="Pod", name=name, at=place(item)))
    return Replica(
        f"{namespace_of(item)}/{name}",
        pod,
        body,
        owner=owner if owner.startswith(SCALABLE) else "",
        dumped=True,
        admitted=item,
        fate="bound",
        node=node,
        rivals=frozenset([node]),
        names=[name],
    )


def _is_daemon(replica: Replica) -> bool:
    marked = dig(replica.body, "metadata", "annotations", manifests.DAEMON)
    return replica.pod.template.kind == "DaemonSet" or bool(marked)

"""The controllers' part in a scenario: it makes a workload's replicas, and takes them through admission."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from placeproof import admission, limits
from placeproof.admission import Draft, Setup, with_mutators
from placeproof.admission.selection import select
from placeproof.data import Json
from placeproof.errors import Location, input_error, listed, unless_errors
from placeproof.model import podspec
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.objects import APPLIED
from placeproof.model.pod import Pod
from placeproof.model.remarks import Doubt, Ledger, Remark
from placeproof.model.replicas import first_ordinal
from placeproof.policy.rule import Pods
from placeproof.scenario.owners import SCALABLE
from placeproof.scenario.replica import Replica
from placeproof.scenario.world import Scene
from placeproof.scheduler import probes, state
from placeproof.scheduler.instance import Instance, Ref, check_node, instance, ref


class Starter:
    def __init__(self, world: Scene, seen_by: Callable[[Pod], Sequence[Cluster]], ledger: Ledger) -> None:
        self._world = world
        self._seen_by = seen_by
        self._ledger = ledger
        self._applied = set(map(id, world.first_objects))  # a later step may have replaced them
        self._made: Counter[str] = Counter()
        self.applied_mutators: list[Json] = []  # from `apply` steps
        self.daemons: dict[str, Pod] = {}  # the DaemonSets that run, by the ids of their pods

    def select(self, selector: Pods | None, pods: Sequence[Pod], cluster: Cluster) -> list[Pod]:
        """Return the pods that a selector picks, with the policies that have been applied so far."""
        selection = select(selector, pods, with_mutators(cluster, self.applied_mutators), self._dry_run)
        self._ledger.add(*selection.doubts)
        return selection.pods

    def _dry_run(self, pods: Sequence[Pod]) -> list[list[Draft]]:
        """Admit each pod beside its own workload's objects. They go again, since the pod may never be run."""
        session = self._world.session
        before = dict(session.objects)
        forms = []
        for cluster, group in itertools.groupby(pods, key=lambda pod: self._seen_by(pod)[0]):
            members = list(group)
            self._world.add_objects(self._not_yet_applied(cluster))
            self._add_classes(members)
            setup = self._setup(members[0])
            forms += admission.admit(session, setup, [instance(pod, session.objects) for pod in members])
            session.keep_only(before)
        return forms

    def _add_classes(self, pods: Sequence[Pod]) -> None:
        """A running pod brings the classes that it names, where the cluster lacks them."""
        classes = state.index(*(pod.template.running.classes for pod in pods if pod.template.running))
        self._world.add_objects(
            {key: classes[key] for key in classes if key not in self._world.session.objects}
        )

    def _not_yet_applied(self, cluster: Cluster) -> dict[Ref, Json]:
        return state.index(item for item in cluster.objects if id(item) not in self._applied)

    def run(self, pods: Sequence[Pod], count: int | None, at: Location) -> None:
        """Start `count` replicas of each pod. With no count, start as many as its controller would."""
        world = self._world
        for cluster in dict.fromkeys(self._seen_by(pod)[0] for pod in pods):
            world.add_objects(self._not_yet_applied(cluster))
            self._applied.update(map(id, cluster.objects))
        self._add_classes(pods)
        new: list[tuple[Replica, Instance]] = []
        for pod in pods:
            self._ledger.add(*pod.notes, *pod.template.scenario_notes)
            if len(self._seen_by(pod)) > 1:
                cause = f"{pod.id} is played beside only one of the variants of another workload"
                self._ledger.add(
                    Doubt(Code.SEVERAL_CASES, cause, pod.template.at, "Add isolated: true to that workload.")
                )
            self._delete_replaced(pod)
            pins = self._pins(pod, count, at)
            new += map(self._replica, itertools.repeat(pod), self._free_ordinals(pod), pins)
        unless_errors(subject.error for _, subject in new if subject.error)
        if not new and not any(pod.id in self.daemons for pod in pods):
            cause = f"{listed(pod.id for pod in pods)} would start no pod"
            raise input_error(at, cause, "Give the step a count.")
        world.add_objects({ref(claim): claim for _, subject in new for claim in subject.claims})
        self._admit(new)

    def _admit(self, new: Sequence[tuple[Replica, Instance]]) -> None:
        world = self._world
        for _, group in itertools.groupby(new, key=lambda pair: self._seen_by(pair[0].pod)[0]):
            members = list(group)
            setup = self._setup(members[0][0].pod)
            forms: list[list[Draft]] = [[] for _ in members]
            for draft in admission.mutate(world.session, setup, [subject for _, subject in members]):
                forms[draft.index].append(draft)
            replicas = [replica for replica, _ in members]
            world.admit(list(zip(replicas, forms, strict=True)), setup)
        for replica, _ in new:
            self._ledger.add(*replica.forms[0].notes, *_chance(replica))
            if replica.admitted:
                check_node(replica.pod, replica.admitted, world.nodes)
                owners = world.owners.references(replica.pod.template, replica.admitted)
                replica.body["metadata"]["ownerReferences"] = owners

    def _setup(self, pod: Pod) -> Setup:
        """Return what stands before a pod now, and store the policies of it that the API server applies."""
        session = self._world.session
        cluster = with_mutators(self._seen_by(pod)[0], self.applied_mutators)
        applied = {key: item for key, item in session.objects.items() if key[0] in APPLIED}
        setup = Setup(cluster, applied)
        self._world.add_objects(setup.stored(session.version))
        return setup

    def _delete_replaced(self, pod: Pod) -> None:
        for old in self._world.replicas:
            is_over = old.doomed or old.fate in ("evicted", "preempted", "rejected")
            if old.pod.id == pod.id and is_over:
                self._world.end(old, "deleted")

    def _present(self, pod: Pod) -> Iterator[Replica]:
        return (old for old in self._world.replicas if old.pod.id == pod.id and old.fate != "deleted")

    def _free_ordinals(self, pod: Pod) -> Iterator[int]:
        """A StatefulSet's new pod takes the lowest free ordinal, and with it that ordinal's claims."""
        taken = {old.ordinal for old in self._present(pod)}
        numbers = itertools.count(first_ordinal(pod.template.owner))
        return (number for number in numbers if number not in taken)

    def _pins(self, pod: Pod, count: int | None, at: Location) -> list[str]:
        """Return an entry for each new replica: its node if it is a DaemonSet's, and else nothing."""
        if pod.template.kind == "DaemonSet" and count is None:
            self.daemons[pod.id] = pod
            return self._nodes_without(pod)
        size = count or pod.template.replicas
        if size > limits.REPLICAS:
            cause = f"{pod.id} has over {limits.REPLICAS:,} replicas"
            raise input_error(at, cause, "Give the step a smaller count.")
        return [""] * size

    def _nodes_without(self, daemon: Pod) -> list[str]:
        """The DaemonSet controller goes by the template's taints and affinity, before admission adds any."""
        world = self._world
        subject = instance(daemon, world.session.objects)
        if subject.error:
            raise subject.error
        draft = admission.admit(world.session, self._setup(daemon), [subject])[0][0]
        if draft.refusal:
            return [""]  # one pod, to be rejected
        passed = world.let_by(probes.for_constraints(draft.submitted), ("taint", "affinity"))
        nodes = passed["taint"] & passed["affinity"]
        named = podspec.node_name(draft.submitted)
        if named:
            nodes &= {named}
        return sorted(nodes - {old.node or old.pinned_to for old in self._present(daemon)})

    def _replica(self, pod: Pod, ordinal: int, pinned_to: str) -> tuple[Replica, Instance]:
        self._made[pod.id] += 1
        number = self._made[pod.id]
        name = f"{pod.manifest['metadata']['name']}-{number}" if number > 1 else None
        subject = replace(instance(pod, self._world.session.objects, name, ordinal), pinned_to=pinned_to)
        owner = pod.id if pod.template.kind in SCALABLE else ""
        return Replica(f"{pod.id}#{number}", pod, subject.pod, owner, ordinal, pinned_to), subject


def _chance(replica: Replica) -> list[Remark]:
    """Refuse a pod that Kueue would queue. Return a note if admission could also have ended otherwise."""
    pod = replica.pod
    if any(form.flavor or form.held for form in replica.forms):
        cause = f"{pod.id} would wait in a Kueue queue, and a scenario cannot play queueing"
        raise input_error(
            pod.template.at, cause, "Use a rule: it is judged for every flavor that the pod could get."
        )
    if len(replica.forms) == 1:
        return []
    cause = f"{pod.id} is played in only one of its forms: {replica.forms[0].case}"
    return [Doubt(Code.SEVERAL_CASES, cause, pod.template.at, "Use a rule, which must hold for every form.")]

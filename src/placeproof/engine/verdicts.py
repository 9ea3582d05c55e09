"""Verdicts for pods. Each distinct question is put to Kubernetes once a run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache

from placeproof.data import Json, dig, fingerprint, maps
from placeproof.errors import InputError, Problems
from placeproof.model.cluster import Cluster
from placeproof.model.demands import Demand
from placeproof.model.notes import Note
from placeproof.model.objects import is_dumped, name_of, namespace_of
from placeproof.model.pod import Pod
from placeproof.model.verdict import Checks, Scores, Verdict
from placeproof.plane.api import Reply
from placeproof.probe import profiles, state
from placeproof.probe.ask import Answer, host_size_hint, scheduling_failure
from placeproof.probe.instance import Instance, Ref, check_node, check_provisioning, instance, ordinals, ref
from placeproof.probe.session import Lease, Session
from placeproof.read.formats.rule import CHECKS


@dataclass
class _Memory:
    """What has been answered on one cluster with one set of objects."""

    admissions: dict[str, Reply] = field(default_factory=dict)
    answers: dict[tuple[str, str], Answer] = field(default_factory=dict)
    scores: dict[str, Scores] = field(default_factory=dict)
    host_sized: bool = False


@dataclass
class _Batch:
    """Pods that see the same objects, and so can be asked about together."""

    cluster: Cluster
    objects: Mapping[Ref, Json]
    members: list[tuple[int, Pod, Instance]] = field(default_factory=list)


class Verdicts:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._memories: dict[tuple[str, str], _Memory] = {}
        self._admissions: dict[str, dict[str, Reply]] = {}

    def of(
        self, cluster: Cluster, pods: Sequence[Pod], *, checks: Checks = False, scores: bool = False
    ) -> list[Verdict]:
        names = CHECKS if checks is True else tuple(checks or ())
        found: dict[int, list[Verdict]] = {}
        problems = Problems()
        for key, batch in _batches(cluster, pods).items():
            memory = self._memory(cluster, key, batch)
            self._fill(batch, memory, [profiles.FULL, *map(profiles.for_check, names)], scores)
            for index, pod, subject in batch.members:
                with problems.gather():
                    found.setdefault(index, []).append(
                        _verdict(cluster, batch, memory, pod, subject, names, scores)
                    )
        problems.check()
        return [_united(pod, found[index]) for index, pod in enumerate(pods)]

    def demands(self, cluster: Cluster, pods: Sequence[Pod]) -> list[Demand]:
        """Return the pods as admission leaves them. One that is refused or cannot be judged is left out."""
        try:
            batches = _batches(cluster, pods)
        except InputError:  # it is raised again if a test asks about that pod
            halves = (pods[: len(pods) // 2], pods[len(pods) // 2 :]) if len(pods) > 1 else ()
            return [demand for half in halves for demand in self.demands(cluster, half)]
        demands = []
        for key, batch in batches.items():
            memory = self._memory(cluster, key, batch)
            self._fill(batch, memory, [], scores=False)
            replies = (memory.admissions[subject.submission] for _, _, subject in batch.members)
            objects = tuple(batch.objects.values())
            demands += [Demand(reply.body, objects) for reply in replies if reply.ok]
        return demands

    def _memory(self, cluster: Cluster, key: tuple[str, str], batch: _Batch) -> _Memory:
        if key not in self._memories:
            # Admission does not look at nodes, so clusters that differ only in those share its answers.
            admission = [
                cluster.objects,
                batch.cluster.running,
                sorted(cluster.admission),
                cluster.kubernetes,
            ]
            self._memories[key] = _Memory(self._admissions.setdefault(fingerprint([key[1], admission]), {}))
        return self._memories[key]

    def _fill(self, batch: _Batch, memory: _Memory, wanted: list[str], scores: bool) -> None:
        with ExitStack() as stack:

            @cache
            def session() -> Session:
                leased = stack.enter_context(self._lease(batch.cluster))
                leased.load(batch.cluster, batch.objects)
                memory.host_sized = bool(leased.plane.workers)
                return leased

            subjects = [subject for _, _, subject in batch.members]
            if new := {
                each.submission: each for each in subjects if each.submission not in memory.admissions
            }:
                memory.admissions.update(zip(new, session().admit(new.values()), strict=True))
            asked = {
                each.question: each.pod
                for each in subjects
                if _reaches_scheduler(memory.admissions[each.submission])
            }
            if keys := [(key, name) for key in asked for name in wanted if (key, name) not in memory.answers]:
                answers = session().ask([(asked[key], name) for key, name in keys])
                memory.answers.update(zip(keys, answers, strict=True))
            for key in asked if scores else ():
                if key not in memory.scores:
                    several = len(memory.answers[key, profiles.FULL].nodes) > 1
                    memory.scores[key] = session().scores(asked[key]) if several else {}


def _batches(cluster: Cluster, pods: Sequence[Pod]) -> dict[tuple[str, str], _Batch]:
    batches: dict[tuple[str, str], _Batch] = {}
    known: dict[int, tuple[dict[Ref, Json], str]] = {}
    problems = Problems()
    for index, pod in enumerate(pods):
        with problems.gather():
            if id(pod.objects) not in known:
                known[id(pod.objects)] = state.index(cluster.objects, pod.objects), fingerprint(pod.objects)
            objects, signature = known[id(pod.objects)]
            seen = without_itself(cluster, pod)
            for subject in (instance(pod, objects, ordinal=number) for number in ordinals(pod, objects)):
                key = (seen.key, signature + (fingerprint(subject.claims) if subject.claims else ""))
                if key not in batches:
                    batches[key] = _Batch(seen, objects | {ref(claim): claim for claim in subject.claims})
                batches[key].members.append((index, pod, subject))
    problems.check()
    return batches


def without_itself(cluster: Cluster, pod: Pod) -> Cluster:
    """A dumped pod is asked afresh, so it must not be in its own way."""
    if not cluster.running or not is_dumped(pod.manifest):
        return cluster
    own = (namespace_of(pod.manifest), name_of(pod.manifest))
    others = tuple(other for other in cluster.running if (namespace_of(other), name_of(other)) != own)
    return cluster if len(others) == len(cluster.running) else replace(cluster, running=others)


def _united(pod: Pod, replicas: list[Verdict]) -> Verdict:
    """A template can land wherever any of its replicas can."""
    widest = max(replicas, key=lambda each: len(each.nodes))
    others = (each for each in replicas if each is not widest)
    if all(each.nodes == widest.nodes and each.checks == widest.checks for each in others):
        return widest
    checks = {
        name: frozenset[str]().union(*((each.checks or {})[name] for each in replicas))
        for name in widest.checks or ()
    }
    stuck = ", and one can land nowhere" if not all(each.nodes for each in replicas) else ""
    note = f"{pod.id}: its replicas have different volumes{stuck}; it is eligible where any of them is"
    nodes = widest.nodes.union(*(each.nodes for each in replicas))
    scores = widest.scores if nodes == widest.nodes else None
    return replace(
        widest,
        nodes=nodes,
        checks=checks or None,
        scores=scores,
        notes=(*widest.notes, Note("replicas-differ", note)),
    )


def _reaches_scheduler(reply: Reply) -> bool:
    return (
        reply.ok
        and not dig(reply.body, "spec", "nodeName")
        and not dig(reply.body, "spec", "schedulingGates")
    )


def _verdict(
    cluster: Cluster,
    batch: _Batch,
    memory: _Memory,
    pod: Pod,
    subject: Instance,
    checks: Sequence[str],
    scores: bool,
) -> Verdict:
    reply = memory.admissions[subject.submission]
    if not reply.ok:
        return Verdict(outcome="rejected", message=reply.message, cluster=cluster)
    admitted = reply.body
    if node := dig(admitted, "spec", "nodeName"):
        check_node(pod, admitted, cluster.by_name)
        note = f"{pod.id} has a nodeName, so it bypasses the scheduler and goes to {node} whatever its taints"
        return Verdict(
            outcome="bypassed",
            nodes=frozenset([node]),
            cluster=cluster,
            admitted=admitted,
            notes=(Note("node-name", note),),
        )
    if gates := maps(admitted, "spec", "schedulingGates"):
        message = (scheduling_failure(admitted) or {}).get("message", "")
        note = f"{pod.id} waits on the scheduling gate {gates[0]['name']}"
        return Verdict(
            outcome="gated", message=message, cluster=cluster, admitted=admitted, notes=(Note("gated", note),)
        )
    answer, notes = memory.answers[subject.question, profiles.FULL], []
    message = "" if answer.nodes else answer.message
    if "unbound immediate PersistentVolumeClaims" in message:
        notes.append(Note("unbound-claim", check_provisioning(pod, subject, batch.objects)))
    if memory.host_sized and (hint := host_size_hint(answer.message)):
        notes.append(Note("host-size", f"{pod.id}: {hint}"))
        message = message and f"{message} ({hint})"
    return Verdict(
        outcome="schedulable" if answer.nodes else "unschedulable",
        nodes=answer.nodes,
        message=message,
        cluster=cluster,
        admitted=admitted,
        checks={each: memory.answers[subject.question, profiles.for_check(each)].nodes for each in checks}
        if checks
        else None,
        scores=memory.scores[subject.question] if scores else None,
        notes=tuple(notes),
    )

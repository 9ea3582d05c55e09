"""Sorts pods into batches that see the same objects, and so can be asked about together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from placeproof.admission import Setup, with_mutators
from placeproof.data import Json, fingerprint
from placeproof.errors import Problems
from placeproof.model import queues
from placeproof.model.cluster import Cluster
from placeproof.model.objects import is_dumped, name_of, namespace_of
from placeproof.model.pod import Pod
from placeproof.scheduler import state
from placeproof.scheduler.instance import Instance, Ref, instance, ordinals, ref


class Member(NamedTuple):
    position: int  # among the pods that were asked about
    pod: Pod
    subject: Instance


@dataclass
class Batch:
    setup: Setup
    signature: str  # of the workload's objects
    members: list[Member] = field(default_factory=list)


class _Seen(NamedTuple):
    """The objects that some pods see."""

    objects: dict[Ref, Json]
    signature: str  # of those that are the workload's own
    kept: object  # what the key names by its id, so that no other object can get that id


class _Replicas(NamedTuple):
    subjects: list[Instance]
    kueue: queues.Claim | None  # what says that the pod waits in one of Kueue's queues
    kept: Pod


class Batcher:
    """Rules ask about the same pods again and again, so what is worked out for a pod is kept."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, ...], _Seen] = {}
        self._replicas: dict[tuple[int, int], _Replicas] = {}

    def batches(self, cluster: Cluster, pods: Sequence[Pod]) -> list[Batch]:
        batches: dict[tuple[str, str], Batch] = {}
        problems = Problems()
        for position, pod in enumerate(pods):
            with problems.gather():
                seen = self._seen_by(pod, cluster)
                replicas = self._replicas_of(pod, seen)
                around = without_itself(cluster, pod)
                for subject in replicas.subjects:
                    signature = seen.signature + (fingerprint(subject.claims) if subject.claims else "")
                    key = (around.key, signature)
                    if key not in batches:
                        objects = seen.objects | {ref(claim): claim for claim in subject.claims}
                        batches[key] = Batch(Setup(with_mutators(around, pod.mutators), objects), signature)
                    if replicas.kueue and not batches[key].setup.queues.are_given:
                        raise queues.cannot_judge(pod.id, pod.template, replicas.kueue)
                    batches[key].members.append(Member(position, pod, subject))
        problems.check()
        return list(batches.values())

    def _seen_by(self, pod: Pod, cluster: Cluster) -> _Seen:
        holdings = (cluster.objects, pod.objects, pod.mutators)
        key = tuple(map(id, holdings))
        if key not in self._seen:
            objects = state.index(cluster.objects, pod.objects)
            self._seen[key] = _Seen(objects, fingerprint([pod.objects, pod.mutators]), holdings)
        return self._seen[key]

    def _replicas_of(self, pod: Pod, seen: _Seen) -> _Replicas:
        key = (id(pod), id(seen))
        if key not in self._replicas:
            subjects = [
                instance(pod, seen.objects, ordinal=ordinal) for ordinal in ordinals(pod, seen.objects)
            ]
            claims = () if pod.judge_as else queues.claims_of(pod.template)
            kueue = next((claim for claim in claims if claim.system == "Kueue"), None)
            self._replicas[key] = _Replicas(subjects, kueue, pod)
        return self._replicas[key]


def without_itself(cluster: Cluster, pod: Pod) -> Cluster:
    """Return a cluster without a dumped pod, which must not be in its own way when it is asked afresh."""
    if not cluster.running or not is_dumped(pod.manifest):
        return cluster
    own = (namespace_of(pod.manifest), name_of(pod.manifest))
    others = tuple(other for other in cluster.running if (namespace_of(other), name_of(other)) != own)
    return cluster if len(others) == len(cluster.running) else replace(cluster, running=others)

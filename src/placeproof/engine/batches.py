"""Sorts pods into batches that see the same objects, and so can be asked about together."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from placeproof.admission import Setup
from placeproof.data import Json, fingerprint
from placeproof.engine.alternatives import Sight, Sights
from placeproof.engine.relaxing import without_mutators, without_validators
from placeproof.errors import InputError
from placeproof.model import podspec, queues
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Pod
from placeproof.model.remarks import Doubt, doubts_in
from placeproof.model.template import Claim
from placeproof.model.unread import refused
from placeproof.scheduler import state
from placeproof.scheduler.instance import Instance, Ref, instance, ordinals, ref

_VOLUMES = ("PersistentVolume", "PersistentVolumeClaim")
# A pod can be judged without these. It cannot without a class that it names.
_DISPENSABLE = (
    *_VOLUMES,
    "StorageClass",
    "ResourceQuota",
    "PodDisruptionBudget",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
)


class Member(NamedTuple):
    position: int  # among the pods that were asked about
    pod: Pod
    subject: Instance
    sight: Sight


@dataclass
class Batch:
    setup: Setup
    signature: str  # of the objects that it has, and its cluster has not
    members: list[Member] = field(default_factory=list)
    refused: tuple[Doubt, ...] = ()  # about the objects that have been taken out

    def without_refused(self, error: InputError) -> Batch | None:
        """Return the batch without the objects that an error points at, if it can do without those."""
        objects = self.setup.objects
        any_will_do = self.setup.cluster.is_discovered
        dispensable = (item for item in objects.values() if any_will_do or item["kind"] in _DISPENSABLE)
        doubts = doubts_in(refused(dispensable, [error]))
        gone = {ref(doubt.left_out.content) for doubt in doubts if doubt.left_out and doubt.left_out.content}
        if not gone:
            return None
        setup = Setup(self.setup.cluster, {key: item for key, item in objects.items() if key not in gone})
        return Batch(
            setup, self.signature + fingerprint(sorted(gone)), self.members, (*self.refused, *doubts)
        )


class _Seen(NamedTuple):
    """The objects that some pods see."""

    objects: dict[Ref, Json]
    signature: str  # of how they differ from the cluster's
    kept: object  # what the key names by its id, so that no other object can get that id


class _Replicas(NamedTuple):
    subjects: list[Instance]
    kueue: Claim | None  # what says that the pod waits in one of Kueue's queues
    kept: Pod


class Batcher:
    """Rules ask about the same pods again and again, so what is worked out for a pod is kept."""

    def __init__(self) -> None:
        self.sights = cache(Sights)
        self._seen: dict[Hashable, _Seen] = {}
        self._replicas: dict[tuple[int, int], _Replicas] = {}

    def batches(self, cluster: Cluster, pods: Sequence[Pod], errors: dict[int, InputError]) -> list[Batch]:
        """Return the batches. A pod that the scheduler cannot judge also gets an error at its position."""
        batches: dict[tuple[str, str], Batch] = {}
        sights = self.sights(cluster)
        for position, pod in enumerate(pods):
            try:
                for sight in sights.of(pod):
                    if error := self._add(position, pod, sight, batches):
                        errors[position] = error
            except InputError as error:
                errors[position] = error
        return list(batches.values())

    def _add(
        self, position: int, pod: Pod, sight: Sight, batches: dict[tuple[str, str], Batch]
    ) -> InputError | None:
        error = None
        seen = self._seen_by(pod, sight.cluster)
        replicas = self._replicas_of(pod, seen)
        around = sight.cluster.without(pod.manifest)
        for subject in replicas.subjects:
            signature = seen.signature + (fingerprint(subject.claims) if subject.claims else "")
            key = (around.key, signature)
            if key not in batches:
                objects = seen.objects | {ref(claim): claim for claim in subject.claims}
                batches[key] = Batch(Setup(around, objects), signature)
            batches[key].members.append(Member(position, pod, subject, sight))
            error = subject.error
            if replicas.kueue and not pod.template.running and not batches[key].setup.queues.are_given:
                error = error or queues.cannot_judge(pod.id, pod.template, replicas.kueue)
        return error

    def _seen_by(self, pod: Pod, cluster: Cluster) -> _Seen:
        """A pod with no volume is shown none, since waiting for claims to bind is slow."""
        has_volumes = not cluster.objects or cluster.may_add_volumes or _has_volumes(pod)
        moved = fingerprint(pod.moved_claims) if pod.moved_claims else ""
        classes = pod.template.running.classes if pod.template.running else ()
        key = (
            id(cluster.objects),
            has_volumes,
            moved,
            pod.is_exempt,
            bool(pod.template.running),
            id(classes),
        )
        if key not in self._seen:
            items = [item for item in cluster.objects if has_volumes or item["kind"] not in _VOLUMES]
            signature = f"{len(items)}{moved}"
            if pod.is_exempt and (lenient := list(without_validators(items))) != items:
                items = lenient
                signature += " exempt"
            if pod.template.running and (plain := list(without_mutators(items))) != items:
                items = plain
                signature += " running"
            # The cluster's own class of a name comes last, and so wins.
            objects = state.index(classes, items, pod.moved_claims)
            signature += fingerprint(classes) if classes else ""
            self._seen[key] = _Seen(objects, signature, (cluster.objects, classes))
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


def _has_volumes(pod: Pod) -> bool:
    volumes = podspec.volumes(pod.manifest)
    return bool(pod.template.claims) or any(
        "persistentVolumeClaim" in own or "ephemeral" in own for own in volumes
    )

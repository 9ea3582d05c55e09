"""Sorts a dump's pods into groups: the replicas of one owner that are placed alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from placeproof.data import Json, dig, fingerprint, mapping, text_at
from placeproof.model import podspec
from placeproof.model.objects import is_builtin_workload, name_of, namespace_of
from placeproof.model.owners import Owner, Owners
from placeproof.workloads.running import replacements

# Operators write a pod's role in one of these. Reports and selectors know it by the same word.
_ROLE_LABELS = (
    "spark-role",
    "dask.org/component",
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "jobset.sigs.k8s.io/replicatedjob-name",
)


@dataclass
class Group:
    made: Json  # the pod that would replace one of them
    owners: tuple[Owner, ...]
    above: tuple[Json | None, ...]  # those owners, where the dump has them
    replicas: list[Json] = field(default_factory=list)

    @property
    def is_daemon(self) -> bool:
        return bool(self.owners) and self.owners[0][0] == "DaemonSet"

    @property
    def top(self) -> Owner:
        """An operator's DaemonSet is one like any other, and rules leave those out by their kind."""
        if not self.owners:
            return "Pod", name_of(self.made)
        return self.owners[0] if self.is_daemon else self.owners[-1]

    @property
    def controller(self) -> Json | None:
        """The object whose template they were made from, if the dump has it."""
        own = self.above[0] if self.above else None
        return own if own and is_builtin_workload(own) else None

    @property
    def role(self) -> tuple[str, bool]:
        """Their role, and whether they are Ray's workers."""
        labels = podspec.labels(self.made)
        if labels.get("ray.io/node-type") == "head":
            return "head", False
        if labels.get("ray.io/node-type") == "worker":
            return labels.get("ray.io/group") or "worker", True
        names = (container.get("name") for container in podspec.containers(self.made))
        if [kind for kind, _ in self.owners[:2]] == ["Job", "RayJob"] or "ray-job-submitter" in names:
            return "submitter", False
        return next((labels[key].lower() for key in _ROLE_LABELS if labels.get(key)), "main"), False


def grouped(pods: Sequence[Json], owners: Owners, storage: Owners) -> list[Group]:
    groups: dict[str, Group] = {}
    previous: Json = {}
    key = ""
    for pod in sorted(pods, key=lambda pod: (namespace_of(pod), name_of(pod))):
        if _is_twin(pod, previous):
            groups[key].replicas.append(pod)
            continue
        previous = pod
        above = owners.above(pod)
        objects = tuple(owners.find(pod, owner) for owner in above)
        made = replacements.of(pod, above, objects[0] if objects else None)
        volumes = [_volume_key(volume, pod, storage) for volume in podspec.volumes(made)]
        metadata = made["metadata"] | {"labels": replacements.lasting_labels(pod)}
        kinds = [kind for kind, _ in above]
        # An operator may have several controllers, each with its own template and replicas.
        keepers = [owner for owner in above if owner[0] in ("Deployment", "StatefulSet", "DaemonSet")]
        key = fingerprint([kinds, keepers, metadata, made["spec"] | {"volumes": volumes}])
        if key not in groups:
            groups[key] = Group(made, above, objects)
        groups[key].replicas.append(pod)
    return list(groups.values())


def _is_twin(pod: Json, other: Json) -> bool:
    """Return whether two replicas differ only in their name and their node, as most in a snapshot do."""
    one, two = (mapping(own, "metadata") | {"name": ""} for own in (pod, other))
    if one != two or not one.get("ownerReferences"):
        return False
    return mapping(pod, "spec") | {"nodeName": ""} == mapping(other, "spec") | {"nodeName": ""}


def _volume_key(volume: Json, pod: Json, storage: Owners) -> object:
    """Each replica may have a claim of its own. Two claims are alike if they tie a pod to the same nodes."""
    name = text_at(volume, "persistentVolumeClaim", "claimName")
    if not name:
        return volume
    claim = mapping(storage.find(pod, ("PersistentVolumeClaim", name)), "spec")
    bound = storage.find({}, ("PersistentVolume", str(claim.get("volumeName"))))
    if not bound:
        return claim | {"volumeName": bool(claim.get("volumeName"))}
    return [podspec.labels(bound), dig(bound, "spec", "nodeAffinity"), dig(bound, "spec", "csi", "driver")]

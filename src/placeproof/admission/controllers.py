"""The objects that stand between a workload and its pod. Policies can change each of them."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import Any

from placeproof.admission.draft import Draft
from placeproof.data import Json, copy, dig, mapping, plain, text_at
from placeproof.model import podspec, queues
from placeproof.model.objects import is_dumped, name_of, namespace_of
from placeproof.model.shapes import child
from placeproof.model.template import Template
from placeproof.scheduler import manifests

_UID = "00000000-0000-0000-0000-000000000000"
_API_VERSIONS = {
    "Job": "batch/v1",
    "PyTorchJob": "kubeflow.org/v1",
    "RayJob": "ray.io/v1",
    "RayCluster": "ray.io/v1",
    "JobSet": "jobset.x-k8s.io/v1alpha2",
    "SparkApplication": "sparkoperator.k8s.io/v1beta2",
}
# What a controller creates on the way to its pods, by kind, or by kind and role.
_BETWEEN: dict[str | tuple[str, str], tuple[str, ...]] = {
    "Deployment": ("ReplicaSet",),
    "Rollout": ("ReplicaSet",),
    "CronJob": ("Job",),
    "ScaledJob": ("Job",),
    "JobSet": ("Job",),
    "TrainJob": ("JobSet", "Job"),
    ("MPIJob", "launcher"): ("Job",),
    ("RayJob", "submitter"): ("Job",),
    "RayJob": ("RayCluster",),
    "RayService": ("RayCluster",),
    ("RayCronJob", "submitter"): ("RayJob", "Job"),
    "RayCronJob": ("RayJob", "RayCluster"),
    "ScheduledSparkApplication": ("SparkApplication",),
    "LeaderWorkerSet": ("StatefulSet",),
    "Notebook": ("StatefulSet",),
    "InferenceService": ("Deployment", "ReplicaSet"),
    "Service": ("Deployment", "ReplicaSet"),  # Knative's
}
MOST_LEVELS = 3
# These give their own labels to what they create, by the two kinds.
_HAND_DOWN_LABELS = (
    ("ScaledJob", "Job"),
    ("RayJob", "RayCluster"),
    ("RayService", "RayCluster"),
    ("ScheduledSparkApplication", "SparkApplication"),
)
# These give their own name to what they create. Any other adds a suffix.
_HAND_DOWN_NAME = (
    ("TrainJob", "JobSet"),
    ("RayJob", "Job"),
    ("LeaderWorkerSet", "StatefulSet"),
    ("Notebook", "StatefulSet"),
)
# These leave a pod's name to the API server, which makes one up only after the mutating policies have run.
_LEAVE_NAME_OPEN = ("ReplicaSet", "ReplicationController", "DaemonSet", "Job", "RayCluster")


def at_level(draft: Draft, level: int) -> Json | None:
    """Return one of the objects above a pod, if it has so many. Level 0 is the workload's own object."""
    template = draft.subject.template
    if _kind(template) == "Pod" or (template.source and is_dumped(template.source)):
        return None  # a dumped controller has been through admission
    if level == 0:
        return _submitted(draft.source) if draft.source else None
    kinds = _between(template)
    return _made_for(draft, level) if level <= len(kinds) else None


def above(draft: Draft) -> list[Json]:
    """Return the objects above a pod, from the workload's own down, as policies have left them."""
    template = draft.subject.template
    if _kind(template) == "Pod":
        return []
    top = draft.source
    if not top:  # Flyte creates the job
        top = manifests.bare(template.kind, template.name, version=_reference(draft, 0)["apiVersion"])
        top["metadata"]["labels"] = (
            podspec.labels(draft.pod) if template.job_labels is None else template.job_labels
        )
    seen = {item["kind"]: item for item in draft.controllers}
    kinds = enumerate(_between(template), start=1)
    return [top, *(seen.get(kind) or _made_for(draft, level) for level, kind in kinds)]


def as_created(draft: Draft) -> Json:
    """Return a pod as its controller submits it. Policies select on its name and its owner."""
    pod: Json = plain(draft.pod)
    template = draft.subject.template
    metadata = pod["metadata"]
    metadata["namespace"] = namespace_of(pod)
    if "schedulerName" in mapping(
        template.pod, "spec"
    ):  # `judgeAs` has taken it out, and policies may read it
        pod["spec"].setdefault("schedulerName", template.pod["spec"]["schedulerName"])
    if _kind(template) == "Pod":
        own = mapping(template.pod, "metadata")
        metadata |= plain({key: own[key] for key in ("generateName", "ownerReferences") if own.get(key)})
        if draft.source and not dig(draft.source, "metadata", "name"):
            del metadata["name"]
        return pod
    owner = _reference(draft, len(_between(template)))
    metadata["ownerReferences"] = [owner]
    if owner["kind"] in _LEAVE_NAME_OPEN:
        start = metadata["name"] if owner["kind"] == "RayCluster" else owner["name"]
        metadata["generateName"] = f"{start[:200]}-"
        del metadata["name"]
    elif owner["kind"] == "StatefulSet":
        metadata |= {"name": f"{template.name}-{draft.subject.ordinal}", "generateName": f"{template.name}-"}
    else:
        metadata["name"] = f"{metadata['name'][:200]}-xxxxx"
    return pod


def named(item: Json) -> Json:
    """Return an object with the name that the API server has made up by the time of validation."""
    metadata = item["metadata"]
    if "name" in metadata:
        return item
    return {**item, "metadata": {**metadata, "name": f"{metadata['generateName']}xxxxx"}}


def as_judged(created: Json, draft: Draft) -> Json:
    """Undo `as_created`."""
    pod = manifests.fresh(created)
    pod["metadata"]["name"] = draft.pod["metadata"]["name"]
    return pod


def carried(old: Any, new: Any, target: Any, key: str = "") -> Any:
    """Return `target` with the change from `old` to `new`. It keeps what its controller has added to it."""
    if old == new:
        return target
    if isinstance(new, dict) and isinstance(target, dict):
        result = {name: value for name, value in target.items() if name in new or name not in mapping(old)}
        for name, value in new.items():
            before = mapping(old).get(name)
            if before != value:
                result[name] = carried(before, value, target.get(name), name)
        return result
    if not (isinstance(new, list) and isinstance(target, list)):
        return new
    old = old or []
    if key == "tolerations":
        kept = [own for own in new if own in target or own not in old]
        return kept + [own for own in target if own not in old and own not in new]
    if key in ("containers", "initContainers", "volumes"):
        return _carried_by_name(*map(_by_name, (old, new, target)))
    return new


def _carried_by_name(old: Json, new: Json, target: Json) -> list[Json]:
    return list(carried(old, new, target).values())


def _by_name(entries: list[Any]) -> Json:
    return {str(mapping(entry).get("name")): entry for entry in entries}


def pinned(draft: Draft) -> Draft:
    """The DaemonSet controller replaces a pod's required node affinity with the name of its node."""
    if not draft.subject.pinned_to:
        return draft
    pod = copy(draft.pod)
    field = {"key": "metadata.name", "operator": "In", "values": [draft.subject.pinned_to]}
    required = child(child(child(pod["spec"], "affinity"), "nodeAffinity"), podspec.REQUIRED)
    required["nodeSelectorTerms"] = [{"matchFields": [field]}]
    return replace(draft, pod=pod)


def _kind(template: Template) -> str:
    """Return the kind of the object that makes a pod. A workflow's pod may come from one that it creates."""
    return str(template.source["kind"]) if template.source else template.kind


def _between(template: Template) -> tuple[str, ...]:
    return _BETWEEN.get((_kind(template), template.role)) or _BETWEEN.get(_kind(template), ())


def _submitted(source: Json) -> Json:
    item: Json = plain(manifests.fresh(source))
    item["metadata"]["namespace"] = namespace_of(source)
    if not dig(source, "metadata", "name"):
        item["metadata"]["generateName"] = str(source["metadata"]["generateName"])
        del item["metadata"]["name"]
    return item


def _reference(draft: Draft, level: int) -> Json:
    """Return an ownerReference to one of the objects above a pod."""
    template = draft.subject.template
    kinds = (_kind(template), *_between(template))[: level + 1]
    name = name_of(template.source) if template.source else template.name
    if any(pair not in _HAND_DOWN_NAME for pair in pairwise(kinds)):
        name = f"{name[:57].rstrip('.-')}-xxxxx"
    version = _API_VERSIONS.get(kinds[-1], "apps/v1")
    if level == 0 and draft.source:
        version = draft.source["apiVersion"]
    return {"apiVersion": version, "kind": kinds[-1], "name": name, "uid": _UID, "controller": True}


def _made_for(draft: Draft, level: int) -> Json:
    """Return the object that a controller would make. That of a custom kind is only a shell."""
    own = _reference(draft, level)
    kind = own["kind"]
    labels = plain(podspec.labels(draft.pod)) or {"placeproof/owner": "true"}
    metadata = {key: plain(value) for key, value in draft.pod["metadata"].items() if key == "annotations"}
    template = {"metadata": {**metadata, "labels": labels}, "spec": plain(draft.pod["spec"])}
    item = manifests.bare(kind, own["name"], namespace_of(draft.pod), own["apiVersion"])
    item["metadata"]["ownerReferences"] = [_reference(draft, level - 1)]
    if handed_down := _labels_of(kind, draft):
        item["metadata"]["labels"] = handed_down
    if kind == "Job":
        job = plain(mapping(draft.source, "spec", "jobTemplate")) if level == 1 else {}
        item["metadata"] = mapping(job, "metadata") | item["metadata"]
        item["spec"] = mapping(job, "spec") | {"template": template}
        template["spec"].setdefault("restartPolicy", "Never")
        for key in ("job-name", "batch.kubernetes.io/job-name"):  # the API server adds these
            labels.pop(key, None)
    elif kind not in _API_VERSIONS:
        item["metadata"]["labels"] = dict(labels)
        item["spec"] = {"selector": {"matchLabels": dict(labels)}, "template": template}
    return item


def _labels_of(kind: str, draft: Draft) -> Json:
    """Return the labels that a custom resource gives to an object that it creates."""
    template = draft.subject.template
    if (_kind(template), kind) in _HAND_DOWN_LABELS:
        kept_back = text_at(draft.source, "metadata", "annotations", "scaledjob.keda.sh/job-excluded-labels")
        labels = podspec.labels(draft.source or {})
        return {key: labels[key] for key in labels if key not in map(str.strip, kept_back.split(","))}
    # Of the labels of a replicated job, or of a TrainJob's JobSet, the renderer keeps only the queue.
    claim = template.queue
    if claim and claim.system == "Kueue" and claim.queue:
        return {queues.QUEUE_LABEL: claim.queue}
    return {}

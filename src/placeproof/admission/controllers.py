"""The objects that stand between a workload and its pod. Policies can change each of them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from placeproof.admission.draft import Draft
from placeproof.data import Json, copy, mapping, plain
from placeproof.model import podspec
from placeproof.model.objects import is_dumped, namespace_of
from placeproof.model.shapes import child
from placeproof.model.template import Template
from placeproof.scheduler import manifests

_UID = "00000000-0000-0000-0000-000000000000"
_API_VERSIONS = {"Job": "batch/v1", "RayCluster": "ray.io/v1", "JobSet": "jobset.x-k8s.io/v1alpha2"}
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
    "LeaderWorkerSet": ("StatefulSet",),
    "Notebook": ("StatefulSet",),
    "InferenceService": ("Deployment", "ReplicaSet"),
    "Service": ("Deployment", "ReplicaSet"),  # Knative's
}
MOST_LEVELS = 3


def at_level(draft: Draft, level: int) -> Json | None:
    """Return one of the objects above a pod, if it has so many. Level 0 is the workload's own object."""
    template = draft.subject.template
    if template.kind == "Pod" or (template.source and is_dumped(template.source)):
        return None  # a dumped controller has been through admission
    if level == 0:
        return _submitted(draft.source) if draft.source else None
    kinds = _between(template)
    return _made_for(draft, kinds[level - 1]) if level <= len(kinds) else None


def as_created(draft: Draft) -> Json:
    """Return a pod with the name and the owner that its controller gives it. Policies select on those."""
    pod: Json = plain(draft.pod)
    template = draft.subject.template
    metadata = pod["metadata"]
    metadata["namespace"] = namespace_of(pod)
    if "schedulerName" in mapping(
        template.pod, "spec"
    ):  # `judgeAs` has taken it out, and policies may read it
        pod["spec"].setdefault("schedulerName", template.pod["spec"]["schedulerName"])
    if template.kind == "Pod":
        own = mapping(template.pod, "metadata")
        metadata |= plain({key: own[key] for key in ("generateName", "ownerReferences") if own.get(key)})
        return pod
    kind = (template.kind, *_between(template))[-1]
    name = metadata["name"][:200]
    if kind == "StatefulSet":
        metadata["name"] = f"{template.name}-{draft.subject.ordinal}"
    else:
        metadata |= {"name": f"{name}-xxxxx", "generateName": f"{name}-"}
    version = _API_VERSIONS.get(kind, "apps/v1")
    if kind == template.kind and draft.source:
        version = draft.source["apiVersion"]
    owner = {"apiVersion": version, "kind": kind, "name": template.name, "uid": _UID, "controller": True}
    metadata["ownerReferences"] = [owner]
    return pod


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


def _between(template: Template) -> tuple[str, ...]:
    return _BETWEEN.get((template.kind, template.role)) or _BETWEEN.get(template.kind, ())


def _submitted(source: Json) -> Json:
    item: Json = plain(manifests.fresh(source))
    item["metadata"]["namespace"] = namespace_of(source)
    return item


def _made_for(draft: Draft, kind: str) -> Json:
    """Return the object that a controller would make. That of a custom kind is only a shell."""
    labels = plain(podspec.labels(draft.pod)) or {"placeproof/owner": "true"}
    metadata = {key: plain(value) for key, value in draft.pod["metadata"].items() if key == "annotations"}
    template = {"metadata": {**metadata, "labels": labels}, "spec": plain(draft.pod["spec"])}
    item = manifests.bare(
        kind, draft.subject.template.name, namespace_of(draft.pod), _API_VERSIONS.get(kind, "apps/v1")
    )
    if kind == "Job":
        job = plain(mapping(draft.source, "spec", "jobTemplate"))
        item["metadata"] = mapping(job, "metadata") | item["metadata"]
        item["spec"] = mapping(job, "spec") | {"template": template}
        template["spec"].setdefault("restartPolicy", "Never")
    elif kind not in _API_VERSIONS:
        item["metadata"]["labels"] = dict(labels)
        item["spec"] = {"selector": {"matchLabels": dict(labels)}, "template": template}
    return item

"""The form in which a discovered pod is judged by `never` and `only`, if it lands nowhere as it is written.

What stops it here may not stop it for good: a policy has exemptions, and a class may come from unread code.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from placeproof.data import Json, copy, mapping
from placeproof.files import stand_ins
from placeproof.model import api_types, podspec
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.objects import name_of
from placeproof.model.pod import Pod
from placeproof.model.remarks import Caution, Doubt, Effect, Remark, settled
from placeproof.model.unread import sets_defaults

_ENFORCED_LEVEL = "pod-security.kubernetes.io/enforce"
_CLASSES = {"priorityClassName": "PriorityClass", "runtimeClassName": "RuntimeClass"}


def relaxed(pod: Pod, cluster: Cluster) -> Pod:
    """Return a pod that no validating policy judges, without what it needs and the cluster lacks."""
    manifest = copy(pod.manifest)
    owner = copy(pod.template.owner)
    # Helm and Argo CD let the API server drop a field that it does not know, and the pod then runs.
    dropped = {key: at for item in filter(None, (manifest, owner)) for key, at in api_types.prune(item)}
    fix = "Move it to its place, or remove it."
    notes: list[Remark] = [
        Caution(
            Code.LANDS_NOWHERE, f"{pod.id} has the unknown field {key}, and is judged without it", at, fix
        )
        for key, at in dropped.items()
    ]
    spec = mapping(manifest, "spec")
    for key, kind in _CLASSES.items():
        name = spec.get(key)
        if isinstance(name, str) and name and not _has_class(cluster, kind, name):
            del spec[key]
            text = f"{pod.id} names the {kind} {name!r}, which was not found, so it is judged without that"
            notes.append(
                Caution(Code.LANDS_NOWHERE, text, pod.template.at, "Correct the name, or add the class.")
            )
            if kind == "RuntimeClass":
                notes.append(_unmet(pod, f"the RuntimeClass {name!r}"))
    spec.pop("schedulingGates", None)
    if mapping(spec, "affinity", "podAffinity").pop(podspec.REQUIRED, None):
        notes.append(_unmet(pod, "another pod beside it"))
    if spec.pop("resourceClaims", None):
        for container in podspec.containers(manifest):
            mapping(container, "resources").pop("claims", None)
        notes.append(_unmet(pod, "a device"))
    if doubt := stand_ins.doubt_about_selectors(pod.template):
        notes.append(doubt)
    return replace(
        pod,
        template=replace(pod.template, pod=manifest, owner=owner),
        is_exempt=True,
        notes=(*pod.notes, *settled(notes, cluster.confirmations)),
    )


def _has_class(cluster: Cluster, kind: str, name: str) -> bool:
    is_built_in = kind == "PriorityClass" and name.startswith("system-")
    return is_built_in or any((item["kind"], name_of(item)) == (kind, name) for item in cluster.objects)


def _unmet(pod: Pod, need: str) -> Doubt:
    """Without its need the pod reaches more nodes, so only a rule that holds is proven."""
    text = f"{pod.id} needs {need}, and only that could keep it from breaking the rule"
    fix = "Let a taint or a selector decide."
    return Doubt(Code.UNMET_NEED, text, pod.template.at, fix, could=Effect.KEEP_OFF)


def without_mutators(objects: Iterable[Json]) -> Iterator[Json]:
    """Yield the objects that a running pod sees. It has what its namespace gives, and its limits allow it."""
    for item in objects:
        if item["kind"] == "Namespace" and sets_defaults(item):
            item = copy(item)
            del item["metadata"]["annotations"]
        if item["kind"] != "LimitRange":
            yield item


def without_validators(objects: Iterable[Json]) -> Iterator[Json]:
    """Yield the objects that a relaxed pod sees: no quota, no bound policy, and no level of Pod Security."""
    for item in objects:
        labels = podspec.labels(item) if item["kind"] == "Namespace" else {}
        if _ENFORCED_LEVEL in labels:
            item = copy(item)
            del item["metadata"]["labels"][_ENFORCED_LEVEL]
        if item["kind"] not in ("ResourceQuota", "ValidatingAdmissionPolicyBinding"):
            yield item

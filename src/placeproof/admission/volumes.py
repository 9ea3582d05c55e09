"""Takes out of an admitted pod the volumes of which the files do not say where they are.

A volume can only keep a pod off nodes. So the pod is judged without it, and with a doubt of that effect.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from placeproof.admission.draft import Draft
from placeproof.admission.setup import Setup
from placeproof.data import NOWHERE, Json, copy, dig, place
from placeproof.errors import Problem, closest
from placeproof.model import podspec
from placeproof.model.codes import Code
from placeproof.model.demands import class_of, is_offered
from placeproof.model.objects import namespace_of
from placeproof.model.remarks import Effect, assumed
from placeproof.scheduler.instance import Ref

_CLAIM = "PersistentVolumeClaim"


def without_unknown(draft: Draft, setup: Setup) -> Draft:
    if draft.is_stopped:
        return draft
    is_dump = bool(setup.cluster.running or setup.cluster.pending) and not setup.cluster.is_at_rest
    written = {volume.get("name"): volume for volume in podspec.volumes(draft.subject.template.pod)}
    unknown = set()
    for volume in podspec.volumes(draft.pod):
        name = dig(volume, "persistentVolumeClaim", "claimName")
        key = (_CLAIM, namespace_of(draft.pod), name)
        gap = name and _gap(key, setup.objects, is_dump=is_dump)
        may_bind_another = setup.cluster.lacks_a_volume and not dig(
            setup.objects.get(key), "spec", "volumeName"
        )
        if name and not gap and (setup.may_change_storage or may_bind_another):
            cause = "a policy could change its claim, or a PersistentVolume was not read"
            gap = Problem(NOWHERE, cause, "Give the claim and the volumes as they are on the cluster.")
        if gap:
            at = place(written.get(volume["name"]))
            cause = f"the volume {volume['name']!r} is left out, since {gap.cause}"
            at = next(filter(any, (gap.at, at)), draft.subject.template.at)
            draft = draft.noting(assumed(Code.UNKNOWN_VOLUME, cause, at, gap.fix, could=Effect.KEEP_OFF))
            unknown.add(volume["name"])
    if not unknown:
        return draft
    pod = copy(draft.pod)
    pod["spec"]["volumes"] = [
        {"name": own["name"], "emptyDir": {}} if own["name"] in unknown else own
        for own in podspec.volumes(pod)
    ]
    for container in podspec.containers(pod):  # only a claim can be a block device
        if "volumeDevices" in container:
            container["volumeDevices"] = [
                own for own in container["volumeDevices"] if own["name"] not in unknown
            ]
    return replace(draft, pod=pod)


def _gap(key: Ref, objects: Mapping[Ref, Json], *, is_dump: bool) -> Problem | None:
    """Return what is missing to say which nodes can use a claim."""
    _, namespace, name = key
    claim = objects.get(key)
    if not claim:
        near = closest(name, (own[2] for own in objects if own[:2] == (_CLAIM, namespace)))
        fix = f"Did you mean {near!r}?" if near else "Add it to the workload's manifests."
        return Problem(NOWHERE, f"there is no {_CLAIM} {name!r} in the namespace {namespace}", fix)
    if volume := dig(claim, "spec", "volumeName"):
        if ("PersistentVolume", "", volume) in objects:
            return None
        cause = f"the claim {name!r} is bound to a missing volume, {volume!r}"
        return Problem(place(claim), cause, "Add that PersistentVolume to the cluster's objects.")
    class_name = class_of(claim, objects.values())
    if any(is_offered(item, class_name, claim) for item in objects.values()):
        return None
    chosen = objects.get(("StorageClass", "", class_name))
    if not chosen and is_dump and any(own[0] == "StorageClass" for own in objects):
        return None  # the cluster really lacks it, and that may be why a pod is Pending
    if not chosen:
        missing = f"the StorageClass {class_name!r}" if class_name else "a default StorageClass or a volume"
        return Problem(
            place(claim), f"its claim needs {missing}, which is not given", "Add it to the cluster's objects."
        )
    is_static = chosen.get("provisioner") == "kubernetes.io/no-provisioner"
    if is_static or chosen.get("volumeBindingMode") == "WaitForFirstConsumer":
        return None
    fix = "Add a PersistentVolume for it, or use a WaitForFirstConsumer class."
    return Problem(place(claim), f"a provisioner would choose the zone of the claim {name!r}", fix)

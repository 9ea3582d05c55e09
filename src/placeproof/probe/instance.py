"""One pod of a template, with the claims that its controllers would make for it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from placeproof.data import Json, Map, dig, fingerprint, mapping, maps, place
from placeproof.errors import Location, input_error, suggest
from placeproof.model import queues
from placeproof.model.objects import is_dumped, namespace_of
from placeproof.model.pod import Pod
from placeproof.probe import manifests

Ref = tuple[str, str, str]  # kind, namespace, name
_CLAIM = "PersistentVolumeClaim"


def ref(item: Json) -> Ref:
    """For an object from `manifests`, whose metadata is whole."""
    return item["kind"], str(item["metadata"].get("namespace", "")), str(item["metadata"]["name"])


@dataclass(frozen=True)
class Instance:
    pod: Json
    owner: Json | None
    claims: tuple[Json, ...]
    at: Location

    @cached_property
    def question(self) -> str:
        """Equal for pods that the scheduler cannot tell apart."""
        return fingerprint([self.pod["spec"], {**self.pod["metadata"], "name": ""}])

    @cached_property
    def submission(self) -> str:
        """Equal for pods that admission cannot tell apart."""
        return fingerprint([self.pod, self.owner])


def instance(pod: Pod, known: Mapping[Ref, Json], name: str | None = None, ordinal: int = 0) -> Instance:
    """`known` holds the objects of the cluster and of the workload."""
    pod.check_scheduler()
    template = pod.template
    body = manifests.fresh(queues.as_default_scheduler(pod.manifest) if pod.judge_as else pod.manifest)
    body["metadata"]["name"] = name or body["metadata"]["name"]
    spec = body["spec"] = dict(mapping(body, "spec"))
    if is_dumped(pod.manifest):
        spec.update(manifests.unmerged(spec))
    maker = _Claims(pod, known, namespace_of(body), str(body["metadata"]["name"]))
    if isinstance(spec.get("volumes", []), list) and (template.claims or spec.get("volumes")):
        stateful = [maker.stateful(claim, f"{template.name}-{ordinal}") for claim in template.claims]
        taken = [volume["name"] for volume in stateful]
        spec["volumes"] = stateful + [
            maker.volume(volume) for volume in spec.get("volumes", []) if dig(volume, "name") not in taken
        ]
    if isinstance(spec.get("resourceClaims"), list):
        spec["resourceClaims"] = [maker.device(claim) for claim in spec["resourceClaims"]]
    # A dumped controller was accepted once, and holds fields that only a server may write.
    owner = template.owner if template.owner and not is_dumped(template.owner) else None
    return Instance(body, owner and manifests.fresh(owner), tuple(maker.made), template.at)


class _Claims:
    def __init__(self, pod: Pod, known: Mapping[Ref, Json], namespace: str, name: str) -> None:
        self._pod, self._known, self._namespace, self._name = pod, known, namespace, name
        self.made: list[Json] = []

    def stateful(self, template: Json, pod_name: str) -> Json:
        volume = str(dig(template, "metadata", "name"))
        claim = self._make(_CLAIM, "v1", f"{volume}-{pod_name}", template)
        return {"name": volume, "persistentVolumeClaim": {"claimName": claim}}

    def volume(self, volume: Json) -> Json:
        if template := mapping(volume, "ephemeral", "volumeClaimTemplate"):
            claim = self._make(_CLAIM, "v1", f"{self._name}-{volume.get('name')}", template)
            return {"name": volume.get("name"), "persistentVolumeClaim": {"claimName": claim}}
        if name := dig(volume, "persistentVolumeClaim", "claimName"):
            self._find(_CLAIM, name, volume)
        return volume

    def device(self, claim: Json) -> Json:
        if name := dig(claim, "resourceClaimTemplateName"):
            template = self._find("ResourceClaimTemplate", name, claim)
            name = f"{self._name}-{claim.get('name')}"
            self._make("ResourceClaim", template["apiVersion"], name, mapping(template, "spec"))
            return {"name": claim.get("name"), "resourceClaimName": name}
        if name := dig(claim, "resourceClaimName"):
            self._find("ResourceClaim", name, claim)
        return claim

    def _make(self, kind: str, version: str, name: str, template: Json) -> str:
        if (kind, self._namespace, name) not in self._known:
            claim = manifests.bare(kind, name, self._namespace, version, spec=template.get("spec"))
            self.made.append(Map(claim, place(template)))
        return name

    def _find(self, kind: str, name: object, user: Json) -> Json:
        if found := self._known.get((kind, self._namespace, str(name))):
            return found
        there = [known[2] for known in self._known if known[:2] == (kind, self._namespace)]
        cause = (
            f"{self._pod.id} cannot be judged: there is no {kind} {name!r} in the namespace {self._namespace}"
        )
        fix = "Add it to the workload's manifests, or to the cluster's objects."
        raise input_error(place(user), cause, f"{fix} {suggest(str(name), there)}" if there else fix)


def check_node(pod: Pod, body: Json, nodes: Collection[str]) -> None:
    name = dig(body, "spec", "nodeName")
    if name and isinstance(name, str) and name not in nodes:
        cause = f"{pod.id} cannot be judged: its nodeName {name!r} is not in the cluster"
        raise input_error(pod.template.at, cause, suggest(name, nodes))


def ordinals(pod: Pod, known: Mapping[Ref, Json]) -> list[int]:
    """A StatefulSet's replicas that could differ: each that has a claim already, and one that has none."""
    template, namespace = pod.template, namespace_of(pod.manifest)
    if not template.claims:
        return [0]
    prefixes = tuple(f"{dig(claim, 'metadata', 'name')}-{template.name}" for claim in template.claims)
    ends = (name.rpartition("-") for kind, space, name in known if (kind, space) == (_CLAIM, namespace))
    held = {int(number) for start, _, number in ends if start in prefixes and number.isdecimal()}
    fresh = next(number for number in itertools.count() if number not in held)
    return [number for number in sorted({*held, fresh}) if number < max(template.replicas, 1)]


def check_provisioning(pod: Pod, subject: Instance, known: Mapping[Ref, Json]) -> str:
    """For a pod that waits on an unbound claim: a note, or an error where production would not wait."""
    known = {**known, **{ref(claim): claim for claim in subject.claims}}
    classes = {name: item for (kind, _, name), item in known.items() if kind == "StorageClass"}
    flag = ("metadata", "annotations", "storageclass.kubernetes.io/is-default-class")
    default = next((name for name, item in classes.items() if dig(item, *flag) == "true"), None)
    for volume in maps(subject.pod, "spec", "volumes"):
        name = str(dig(volume, "persistentVolumeClaim", "claimName"))
        spec = mapping(known.get((_CLAIM, namespace_of(subject.pod), name)), "spec")
        if (disk := spec.get("volumeName")) and ("PersistentVolume", "", disk) not in known:
            cause = f"{pod.id} cannot be judged: the claim {name!r} is bound to a missing volume, {disk!r}"
            raise input_error(subject.at, cause, "Add that PersistentVolume to the cluster's objects.")
        chosen = classes.get(str(spec.get("storageClassName", default))) if spec else None
        if (
            not chosen
            or spec.get("volumeName")
            or chosen.get("provisioner") == "kubernetes.io/no-provisioner"
        ):
            continue
        if chosen.get("volumeBindingMode") != "WaitForFirstConsumer":
            cause = f"{pod.id} cannot be judged: a provisioner would choose the zone of the claim {name!r}"
            raise input_error(
                subject.at, cause, "Add a PersistentVolume for it, or use a WaitForFirstConsumer class."
            )
    return f"{pod.id} has a claim that nothing can bind; the cluster's objects may lack its class or volume"

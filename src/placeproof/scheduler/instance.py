"""One pod of a template, with the claims that its controllers would make for it."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from placeproof.data import Json, Map, dig, fingerprint, mapping, place
from placeproof.errors import InputError, input_error, suggest
from placeproof.model import queues
from placeproof.model.objects import is_dumped, namespace_of
from placeproof.model.pod import Pod
from placeproof.model.replicas import first_ordinal
from placeproof.model.template import Template
from placeproof.scheduler import manifests

Ref = tuple[str, str, str]  # kind, namespace, name
_CLAIM = "PersistentVolumeClaim"


def ref(item: Json) -> Ref:
    """Return the key of an object from `manifests`, whose metadata is whole."""
    return item["kind"], str(item["metadata"].get("namespace", "")), str(item["metadata"]["name"])


@dataclass(frozen=True)
class Instance:
    pod: Json
    owner: Json | None
    claims: tuple[Json, ...]
    template: Template
    judged_as_default: bool = False  # the user has said that kube-scheduler may stand in for another
    ordinal: int = 0  # of a StatefulSet's replica
    pinned_to: str = ""  # the node that a scenario's DaemonSet makes this pod for
    exempt_from: tuple[str, ...] = ()  # the validating policies that are not to judge it
    is_exempt: bool = False  # it is a relaxed pod, which Kyverno does not validate
    error: InputError | None = None  # why the scheduler cannot judge it. Admission still can

    @cached_property
    def submission(self) -> str:
        """Return a key that is equal for pods that the API server cannot tell apart."""
        template = self.template
        marks = [self.judged_as_default, self.is_exempt, bool(template.running)]
        return fingerprint([self.pod, self.owner, template.kind, template.queue, marks])


def instance(
    pod: Pod, known: Mapping[Ref, Json], name: str | None = None, ordinal: int | None = None
) -> Instance:
    """Return one replica of a pod. `known` holds the objects of the cluster and of the workload."""
    template = pod.template
    body = manifests.fresh(queues.as_default_scheduler(pod.manifest) if pod.judge_as else pod.manifest)
    body["metadata"]["name"] = name or body["metadata"]["name"]
    spec = copy.copy(mapping(body, "spec"))  # it keeps its origins
    body["spec"] = spec
    if is_dumped(pod.manifest):
        spec.update(manifests.unmerged(spec))
    if ordinal is None:
        ordinal = first_ordinal(template.owner)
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
    owner = manifests.fresh(template.owner) if template.owner and not is_dumped(template.owner) else None
    foreign = () if pod.judge_as else queues.unknown_to_us(queues.claims_of(template))
    error = queues.cannot_judge(pod.id, template, foreign[0]) if foreign else maker.error
    return Instance(
        body,
        owner,
        tuple(maker.made),
        template,
        bool(pod.judge_as),
        ordinal,
        is_exempt=pod.is_exempt,
        error=error,
    )


class _Claims:
    """Makes the claims that controllers would make for a pod, and checks the device claims that it names."""

    def __init__(self, pod: Pod, known: Mapping[Ref, Json], namespace: str, name: str) -> None:
        self._pod = pod
        self._known = known
        self._namespace = namespace
        self._name = name
        self.made: list[Json] = []
        self.error: InputError | None = None

    def stateful(self, template: Json, pod_name: str) -> Json:
        volume = str(dig(template, "metadata", "name"))
        claim = self._make(_CLAIM, "v1", f"{volume}-{pod_name}", template)
        return {"name": volume, "persistentVolumeClaim": {"claimName": claim}}

    def volume(self, volume: Json) -> Json:
        template = mapping(volume, "ephemeral", "volumeClaimTemplate")
        if template:
            claim = self._make(_CLAIM, "v1", f"{self._name}-{volume.get('name')}", template)
            return {"name": volume.get("name"), "persistentVolumeClaim": {"claimName": claim}}
        return volume

    def device(self, claim: Json) -> Json:
        if dig(claim, "resourceClaimTemplateName"):
            template = self._find("ResourceClaimTemplate", claim["resourceClaimTemplateName"], claim)
            if not template:
                return claim
            name = f"{self._name}-{claim.get('name')}"
            self._make("ResourceClaim", template["apiVersion"], name, mapping(template, "spec"))
            return {"name": claim.get("name"), "resourceClaimName": name}
        if dig(claim, "resourceClaimName"):
            self._find("ResourceClaim", claim["resourceClaimName"], claim)
        return claim

    def _make(self, kind: str, version: str, name: str, template: Json) -> str:
        if (kind, self._namespace, name) not in self._known:
            claim = manifests.bare(kind, name, self._namespace, version, spec=template.get("spec"))
            self.made.append(Map(claim, place(template)))
        return name

    def _find(self, kind: str, name: object, user: Json) -> Json | None:
        key = (kind, self._namespace, str(name))
        if key in self._known:
            return self._known[key]
        there = [known[2] for known in self._known if known[:2] == (kind, self._namespace)]
        cause = (
            f"{self._pod.id} cannot be judged: there is no {kind} {name!r} in the namespace {self._namespace}"
        )
        fix = "Add it to the workload's manifests, or to the cluster's objects."
        self.error = input_error(place(user), cause, f"{fix} {suggest(str(name), there)}" if there else fix)
        return None


def check_node(pod: Pod, body: Json, nodes: Collection[str]) -> None:
    """Raise an InputError if a pod's nodeName is not among `nodes`."""
    name = dig(body, "spec", "nodeName")
    if name and isinstance(name, str) and name not in nodes:
        cause = f"{pod.id} cannot be judged: its nodeName {name!r} is not in the cluster"
        raise input_error(pod.template.at, cause, suggest(name, nodes))


def ordinals(pod: Pod, known: Mapping[Ref, Json]) -> list[int]:
    """Return a StatefulSet's replicas that could differ: each that has a claim, and one that has none."""
    template = pod.template
    first = first_ordinal(template.owner)
    if not template.claims:
        return [first]
    prefixes = [f"{dig(claim, 'metadata', 'name')}-{template.name}" for claim in template.claims]
    held = set()
    for kind, namespace, name in known:
        prefix, _, number = name.rpartition("-")
        is_own = kind == _CLAIM and namespace == namespace_of(pod.manifest) and prefix in prefixes
        if is_own and number.isdecimal():
            held.add(int(number))
    unheld = next(number for number in itertools.count(first) if number not in held)
    possible = range(first, first + max(template.replicas, template.most_replicas, 1))
    return [number for number in sorted({*held, unheld}) if number in possible]

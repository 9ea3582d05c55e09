"""What pods and rules ask of a node's labels.

This only tells us which nodes and guesses are worth asking the scheduler about. It decides nothing.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from placeproof.data import Json, dig, mapping, maps, text_at
from placeproof.model import podspec
from placeproof.model.labels import Requirement
from placeproof.model.nodesets import NodeSet
from placeproof.model.objects import name_of, namespace_of

Term = tuple[Requirement, ...]  # a node must meet all of them
_DEFAULT_MARKS = [f"storageclass.{beta}kubernetes.io/is-default-class" for beta in ("", "beta.")]
_VOLUME_LABELS = ("topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/")


@dataclass(frozen=True)
class Demand:
    """An admitted pod, with the objects that it can see."""

    pod: Json
    objects: Iterable[Json] = ()  # it must be possible to go through them more than once

    def terms(self) -> list[Term]:
        """Return each way in which a node's labels could suit the pod, its volumes and its devices."""
        selector = mapping(self.pod, "spec", "nodeSelector")
        always = [Requirement(key, "In", (str(value),)) for key, value in selector.items()]
        always += (Requirement(key, "Exists") for key in _topology_keys(self.pod))
        choices = [
            _terms(podspec.required_terms(self.pod)),
            *map(self._claim_terms, self._claims()),
            *self._device_terms(),
        ]
        # Each list is ORed, and one entry of every list must hold.
        ways = itertools.product(*(terms for terms in choices if terms))
        return list(dict.fromkeys((*always, *itertools.chain(*way)) for way in ways))

    def preferences(self) -> list[Term]:
        return _terms(mapping(term, "preference") for term in podspec.preferred_terms(self.pod))

    def storage_drivers(self) -> set[str]:
        """Return the drivers of the pod's volumes, and the provisioners of those that are yet to be made."""
        drivers = set()
        for claim in filter(None, self._claims()):
            bound = dig(claim, "spec", "volumeName")
            class_name = class_of(claim, self.objects)
            for volume in self._all("PersistentVolume"):
                if name_of(volume) == bound or (not bound and is_offered(volume, class_name, claim)):
                    is_in_tree = dig(volume, "spec", "awsElasticBlockStore")
                    drivers.add("ebs.csi.aws.com" if is_in_tree else text_at(volume, "spec", "csi", "driver"))
            for storage_class in self._all("StorageClass"):
                if not bound and name_of(storage_class) == class_name:
                    drivers.add(text_at(storage_class, "provisioner"))
        return drivers

    def _claims(self) -> Iterator[Json]:
        """Yield the claim of each of the pod's volumes. One that is not given is empty."""
        for volume in maps(self.pod, "spec", "volumes"):
            if name := dig(volume, "persistentVolumeClaim", "claimName"):
                claims = (item for item in self._all("PersistentVolumeClaim") if name_of(item) == name)
                yield next((item for item in claims if namespace_of(item) == namespace_of(self.pod)), {})

    def _claim_terms(self, claim: Json) -> list[Term]:
        """Return where a claim can be used. One that is not bound may get any volume, or a new one."""
        bound = dig(claim, "spec", "volumeName")
        volumes = [item for item in self._all("PersistentVolume") if not bound or name_of(item) == bound]
        terms = [term for volume in volumes for term in _terms_of_volume(volume)]
        if not bound:
            for storage_class in self._all("StorageClass"):
                terms += _terms_of_class(storage_class)
        return list(dict.fromkeys(terms))

    def _device_terms(self) -> Iterator[list[Term]]:
        if maps(self.pod, "spec", "resourceClaims"):
            slices = self._all("ResourceSlice")
            selectors = (maps(item, "spec", "nodeSelector", "nodeSelectorTerms") for item in slices)
            yield list(dict.fromkeys(term for terms in selectors for term in _terms(terms) or [()]))

    def _all(self, kind: str) -> Iterator[Json]:
        return (item for item in self.objects if item["kind"] == kind)


def class_of(claim: Json, objects: Iterable[Json]) -> str:
    """Return the name of a claim's StorageClass: its own, or else the default among some objects."""
    named = dig(claim, "metadata", "annotations", "volume.beta.kubernetes.io/storage-class")
    named = named or dig(claim, "spec", "storageClassName")
    if named is not None:
        return str(named)
    for item in objects:
        marks = map(mapping(item, "metadata", "annotations").get, _DEFAULT_MARKS)
        if item["kind"] == "StorageClass" and "true" in marks:
            return name_of(item)
    return ""


def is_offered(item: Json, class_name: str, claim: Json) -> bool:
    """Return whether an object is a volume that is meant for a claim, or that is free and of its class."""
    if item["kind"] != "PersistentVolume":
        return False
    if holder := mapping(item, "spec", "claimRef"):
        return (holder.get("namespace"), holder.get("name")) == (namespace_of(claim), name_of(claim))
    return text_at(item, "spec", "storageClassName") == class_name


def terms_of_sets(node_sets: Iterable[NodeSet]) -> list[Term]:
    """Return the label selectors in some sets of nodes."""
    terms = []
    for node_set in node_sets:
        if node_set.selector:
            terms.append(node_set.selector.requirements)
        terms += terms_of_sets(node_set.parts)
    return terms


def _terms(node_selector_terms: Iterable[Json]) -> list[Term]:
    return [tuple(map(Requirement.of, maps(term, "matchExpressions"))) for term in node_selector_terms]


def _terms_of_volume(volume: Json) -> list[Term]:
    # An older volume names its zones in a label, joined by two underscores.
    labels = mapping(volume, "metadata", "labels")
    zones = tuple(
        Requirement(key, "In", tuple(str(value).split("__")))
        for key, value in labels.items()
        if key.startswith(_VOLUME_LABELS)
    )
    required = maps(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
    return [(*zones, *term) for term in _terms(required) or [()]]


def _terms_of_class(storage_class: Json) -> list[Term]:
    topologies = (maps(entry, "matchLabelExpressions") for entry in maps(storage_class, "allowedTopologies"))
    terms = [tuple(Requirement.of(part | {"operator": "In"}) for part in parts) for parts in topologies]
    return terms or [()]


def _topology_keys(pod: Json) -> Iterator[str]:
    """Yield the labels that a node needs for a hard spread constraint or a required pod affinity."""
    for constraint in maps(pod, "spec", "topologySpreadConstraints"):
        if constraint.get("whenUnsatisfiable") != "ScheduleAnyway":
            yield str(constraint.get("topologyKey"))
    for term in maps(pod, "spec", "affinity", "podAffinity", podspec.REQUIRED):
        yield str(term.get("topologyKey"))

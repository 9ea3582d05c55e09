"""What stands between a workload and the scheduler, in one cluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from placeproof.admission import admission_policies, saved_validation, side_effects
from placeproof.admission.gatekeeper import Gatekeeper
from placeproof.admission.kueue.objects import Queues
from placeproof.admission.kyverno import Kyverno
from placeproof.data import Json, fingerprint, mapping
from placeproof.files import placeholders
from placeproof.model import parameters
from placeproof.model.cluster import Cluster
from placeproof.model.objects import is_dumped, namespace_of
from placeproof.model.template import Unfilled
from placeproof.scheduler import manifests, state
from placeproof.scheduler.instance import Instance, Ref, ref


class Setup:
    def __init__(self, cluster: Cluster, objects: Mapping[Ref, Json]) -> None:
        """`objects` are all that are applied."""
        self.cluster = cluster
        self.objects = objects
        mutators = cluster.mutators
        saved = [item for item in saved_validation.among(cluster.objects) if ref(item) not in objects]
        self._policies = [*mutators, *objects.values(), *saved]
        self.config_maps = parameters.config_maps_read_by(self._policies, [*cluster.others, *mutators])
        given = [*objects.values(), *self.config_maps]
        self.admission_policies, unbound = admission_policies.read(mutators, given)
        self.saved_validation = saved_validation.SavedValidation(saved, given)
        self.gatekeeper = Gatekeeper(mutators)
        self.kyverno = Kyverno(mutators, self.config_maps, self.namespace_labels)
        self.queues = Queues(mutators, self.config_maps)
        # These touch every pod.
        self.notes = [*unbound, *admission_policies.missing_parameters(given), *side_effects.notes(mutators)]
        self.notes += self.kyverno.notes

    def stored(self, version: str) -> dict[Ref, Json]:
        """Return all that an API server of some version must hold."""
        policies = list(admission_policies.to_store(self.admission_policies, version))
        policies += map(manifests.applied, self.saved_validation.applied)
        config_maps = state.index(parameters.read_by_server(self._policies, self.config_maps))
        return {**self.objects, **config_maps, **{ref(item): item for item in policies}}

    @cached_property
    def signature(self) -> str:
        """Return a key that is equal for setups whose mutators are the same."""
        return fingerprint([self.cluster.mutators, self.config_maps])

    @cached_property
    def unfilled_parameters(self) -> list[Unfilled]:
        """The placeholders in the ConfigMaps that policies read."""
        return [
            entry for item in self.config_maps if not is_dumped(item) for entry in placeholders.left_in(item)
        ]

    def key_of(self, subject: Instance) -> str:
        """Return a key that is equal for pods that leave admission alike."""
        if not self.cluster.mutators:
            return subject.submission
        return subject.submission + fingerprint([subject.template.source, subject.template.role])

    def knows_namespace(self, item: Json) -> bool:
        """Return whether an object's Namespace is given, or is one that exists without any manifest."""
        name = namespace_of(item)
        return name in ("default", "kube-system") or ("Namespace", "", name) in self.objects

    def namespace_labels(self, item: Json) -> Json:
        """Return the labels of an object's namespace, with the one that the API server gives them all."""
        name = namespace_of(item)
        own = mapping(self.objects.get(("Namespace", "", name)), "metadata", "labels")
        return {**own, "kubernetes.io/metadata.name": name}


def with_mutators(cluster: Cluster, more: Sequence[Json]) -> Cluster:
    """Return a cluster with the mutators that a scenario applies."""
    return replace(cluster, mutators=(*cluster.mutators, *more)) if more else cluster

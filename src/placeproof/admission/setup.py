"""What stands between a workload and the scheduler, in one cluster."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

from placeproof.admission import admission_policies, matching, validating
from placeproof.admission.gatekeeper import Gatekeeper
from placeproof.admission.kueue.objects import Queues
from placeproof.admission.kyverno import Kyverno, rules
from placeproof.admission.request import AdmissionPolicy, not_run
from placeproof.data import Json, dig, fingerprint, mapping, maps
from placeproof.files import placeholders
from placeproof.model import parameters
from placeproof.model.cluster import Cluster
from placeproof.model.mutator_kinds import could_write
from placeproof.model.objects import APPLIED, WORKLOAD_KINDS, group_of, is_dumped
from placeproof.model.placement import placement_field_in
from placeproof.model.remarks import Effect, Remark
from placeproof.model.template import Unfilled
from placeproof.model.unread import effect_of_applied
from placeproof.scheduler import state
from placeproof.scheduler.instance import Instance, Ref, ref

# Objects that the scheduler reads, or that admission copies constraints from.
_PLACING = ("Node", "RuntimeClass", "ResourceFlavor", "ClusterQueue", "NodePool")
_WATCHED = (*_PLACING, *APPLIED)
_STORAGE = ("PersistentVolume", "PersistentVolumeClaim", "StorageClass")
_POD_KINDS = ("Pod", *WORKLOAD_KINDS)
_CEL_MUTATORS = ("MutatingAdmissionPolicy", "MutatingPolicy", "NamespacedMutatingPolicy")


class Setup:
    def __init__(self, cluster: Cluster, objects: Mapping[Ref, Json]) -> None:
        """`objects` are all that are applied."""
        self.cluster = cluster
        self.objects = objects
        self.namespaces = matching.Namespaces(objects)
        mutators = cluster.mutators
        self._policies = [*mutators, *objects.values()]
        self.config_maps = parameters.config_maps_read_by(self._policies, [*cluster.others, *mutators])
        self.parameters = [*objects.values(), *self.config_maps]  # all that a policy could take
        self.admission_policies, unbound = admission_policies.read(mutators, self.parameters)
        self.gatekeeper = Gatekeeper(mutators, self.config_maps, is_snapshot=cluster.is_snapshot)
        self.kyverno = Kyverno(mutators, self.config_maps, self.namespaces)
        self.queues = Queues(mutators, self.config_maps)
        self.mutators = [*self.admission_policies, *self.gatekeeper.policies, *self.kyverno.mutating]
        with_unstored = [*filter(parameters.is_out_of_reach, cluster.objects), *objects.values()]
        self.validating_in_server = validating.read(with_unstored)
        self.validators = [*self.validating_in_server, *self.kyverno.validating]
        self.unfilled_in_namespace = cache(self._unfilled_in_namespace)
        self.notes = [*unbound, *_side_effect_doubts(mutators), *self.kyverno.notes]  # they touch every pod
        if not cluster.is_snapshot:  # that leaves out the policies which see no pod, and keeps their bindings
            self.notes += validating.unbound(with_unstored)
        self.may_change_storage = any(map(_changes_storage, mutators))

    def stored(self, version: str) -> dict[Ref, Json]:
        """Return all that an API server of some version must hold."""
        policies = admission_policies.to_store(self.admission_policies, version)
        config_maps = state.index(parameters.read_by_server(self._policies, self.config_maps))
        return {**self.objects, **config_maps, **{ref(item): item for item in policies}}

    @cached_property
    def signature(self) -> str:
        """Return a key that is equal for setups whose mutators are the same."""
        return fingerprint(
            [self.cluster.mutators, self.config_maps, self.cluster.confirmations, self.cluster.lacks_a_volume]
        )

    @cached_property
    def unfilled_parameters(self) -> list[Unfilled]:
        """The placeholders in the ConfigMaps that policies read."""
        return [
            entry for item in self.config_maps if not is_dumped(item) for entry in placeholders.left_in(item)
        ]

    def _unfilled_in_namespace(self, name: str) -> list[Unfilled]:
        return list(placeholders.left_in(self.objects.get(("Namespace", "", name))))

    def key_of(self, subject: Instance) -> str:
        """Return a key that is equal for pods that leave admission alike."""
        if not self.cluster.mutators:
            return subject.submission
        return subject.submission + fingerprint([subject.template.source, subject.template.role])


def with_mutators(cluster: Cluster, more: Sequence[Json]) -> Cluster:
    """Return a cluster with the mutators that a scenario applies."""
    return replace(cluster, mutators=(*cluster.mutators, *more)) if more else cluster


def _side_effect_doubts(mutators: Sequence[Json]) -> Iterator[Remark]:
    """Policies that act on other things than a new pod or its controller. None of that is run."""
    for item in mutators:
        for verb, kind in dict.fromkeys(_effects(item)):
            if kind in (*_WATCHED, *_POD_KINDS, "LocalQueue") and kind not in _STORAGE:
                clause = f"{verb} objects of the kind {kind}, and placeproof does not run that"
                fix = "Give those objects as the policy leaves them."
                yield not_run(item, clause, fix, _could(item, kind, mutators))


def _changes_storage(item: Json) -> bool:
    """Return whether a policy could change which nodes can use a claim."""
    is_on_storage = any(kind in _STORAGE for _, kind in _effects(item))
    return is_on_storage and could_write(
        item, "[sS]torage-?[cC]lass|volumeName|selector|[aA]ffinity|Topologies|BindingMode"
    )


def _could(item: Json, kind: str, mutators: Sequence[Json]) -> Effect:
    """Return what a policy could do to pods, through the objects of a kind that it makes or changes."""
    if kind in _PLACING or kind not in APPLIED:
        return Effect.ANY
    if kind == "LimitRange":  # a default request for a device brings its toleration
        return Effect.MOVE if could_write(item, r"\w/gpu|neuron|/tpu") else Effect.KEEP_OFF
    if kind == "Namespace":
        is_read = any(AdmissionPolicy(own, own).reads_namespace_labels for own in mutators)
        opens = could_write(item, "scheduler.alpha") or (is_read and could_write(item, "labels"))
        return Effect.MOVE if opens else Effect.KEEP_OFF
    return effect_of_applied(kind)


def _effects(item: Json) -> Iterator[tuple[str, str]]:
    """Yield a verb and a kind for each thing that a policy does."""
    spec = mapping(item, "spec")
    if group_of(item) == "kyverno.io":
        for rule in maps(spec, "rules"):
            yield from _effects_of_rule(rule)
    elif item["kind"] in _CEL_MUTATORS:
        yield from (("changes", kind) for kind in _named(mapping(spec, "matchConstraints"), _WATCHED))
        targets = _named(mapping(spec, "targetMatchConstraints"), (*_WATCHED, *_workloads_if_placing(item)))
        if _is_for_updates(spec.get("matchConstraints")):
            targets += _named(mapping(spec, "matchConstraints"), _workloads_if_placing(item))
        yield from (("changes existing", kind) for kind in targets)
    elif item["kind"].endswith("GeneratingPolicy"):
        words = re.findall(r"\w+", json.dumps([spec.get("generate"), spec.get("variables")]))
        kinds = (*_WATCHED, *WORKLOAD_KINDS, "LocalQueue")
        made = (kind for kind in kinds if kind in words or matching.plural_of(kind) in words)
        yield from (("generates", kind) for kind in made)
    elif group_of(item) == "mutations.gatekeeper.sh":
        kinds_named = (kind for entry in maps(spec, "applyTo") for kind in matching.texts(entry, "kinds"))
        yield from (("changes", kind) for kind in kinds_named if kind in _WATCHED)


def _effects_of_rule(rule: Json) -> Iterator[tuple[str, str]]:
    for generator in (mapping(rule, "generate"), *maps(rule, "generate", "foreach")):
        for kind in (generator.get("kind"), *matching.texts(generator, "cloneList", "kinds")):
            yield "generates", str(kind).rpartition("/")[2]
    targets = maps(rule, "mutate", "targets")
    for target in targets:
        kind = str(dig(target, "kind"))
        if kind in (*_WATCHED, *_workloads_if_placing(mapping(rule, "mutate"))):
            yield "changes existing", kind
    if "mutate" in rule and not targets:
        kinds = rules.kinds_of(rule)
        yield from (("changes", kind) for kind in kinds if kind in _WATCHED)
        if _is_for_updates([rule.get("match"), rule.get("preconditions")]):
            workloads = _workloads_if_placing(mapping(rule, "mutate"))
            yield from (("changes existing", kind) for kind in kinds if kind in workloads)


def _is_for_updates(selection: object) -> bool:
    """Only the creation of an object is played."""
    text = json.dumps(selection)
    return '"UPDATE"' in text and '"CREATE"' not in text


def _workloads_if_placing(mutation: Json) -> Sequence[str]:
    """A later change to a workload, such as a restart, matters only if it says where pods go."""
    return _POD_KINDS if placement_field_in(mutation) else ()


def _named(constraints: Json, kinds: Sequence[str]) -> list[str]:
    resources = {
        name for rule in maps(constraints, "resourceRules") for name in matching.texts(rule, "resources")
    }
    return [kind for kind in kinds if matching.plural_of(kind) in resources]

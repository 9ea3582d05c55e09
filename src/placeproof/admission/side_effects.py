"""Policies that act on other things than a new pod or its controller. None of that is played."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from placeproof.admission import matching
from placeproof.admission.kyverno import rules
from placeproof.data import Json, dig, mapping, maps, place
from placeproof.model.codes import Code
from placeproof.model.objects import APPLIED, WORKLOAD_KINDS, group_of
from placeproof.model.placement import placement_field_in
from placeproof.model.remarks import Caution, Doubt, Remark
from placeproof.model.unread import ignoring, title

# Objects that the scheduler reads, or that admission copies constraints from.
_PLACING = ("Node", "RuntimeClass", "ResourceFlavor", "ClusterQueue", "NodePool")
_WATCHED = (*_PLACING, *APPLIED)
_POD_KINDS = ("Pod", *WORKLOAD_KINDS)
_CEL_MUTATORS = ("MutatingAdmissionPolicy", "MutatingPolicy", "NamespacedMutatingPolicy")


def notes(mutators: Sequence[Json]) -> Iterator[Remark]:
    for item in mutators:
        for verb, kind in dict.fromkeys(_effects(item)):
            is_grave = kind in (*_PLACING, *_POD_KINDS, "LocalQueue")
            if is_grave or kind in APPLIED:
                make = Doubt if is_grave else Caution
                cause = f"{title(item)} {verb} objects of the kind {kind}, and that is not played"
                fix = ignoring(item, "Give those objects as the policy leaves them.")
                yield make(Code.POLICY_SIDE_EFFECT, cause, place(item), fix)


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

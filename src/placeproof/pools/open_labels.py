"""The labels that Karpenter sets to suit a pod, such as a zone or a key that must only exist."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from placeproof.model import providers
from placeproof.model.demands import Term
from placeproof.model.labels import Requirement, is_value
from placeproof.model.pool_specs import PoolSpec
from placeproof.pools.catalog import Machine
from placeproof.pools.choosing import Wishes, machine_keys


def is_open(spec: PoolSpec, machine: Machine, key: str) -> bool:
    """Return whether a pool would give a label whatever value a pod asks for."""
    if not spec.suits_pods or key in spec.variants[0]:
        return False
    if key in machine_keys(spec.cloud, spec.trait_prefixes):
        return not machine.is_known and key not in providers.machine_labels(machine, spec.trait_prefixes)
    return any(fnmatchcase(key, pattern) for pattern in spec.open_keys)


def labels_to_suit(
    spec: PoolSpec, machine: Machine, labels: Mapping[str, str], wishes: Wishes
) -> list[dict[str, str]]:
    """Return the other values that a node's open labels must take, so that every pod and rule is served."""
    # A rule cannot bring a zone or a machine into being, but it can name a value of a team's own label.
    own_keys = {rule.key for rule in spec.requirements if rule.operator != "In"} - spec.label_guesses.keys()
    of_rules = tuple(Requirement(rule.key, "Exists") for rule in wishes.of_rules if rule.key in own_keys)
    changes = {}
    for term in dict.fromkeys([(), *wishes.of_pods]):
        term = tuple(rule for rule in (*term, *of_rules) if is_open(spec, machine, rule.key))
        keys = sorted({rule.key for rule in term})
        axes = [_values_to_try(spec, key, labels, term, wishes.of_rules, key in own_keys) for key in keys]
        for values in itertools.product(*axes):
            change = {key: value for key, value in zip(keys, values, strict=True) if value is not None}
            changes[tuple(change.items())] = change
    return [change for change in changes.values() if change]


def _values_to_try(
    spec: PoolSpec,
    key: str,
    labels: Mapping[str, str],
    term: Term,
    of_rules: Sequence[Requirement],
    rules_name_values: bool,
) -> list[str | None]:
    """Return one value for each way in which rules could see the label. None keeps the node's own."""
    needed = [rule for rule in (*spec.requirements, *term) if rule.key == key]
    watched = [rule for rule in of_rules if rule.key == key]
    by_answers: dict[tuple[bool, ...], str | None] = {}
    if all(rule.matches(labels) for rule in needed):
        by_answers[tuple(rule.matches(labels) for rule in watched)] = None
    named = values_named([*needed, *watched] if rules_name_values else needed)
    # A value that nothing names is tried only if it could be real, or if the pod needs one.
    invented = ["any"] if rules_name_values or not by_answers else []
    for value in (*named, *invented):
        if all(rule.matches({key: value}) for rule in needed):
            by_answers.setdefault(tuple(rule.matches({key: value}) for rule in watched), value)
    return list(by_answers.values())


def values_named(requirements: Iterable[Requirement]) -> list[str]:
    """Return the values that some requirements name, and the numbers next to their bounds."""
    values: list[str] = []
    for _, operator, named in requirements:
        step = {"Gt": 1, "Lt": -1}.get(operator)
        values += [str(int(value) + step) for value in named if value.isdecimal()] if step else named
    return list(filter(is_value, values))


def with_requirements_met(spec: PoolSpec, machine: Machine, labels: dict[str, str]) -> dict[str, str]:
    """Return labels in which each open one that the pool requires has a value."""
    met = dict(labels)
    for key in dict.fromkeys(rule.key for rule in spec.requirements):
        needed = [rule for rule in spec.requirements if rule.key == key]
        if is_open(spec, machine, key) and not all(rule.matches(met) for rule in needed):
            values = (value for value in (*values_named(needed), "any") if spec.allows(key, value))
            met |= dict(zip([key], values, strict=False))
    return met

"""The ways in which the guesses about nodes could turn out, as far as a pod or a rule could tell.

This only proposes clusters to ask about. Whether a pod fits a node is still the scheduler's to say.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from placeproof.model import quantity
from placeproof.model.cluster import Node
from placeproof.model.facts import ANY_DEVICE, LabelFact, SizeFact
from placeproof.model.labels import Requirement, is_value
from placeproof.model.requests import Amounts

MOST_ASSUMPTIONS = 64  # for one pod and one rule
_UNNAMED = "placeproof-unknown"  # a value that no pod or rule names
_amount = lru_cache(maxsize=4096)(quantity.amount)
Values = tuple[str | None, ...]  # values that a pod cannot tell apart; None means that the label is absent


class Change(NamedTuple):
    """One guess about a node, turned another way."""

    name: str  # of the resource or the label
    value: str | None
    fact: SizeFact | LabelFact


@dataclass(frozen=True)
class Assumption:
    """One way for the guesses to turn out."""

    most_open: bool
    resources: frozenset[str] = frozenset()  # these go to their upper bound if open, else to their lower
    labels: tuple[tuple[str, Values], ...] = ()
    keeps_default_sizes: bool = False

    def changes(self, node: Node) -> list[Change]:
        return [*self._size_changes(node), *self._label_changes(node)]

    def applied(self, node: Node) -> Node:
        changes = self.changes(node)
        if not changes:
            return node
        sizes = {name: str(value) for name, value, fact in changes if isinstance(fact, SizeFact)}
        labels = node.labels | {name: value for name, value, fact in changes if isinstance(fact, LabelFact)}
        return replace(
            node,
            allocatable=node.allocatable | sizes,
            labels={key: value for key, value in labels.items() if value is not None},
            worker=node.worker and not sizes,  # a real kubelet cannot be given another size
        )

    def _size_changes(self, node: Node) -> Iterator[Change]:
        for resource in sorted(self.resources):
            fact = size_fact(node, resource)
            if fact and not (fact.is_default and self.keeps_default_sizes):
                yield Change(resource, _upper_bound(fact, resource) if self.most_open else fact.least, fact)

    def _label_changes(self, node: Node) -> Iterator[Change]:
        for key, values in self.labels:
            fact = guessed_label(node, key)
            if fact and node.labels.get(key) not in values:
                allowed = [value for value in values if _allows(fact, value)]
                yield from (Change(key, value, fact) for value in allowed[:1])


class TooMany(Exception):
    """A pod depends on so many guessed labels that their values cannot all be tried."""


def assumptions(
    nodes: Sequence[Node], wanted: Amounts, requirements: Iterable[Requirement], *, most_open: bool
) -> list[Assumption]:
    """Return every way for the guesses about these nodes to change the answer for a pod.

    `wanted` is what the pod requests, and `requirements` is all that it or its rule says about labels.
    """
    resources = frozenset(name for name in wanted if is_in_doubt(nodes, name, wanted[name], most_open))
    by_key: dict[str, list[Requirement]] = {}
    for requirement in sorted(set(requirements)):
        if any(guessed_label(node, requirement.key) for node in nodes):
            by_key.setdefault(requirement.key, []).append(requirement)
    axes = [_value_classes(key, on_key, nodes) for key, on_key in by_key.items()]
    if math.prod(map(len, axes)) > MOST_ASSUMPTIONS:
        raise TooMany(", ".join(by_key))
    ways = (tuple(zip(by_key, way, strict=True)) for way in itertools.product(*axes))
    proposed = (Assumption(most_open, resources, labels) for labels in ways)
    return [assumption for assumption in proposed if any(map(assumption.changes, nodes))]


def is_in_doubt(nodes: Iterable[Node], resource: str, amount: Decimal, most_open: bool) -> bool:
    """Return whether a guess could decide if some of these nodes has room for a request."""
    could_differ = _may_fit if most_open else _may_not_fit
    return any(could_differ(node, resource, {resource: amount}) for node in nodes)


def size_fact(node: Node, resource: str) -> SizeFact | None:
    """Return what is not stated about a resource. A glob stands only for devices."""
    facts = node.size_facts
    is_device = "/" in resource or resource.startswith("hugepages-")
    if resource in facts or not is_device:
        return facts.get(resource)
    if node.spec and resource in node.allocatable:  # a listing's devices are guesses, but a machine's are not
        return None
    return facts.get(f"{resource.partition('/')[0]}/*") or facts.get(ANY_DEVICE)


def guessed_label(node: Node, key: str) -> LabelFact | None:
    """Return the guess about a label. A glob stands only for labels that the node does not have."""
    fact = node.label_facts.get(key)
    if fact is None and key not in node.labels:
        globs = (pattern for pattern in node.label_facts if "*" in pattern and fnmatchcase(key, pattern))
        fact = next((node.label_facts[pattern] for pattern in globs), None)
    return fact if fact and fact.source == "guessed" else None


def _may_fit(node: Node, resource: str, wanted: Amounts) -> bool:
    fact = size_fact(node, resource)
    if not fact:
        return False
    return _amount(node.allocatable.get(resource)) < wanted[resource] <= _amount(_upper_bound(fact, resource))


def _may_not_fit(node: Node, resource: str, wanted: Amounts) -> bool:
    fact = size_fact(node, resource)
    if not fact or node.unknown:  # those who give a listing cannot see sizes, and get a warning instead
        return False
    return _amount(fact.least) < wanted[resource] <= _amount(node.allocatable.get(resource))


def _upper_bound(fact: SizeFact, resource: str) -> str:
    # The scheduler counts CPUs in thousandths, in 64 bits.
    return fact.most or ("1M" if resource == "cpu" else "1P")


def _allows(fact: LabelFact, value: str | None) -> bool:
    if value is None:
        return fact.may_be_absent
    return value.startswith(fact.prefix) and (fact.values is None or value in fact.values)


def _value_classes(key: str, requirements: Sequence[Requirement], nodes: Sequence[Node]) -> list[Values]:
    """Group the values of a label by which of the requirements they meet."""
    named = [value for requirement in requirements for value in requirement.values]
    beside = [str(int(value) + step) for value in named if value.isdecimal() for step in (1, -1)]
    facts = [fact for node in nodes if (fact := guessed_label(node, key))]
    listed = [value for fact in facts for value in fact.values or ()]
    present = [node.labels[key] for node in nodes if key in node.labels]
    classes: dict[tuple[bool, ...], list[str | None]] = {}
    for value in dict.fromkeys([_UNNAMED, *filter(is_value, (*named, *beside)), *listed, *present, None]):
        labels = {} if value is None else {key: value}
        answers = tuple(requirement.matches(labels) for requirement in requirements)
        classes.setdefault(answers, []).append(value)
    return [tuple(values) for values in classes.values()]

"""The ways in which the guesses about nodes could turn out, as far as a pod or a rule could tell.

This only proposes clusters to ask about. Whether a pod fits a node is still the scheduler's to say.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from functools import cache, lru_cache

from placeproof.model import quantity
from placeproof.model.cluster import Node
from placeproof.model.guess import Assumption, Values
from placeproof.model.labels import Requirement, is_value
from placeproof.model.requests import Amounts

MOST_ASSUMPTIONS = 64  # for one pod and one rule
_UNNAMED = "placeproof-unknown"  # a value that no pod or rule names
_amount = lru_cache(maxsize=4096)(quantity.amount)


class TooMany(Exception):
    """A pod depends on so many guessed labels that their values cannot all be tried."""


class Proposer:
    """Proposes assumptions for one cluster. Many pods ask for the same, so its answers are kept."""

    def __init__(self, nodes: Iterable[Node], *, has_hinted_nodes: bool = False) -> None:
        # One node stands for all those about which the same is guessed.
        groups = {
            _likeness(node): node for node in nodes if node.size_guesses or node.label_guesses or node.guesses
        }
        self._samples = list(groups.values())
        self._has_hinted_nodes = has_hinted_nodes
        self._is_in_doubt = cache(self._could_decide)
        self._is_guessed = cache(lambda key: any(node.label_guess(key) for node in self._samples))
        self._proposed = cache(self._propose)

    @property
    def has_guesses(self) -> bool:
        return bool(self._samples)

    def assumptions(
        self, way: Assumption, wanted: Amounts, requirements: Iterable[Requirement]
    ) -> list[Assumption]:
        """Return every assumption that could change the answer for a pod, and that goes one way.

        `wanted` is what the pod requests, and `requirements` is all that it or its rule says about labels.
        """
        resources = frozenset(name for name in wanted if self._is_in_doubt(way, name, wanted[name]))
        guessed = frozenset(own for own in requirements if self._is_guessed(own.key))
        return self._proposed(way._replace(resources=resources), guessed)

    def _propose(self, way: Assumption, requirements: frozenset[Requirement]) -> list[Assumption]:
        by_key: dict[str, list[Requirement]] = {}
        for requirement in sorted(requirements):
            by_key.setdefault(requirement.key, []).append(requirement)
        axes = [_value_classes(key, on_key, self._samples) for key, on_key in by_key.items()]
        if math.prod(map(len, axes)) > MOST_ASSUMPTIONS:
            raise TooMany(", ".join(by_key))
        proposed = [
            way._replace(labels=tuple(zip(by_key, own, strict=True))) for own in itertools.product(*axes)
        ]
        if self._has_hinted_nodes:
            return proposed
        return [own for own in proposed if any(node.turns(own) for node in self._samples)]

    def _could_decide(self, way: Assumption, resource: str, amount: Decimal) -> bool:
        """Return whether a guess could decide if some node has room for a request."""
        for node in self._samples:
            guess = node.size_guess(resource)
            if guess and guess.is_turned_by(way.sizes):
                shown = _amount(node.allocatable.get(resource))
                if way.is_open and shown < amount <= _amount(guess.upper_bound(resource)):
                    return True
                if not way.is_open and _amount(guess.least) < amount <= shown:
                    return True
        return False


def _likeness(node: Node) -> Hashable:
    shown = map(node.labels.get, node.label_guesses)
    return id(node.size_guesses), id(node.label_guesses), node.guesses, *node.allocatable.items(), *shown


def _value_classes(key: str, requirements: Sequence[Requirement], nodes: Sequence[Node]) -> list[Values]:
    """Group the values of a label by which of the requirements they meet."""
    named = [value for requirement in requirements for value in requirement.values]
    beside = [str(int(value) + step) for value in named if value.isdecimal() for step in (1, -1)]
    guesses = [guess for node in nodes if (guess := node.label_guess(key))]
    listed = [value for guess in guesses for value in guess.values or ()]
    present = [node.labels[key] for node in nodes if key in node.labels]
    classes: dict[tuple[bool, ...], list[str | None]] = {}
    prefixed = [guess.prefix + "x" for guess in guesses if guess.prefix]
    for value in dict.fromkeys(
        [_UNNAMED, *filter(is_value, (*named, *beside, *prefixed)), *listed, *present, None]
    ):
        labels = {} if value is None else {key: value}
        answers = tuple(requirement.matches(labels) for requirement in requirements)
        classes.setdefault(answers, []).append(value)
    return [tuple(values) for values in classes.values()]

"""The tolerations that an author could write to get past a cluster's taints."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from placeproof.data import Json, fingerprint
from placeproof.model.choices import Choice
from placeproof.model.cluster import Node
from placeproof.model.labels import Taint
from placeproof.model.podspec import tolerates


def choices(nodes: Sequence[Node], policies: str = "") -> Iterator[Choice]:
    """Yield each way to tolerate each taint, and each way to tolerate several taints of one node at once.

    `policies` is the text of the admission policies.
    """
    seen = set()
    # Those with keys come first, so that a failure shows the most exact toleration that breaks a rule.
    for with_keys, taints in itertools.product((True, False), dict.fromkeys(node.taints for node in nodes)):
        for tolerations in _lists_for(taints):
            key = frozenset(map(fingerprint, tolerations))
            if key not in seen and with_keys == all("key" in toleration for toleration in tolerations):
                seen.add(key)
                yield Choice("tolerations", tolerations, size=len(tolerations))
    # The scheduler sees one node at a time, but a policy may excuse one toleration because of another.
    named = dict.fromkeys(taint for node in nodes for taint in node.taints if taint.key in policies)
    for pair in itertools.combinations(named, 2):
        tolerations = [_ways(taint)[0] for taint in pair]
        if frozenset(map(fingerprint, tolerations)) not in seen:
            yield Choice("tolerations", tolerations, size=2)


def _lists_for(taints: Sequence[Taint]) -> Iterator[list[Json]]:
    for count in range(1, len(taints) + 1):
        for some in itertools.combinations(taints, count):
            for tolerations in itertools.product(*map(_ways, some)):
                if not _has_a_spare(tolerations, some):
                    yield list(tolerations)


def _ways(taint: Taint) -> list[Json]:
    """Return the tolerations that match a taint, the most exact first."""
    value = {"value": taint.value} if taint.value else {}
    by_value = {"key": taint.key, "operator": "Equal", **value}
    by_key = {"key": taint.key, "operator": "Exists"}
    no_key = {"operator": "Exists"}
    effect = {"effect": taint.effect}
    # The API server leaves a missing operator missing, so an admission policy can overlook it.
    no_operator = {"key": taint.key, **value}
    ways = [
        by_value | effect,
        by_key | effect,
        no_operator | effect,
        by_value,
        by_key,
        no_key,
        no_key | effect,
    ]
    if taint.effect == "NoExecute":
        # It is evicted later, but the scheduler lets it land.
        return [*ways, {**by_key, **effect, "tolerationSeconds": 60}]
    return ways


def _has_a_spare(tolerations: Sequence[Json], taints: Sequence[Taint]) -> bool:
    """Return whether one toleration also matches the taint that another is there for."""
    return any(
        tolerates(toleration, taint)
        for (toleration, _), (_, taint) in itertools.permutations(zip(tolerations, taints, strict=True), 2)
    )

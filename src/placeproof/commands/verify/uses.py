"""What placement depends on in one cluster. A node or a pod may differ in anything else."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from placeproof.data import Json
from placeproof.model import podspec
from placeproof.model.cluster import HOSTNAME, POOL
from placeproof.model.demands import Demand, terms_of_sets
from placeproof.model.nodesets import NodeSet
from placeproof.model.requests import requests


class Uses:
    def __init__(
        self, pods: Iterable[Json], node_sets: Iterable[NodeSet], of_authors: Iterable[Json]
    ) -> None:
        """`of_authors` are all the pods that an author may write. Those have any size."""
        terms = [*terms_of_sets(node_sets), *(term for pod in of_authors for term in Demand(pod).terms())]
        topology_keys: set[str] = set()
        amounts: dict[str, set[Decimal]] = defaultdict(set)
        for pod in pods:
            terms += (*Demand(pod).terms(), *Demand(pod).preferences())
            spreads = (*podspec.spread_constraints(pod), *podspec.pod_terms(pod))
            topology_keys.update(str(own.get("topologyKey")) for own in spreads)
            for name, amount in requests(pod).items():
                amounts[name].add(amount)
        rules = {rule for term in terms for rule in term}
        # No repository gives a node's own name, and no real node has our label.
        self.labels = sorted(topology_keys.union(rule.key for rule in rules) - {HOSTNAME, POOL})
        self.by_value = {rule.key for rule in rules if rule.values}  # of the others, only that they are there
        self._rules = rules
        self._topology_keys = topology_keys
        self.requests = {name: sorted(own) for name, own in amounts.items()}

    def tells_from_absent(self, key: str, value: str) -> bool:
        """Return whether a label with this value places some pod otherwise than no such label does."""
        own = [rule for rule in self._rules if rule.key == key]
        return key in self._topology_keys or any(
            rule.matches({key: value}) != rule.matches({}) for rule in own
        )

    def has_request_between(self, resource: str, one: Decimal, other: Decimal) -> bool:
        """Return whether some pod fits one of two sizes, and not the other."""
        amounts = self.requests.get(resource, [])
        return bisect_right(amounts, one) != bisect_right(amounts, other)

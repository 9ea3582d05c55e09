"""The ways to break one guard: of a pool, or of a pod."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from placeproof.data import Json, mapping, maps
from placeproof.model import podspec
from placeproof.model.cluster import Cluster, Node
from placeproof.model.labels import Taint
from placeproof.model.pod import Pod

_SOFT = "PreferNoSchedule"


class Mutation(NamedTuple):
    kind: str  # such as taint-removed
    text: str
    origin: str


@dataclass(frozen=True)
class PoolMutant:
    """A pool with one taint taken away, and `instead` put in its place."""

    mutation: Mutation
    pool: str
    taint: Taint
    instead: tuple[Taint, ...]

    def applied(self, cluster: Cluster) -> Cluster:
        return replace(cluster, nodes=tuple(map(self._broken, cluster.nodes)))

    def _broken(self, node: Node) -> Node:
        if node.pool != self.pool or self.taint not in node.taints:
            return node
        kept = [taint for taint in node.taints if taint != self.taint]
        # A node holds one taint for a key and an effect.
        taken = {(taint.key, taint.effect) for taint in kept}
        added = [taint for taint in self.instead if (taint.key, taint.effect) not in taken]
        return replace(node, taints=(*kept, *added))


def of_pools(cluster: Cluster) -> Iterator[PoolMutant]:
    """Yield two mutants for each hard taint of each pool: one without it, and one with it softened."""
    for pool, nodes in cluster.pools.items():
        hard = {
            taint: node.origin(taint)
            for node in reversed(nodes)
            for taint in node.taints
            if taint.effect != _SOFT
        }
        for taint, at in hard.items():
            text = f"the pool {pool} loses its taint {taint}"
            yield PoolMutant(Mutation("taint-removed", text, str(at)), pool, taint, ())
            text = f"the taint {taint} of the pool {pool} is softened to {_SOFT}"
            softer = taint._replace(effect=_SOFT)
            yield PoolMutant(Mutation("taint-softened", text, str(at)), pool, taint, (softer,))


def of_pod(pod: Pod) -> Iterator[tuple[Mutation, Pod]]:
    """Yield copies of a pod, each with one toleration, selector or affinity broken."""
    for mutation, changes in (*_tolerations(pod), *_selectors(pod.manifest), *_affinities(pod.manifest)):
        yield mutation, pod.with_spec(changes)


def _tolerations(pod: Pod) -> Iterator[tuple[Mutation, Json]]:
    own = maps(pod.manifest, "spec", "tolerations")
    added = Mutation("blanket-toleration", "a toleration of every taint is added", str(pod.template.at))
    if not (pod.range and "tolerations" in pod.range.keys):  # or else the range has that pod already
        yield added, {"tolerations": [*own, {"operator": "Exists"}]}
    for index, toleration in enumerate(own):
        # Platforms can add one toleration twice, and removing one copy would show nothing.
        if toleration not in own[:index]:
            _, text, origin = podspec.of_toleration(toleration)
            removed = Mutation("toleration-removed", f"the toleration of {text} is removed", origin)
            yield removed, {"tolerations": [other for other in own if other != toleration]}


def _selectors(pod: Json) -> Iterator[tuple[Mutation, Json]]:
    selector = mapping(pod, "spec", "nodeSelector")
    for key, (_, text, origin) in zip(selector, podspec.of_selector(pod), strict=True):
        rest = {"nodeSelector": {other: value for other, value in selector.items() if other != key}}
        yield Mutation("selector-dropped", f"the selector {text} is dropped", origin), rest
        preference = {"matchExpressions": [{"key": key, "operator": "In", "values": [selector[key]]}]}
        softened = Mutation("selector-preferred", f"the selector {text} becomes a preference", origin)
        yield softened, rest | _affinity(pod, podspec.required_terms(pod), [preference])


def _affinities(pod: Json) -> Iterator[tuple[Mutation, Json]]:
    terms = podspec.required_terms(pod)
    if not terms:
        return
    constraints = [podspec.of_term(term) for term in terms]
    what = f"the required affinity {' or '.join(constraint.text for constraint in constraints)}"
    origin = "; ".join(dict.fromkeys(constraint.origin for constraint in constraints))
    yield Mutation("affinity-dropped", f"{what} is dropped", origin), _affinity(pod, [], [])
    yield Mutation("affinity-preferred", f"{what} becomes a preference", origin), _affinity(pod, [], terms)
    # A platform joins requirements from several files in one term, and each can be lost on its own.
    joined = {
        podspec.expression_text(expression): expression
        for term in terms
        if len(podspec.expressions(term)) > 1
        for expression in podspec.expressions(term)
    }
    for expression in joined.values():
        _, text, origin = podspec.of_term({"matchExpressions": [expression]})
        required = [_term_without(term, expression) for term in terms]
        if not all(map(podspec.expressions, required)):
            required = []  # one alternative has nothing left to require, so it lets every node by
        dropped = Mutation("expression-dropped", f"{text} is dropped from the required affinity", origin)
        yield dropped, _affinity(pod, required, [])


def _term_without(term: Json, expression: Json) -> Json:
    return {key: [other for other in maps(term, key) if other != expression] for key in term}


def _affinity(pod: Json, required: list[Json], new_preferences: list[Json]) -> Json:
    """Return the pod's affinity with other required terms, and with more preferred ones."""
    node_affinity: Json = {}
    if required:
        node_affinity[podspec.REQUIRED] = {"nodeSelectorTerms": required}
    added = [{"weight": 100, "preference": term} for term in new_preferences]
    preferred = [*podspec.preferred_terms(pod), *added]
    if preferred:
        node_affinity[podspec.PREFERRED] = preferred
    return {"affinity": {**mapping(pod, "spec", "affinity"), "nodeAffinity": node_affinity}}

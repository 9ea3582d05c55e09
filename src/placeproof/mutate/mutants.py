"""The ways to break one guard: of a pool, or of a pod."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from placeproof.data import Json, mapping, maps
from placeproof.model import podspec as said
from placeproof.model.cluster import Cluster
from placeproof.model.labels import Taint
from placeproof.model.pod import Pod

_SOFT = "PreferNoSchedule"


class Mutation(NamedTuple):
    kind: str  # such as taint-removed
    text: str
    origin: str


@dataclass(frozen=True)
class PoolMutant:
    mutation: Mutation
    pool: str
    taint: Taint
    instead: tuple[Taint, ...]

    def applied(self, cluster: Cluster) -> Cluster:
        def broken(taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
            kept = tuple(taint for taint in taints if taint != self.taint)
            # A node holds one taint for a key and an effect.
            taken = {(taint.key, taint.effect) for taint in kept}
            return kept + tuple(taint for taint in self.instead if (taint.key, taint.effect) not in taken)

        nodes = (
            replace(node, taints=broken(node.taints))
            if node.pool == self.pool and self.taint in node.taints
            else node
            for node in cluster.nodes
        )
        return replace(cluster, nodes=tuple(nodes))


def of_pools(cluster: Cluster) -> Iterator[PoolMutant]:
    for pool, nodes in cluster.pools.items():
        hard = {taint: node.at for node in reversed(nodes) for taint in node.taints if taint.effect != _SOFT}
        for taint, at in hard.items():
            text = f"the pool {pool} loses its taint {taint}"
            yield PoolMutant(Mutation("taint-removed", text, str(at)), pool, taint, ())
            text = f"the taint {taint} of the pool {pool} is softened to {_SOFT}"
            softer = taint._replace(effect=_SOFT)
            yield PoolMutant(Mutation("taint-softened", text, str(at)), pool, taint, (softer,))


def of_pod(pod: Pod) -> Iterator[tuple[Mutation, Pod]]:
    spec = mapping(pod.manifest, "spec")
    for mutation, changes in (*_tolerations(pod), *_selectors(pod.manifest), *_affinities(pod.manifest)):
        manifest = {**pod.manifest, "spec": {**spec, **changes}}
        yield mutation, replace(pod, template=replace(pod.template, pod=manifest))


def _tolerations(pod: Pod) -> Iterator[tuple[Mutation, Json]]:
    own = maps(pod.manifest, "spec", "tolerations")
    added = Mutation("blanket-toleration", "a toleration of every taint is added", str(pod.template.at))
    yield added, {"tolerations": [*own, {"operator": "Exists"}]}
    for index, toleration in enumerate(own):
        # Platforms can add one toleration twice, and removing one copy would show nothing.
        if toleration not in own[:index]:
            _, text, origin = said.of_toleration(toleration)
            removed = Mutation("toleration-removed", f"the toleration of {text} is removed", origin)
            yield removed, {"tolerations": [other for other in own if other != toleration]}


def _selectors(pod: Json) -> Iterator[tuple[Mutation, Json]]:
    selector = mapping(pod, "spec", "nodeSelector")
    for key, (_, text, origin) in zip(selector, said.of_selector(pod), strict=True):
        rest = {"nodeSelector": {other: value for other, value in selector.items() if other != key}}
        yield Mutation("selector-dropped", f"the selector {text} is dropped", origin), rest
        wish = {"matchExpressions": [{"key": key, "operator": "In", "values": [selector[key]]}]}
        softened = Mutation("selector-preferred", f"the selector {text} becomes a preference", origin)
        yield softened, rest | _affinity(pod, said.required_terms(pod), [wish])


def _affinities(pod: Json) -> Iterator[tuple[Mutation, Json]]:
    if not (terms := said.required_terms(pod)):
        return
    parts = [said.of_term(term) for term in terms]
    what = f"the required affinity {' or '.join(part.text for part in parts)}"
    origin = "; ".join(dict.fromkeys(part.origin for part in parts))
    yield Mutation("affinity-dropped", f"{what} is dropped", origin), _affinity(pod, [], [])
    yield Mutation("affinity-preferred", f"{what} becomes a preference", origin), _affinity(pod, [], terms)
    # A platform joins requirements from several files in one term, and each can be lost on its own.
    joined = {
        said.expression_text(part): part
        for term in terms
        if len(said.expressions(term)) > 1
        for part in said.expressions(term)
    }
    for part in joined.values():
        _, text, origin = said.of_term({"matchExpressions": [part]})
        rest = [{key: [each for each in maps(term, key) if each != part] for key in term} for term in terms]
        # With nothing left to require, that alternative lets every node by.
        required = rest if all(map(said.expressions, rest)) else []
        dropped = Mutation("expression-dropped", f"{text} is dropped from the required affinity", origin)
        yield dropped, _affinity(pod, required, [])


def _affinity(pod: Json, required: list[Json], wishes: list[Json]) -> Json:
    nodes = {
        said.REQUIRED: {"nodeSelectorTerms": required} if required else None,
        said.PREFERRED: [*said.preferred_terms(pod), *({"weight": 100, "preference": w} for w in wishes)],
    }
    others = mapping(pod, "spec", "affinity")
    return {"affinity": {**others, "nodeAffinity": {key: value for key, value in nodes.items() if value}}}

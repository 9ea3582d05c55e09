"""Karpenter picks a machine to suit the pod, so its pools get the nodes that these pods would ask for.

This only proposes nodes. Whether a pod fits one is still the scheduler's to say.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from placeproof.data import Json, mapping, maps
from placeproof.model.cluster import Cluster, Node
from placeproof.model.labels import Requirement, is_value
from placeproof.read.nodes import karpenter, overrides

_TERMS = ("spec", "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
Wish = tuple[Requirement, ...]  # all that one term of a pod asks of a node


def widened(cluster: Cluster, pods: Iterable[Json]) -> Cluster:
    flexible = [node for node in cluster.spare if node.label_constraints is not None]
    if not flexible:
        return cluster
    wishes = sorted({wish for pod in pods for wish in _wishes(pod)})
    known = {node.likeness for node in flexible}
    taken = {node.name for node in (*cluster.nodes, *cluster.spare)}
    added: list[Node] = []
    for node in flexible:
        for wish in wishes:
            suited = replace(node, labels=node.labels | dict(_chosen(node, wish)))
            if (kind := suited.likeness) not in known:
                known.add(kind)
                added += overrides.copies([suited], 1, node.pool, taken, node.at)
    return replace(cluster, spare=(*cluster.spare, *added)) if added else cluster


def _wishes(pod: Json) -> Iterator[Wish]:
    selector = [
        Requirement(key, "In", (str(value),)) for key, value in mapping(pod, "spec", "nodeSelector").items()
    ]
    for term in maps(pod, *_TERMS, "nodeSelectorTerms") or [{}]:
        yield (*selector, *map(Requirement.of, maps(term, "matchExpressions")))


def _chosen(node: Node, wish: Wish) -> Iterator[tuple[str, str]]:
    """For each label that is Karpenter's to choose, a value that suits both the NodePool and the pod."""
    for key in dict.fromkeys(each.key for each in wish):
        own = [each for each in node.label_constraints or () if each.key == key]
        both = [*own, *(each for each in wish if each.key == key)]
        if not karpenter.is_open(key, node) or all(each.matches(node.labels) for each in both):
            continue
        named = [value for each in both for value in each.values]
        near = [str(int(value) + step) for value in named if value.isdecimal() for step in (1, -1)]
        values = (value for value in (*named, *near, "any") if is_value(value))
        if fitting := [value for value in values if all(each.matches({key: value}) for each in both)]:
            yield key, fitting[0]

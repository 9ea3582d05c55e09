"""Karpenter picks a machine to suit the pod, so its pools get the nodes that these pods would ask for.

This only proposes nodes. Whether a pod fits one is still the scheduler's to say.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from placeproof.model.cluster import Cluster, Node
from placeproof.model.demands import Demand, Term
from placeproof.model.labels import is_value
from placeproof.read.nodes import karpenter, overrides


def add_provisionable_nodes(
    cluster: Cluster, demands: Iterable[Demand], selectors: Iterable[Term]
) -> Cluster:
    flexible = [node for node in cluster.spare if node.label_constraints is not None]
    if not flexible:
        return cluster
    wishes = sorted({*selectors, *(term for demand in demands for term in demand.terms())})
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


def _chosen(node: Node, wish: Term) -> Iterator[tuple[str, str]]:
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

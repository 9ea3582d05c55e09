"""The ways to write some nodes as a policy would."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from placeproof.data import Json
from placeproof.errors import Invalid
from placeproof.model.cluster import HOSTNAME, Cluster
from placeproof.model.nodesets import parse_node_set
from placeproof.rules.nodes import Nodes


def by_pool(cluster: Cluster, names: frozenset[str]) -> list[Json | str]:
    """Return whole pools as pools, and the rest of the nodes by name."""
    parts: list[Json | str] = []
    for pool in cluster.pools_of(names):
        members = [node.name for node in cluster.pools[pool]]
        parts += (
            [{"pool": pool}] if names.issuperset(members) else [name for name in members if name in names]
        )
    return parts


def parts(nodes: Nodes, names: frozenset[str]) -> list[Json | str]:
    """Return the same, with each pool by its bare name where that means the pool."""
    written = []
    for part in by_pool(nodes.cluster, names):
        is_bare = isinstance(part, dict) and _members(nodes, part["pool"]) == _members(nodes, part)
        written.append(part["pool"] if isinstance(part, dict) and is_bare else part)
    return written


def spellings(nodes: Nodes, names: frozenset[str]) -> Iterator[Any]:
    """Yield the ways to write exactly these nodes, the most readable first."""
    labels = nodes.cluster.by_name[min(names)].labels
    own = parts(nodes, names)
    one_by_one = own[0] if len(own) == 1 else own
    are_whole_pools = all(isinstance(part, dict) for part in by_pool(nodes.cluster, names))
    ways = [*nodes.named, "spot", "gpu", "onDemand", *([one_by_one] if are_whole_pools else [])]
    ways += [f"{key}={value}" for key, value in labels.items() if key != HOSTNAME]
    return (way for way in (*ways, one_by_one) if _members(nodes, way) == names)


def _members(nodes: Nodes, written: Any) -> frozenset[str] | None:
    try:
        return nodes.maybe(parse_node_set(written))
    except Invalid:
        return None

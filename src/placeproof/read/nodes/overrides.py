"""A Cluster's pools that speak of nodes from elsewhere: those of a listing, a dump or a NodePool."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace

from placeproof.errors import Location, Problems, input_error, located
from placeproof.model.cluster import ZONE, Cluster, Node
from placeproof.model.labels import check_value
from placeproof.read.formats.cluster import Pool
from placeproof.read.nodes import guessed, karpenter, pools


def completed(cluster: Cluster, given: Mapping[str, Pool]) -> tuple[Cluster, dict[str, Pool]]:
    """The cluster with its NodePools turned into nodes, and the pools that are still to be built."""
    problems, left = Problems(), dict(given)
    node_pools = {found.name: found for found in map(karpenter.read, cluster.node_pools)}
    nodes, spare, notes = dict(enumerate(cluster.nodes)), [*cluster.spare], [*cluster.notes]
    taken, added, renamed = {node.name for node in cluster.nodes}, list[Node](), set[int]()
    for name, pool in given.items():
        members = [
            index
            for index, node in enumerate(cluster.nodes)
            if _speaks_of(name, pool, node, name in node_pools)
        ]
        if not members and not pool.match:
            continue
        del left[name]
        with problems.gather():
            _check(name, pool, [cluster.nodes[index] for index in members], name in node_pools)
            for index in members:  # every pool that matches a node describes it, and the first names it
                node = nodes[index] if index in renamed else replace(nodes[index], pool=name)
                nodes[index] = pools.described(node, pool)
            renamed.update(members)
            if name not in node_pools:
                models = [replace(nodes[index].at_rest(), pool=name, worker=False) for index in members]
                added += copies(models, _count(pool), name, taken, pool.at())
                elsewhere = _in_other_zones(models, pool)
                spare += copies(elsewhere, len(elsewhere), name, taken, pool.at())
    for name, found in node_pools.items():
        left.pop(name, None)
        with problems.gather():
            models = karpenter.nodes(found, given.get(name), [*nodes.values()])
            running = _count(given.get(name))
            made = list(copies(models, max(running, len(models)), name, taken, found.at))
            added += made[:running]
            spare += made[running:]
            notes += karpenter.notes(found, given.get(name), cluster.nodes)
    problems.check()
    # A pool's entry that gives a size says what its nodes are like, and so stands in for a NodePool.
    sized = {name for name, pool in given.items() if pool.model_fields_set & {"cpu", "memory"}}
    dumped = [node for node in nodes.values() if not node.worker and node.pool not in sized]
    possible = tuple(guessed.of_missing_node_pools(dumped, node_pools))
    done = replace(
        cluster,
        possible=possible,
        nodes=(*nodes.values(), *added),
        spare=tuple(spare),
        node_pools=(),
        notes=tuple(notes),
    )
    return done, left


def _speaks_of(name: str, pool: Pool, node: Node, is_node_pool: bool) -> bool:
    if pool.match:
        return pool.match.matches(node.labels)
    if node.unknown:  # from a listing
        return name in (node.pool, node.name)
    return name == node.pool and not is_node_pool  # a NodePool's entry is about the nodes that it could start


def _check(name: str, pool: Pool, members: list[Node], is_node_pool: bool) -> None:
    if not members:
        fix = "Correct the selector. To add new nodes, remove match."
        raise input_error(pool.at("match"), f"match: '{pool.match}' matches none of the nodes given", fix)
    if pool.zones and (pool.match or members[0].unknown) and not is_node_pool:
        fix = "Remove zones: these nodes keep their own."
        raise input_error(pool.at("zones"), f"the pool {name!r} describes nodes that exist already", fix)


def _in_other_zones(models: list[Node], pool: Pool) -> list[Node]:
    """Return a node for each of a pool's zones in which it has none now."""
    present = {node.labels.get(ZONE) for node in models}
    return [models[0].in_zone(zone) for zone in pool.zones if zone not in present]


def _count(pool: Pool | None) -> int:
    """Here a pool adds running nodes only when it says how many."""
    return pool.count if pool and "count" in pool.model_fields_set else 0


def copies(models: list[Node], count: int, pool: str, taken: set[str], at: Location) -> Iterator[Node]:
    pools.check_node_count(count, at)
    names = (name for number in itertools.count(1) if (name := f"{pool}-{number}") not in taken)
    for model, name in itertools.islice(zip(itertools.cycle(models), names), count):
        taken.add(name)
        with located(at):
            yield model.renamed(check_value(name))

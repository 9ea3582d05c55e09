"""A Cluster's pools that describe nodes which a listing, a dump or a kind config holds."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping
from dataclasses import replace

from placeproof.errors import Problems, input_error
from placeproof.model.cluster import INSTANCE_TYPE, ZONE, Cluster, Node
from placeproof.model.guess import ANY_DEVICE
from placeproof.policy.cluster import Pool
from placeproof.pools import building, guessed, pools, settling


def completed(
    cluster: Cluster, given: Mapping[str, Pool], from_code: Collection[str]
) -> tuple[Cluster, dict[str, Pool]]:
    """Return the cluster with what `given` says of its nodes, and the pools that are new to it.

    An entry for one of the pools `from_code` is about the nodes that the pool could start.
    """
    problems = Problems()
    new = {name: pool for name, pool in given.items() if name not in from_code}
    nodes = list(cluster.nodes)
    taken = {node.name for node in nodes}
    added: list[Node] = []
    spare = list(cluster.spare)
    renamed: set[int] = set()
    for name, pool in given.items():
        members = [
            index
            for index, node in enumerate(cluster.nodes)
            if _describes(name, pool, node, name in from_code)
        ]
        if not members and not pool.match:
            continue
        new.pop(name, None)
        with problems.gather():
            _check(name, pool, [cluster.nodes[index] for index in members], name in from_code)
            for index in members:  # every pool that matches a node describes it, and the first names it
                node = nodes[index] if index in renamed else replace(nodes[index], pool=name)
                nodes[index] = pools.described(_with_size_of_type(node, pool, cluster.provider), pool)
            renamed.update(members)
            if name not in from_code:
                models = [replace(nodes[index].at_rest(), pool=name, worker=False) for index in members]
                count = stated_count(pool) or 0
                guessed.check_node_count(count, pool.at())
                added += building.named(itertools.islice(itertools.cycle(models), count), taken)
                models += _on_other_machines(models, pool, cluster.provider)
                spare += building.named([*models[len(members) :], *_in_other_zones(models, pool)], taken)
    problems.check()
    return replace(cluster, nodes=(*nodes, *added), spare=tuple(spare)), new


def stated_count(pool: Pool | None) -> int | None:
    return pool.count if pool and "count" in pool.model_fields_set else None


def _describes(name: str, pool: Pool, node: Node, is_from_code: bool) -> bool:
    if pool.match:
        return pool.match.matches(node.labels)
    if node.is_listed:
        return name in (node.pool, node.name)
    return name == node.pool and not is_from_code


def _check(name: str, pool: Pool, members: list[Node], is_from_code: bool) -> None:
    if not members:
        fix = "Correct the selector. To add new nodes, remove match."
        raise input_error(pool.at("match"), f"match: '{pool.match}' matches none of the nodes given", fix)
    if pool.zones and (pool.match or members[0].is_listed) and not is_from_code:
        fix = "Remove zones: these nodes keep their own."
        raise input_error(pool.at("zones"), f"the pool {name!r} describes nodes that exist already", fix)


def _with_size_of_type(node: Node, pool: Pool, provider: str) -> Node:
    """Give a listed node the size of its pool's machine type. A dumped node knows its own."""
    if not node.has_ample(ANY_DEVICE):
        return node
    for machine in settling.machines_of(pool, provider):
        if node.labels.get(INSTANCE_TYPE, machine.name) == machine.name:
            return pools.on_machine(node, machine)
    return node


def _on_other_machines(models: list[Node], pool: Pool, provider: str) -> list[Node]:
    """Return a node for each of a pool's machine types of which it has none now."""
    present = {node.labels.get(INSTANCE_TYPE) for node in models}
    absent = (machine for machine in settling.machines_of(pool, provider) if machine.name not in present)
    return [pools.described(pools.on_machine(models[0], machine), pool) for machine in absent]


def _in_other_zones(models: list[Node], pool: Pool) -> list[Node]:
    """Return a node for each of a pool's zones in which it has none now, on each of its machine types."""
    present = {node.labels.get(ZONE) for node in models}
    by_type = {node.labels.get(INSTANCE_TYPE): node for node in reversed(models)}
    return [node.in_zone(zone) for zone in pool.zones if zone not in present for node in by_type.values()]

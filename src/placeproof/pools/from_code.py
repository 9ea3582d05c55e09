"""Adds to a cluster the pools that its readers found."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from placeproof.errors import Problems
from placeproof.model import providers
from placeproof.model.cluster import Cluster, Node
from placeproof.model.codes import Code
from placeproof.model.guess import NodeGuess
from placeproof.model.pool_specs import PoolSpec
from placeproof.model.remarks import Note, Remark, distinct
from placeproof.policy.cluster import Pool
from placeproof.pools import building, guessed, karpenter, overrides, settling
from placeproof.pools.reading import ANY_NODE_POOL, Pools

# More nodes that are all alike would only slow the rules down.
_MOST_RUNNING = 10


def with_pool_names(cluster: Cluster, specs: Sequence[PoolSpec]) -> Cluster:
    """Put each dumped node in its pool from code, where the cloud has added a suffix to the pool's name."""
    prefixes = {spec.name for spec in specs if spec.name_is_prefix}
    if not prefixes:
        return cluster
    nodes = []
    for node in cluster.nodes:
        name = re.sub(r"-?[0-9]{14}[0-9a-f]{12}$", "", node.pool)
        nodes.append(replace(node, pool=name) if name in prefixes else node)
    return replace(cluster, nodes=tuple(nodes))


def add_pools(
    cluster: Cluster,
    pools: Pools,
    stated: Mapping[str, Pool],
    only_in: int | None = None,
) -> Cluster:
    """Return a cluster with nodes for some pools. `stated` is a Cluster's `pools`.

    With `only_in`, the pools are there in that alternative alone.
    """
    problems = Problems()
    others = [node for node in cluster.nodes if not node.spec]
    zones = [zone for pool in stated.values() for zone in pool.zones]
    taken = {node.name for node in (*cluster.nodes, *cluster.spare)}
    running: list[Node] = []
    spare: list[Node] = []
    open_pools = []
    notes = list(pools.notes)
    started = set()
    is_standard = any((spec.cloud, spec.noun) == ("gke", "node pool") for spec in pools.specs)
    for spec in _with_gke_gpu_taints(pools.specs, others):
        if spec.needs_autopilot and is_standard:
            continue
        if pools.lacks_default_class and (spec.noun, spec.name) == ("ComputeClass", "default"):
            why = "its cluster does not turn the default ComputeClass on"
            guess = NodeGuess(why, "Set default_compute_class_enabled.", spec.at)
            spec = replace(spec, guesses=(*spec.guesses, guess))
        with problems.gather():
            spec = settling.settled(spec, stated.get(spec.name), others, zones)
            count = overrides.stated_count(stated.get(spec.name))
            if others or count is not None:
                spec = replace(spec, count_doubt=None)
            models = [replace(node, only_in=only_in) for node in building.nodes_of(spec)]
            notes += _notes_on_drivers(spec, models)
            if count is None and spec.name in stated and spec.noun == "ComputeClass" and not others:
                count = stated[spec.name].count  # the entry describes the nodes that run today
            if count is None:
                # A dump says what is running.
                count = 0 if others or only_in is not None else min(spec.count, _MOST_RUNNING)
                notes += _notes_on_count(spec, count)
            # A pool may have several specs, and its count is for them all.
            count = 0 if spec.name in started else count
            started.add(spec.name)
            guessed.check_node_count(count, spec.at)
            typical = [node for node in models if not node.machines] or models
            running += building.named(itertools.islice(itertools.cycle(typical), count), taken)
            spare += building.named(_not_running(spec, models, min(count, len(typical))), taken)
            open_pools += [spec] if spec.suits_pods else []
    problems.check()
    return replace(
        cluster,
        nodes=(*cluster.nodes, *running),
        spare=(*cluster.spare, *spare),
        open_pools=(*cluster.open_pools, *open_pools),
        hinted=(*cluster.hinted, *building.with_unseen_gpus([*running, *spare])),
        diversions=(*cluster.diversions, *pools.diversions),
        remarks=(*cluster.remarks, *distinct(notes)),
    )


def still_missing(pools: Pools, nodes: Sequence[Node]) -> list[Remark]:
    """Return the records of the pools that the code speaks of, and that no file describes."""
    present = {node.pool for node in nodes}
    present |= {node.labels.get(key, "") for node in nodes for key in providers.POOL_LABELS}
    if any(karpenter.NAME in node.labels for node in nodes):
        present.add(ANY_NODE_POOL)
    return [record for name, record in pools.missing.items() if name not in present]


def _not_running(spec: PoolSpec, models: list[Node], running: int) -> list[Node]:
    """Return the models that do not run, and those that are chosen anew for the pods."""
    return [
        node for index, node in enumerate(models) if index >= running or (spec.suits_pods and node.machines)
    ]


def _with_gke_gpu_taints(specs: Sequence[PoolSpec], others: Sequence[Node]) -> list[PoolSpec]:
    """Return the specs, knowing that GKE taints accelerators only if the cluster has a pool without them."""
    machines = (machine for spec in specs for machine in spec.machines)
    if others or any(not machine.accelerator for machine in machines):
        return list(specs)
    return [spec if spec.suits_pods else replace(spec, taints_accelerators=False) for spec in specs]


def _notes_on_count(spec: PoolSpec, count: int) -> Iterator[Remark]:
    if 0 < count < spec.count:
        text = f"the pool {spec.name} starts with {count} of its {spec.count} nodes"
        yield Note(Code.FEWER_NODES, f"{text}; for a scenario, give pools.{spec.name} a count", spec.at)


def _notes_on_drivers(spec: PoolSpec, models: Sequence[Node]) -> Iterator[Remark]:
    idle = {node.idle_accelerator for node in models if node.allocatable.get(node.idle_accelerator) == "0"}
    for resource in sorted(idle):
        why, fix, _ = spec.shortfalls[resource]
        text = f"the {spec.noun} {spec.name} offers no {resource}, since {why}"
        yield Note(Code.IGNORED_SETTING, text, spec.at, fix)

"""Finds the pool of each real node, and says how the two differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from placeproof.commands.verify import nodes
from placeproof.commands.verify.model import Difference, Mismatch, Settled
from placeproof.commands.verify.nodes import Comparison
from placeproof.commands.verify.uses import Uses
from placeproof.data import Json, fingerprint
from placeproof.errors import counted
from placeproof.files import documents
from placeproof.model import providers, quantity
from placeproof.model.cluster import HOSTNAME, INSTANCE_TYPE, POOL, ZONE, Cluster, Node
from placeproof.model.demands import Demand
from placeproof.pools import building, from_code
from placeproof.pools.choosing import Wishes

_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


@dataclass
class NodeResults:
    agreeing: set[str] = field(default_factory=set)
    differences: list[Difference] = field(default_factory=list)
    settled: list[Settled] = field(default_factory=list)


def check(real: Sequence[Node], clusters: Sequence[Cluster], uses: Uses) -> NodeResults:
    """`clusters` are what several policies make of one cluster. With none, the repository has no pool."""
    pools: dict[str, list[Node]] = {}
    for cluster in reversed(clusters):
        pools |= cluster.at_rest.pools
    specs = [node.spec for own in pools.values() for node in own if node.spec]
    real = from_code.with_pool_names(Cluster(name="", nodes=tuple(real)), specs).nodes
    has_fargate = any(cluster.diversions for cluster in clusters)
    results = NodeResults()
    known: dict[object, Comparison | None] = {}
    unknown: dict[str, list[Node]] = defaultdict(list)
    differing: dict[tuple[str, Mismatch], list[str]] = defaultdict(list)
    by_pool: dict[str, list[Comparison]] = defaultdict(list)
    for node in real:
        sizes = fingerprint([node.allocatable, node.capacity, list(node.size_guesses)])
        key = (node.name in pools, node.likeness, node.taints, sizes)
        if key not in known or node.name in pools:
            known[key] = _closest(node, pools, uses)
        comparison = known[key]
        if comparison:
            by_pool[comparison.model.pool].append(comparison)
            results.agreeing |= set() if comparison.mismatches else {node.name}
            for mismatch in comparison.mismatches:
                differing[comparison.model.pool, mismatch].append(node.name)
        elif not _is_no_pools(node, has_fargate=has_fargate):
            unknown["" if node.pool == node.name else node.pool].append(node)
    for (pool, (text, at)), names in differing.items():
        message = f"on {counted(len(names), 'node')} of the pool {pool}, {text}"
        results.differences.append(Difference("node-differs", names, at, message))
    results.differences += (_of_unknown(pool, own) for pool, own in unknown.items())
    zones = {node.labels.get(ZONE) for node in real}
    results.settled = [own for pool, compared in by_pool.items() for own in _settled(pool, compared, zones)]
    return results


def _is_no_pools(node: Node, *, has_fargate: bool) -> bool:
    """Return whether a node is the control plane's, or was made for one pod by a known Fargate profile."""
    is_control_plane = any(taint.key in _CONTROL_PLANE for taint in node.hard_taints)
    return is_control_plane or (has_fargate and providers.is_fargate(node))


def _closest(real: Node, pools: Mapping[str, list[Node]], uses: Uses) -> Comparison | None:
    """Return the comparison with the node that is most like a real one, of those that its pool could give."""
    names = [real.pool, *(real.labels.get(key) for key in providers.POOL_LABELS)]
    name = next((name for name in names if name in pools), None)
    if name:
        return _best(real, pools[name], uses)
    # No label names such a pool on its nodes, so its other labels must tell, or else all else about it.
    matches = []
    for own in pools.values():
        is_named_so = _could_be_named(own[0], real)
        if is_named_so or POOL in own[0].labels:  # the name of a hand-written pool may be made up
            comparison = _best(real, own, uses)
            labels = _own_labels(comparison.model)
            if labels.items() <= real.labels.items() and (
                labels or (is_named_so and not comparison.mismatches)
            ):
                matches.append((-len(labels), len(comparison.mismatches), comparison))
    return min(matches, key=lambda match: match[:2])[2] if matches else None


def _could_be_named(model: Node, real: Node) -> bool:
    """Return whether a pool could give a real node the labels that name its pool, or leave it without."""
    # GKE makes up a pool for each machine that it chooses.
    is_made_up = bool(model.spec and model.spec.suits_pods and model.spec.noun != "NodePool")
    for key in providers.POOL_LABELS:
        guess = model.label_guess(key)
        if key == POOL or (guess and guess.allows(real.labels.get(key))):
            continue
        if model.labels.get(key) != real.labels.get(key) and (key in model.labels or not is_made_up):
            return False
    return True


def _own_labels(model: Node) -> dict[str, str]:
    """Return the labels that a pool was given, and that no cloud or kubelet adds by itself."""
    return {
        key: value
        for key, value in model.labels.items()
        if key not in (*providers.POOL_LABELS, *providers.SPOT_LABELS, HOSTNAME)
        and not model.label_guess(key)
        and (key in model.origins or not _is_derived(key))
    }


def _is_derived(key: str) -> bool:
    domain = key.rpartition("/")[0]
    is_of_kubelet = domain.endswith(("kubernetes.io", "k8s.io")) and not domain.startswith("node-r")
    is_of_cloud = providers.of_keys([key]) != "none" or key in (
        *providers.CURRENT_KEYS,
        "agentpool",
        "accelerator",
    )
    return is_of_kubelet or is_of_cloud


def _best(real: Node, pool: Sequence[Node], uses: Uses) -> Comparison:
    comparisons = (nodes.compare(real, model, uses) for model in _models(real, pool, uses))
    machine = real.labels.get(INSTANCE_TYPE)
    return min(
        comparisons, key=lambda own: (own.model.labels.get(INSTANCE_TYPE) != machine, len(own.mismatches))
    )


def _models(real: Node, pool: Sequence[Node], uses: Uses) -> Iterator[Node]:
    """Yield the nodes that a pool could give, if it were asked for one like a real node."""
    # What its code gives counts before the nodes of an older snapshot, which may have drifted already.
    if not any(node.spec for node in pool):
        yield from {
            (node.likeness, node.taints, fingerprint(node.allocatable)): node for node in pool
        }.values()
    asked = {key: real.labels[key] for key in (*uses.labels, INSTANCE_TYPE) if key in real.labels}
    wishes = Wishes.of([Demand({"spec": {"nodeSelector": asked}})], ())
    for spec in dict.fromkeys(node.spec for node in pool if node.spec):
        same = tuple(machine for machine in spec.machines if machine.name == asked.get(INSTANCE_TYPE))
        made = building.nodes_of(replace(spec, machines=same or spec.machines), wishes)
        yield from (node.at_rest() for node in made or pool)


def _of_unknown(pool: str, real: Sequence[Node]) -> Difference:
    what = f"{counted(len(real), 'node')}" + (f" of the pool {pool}" if pool else "")
    traits = ["spot"] if any(map(providers.is_spot, real)) else []
    traits += ["with an accelerator"] if any(map(providers.is_accelerator, real)) else []
    taints = sorted({str(taint) for node in real for taint in node.taints})
    traits.append(f"with the taints {', '.join(taints)}" if taints else "with no taint")
    message = (
        f"the cluster has {what} ({'; '.join(traits)}), and no pool of the repository makes those."
        " Describe the pool under a Cluster's pools, or name the snapshot under its nodes."
    )
    return Difference("unknown-node", [node.name for node in real], real[0].at, message)


def _settled(pool: str, compared: Sequence[Comparison], zones: set[str | None]) -> Iterator[Settled]:
    """Yield the entry that would state what all of a pool's real nodes show."""
    model = compared[0].model
    entry: Json = {}
    for key in compared[0].labels:
        values = {own.labels.get(key) for own in compared}
        if key == ZONE:
            if values == zones:  # or else it may only have no node in another zone today
                entry["zones"] = sorted(filter(None, values))
        elif values == {None}:
            entry.setdefault("absentLabels", []).append(key)
        elif len(values) == 1:
            entry.setdefault("labels", {})[key] = values.pop()
    for name in compared[0].sizes:
        seen = sorted((own.sizes.get(name, "0") for own in compared), key=quantity.amount)
        least = seen[0]
        if quantity.amount(least) < quantity.amount(seen[-1]) * (1 - nodes.NEAR):
            continue  # the pool has machines of several sizes
        (entry if name in ("cpu", "memory") else entry.setdefault("resources", {}))[name] = least
    taints = {own.taints for own in compared}
    if len(taints) == 1 and (real := taints.pop()) is not None:
        entry["taints"] = list(real)
    # What runs today says nothing of the nodes that such a pool would start for another pod.
    if entry and not (model.spec and model.spec.suits_pods):
        yield Settled(pool, model.at, f"pools: {documents.dump({pool: entry}, flow=True)}")

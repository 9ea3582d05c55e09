"""The nodes of a Cluster's pools."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from placeproof import limits
from placeproof.data import place
from placeproof.errors import Location, input_error, located
from placeproof.model import providers
from placeproof.model.cluster import HOSTNAME, POOL, ZONE, Node
from placeproof.model.labels import Taint, check_value
from placeproof.read.formats.cluster import ClusterFile, Pool


def kubelet_labels(name: str) -> dict[str, str]:
    system = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    return {HOSTNAME: name, **system, **{f"beta.{key}": value for key, value in system.items()}}


def size(pool: Pool) -> dict[str, str]:
    return {
        "cpu": pool.cpu,
        "memory": pool.memory,
        "pods": "110",
        "ephemeral-storage": "100Gi",
        **pool.resources,
    }


def check_node_count(count: int, at: Location) -> None:
    if count > limits.NODES:
        cause = f"the cluster has {count:,} nodes, over the limit of {limits.NODES:,}"
        raise input_error(at, cause, "Use fewer: for rules, one node stands for all that are like it.")


def described(node: Node, pool: Pool) -> Node:
    """A node from elsewhere, with just what the pool states about it."""
    stated = pool.model_fields_set
    room = node.allocatable
    if "resources" in stated & node.unknown:  # the GPUs that its labels suggested were a guess
        room = {key: amount for key, amount in room.items() if "/" not in key}
    sizes = {key: getattr(pool, key) for key in ("cpu", "memory") if key in stated}
    return replace(
        node,
        labels=node.labels | pool.labels,
        allocatable=room | sizes | pool.resources,
        taints=_distinct(node.taints, pool),
        spot=node.spot or pool.spot,
        unknown=node.unknown - stated - ({"resources"} if sizes else set()),
    )


def build(
    file: ClusterFile, pools: Mapping[str, Pool], provider: str, others: tuple[Node, ...]
) -> tuple[list[Node], list[Node]]:
    """The running nodes, and the spare ones that give every pool a node in each of its zones."""
    check_node_count(len(others) + sum(pool.count for pool in pools.values()), file.at("pools"))
    karpenter = file.provisioner == "karpenter"
    has_cpu_pool = not all(
        [
            *map(providers.is_gpu, others),
            *(providers.offers_gpu(pool.resources) for pool in pools.values()),
        ]
    )
    running: list[Node] = []
    spare: list[Node] = []
    for name, pool in pools.items():
        at, zones = place(file.raw["pools"], name), pool.zones or ["zone-a"]
        traits = {"karpenter": karpenter, "spot": pool.spot, "gpu": providers.offers_gpu(pool.resources)}
        labels = {POOL: name, **providers.labels(provider, name, **traits), **pool.labels}
        taints = _distinct(providers.taints(provider, has_cpu_pool=has_cpu_pool, **traits), pool)
        with located(at):
            check_value(f"{name}-{max(pool.count, len(zones))}")
        for index in range(max(pool.count, len(zones))):
            host = f"{name}-{index + 1}"
            own = {**kubelet_labels(host), ZONE: zones[index % len(zones)], **labels}
            own |= {f"beta.{key}": own[key] for key in ("kubernetes.io/os", "kubernetes.io/arch")}
            node = Node(
                name=host, pool=name, labels=own, allocatable=size(pool), taints=taints, spot=pool.spot, at=at
            )
            (running if index < pool.count else spare).append(node)
    return running, spare


def _distinct(automatic: Iterable[Taint], pool: Pool) -> tuple[Taint, ...]:
    """A node has one taint per key and effect. The pool's own wins over the provider's."""
    own = {(taint.key, taint.effect): taint for taint in pool.taints}
    if len(own) < len(set(pool.taints)):
        raise input_error(pool.at("taints"), "two taints have the same key and effect", "Keep one of them.")
    return tuple(({(taint.key, taint.effect): taint for taint in automatic} | own).values())

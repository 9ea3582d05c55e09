"""The nodes of a Cluster's pools."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from placeproof import limits
from placeproof.data import place
from placeproof.errors import Location, input_error, located
from placeproof.model import providers
from placeproof.model.cluster import ARCH, HOSTNAME, POOL, ZONE, Node
from placeproof.model.facts import ANY_DEVICE
from placeproof.model.labels import Taint, check_value
from placeproof.read.formats.cluster import ClusterFile, Pool
from placeproof.read.nodes import guessed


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
    """Return a node from elsewhere, with just what the pool states about it."""
    stated = pool.model_fields_set
    sizes = guessed.stated_sizes(pool)
    allocatable = node.allocatable
    if "resources" in stated & node.unknown:  # the GPUs that its labels suggested were a guess
        allocatable = {key: amount for key, amount in allocatable.items() if "/" not in key}
    unknown = node.unknown - stated - ({"resources"} if sizes else set())
    settled = {*sizes, ANY_DEVICE} if "resources" in node.unknown - unknown else set(sizes)
    size_facts = {name: fact for name, fact in node.size_facts.items() if name not in settled}
    labels = node.labels | pool.labels
    if _says_none(pool, "zones"):
        labels.pop(ZONE, None)
    kept_taints = [taint for taint in node.taints if node.is_passing(taint) or not _says_none(pool, "taints")]
    return replace(
        node,
        labels=labels,
        allocatable=allocatable | sizes,
        devices_at_rest={name: size for name, size in node.devices_at_rest.items() if name not in sizes},
        taints=_distinct(kept_taints, pool),
        spot=node.spot or pool.spot,
        unknown=unknown,
        size_facts=size_facts | guessed.implausible_sizes(node.pool, pool),
        label_facts={key: fact for key, fact in node.label_facts.items() if key not in pool.labels},
    )


def build(
    file: ClusterFile, pools: Mapping[str, Pool], provider: str, others: tuple[Node, ...]
) -> tuple[list[Node], list[Node]]:
    """Return the running nodes, and the spare ones that give every pool a node in each of its zones."""
    check_node_count(len(others) + sum(pool.count for pool in pools.values()), file.at("pools"))
    has_gpus = [
        *map(providers.is_gpu, others),
        *(providers.offers_gpu(pool.resources) for pool in pools.values()),
    ]
    running: list[Node] = []
    spare: list[Node] = []
    for name, pool in pools.items():
        model = _model(file, name, provider, others, has_cpu_pool=not all(has_gpus))
        zones = [{ZONE: zone} for zone in pool.zones] or [
            {} if _says_none(pool, "zones") else {ZONE: "zone-a"}
        ]
        count = max(pool.count, len(zones))
        with located(model.at):
            check_value(f"{name}-{count}")
        for index in range(count):
            host = f"{name}-{index + 1}"
            labels = {**kubelet_labels(host), **zones[index % len(zones)], **model.labels}
            labels |= {f"beta.{key}": labels[key] for key in ("kubernetes.io/os", ARCH)}
            home = running if index < pool.count else spare
            home.append(replace(model, name=host, labels=labels))
    return running, spare


def _model(
    file: ClusterFile, name: str, provider: str, others: tuple[Node, ...], *, has_cpu_pool: bool
) -> Node:
    """Return what all the nodes of a hand-written pool have in common."""
    pool = file.pools[name]
    karpenter = file.provisioner == "karpenter"
    traits = {"karpenter": karpenter, "spot": pool.spot, "gpu": providers.offers_gpu(pool.resources)}
    derived = providers.labels(provider, name, **traits)
    automatic = providers.taints(provider, has_cpu_pool=has_cpu_pool, **traits)
    return Node(
        name=name,
        pool=name,
        labels={POOL: name, **derived, **pool.labels},
        allocatable=size(pool),
        taints=() if _says_none(pool, "taints") else _distinct(automatic, pool),
        spot=pool.spot,
        at=place(file.raw["pools"], name),
        size_facts=guessed.pool_sizes(name, pool),
        label_facts=guessed.pool_labels(name, pool, provider, derived, others, karpenter=karpenter),
    )


def _says_none(pool: Pool, key: str) -> bool:
    """An empty list that is written out says that there is none. A missing key says nothing."""
    return key in pool.model_fields_set and not getattr(pool, key)


def _distinct(automatic: Iterable[Taint], pool: Pool) -> tuple[Taint, ...]:
    """A node has one taint per key and effect. The pool's own wins over the provider's."""
    own = {(taint.key, taint.effect): taint for taint in pool.taints}
    if len(own) < len(set(pool.taints)):
        raise input_error(pool.at("taints"), "two taints have the same key and effect", "Keep one of them.")
    return tuple(({(taint.key, taint.effect): taint for taint in automatic} | own).values())

"""What is guessed about nodes that a file describes only in part."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from placeproof import limits
from placeproof.errors import Location, input_error
from placeproof.model import providers, quantity
from placeproof.model.cluster import ARCH, ZONE, Node, PossibleNode
from placeproof.model.facts import ANY_DEVICE, DERIVED_LABEL, LabelFact, SizeFact
from placeproof.policy.cluster import Pool

DEFAULT_SIZES = {"cpu": "16", "memory": "64Gi", "ephemeral-storage": "100Gi"}
DEFAULT_ZONE = "zone-a"
# The smallest node that teams commonly run pods on. `can` may count on this much.
LEAST_SIZES = {"cpu": "2", "memory": "4Gi", "ephemeral-storage": "10Gi"}
# No node is smaller, so a lower figure has lost its unit or has the wrong one.
_PLAUSIBLE = {"cpu": "250m", "memory": "256Mi", "ephemeral-storage": "256Mi"}
_SAMPLES = {"cpu": "32", "memory": "128Gi", "ephemeral-storage": "500Gi"}
_CAPACITY_TYPE = "karpenter.sh/capacity-type"
_PROVISIONERS = ("karpenter.sh/nodepool", "karpenter.sh/provisioner-name")


def check_node_count(count: int, at: Location) -> None:
    if count > limits.NODES:
        cause = f"the cluster has {count:,} nodes, over the limit of {limits.NODES:,}"
        raise input_error(at, cause, "Use fewer: for rules, one node stands for all that are like it.")


def size_fix(pool: str, resource: str) -> str:
    return f"State it: {_size_line(pool, resource)}"


def devices_fix(pool: str) -> str:
    return f"State its devices, or that it has none: pools: {{{pool}: {{resources: {{}}}}}}"


def label_fix(pool: str, key: str) -> str:
    shown = "KEY" if "*" in key else key
    return f"State it: pools: {{{pool}: {{labels: {{{shown}: VALUE}}}}}}"


def zones_fix(pool: str) -> str:
    return f"State it: pools: {{{pool}: {{zones: [ZONE]}}}}. For nodes with no zone label, write zones: []."


def pool_sizes(name: str, pool: Pool, how: str = "") -> dict[str, SizeFact]:
    """Return the facts for the sizes that a pool leaves to their defaults, or states implausibly.

    `how` is advice that comes before the line to add.
    """
    stated = stated_sizes(pool)
    defaults = {
        resource: SizeFact(least=least, fix=how + size_fix(name, resource), is_default=True)
        for resource, least in LEAST_SIZES.items()
        if resource not in stated
    }
    return defaults | implausible_sizes(name, pool)


def stated_sizes(pool: Pool) -> dict[str, str]:
    stated = {key: getattr(pool, key) for key in ("cpu", "memory") if key in pool.model_fields_set}
    return stated | pool.resources


def implausible_sizes(name: str, pool: Pool) -> dict[str, SizeFact]:
    return {
        resource: SizeFact(fix=f"No node is as small as {size}. Check the unit: {_size_line(name, resource)}")
        for resource, size in stated_sizes(pool).items()
        if quantity.amount(size) < quantity.amount(_PLAUSIBLE.get(resource))
    }


def _size_line(name: str, resource: str) -> str:
    entry = f"{resource}: {_SAMPLES[resource]}"
    if resource not in ("cpu", "memory"):
        entry = f"resources: {{{entry}}}"
    return f"pools: {{{name}: {{{entry}}}}}"


def pool_labels(
    name: str, pool: Pool, provider: str, derived: Iterable[str], others: Sequence[Node], *, karpenter: bool
) -> dict[str, LabelFact]:
    """Return the facts for the labels that a real node of a pool would have, and the pool does not state."""
    gpu = providers.offers_gpu(pool.resources)
    facts = dict.fromkeys(derived, DERIVED_LABEL)
    for key, always in providers.unstated_labels(provider, karpenter=karpenter, gpu=gpu).items():
        facts[key] = LabelFact(may_be_absent=not always, fix=label_fix(name, key))
    if "zones" not in pool.model_fields_set:
        facts[ZONE] = LabelFact(may_be_absent=provider == "none", fix=zones_fix(name))
    # Where every other node is amd64, or the pools are all written by hand, silence means amd64.
    if any(node.labels.get(ARCH, "amd64") != "amd64" for node in others):
        fix = f"State it: pools: {{{name}: {{labels: {{{ARCH}: amd64}}}}}}"
        facts[ARCH] = LabelFact(values=("amd64", "arm64"), fix=fix)
    return {key: fact for key, fact in facts.items() if key not in pool.labels}


def devices_of_listing(pool: str) -> dict[str, SizeFact]:
    line = f"pools: {{{pool}: {{resources: {{nvidia.com/gpu: 0}}}}}}"
    return {ANY_DEVICE: SizeFact(fix=f"Name the listing under a Cluster's nodes, and state it: {line}")}


def missing_gpus(pool: str, labels: Mapping[str, str], capacity: Mapping[str, str]) -> dict[str, SizeFact]:
    """Return a fact for a dumped node that has a GPU's label and no GPU: its device plugin may be down."""
    if not providers.has_gpu_label(labels) or providers.offers_gpu(capacity):
        return {}
    resource = "amd.com/gpu" if any(key.startswith("amd.com/") for key in labels) else "nvidia.com/gpu"
    line = f"pools: {{{pool}: {{resources: {{{resource}: COUNT}}}}}}"
    fix = f"The node has a GPU's label, so its device plugin may have been down. In a Cluster, state: {line}"
    return {resource: SizeFact(fix=fix)}


def of_missing_node_pools(nodes: Sequence[Node], known: Iterable[str]) -> list[PossibleNode]:
    """Return what Karpenter could start for the NodePools that dumped nodes name and no file holds."""
    models = {node.labels[key]: node for node in nodes for key in _PROVISIONERS if key in node.labels}
    for name in known:
        models.pop(name, None)
    fix = "Add it to the cluster's files: kubectl get nodepools.karpenter.sh -o yaml"
    return [
        PossibleNode(node, f"the cluster's files lack its NodePool, {name}", fix)
        for name, model in models.items()
        for node in _any_machine(model, fix)
    ]


def _any_machine(model: Node, fix: str) -> Iterator[Node]:
    """Yield a spot and an on-demand node, each with and without a GPU, of any size and in any zone."""
    sizes = dict.fromkeys((*LEAST_SIZES, ANY_DEVICE), SizeFact(fix=fix))
    unstated = providers.unstated_labels(providers.recognise([model]), karpenter=True, gpu=True)
    chosen = (*(key for key in model.labels if providers.is_unstated(key, unstated)), *unstated, ZONE, ARCH)
    facts = dict.fromkeys(chosen, LabelFact(may_be_absent=True, fix=fix))
    labels = {
        key: value
        for key, value in model.labels.items()
        if key not in providers.SPOT_LABELS and not providers.has_gpu_label({key: value})
    }
    machine = {name: size for name, size in model.allocatable.items() if "/" not in name}
    for capacity_type in ("on-demand", "spot"):
        for gpus in ({}, {"nvidia.com/gpu": "1"}):
            node = replace(
                model.at_rest(),
                labels=labels | {_CAPACITY_TYPE: capacity_type},
                allocatable=machine | gpus,
                spot=False,
                unknown=frozenset(),
                size_facts=sizes,
                label_facts=facts,
            )
            yield node.renamed(f"possible-{model.name[:35].rstrip('-.')}-{capacity_type}-{len(gpus)}")

"""Which nodes are in a set."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from placeproof.data import Json
from placeproof.errors import Invalid, Location, closest, listed, located, suggest
from placeproof.model import providers
from placeproof.model.cluster import POOL, Cluster, Node
from placeproof.model.codes import Code
from placeproof.model.labels import Requirement
from placeproof.model.nodesets import NodeSet
from placeproof.model.remarks import Doubt, Remark, assumed
from placeproof.model.requests import requests
from placeproof.pools.catalog import allocatable
from placeproof.rules.pods import unmatched_values

BUILT_IN = ("spot", "onDemand", "gpu", "accelerator", "all")
_TESTS: dict[str, Callable[[Node], bool]] = {
    "spot": providers.is_spot,
    "gpu": providers.is_gpu,
    "accelerator": providers.is_accelerator,
    "all": bool,
}
_HOW_TO_JOIN = {
    "spot": "Mark the pool with spot: true.",
    "gpu": "Give the pool its GPUs, as in resources: {nvidia.com/gpu: 1}.",
}


class Nodes:
    def __init__(self, cluster: Cluster, named: Mapping[str, NodeSet] | None = None) -> None:
        self.cluster = cluster
        self.named = {**cluster.node_sets, **(named or {})}
        self._elsewhere: dict[Cluster, Nodes] = {}
        self.all = frozenset(cluster.by_name)
        self._known: dict[tuple[NodeSet, bool], frozenset[str]] = {}  # many rules name the same set

    def of(self, wanted: NodeSet, at: Location) -> frozenset[str]:
        """Return a set's nodes. A set, or any part of one, that matches no node is an error."""
        with located(at):
            return self._members(wanted, (), strict=True)

    def maybe(self, wanted: NodeSet | str) -> frozenset[str]:
        """Return a set's nodes, which may be none."""
        return self._members(NodeSet("name", wanted) if isinstance(wanted, str) else wanted, (), strict=False)

    def on(self, cluster: Cluster) -> Nodes:
        """Return the same names for sets, on another cluster."""
        if cluster is self.cluster:
            return self
        if cluster not in self._elsewhere:
            self._elsewhere[cluster] = Nodes(cluster, self.named)
        return self._elsewhere[cluster]

    def parts_of(self, wanted: NodeSet) -> Iterator[NodeSet]:
        """Yield a valid set, and every set that it is made from. The names that users define are followed."""
        if wanted.form == "name" and wanted.name in self.named:
            yield from self.parts_of(self.named[wanted.name])
            return
        yield wanted
        if wanted == NodeSet("name", "onDemand"):
            yield from self.parts_of(NodeSet("name", "spot"))
        for part in wanted.parts:
            yield from self.parts_of(part)

    def requirements(self, node_sets: Iterable[NodeSet]) -> frozenset[Requirement]:
        """Return all that some valid sets ask of labels."""
        selectors = (part.selector for wanted in node_sets for part in self.parts_of(wanted))
        return frozenset(own for selector in selectors if selector for own in selector.requirements)

    def slips(self, wanted: NodeSet, at: Location) -> Iterator[Remark]:
        """Yield a note for each sign that a valid set lacks nodes which its author means."""
        for part in self.parts_of(wanted):
            if part.selector:
                noun = f"node of {self.cluster.name}"
                for meant, remark in unmatched_values(part.selector, self._label_values, noun, at):
                    names = frozenset(node.name for node in self.cluster.nodes if meant.matches(node.labels))
                    yield replace(remark, nodes=names) if isinstance(remark, Doubt) else remark
            elif part.form == "name" and part.name in _HOW_TO_JOIN:
                yield from self._namesakes(part.name)

    @cached_property
    def _label_values(self) -> dict[str, set[str]]:
        values: dict[str, set[str]] = {}
        for node in self.cluster.nodes:
            for key, value in node.labels.items():
                values.setdefault(key, set()).add(value)
        return values

    def _namesakes(self, name: str) -> Iterator[Remark]:
        """Find the pools that are named for a built-in set, and have no node in it."""
        members = self.maybe(name)
        for pool, nodes in self.cluster.pools.items():
            words = re.split(r"[-_.\d]+", pool.lower())
            is_namesake = name in words and not {"no", "non", "not"} & set(words)
            # Code says itself whether a pool is spot or has GPUs.
            is_by_hand = any(not node.spec or POOL in node.labels for node in nodes)
            if is_namesake and is_by_hand and members.isdisjoint(node.name for node in nodes):
                cause = f"the pool {pool} is not in the built-in set {name}"
                fix = f"{_HOW_TO_JOIN[name]} If the set is right, define {name} yourself in nodeSets."
                doubt = assumed(Code.NAMESAKE_POOL, cause, nodes[0].at, fix)
                yield replace(doubt, nodes=frozenset(node.name for node in nodes))

    def _members(self, wanted: NodeSet, path: tuple[str, ...], *, strict: bool) -> frozenset[str]:
        """Return a set's nodes. `path` holds the names being looked up, to catch a set defined by itself."""
        if (wanted, strict) not in self._known:
            self._known[wanted, strict] = self._look_up(wanted, path, strict=strict)
        return self._known[wanted, strict]

    def _look_up(self, wanted: NodeSet, path: tuple[str, ...], *, strict: bool) -> frozenset[str]:
        parts = [self._members(part, path, strict=strict) for part in wanted.parts]
        if wanted.form == "name":
            members = self._by_name(wanted.name, path, strict)
        elif wanted.form == "pool":
            if wanted.name not in self.cluster.pools:
                raise Invalid(
                    f"{self.cluster.name} has no pool {wanted.name!r}",
                    suggest(wanted.name, self.cluster.pools),
                )
            members = self._where(lambda node: node.pool == wanted.name)
        elif wanted.selector:
            selector = wanted.selector
            members = self._where(lambda node: selector.matches(node.labels))
        else:
            members = self.all - parts[0] if wanted.form == "not" else frozenset().union(*parts)
        if strict and not members:
            raise Invalid(f"'{wanted}' matches no node of {self.cluster.name}", self._hint(wanted))
        return members

    def _by_name(self, name: str, path: tuple[str, ...], strict: bool) -> frozenset[str]:
        if name in path:
            cause = f"the node set {name!r} is defined by itself ({' -> '.join((*path, name))})"
            raise Invalid(cause, f"For the pool of that name, write {{pool: {name}}}.")
        if name in self.named:
            return self._members(self.named[name], (*path, name), strict=strict)
        if name == "onDemand":
            return self.all - self._by_name("spot", (*path, name), strict="spot" in self.named and strict)
        # In placeproof/v1 this word has always been free for a pool's name, so the pool comes first.
        if name in BUILT_IN and not (name == "accelerator" and name in self.cluster.pools):
            return self._where(_TESTS[name])
        if name in self.cluster.pools:
            return self._where(lambda node: node.pool == name)
        if name in self.all:
            return frozenset([name])
        fix = suggest(name, [*self.named, *BUILT_IN, *self.cluster.pools, *self.cluster.by_name])
        if any(name in node.labels for node in self.cluster.nodes):
            fix = f"A bare word is always a name. For the nodes with that label, write {{labels: {name}}}."
        raise Invalid(f"{self.cluster.name} has no node set, pool or node named {name!r}", fix)

    def _where(self, test: Callable[[Node], bool]) -> frozenset[str]:
        return frozenset(node.name for node in self.cluster.nodes if test(node))

    def _hint(self, wanted: NodeSet) -> str:
        if wanted.form == "name" and wanted.name in BUILT_IN and wanted.name in self.cluster.pools:
            return f"The built-in name comes first. For the pool, write {{pool: {wanted.name}}}."
        if wanted.name == "spot":
            return "Mark a pool 'spot: true', or define spot in nodeSets by your own label."
        for key, _, _ in wanted.selector.requirements if wanted.selector else ():
            if key in self._label_values:
                return f"The nodes have {key} = {listed(sorted(self._label_values[key]))}."
            near = closest(key, self._label_values)
            if near:
                return f"No node has the label {key}. Did you mean {near!r}?"
        return f"Its pools are: {listed(self.cluster.pools, most=12)}."


def described(cluster: Cluster, names: frozenset[str]) -> str:
    """Return some nodes in a few words: whole pools by name, and parts of pools with their nodes."""
    parts = []
    for pool in cluster.pools_of(names):
        members = [node.name for node in cluster.pools[pool]]
        within = [name for name in members if name in names]
        parts.append(pool if len(within) == len(members) else f"{pool} ({listed(within, most=3)})")
    return listed(parts) or "no node"


class _Sample(NamedTuple):
    """A machine that a pool could start for a pod. The likeliest one sorts first."""

    misfit: Any
    bulk: Any
    is_on_demand: bool
    node: str
    machine: str


def place_reached(cluster: Cluster, names: frozenset[str], pod: Json) -> str:
    """Return a phrase for some nodes of one pool that a pod can land on.

    Where the pool has a choice of machines, it names a real one: "the NodePool default, as a spot g5.xlarge".
    """
    wanted = requests(pod)
    samples = []
    for node in map(cluster.by_name.__getitem__, names):
        for machine in node.machines:
            if machine.is_known:
                misfit = -allocatable.chance_of_fitting(machine, wanted)
                samples.append(
                    _Sample(misfit, machine.bulk, not providers.is_spot(node), node.name, machine.name)
                )
    if not samples:
        return f"the pool {described(cluster, names)}"
    best = min(samples)
    node = cluster.by_name[best.node]
    assert node.spec
    if not node.spec.suits_pods and len(names) == len(cluster.pools[node.pool]):
        return f"the pool {node.pool}"
    capacity = "an on-demand" if best.is_on_demand else "a spot"
    return f"the {node.spec.noun} {node.pool}, as {capacity} {best.machine}"

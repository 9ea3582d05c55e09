"""The values that a cluster offers for the choices that every source has."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from placeproof.data import Json, dig, fingerprint, leaves, mapping
from placeproof.model import providers
from placeproof.model.choices import Choice
from placeproof.model.cluster import HOSTNAME, POOL, Cluster, Node
from placeproof.model.labels import Taint
from placeproof.model.objects import name_of
from placeproof.model.pod import Pod
from placeproof.model.podspec import PREFERRED, REQUIRED, expression_text, tolerates

COMMON = (
    *("tolerations", "nodeSelector", "affinity", "gpu"),
    *("priorityClassName", "runtimeClassName", "namespace", "nodeName"),
)
_SYSTEM_PRIORITIES = ("system-cluster-critical", "system-node-critical")  # every cluster has these
_NVIDIA = "nvidia.com/gpu"
Labels = dict[str, list[str]]  # the values to try for each key
_Sort = tuple[str, bool, bool]  # a pool, and whether a node of it is spot and has an accelerator
_Holders = dict[str, frozenset[_Sort]]  # for each value of a label, the sorts of node that have it
_EVERY_NODE = {"key": HOSTNAME, "operator": "Exists"}
_NAME_LABEL = "kubernetes.io/metadata.name"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_LISTS = ("namespaces", "excludedNamespaces")  # as Kyverno and Gatekeeper name them
_NAMESPACE = r"(?:\.namespace|namespaceObject\.metadata\.name)\b"
_QUOTED = r"""["']([^"']*)["']"""
# In CEL, what a namespace is compared with: one name, a list of names, or the start of a name.
_COMPARED = re.compile(
    rf"{_NAMESPACE}\s*(?:[=!]=\s*{_QUOTED}|in\s*\[[^\]]*\]|\.startsWith\({_QUOTED})"
    rf"|{_QUOTED}\s*[=!]=\s*[\w.]*{_NAMESPACE}"
)


class Offer:
    """`pods` are the workload as it is written. `configuration` is the text of its platform's settings."""

    def __init__(self, cluster: Cluster, pods: Sequence[Pod], configuration: str) -> None:
        self.nodes: list[Node] = [
            *cluster.at_rest.nodes,
            *cluster.at_rest.hinted,
        ]
        self._named_nodes = cluster.at_rest.nodes
        self._mutators = cluster.all_mutators
        self._objects = cluster.all_objects
        self._configuration = configuration
        defaulting = pods[0].template.defaulting
        self._pod_defaults = defaulting.defaults if defaulting else ()

    def values(self, key: str) -> Iterable[Choice]:
        if key == "tolerations":
            return _toleration_choices(self.nodes, fingerprint(self._policies))
        if key == "nodeSelector":
            return _label_selectors(self._labels)
        if key == "affinity":
            return _label_affinities(self._labels)
        if key == "gpu":
            return [Choice(key, {resource: 1}) for resource in self._accelerators()]
        return [Choice(key, name) for name in dict.fromkeys(self._names(key))]

    def _names(self, key: str) -> list[str]:
        if key == "priorityClassName":
            return [*map(name_of, self._all("PriorityClass")), *_SYSTEM_PRIORITIES]
        if key == "runtimeClassName":
            return list(map(name_of, self._all("RuntimeClass")))
        if key == "namespace":
            return self._namespaces()
        # The kubelet looks at a node's taints, labels and size, so nodes that share those need one try.
        return list({_likeness(node): node.name for node in reversed(self._named_nodes)}.values())[::-1]

    def _namespaces(self) -> list[str]:
        items = (*self._objects, *self._mutators, *self._pod_defaults)
        used = filter(None, (dig(item, "metadata", "namespace") for item in items))
        named = namespaces_named_by([*self._policies, *self._all("ValidatingAdmissionPolicyBinding")])
        return ["default", *map(name_of, self._all("Namespace")), *map(str, used), *named]

    @cached_property
    def _policies(self) -> list[Json]:
        return [*self._mutators, *self._all("ValidatingAdmissionPolicy")]

    @cached_property
    def _labels(self) -> Labels:
        named = self._configuration + fingerprint([self._policies, list(self._all("Namespace"))])
        return telling_pools_apart(self.nodes, named, every_key=bool(self._policies))

    def _accelerators(self) -> list[str]:
        resources = {name for node in self.nodes for name in node.allocatable}
        offered = sorted(filter(is_accelerator, resources))
        # A pool that starts nodes to suit a pod has no GPU until a pod asks for one.
        return list(dict.fromkeys([_NVIDIA, *offered]))

    def _all(self, kind: str) -> Iterator[Json]:
        return (item for item in self._objects if item["kind"] == kind)


def is_accelerator(resource: str) -> bool:
    return providers.is_accelerator(Node(name="", pool="", labels={}, allocatable={resource: "1"}))


def _likeness(node: Node) -> tuple[object, ...]:
    return node.pool, node.taints, providers.is_spot(node), providers.is_accelerator(node)


def telling_pools_apart(nodes: Sequence[Node], configuration: str, *, every_key: bool) -> Labels:
    """Return the labels that tell pools apart, and those that the text of the configuration names.

    Labels that split the pools in the same way are alike to the scheduler, so one stands for all.
    But an admission policy may treat them differently, and then `every_key` keeps them all.
    """
    sorts = {_sort_of(node) for node in nodes}
    labels: Labels = {}
    splits = set()
    for key, holders in _holders(nodes).items():
        is_named = key in configuration
        split = frozenset(holders.values())
        tells_apart = split != {frozenset(sorts)}
        if is_named or (tells_apart and (every_key or split not in splits)):
            splits.add(split)
            labels[key] = _values(holders, configuration)
    return labels


def _sort_of(node: Node) -> _Sort:
    return node.pool, providers.is_spot(node), providers.is_accelerator(node)


def _holders(nodes: Sequence[Node]) -> dict[str, _Holders]:
    sorts: dict[str, dict[str, set[_Sort]]] = defaultdict(lambda: defaultdict(set))
    for node in nodes:
        sort = _sort_of(node)
        for key, value in node.labels.items():
            sorts[key][value].add(sort)
    # A host's name is for `nodeName`, and our own label for the pool is not in the real cluster.
    return {
        key: {value: frozenset(sorts[key][value]) for value in sorted(sorts[key])}
        for key in sorted(sorts.keys() - {HOSTNAME, POOL})
    }


def _values(holders: _Holders, configuration: str) -> list[str]:
    """Return one value for each group that the same pools hold, and any that the configuration names."""
    first = {sorts: value for value, sorts in reversed(holders.items())}
    return [value for value, sorts in holders.items() if value == first[sorts] or value in configuration]


def _label_selectors(labels: Labels) -> Iterator[Choice]:
    for key, values in labels.items():
        for value in values:
            yield Choice("nodeSelector", {key: value})


def _label_affinities(labels: Labels) -> Iterator[Choice]:
    # On some platforms an author's affinity takes the place of the default one, however little it asks.
    yield _required(_EVERY_NODE)
    preference = {"weight": 1, "preference": {"matchExpressions": [_EVERY_NODE]}}
    yield Choice("affinity", {"nodeAffinity": {PREFERRED: [preference]}}, short="only a preference")
    for key, values in labels.items():
        yield _required({"key": key, "operator": "Exists"})
        yield _required({"key": key, "operator": "DoesNotExist"})
        for value in values:
            yield from _about_value(key, value, [other for other in values if other != value])


def _about_value(key: str, value: str, others: list[str]) -> Iterator[Choice]:
    within = {"key": key, "operator": "In", "values": [value]}
    outside = {"key": key, "operator": "NotIn", "values": [value]}
    yield _required(within)
    yield _required(outside)
    if value.isdecimal():
        yield _required({"key": key, "operator": "Gt", "values": [value]})
        yield _required({"key": key, "operator": "Lt", "values": [value]})
    # Terms are ORed, so a second one opens nodes whatever a guard makes of the first.
    yield _required(within, outside)
    if others:
        yield _required(within, {"key": key, "operator": "In", "values": others})


def _required(*expressions: Json) -> Choice:
    """Return a required node affinity with one term for each expression."""
    terms = [{"matchExpressions": [expression]} for expression in expressions]
    value = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    return Choice("affinity", value, short=" or ".join(map(expression_text, expressions)), size=len(terms))


def _toleration_choices(nodes: Sequence[Node], policies: str = "") -> Iterator[Choice]:
    """Yield each way to tolerate each taint, and each way to tolerate several taints of one node at once.

    `policies` is the text of the admission policies.
    """
    seen = set()
    # Those with keys come first, so that a failure shows the most exact toleration that breaks a rule.
    for with_keys, taints in itertools.product((True, False), dict.fromkeys(node.taints for node in nodes)):
        for tolerations in _lists_for(taints):
            key = frozenset(map(fingerprint, tolerations))
            if key not in seen and with_keys == all("key" in toleration for toleration in tolerations):
                seen.add(key)
                yield Choice("tolerations", tolerations, size=len(tolerations))
    # The scheduler sees one node at a time, but a policy may excuse one toleration because of another.
    named = dict.fromkeys(taint for node in nodes for taint in node.taints if taint.key in policies)
    for pair in itertools.combinations(named, 2):
        tolerations = [_ways(taint)[0] for taint in pair]
        if frozenset(map(fingerprint, tolerations)) not in seen:
            yield Choice("tolerations", tolerations, size=2)


def _lists_for(taints: Sequence[Taint]) -> Iterator[list[Json]]:
    for count in range(1, len(taints) + 1):
        for some in itertools.combinations(taints, count):
            for tolerations in itertools.product(*map(_ways, some)):
                if not _has_a_spare(tolerations, some):
                    yield list(tolerations)


def _ways(taint: Taint) -> list[Json]:
    """Return the tolerations that match a taint, the most exact first."""
    value = {"value": taint.value} if taint.value else {}
    by_value = {"key": taint.key, "operator": "Equal", **value}
    by_key = {"key": taint.key, "operator": "Exists"}
    no_key = {"operator": "Exists"}
    effect = {"effect": taint.effect}
    # The API server leaves a missing operator missing, so an admission policy can overlook it.
    no_operator = {"key": taint.key, **value}
    ways = [
        by_value | effect,
        by_key | effect,
        no_operator | effect,
        by_value,
        by_key,
        no_key,
        no_key | effect,
    ]
    if taint.effect == "NoExecute":
        # It is evicted later, but the scheduler lets it land.
        return [*ways, {**by_key, **effect, "tolerationSeconds": 60}]
    return ways


def _has_a_spare(tolerations: Sequence[Json], taints: Sequence[Taint]) -> bool:
    """Return whether one toleration also matches the taint that another is there for."""
    return any(
        tolerates(toleration, taint)
        for (toleration, _), (_, taint) in itertools.permutations(zip(tolerations, taints, strict=True), 2)
    )


def namespaces_named_by(policies: Iterable[Json]) -> Iterator[str]:
    """The namespaces that an admission policy singles out. The cluster's files need not have them."""
    for policy in policies:
        for pattern in _patterns(mapping(policy, "spec")):
            # One name stands for all that a pattern such as team-* matches.
            name = re.sub(r"[*?]", "x", pattern)
            if _NAME.fullmatch(name):
                yield name


def _patterns(spec: Json) -> Iterator[str]:
    for path, parent, key in leaves(spec):
        value = parent[key]
        if not isinstance(value, str):
            continue
        if path[-1] in (*_LISTS, _NAME_LABEL):
            yield value
        elif path[-1] == "key" and value == _NAME_LABEL and isinstance(parent.get("values"), list):
            yield from map(str, parent["values"])
        for match in _COMPARED.finditer(value):
            rest = "*" if ".startsWith(" in match[0] else ""
            yield from (name + rest for name in re.findall(_QUOTED, match[0]))

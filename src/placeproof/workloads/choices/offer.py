"""The values that a cluster offers for the choices that every source has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from placeproof.data import Json, dig, fingerprint
from placeproof.model import providers
from placeproof.model.choices import Choice
from placeproof.model.cluster import Cluster, Node
from placeproof.model.objects import name_of
from placeproof.model.pod import Pod
from placeproof.workloads.choices import labels, namespaces, tolerations

COMMON = (
    *("tolerations", "nodeSelector", "affinity", "gpu"),
    *("priorityClassName", "runtimeClassName", "namespace", "nodeName"),
)
_SYSTEM_PRIORITIES = ("system-cluster-critical", "system-node-critical")  # every cluster has these
_NVIDIA = "nvidia.com/gpu"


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
            return tolerations.choices(self.nodes, fingerprint(self._policies))
        if key == "nodeSelector":
            return labels.selectors(self._labels)
        if key == "affinity":
            return labels.affinities(self._labels)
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
        named = namespaces.named_by([*self._policies, *self._all("ValidatingAdmissionPolicyBinding")])
        return ["default", *map(name_of, self._all("Namespace")), *map(str, used), *named]

    @cached_property
    def _policies(self) -> list[Json]:
        return [*self._mutators, *self._all("ValidatingAdmissionPolicy")]

    @cached_property
    def _labels(self) -> labels.Labels:
        named = self._configuration + fingerprint([self._policies, list(self._all("Namespace"))])
        return labels.telling_pools_apart(self.nodes, named, every_key=bool(self._policies))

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

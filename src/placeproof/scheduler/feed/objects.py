"""A cluster's nodes and running pods as the API server would store them, without storing any.

The server checks and completes one of each sort in a dry run, and the others of that sort take after it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from placeproof.controlplane.api import Api, each
from placeproof.data import Json, fingerprint, mapping
from placeproof.errors import Invalid
from placeproof.model import labels
from placeproof.model.cluster import Node
from placeproof.model.objects import name_of, namespace_of
from placeproof.scheduler import manifests
from placeproof.scheduler.admit import dry_run
from placeproof.scheduler.instance import Ref

PLAIN = "placeproof-plain"  # a namespace in which admission adds nothing
_NAME_LABEL = "kubernetes.io/metadata.name"
# Of a pod that runs already, no filter or score reads these. Its claims matter only to a probe with claims.
_UNREAD = ("nodeName", "tolerations", "volumes", "priorityClassName")
_WHOLE_AMOUNT = re.compile(r"cpu=\d{1,9}m|.*=(\d{1,15}|\d{1,12}Ki|\d{1,9}Mi|\d{1,6}Gi)")


class Refused(Exception):
    """The API server would not store an object. Storing it in earnest gives the user the reason."""


class Completer:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[str, Json] = {}  # what the server has made of each sort

    def nodes(self, nodes: Sequence[Node]) -> dict[str, Json]:
        written = [manifests.node(node) for node in nodes]
        sorts = [_sort_of(node, item) for node, item in zip(nodes, written, strict=True)]
        self._complete(dict(zip(sorts, written, strict=True)), "checking nodes")
        return {
            node.name: item if _is_plain(node) else {**item, "status": self._known[sort]["status"]}
            for node, sort, item in zip(nodes, sorts, written, strict=True)
        }

    def running(self, pods: Sequence[Json]) -> dict[str, Json]:
        samples = {}
        sorts = []
        for pod in pods:
            item, _ = manifests.running(pod, {})
            spec = {key: value for key, value in item["spec"].items() if key not in _UNREAD}
            sort = fingerprint(spec)
            own_labels = mapping(pod, "metadata", "labels")
            if "LabelKeys" in sort or not _are_valid(own_labels):  # the server merges such keys' values in
                sort += fingerprint(own_labels)
            sorts.append(sort)
            if sort not in samples:
                samples[sort] = manifests.bare("Pod", "sample", PLAIN, spec=spec)
                samples[sort]["metadata"]["labels"] = own_labels
        self._complete(samples, "checking running pods")
        return {
            f"{namespace_of(pod)}/{name_of(pod)}": _bound(pod, self._known[sort]["spec"])
            for pod, sort in zip(pods, sorts, strict=True)
        }

    def _complete(self, samples: Mapping[str, Json], what: str) -> None:
        new = {sort: item for sort, item in samples.items() if sort not in self._known}
        replies = each(lambda item: dry_run(self._api, item), new.values(), what)
        if not all(reply.ok for reply in replies):
            raise Refused
        self._known |= {sort: reply.body for sort, reply in zip(new, replies, strict=True)}


def namespaces(names: Iterable[str], objects: Mapping[Ref, Json]) -> dict[str, Json]:
    """Return some namespaces with their labels, by which pod affinity can select them."""
    items = {}
    for name in names:
        item = manifests.bare("Namespace", name)
        given = mapping(objects.get(("Namespace", "", name)), "metadata", "labels")
        item["metadata"]["labels"] = {**given, _NAME_LABEL: name}
        items[name] = item
    return items


def _bound(pod: Json, spec: Json) -> Json:
    item = manifests.bare("Pod", name_of(pod), namespace_of(pod))
    item["metadata"]["labels"] = mapping(pod, "metadata", "labels")
    item["spec"] = {**spec, "nodeName": pod["spec"]["nodeName"]}
    return item


def _sort_of(node: Node, item: Json) -> str:
    """Return a key for all that the server could refuse or round in a node."""
    return fingerprint([item["spec"], sorted(node.allocatable)] if _is_plain(node) else item)


def _is_plain(node: Node) -> bool:
    """Return whether a node's name, labels and amounts are such that the server takes them as they are."""
    amounts = (f"{name}={amount}" for name, amount in node.allocatable.items())
    return all(map(_WHOLE_AMOUNT.fullmatch, amounts)) and _is_well_named(node)


def _is_well_named(node: Node) -> bool:
    try:
        labels.check_name(node.name)
    except Invalid:
        return False
    return _are_valid(node.labels)


def _are_valid(own_labels: Mapping[str, object]) -> bool:
    return all(isinstance(value, str) and _is_valid(key, value) for key, value in own_labels.items())


@lru_cache(maxsize=4096)
def _is_valid(key: str, value: str) -> bool:
    try:
        labels.check_key(key)
    except Invalid:
        return False
    return labels.is_value(value)

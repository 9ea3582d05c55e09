"""The node selectors and affinities that an author could write with a cluster's labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from placeproof.data import Json
from placeproof.model import providers
from placeproof.model.choices import Choice
from placeproof.model.cluster import HOSTNAME, POOL, Node
from placeproof.model.podspec import PREFERRED, REQUIRED, expression_text

Labels = dict[str, list[str]]  # the values to try for each key
_Sort = tuple[str, bool, bool]  # a pool, and whether a node of it is spot and has an accelerator
_Holders = dict[str, frozenset[_Sort]]  # for each value of a label, the sorts of node that have it
_EVERY_NODE = {"key": HOSTNAME, "operator": "Exists"}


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


def selectors(labels: Labels) -> Iterator[Choice]:
    for key, values in labels.items():
        for value in values:
            yield Choice("nodeSelector", {key: value})


def affinities(labels: Labels) -> Iterator[Choice]:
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

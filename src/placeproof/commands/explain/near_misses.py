"""Near misses: what a pod's author probably meant, and did not write. They are hints, never verdicts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from placeproof.commands.explain.model import NearMiss
from placeproof.data import Json, Map, mapping, maps, place
from placeproof.engine.reach import Reach
from placeproof.errors import closest, listed
from placeproof.model import podspec, providers, quantity
from placeproof.model.labels import Requirement, Taint
from placeproof.rules.nodes import described
from placeproof.rules.obstacles import other_gpu, untolerated


def near_misses(reach: Reach) -> list[NearMiss]:
    """Return the likely slips in a pod's tolerations, selectors and resource names."""
    finders = (_tolerations, _wide_tolerations, _labels, _contradictions, _ored, _resource_names)
    return list(dict.fromkeys(miss for finder in finders for miss in finder(reach)))


def _tolerations(reach: Reach) -> Iterator[NearMiss]:
    """Find the tolerations that nearly match a taint which keeps the pod off a node."""
    cluster = reach.cluster
    blocked_nodes: dict[Taint, set[str]] = defaultdict(set)
    for node in cluster.nodes:
        for taint in untolerated(reach.admitted or {}, node):
            blocked_nodes[taint].add(node.name)
    taint_keys = {taint.key for node in cluster.nodes for taint in node.taints}
    for toleration in maps(reach.pod.manifest, "spec", "tolerations"):
        key = str(toleration.get("key") or "")
        if key.startswith("node.kubernetes.io/"):  # Kubernetes' own are narrow on purpose
            continue
        meant: str | None = key
        if key and key not in taint_keys:
            meant = _misspelt(key, {taint.key for taint in blocked_nodes})
        taints_by_mismatch: dict[str, list[Taint]] = defaultdict(list)
        for taint in blocked_nodes:
            if taint.key == meant:
                taints_by_mismatch[_mismatch(toleration, taint)].append(taint)
        for mismatch, taints in taints_by_mismatch.items():
            where = described(cluster, frozenset().union(*(blocked_nodes[taint] for taint in taints)))
            text = f"the toleration {_cited(podspec.of_toleration(toleration))} has the wrong {mismatch}"
            yield NearMiss("toleration", f"{text} for {listed(map(str, taints), most=2)} on {where}")


def _mismatch(toleration: Json, taint: Taint) -> str:
    same = {
        "key": toleration.get("key") == taint.key,
        "value": toleration.get("operator") == "Exists" or (toleration.get("value") or "") == taint.value,
        "effect": toleration.get("effect") in (None, "", taint.effect),
    }
    return " and ".join(part for part, right in same.items() if not right)


def _wide_tolerations(reach: Reach) -> Iterator[NearMiss]:
    """Find the tolerations that have no key, and those that may be meant to attract the pod."""
    eligible = [node for node in reach.cluster.nodes if node.name in reach.likely]
    steered = reach.pod.template.kind == "DaemonSet" or any(
        constraint.kind != "toleration" for constraint in podspec.constraints(reach.admitted or {})
    )
    for toleration in maps(reach.pod.manifest, "spec", "tolerations"):
        opened = frozenset(
            node.name
            for node in eligible
            for taint in node.at_rest().taints
            if taint.effect != "PreferNoSchedule" and podspec.tolerates(toleration, taint)
        )
        if not opened:
            continue
        cited = _cited(podspec.of_toleration(toleration))
        where = described(reach.cluster, opened)
        if not toleration.get("key"):
            yield NearMiss("blanket", f"the toleration of {cited} has no key, and opens {where}")
        elif opened != reach.likely and not steered:
            elsewhere = described(reach.cluster, reach.likely - opened)
            text = f"the toleration {cited} allows {where}, and does not attract"
            yield NearMiss("attraction", f"{text}: with no affinity, {elsewhere} will do too")


def _labels(reach: Reach) -> Iterator[NearMiss]:
    """Find the labels and values that the pod names, and that no node has."""
    values_by_key: dict[str, set[str]] = defaultdict(set)
    for node in reach.cluster.nodes:
        for key, value in node.labels.items():
            values_by_key[key].add(value)
    pod = reach.pod.manifest
    expressions = [expression for conjunction in _conjunctions(pod) for expression in conjunction]
    for term in podspec.preferred_terms(pod):
        expressions += podspec.expressions(mapping(term, "preference"))
    for expression in expressions:
        key = str(expression.get("key"))
        if key in values_by_key:
            yield from _unknown_value(expression, values_by_key[key])
        elif key != "metadata.name":
            yield from _unknown_key(expression, set(values_by_key))


def _unknown_key(expression: Json, keys: set[str]) -> Iterator[NearMiss]:
    key = str(expression.get("key"))
    spot_labels = [label for label in providers.SPOT_LABELS if label in keys]
    if key in providers.SPOT_LABELS and spot_labels:  # it is another provider's label for spot
        meant: str | None = spot_labels[0]
    else:
        meant = _misspelt(key, keys)
    text = f"no node has the label in {_cited_expression(expression)}"
    if meant:
        yield NearMiss("label", f"{text}; did you mean {meant}?")
    elif expression.get("operator") not in ("NotIn", "DoesNotExist"):
        yield NearMiss("label", text)


def _unknown_value(expression: Json, values: set[str]) -> Iterator[NearMiss]:
    _, operator, wanted = Requirement.of(expression)
    if not wanted or operator not in ("In", "NotIn") or not values.isdisjoint(wanted):
        return
    meant = closest(wanted[0], values)
    # To exclude a value that no node has is only a slip if a node has that value in another case.
    if operator == "In" or (meant and meant.lower() == wanted[0].lower()):
        hint = f"did you mean {meant!r}?" if meant else f"they have {listed(sorted(values))}"
        yield NearMiss("label", f"no node has the value in {_cited_expression(expression)}; {hint}")


def _contradictions(reach: Reach) -> Iterator[NearMiss]:
    """Find the expressions that are ANDed, and that no one node meets."""
    nodes = reach.cluster.nodes
    for expressions in _conjunctions(reach.pod.manifest):
        clashes = [pair for pair in combinations(expressions, 2) if _clash(*pair)]
        for one, other in clashes:
            text = f"{_cited_expression(one)} contradicts {_cited_expression(other)}"
            yield NearMiss("contradiction", f"{text}, so no node could match both")
        if clashes or len(expressions) < 2:
            continue
        matched = [
            frozenset(node.name for node in nodes if podspec.holds(expression, node))
            for expression in expressions
        ]
        if all(matched) and not frozenset.intersection(*matched):
            cited = "; ".join(map(_cited_expression, expressions))
            yield NearMiss("anded", f"these are ANDed; some node has each, and none has all: {cited}")


def _clash(one: Json, other: Json) -> bool:
    """Say whether no value of a label, nor its absence, meets both expressions."""
    key = str(one.get("key"))
    if key != other.get("key"):
        return False
    first = Requirement.of(one)
    second = Requirement.of(other)
    values = [*first.values, *second.values]
    # Gt and Lt are met by the numbers beside those that they name.
    numbers = [int(value) for value in values if value.removeprefix("-").isdecimal()]
    values += [str(number + step) for number in numbers for step in (-1, 1)]
    candidates: list[Json] = [{}, *({key: value} for value in (*values, "any other"))]
    return not any(first.matches(labels) and second.matches(labels) for labels in candidates)


def _ored(reach: Reach) -> Iterator[NearMiss]:
    """Find the nodeSelectorTerms that are alternatives, and may be meant to hold together."""
    cluster = reach.cluster
    terms = podspec.required_terms(reach.pod.manifest)
    key_sets = {frozenset(str(part.get("key")) for part in podspec.expressions(term)) for term in terms}
    if len(key_sets) < 2:  # terms on the same labels are plainly meant as alternatives
        return
    for term in terms:
        reached = frozenset(
            name for name in reach.likely if not podspec.term_holds(term, cluster.by_name[name])
        )
        if reached:
            text = f"nodeSelectorTerms are ORed, so the pod reaches {described(cluster, reached)}"
            cited = _cited(podspec.of_term(term))
            yield NearMiss("ored", f"{text} without {cited}; to AND them, put them in one term")


def _resource_names(reach: Reach) -> Iterator[NearMiss]:
    """Find the extended resources that the pod asks for, and that nodes offer under another name."""
    cluster = reach.cluster
    nodes_offering: dict[str, set[str]] = defaultdict(set)
    for node in cluster.nodes:
        for name, size in node.allocatable.items():
            if "/" in name and quantity.amount(size) > 0:
                nodes_offering[name].add(node.name)
    for name in reach.obstacles.wanted:
        if "/" not in name:
            continue
        suitable = nodes_offering.get(name, set())
        other_names = [
            other
            for other in sorted(nodes_offering)
            if other_gpu(name, other) and nodes_offering[other] - suitable
        ]
        if other_names:
            nodes = frozenset().union(*(nodes_offering[other] for other in other_names)) - suitable
            offer = f"{described(cluster, nodes)} offers its GPUs as {listed(other_names)}"
            text = f"the pod asks for {name}, and {offer}: each MIG size is a resource of its own"
            yield NearMiss("resource", text)
        elif not suitable:
            meant = closest(name, nodes_offering)
            hint = f"; did you mean {meant}?" if meant else ""
            yield NearMiss("resource", f"no node offers {name}{hint}")


def _conjunctions(pod: Json) -> list[list[Json]]:
    """Return each way to satisfy the pod: the expressions of its nodeSelector, with those of one term."""
    selector = mapping(pod, "spec", "nodeSelector")
    fixed: list[Json] = [
        Map({"key": key, "operator": "In", "values": [value], "selector": True}, place(selector, key))
        for key, value in selector.items()
    ]
    return [[*fixed, *podspec.expressions(term)] for term in podspec.required_terms(pod)] or [fixed]


def _misspelt(key: str, known: set[str]) -> str | None:
    """Return the known key that was probably meant.

    Keys that share a long prefix all look alike, so what follows the prefix must be close too.
    """
    name = _without_prefix(key)
    alike = [other for other in sorted(known) if closest(name, [_without_prefix(other)])]
    same_name = (other for other in alike if _without_prefix(other) == name)
    return closest(key, alike) or next(same_name, None)


def _without_prefix(key: str) -> str:
    return key.rpartition("/")[2]


def _cited(constraint: podspec.Constraint) -> str:
    return f"{constraint.text} ({constraint.origin})" if constraint.origin else constraint.text


def _cited_expression(expression: Json) -> str:
    if expression.get("selector"):
        text = f"{expression['key']}={expression['values'][0]}"
    else:
        text = podspec.expression_text(expression)
    return _cited(podspec.Constraint("affinity", text, str(place(expression))))

"""Near misses: what a pod's author probably meant, and did not write. They are hints, never verdicts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from placeproof.data import Json, Map, mapping, maps, place
from placeproof.errors import closest, listed
from placeproof.explain.causes import other_gpu, untolerated
from placeproof.explain.model import NearMiss
from placeproof.explain.subject import Subject
from placeproof.judge.nodes import described
from placeproof.model import podspec as said
from placeproof.model import providers, quantity
from placeproof.model.labels import Requirement, Taint


def near_misses(subject: Subject) -> list[NearMiss]:
    finders = (_tolerations, _wide_tolerations, _labels, _contradictions, _ored, _resource_names)
    return list(dict.fromkeys(miss for finder in finders for miss in finder(subject)))


def _tolerations(subject: Subject) -> Iterator[NearMiss]:
    cluster = subject.verdict.cluster
    blocking: dict[Taint, set[str]] = defaultdict(set)
    for node in cluster.nodes:
        for taint in untolerated(subject.admitted, node):
            blocking[taint].add(node.name)
    keys = {taint.key for node in cluster.nodes for taint in node.taints}
    for toleration in maps(subject.pod.manifest, "spec", "tolerations"):
        key = str(toleration.get("key") or "")
        if key.startswith("node.kubernetes.io/"):  # Kubernetes' own, narrow on purpose
            continue
        meant = key if key in keys or not key else _misspelt(key, {taint.key for taint in blocking})
        slips: dict[str, list[Taint]] = defaultdict(list)
        for taint in (taint for taint in blocking if taint.key == meant):
            slips[_mismatch(toleration, taint)].append(taint)
        for wrong, taints in slips.items():
            where = described(cluster, frozenset().union(*(blocking[taint] for taint in taints)))
            text = f"the toleration {_cited(said.of_toleration(toleration))} has the wrong {wrong}"
            yield NearMiss("toleration", f"{text} for {listed(map(str, taints), most=2)} on {where}")


def _mismatch(toleration: Json, taint: Taint) -> str:
    same = {
        "key": toleration.get("key") == taint.key,
        "value": toleration.get("operator") == "Exists" or (toleration.get("value") or "") == taint.value,
        "effect": toleration.get("effect") in (None, "", taint.effect),
    }
    return " and ".join(part for part, right in same.items() if not right)


def _wide_tolerations(subject: Subject) -> Iterator[NearMiss]:
    verdict = subject.verdict
    eligible = [node for node in verdict.cluster.nodes if node.name in verdict.nodes]
    steered = subject.pod.template.kind == "DaemonSet" or any(
        each.kind != "toleration" for each in said.constraints(subject.admitted)
    )
    for toleration in maps(subject.pod.manifest, "spec", "tolerations"):
        opened = frozenset(
            node.name
            for node in eligible
            for taint in node.at_rest().taints
            if taint.effect != "PreferNoSchedule" and said.tolerates(toleration, taint)
        )
        cited, rest = _cited(said.of_toleration(toleration)), verdict.nodes - opened
        if opened and not toleration.get("key"):
            yield NearMiss(
                "blanket",
                f"the toleration of {cited} has no key, and opens {described(verdict.cluster, opened)}",
            )
        elif opened and rest and not steered:
            text = f"the toleration {cited} allows {described(verdict.cluster, opened)}, and does not attract"
            yield NearMiss(
                "attraction",
                f"{text}: with no affinity, {described(verdict.cluster, rest)} will do too",
            )


def _labels(subject: Subject) -> Iterator[NearMiss]:
    values: dict[str, set[str]] = defaultdict(set)
    for node in subject.verdict.cluster.nodes:
        for key, value in node.labels.items():
            values[key].add(value)
    pod = subject.pod.manifest
    wishes = [
        part for term in said.preferred_terms(pod) for part in said.expressions(mapping(term, "preference"))
    ]
    for part in [*(part for parts in _conjunctions(pod) for part in parts), *wishes]:
        key, wanted, cited = str(part.get("key")), Requirement.of(part).values, _cited_part(part)
        if key == "metadata.name":
            continue
        if key not in values:
            spot = [
                label for label in providers.SPOT_LABELS if label in values and key in providers.SPOT_LABELS
            ]
            if near := next(iter(spot), None) or _misspelt(key, set(values)):
                yield NearMiss("label", f"no node has the label in {cited}; did you mean {near}?")
            elif part.get("operator") not in ("NotIn", "DoesNotExist"):
                yield NearMiss("label", f"no node has the label in {cited}")
        elif wanted and part.get("operator") in ("In", "NotIn") and values[key].isdisjoint(wanted):
            near = closest(wanted[0], values[key])
            # To exclude a value that no node has now is only a slip if some node has nearly that.
            if part["operator"] == "In" or (near and near.lower() == wanted[0].lower()):
                hint = f"did you mean {near!r}?" if near else f"they have {listed(sorted(values[key]))}"
                yield NearMiss("label", f"no node has the value in {cited}; {hint}")


def _contradictions(subject: Subject) -> Iterator[NearMiss]:
    nodes = subject.verdict.cluster.nodes
    for parts in _conjunctions(subject.pod.manifest):
        clashes = [pair for pair in combinations(parts, 2) if _clash(*pair)]
        for one, other in clashes:
            text = f"{_cited_part(one)} contradicts {_cited_part(other)}, so no node could match both"
            yield NearMiss("contradiction", text)
        matched = [frozenset(node.name for node in nodes if said.holds(part, node)) for part in parts]
        if not clashes and len(parts) > 1 and all(matched) and not frozenset.intersection(*matched):
            text = (
                f"these are ANDed; some node has each, and none has all: {'; '.join(map(_cited_part, parts))}"
            )
            yield NearMiss("anded", text)


def _clash(one: Json, other: Json) -> bool:
    """Whether no value of a label, nor its absence, meets both."""
    key = str(one.get("key"))
    if key != other.get("key"):
        return False
    both = [Requirement.of(one), Requirement.of(other)]
    named = [value for each in both for value in each.values]
    beside = [
        str(int(value) + step) for value in named if value.removeprefix("-").isdecimal() for step in (-1, 1)
    ]
    tried: list[Json] = [{}, *({key: value} for value in (*named, *beside, "any other"))]
    return not any(all(each.matches(labels) for each in both) for labels in tried)


def _ored(subject: Subject) -> Iterator[NearMiss]:
    verdict, terms = subject.verdict, said.required_terms(subject.pod.manifest)
    # Terms on the same labels are plainly meant as alternatives.
    if len({frozenset(str(part.get("key")) for part in said.expressions(term)) for term in terms}) < 2:
        return
    for term in terms:
        if past := frozenset(
            name for name in verdict.nodes if not said.term_holds(term, verdict.cluster.by_name[name])
        ):
            text = f"nodeSelectorTerms are ORed, so the pod reaches {described(verdict.cluster, past)}"
            yield NearMiss(
                "ored", f"{text} without {_cited(said.of_term(term))}; to AND them, put them in one term"
            )


def _resource_names(subject: Subject) -> Iterator[NearMiss]:
    cluster = subject.verdict.cluster
    offered: dict[str, set[str]] = defaultdict(set)
    for node in cluster.nodes:
        for name, size in node.allocatable.items():
            if "/" in name and quantity.amount(size) > 0:
                offered[name].add(node.name)
    for name in (name for name in subject.wanted if "/" in name):
        having = offered.get(name, set())
        kin = [each for each in sorted(offered) if other_gpu(name, each)]
        if instead := [each for each in kin if offered[each] - having]:
            where = described(cluster, frozenset().union(*(offered[each] for each in instead)) - having)
            text = f"the pod asks for {name}, and {where} offers its GPUs as {listed(instead)}"
            yield NearMiss("resource", f"{text}: each MIG size is a resource of its own")
        elif not having:
            near = closest(name, offered)
            yield NearMiss("resource", f"no node offers {name}" + (f"; did you mean {near}?" if near else ""))


def _conjunctions(pod: Json) -> list[list[Json]]:
    """Each way to satisfy the pod: its nodeSelector, with one of its terms."""
    selector = mapping(pod, "spec", "nodeSelector")
    fixed: list[Json] = [
        Map({"key": key, "operator": "In", "values": [value], "selector": True}, place(selector, key))
        for key, value in selector.items()
    ]
    return [[*fixed, *said.expressions(term)] for term in said.required_terms(pod)] or [fixed]


def _misspelt(key: str, known: set[str]) -> str | None:
    """Keys that share a long prefix all look alike, so what follows it must be close too."""
    name = key.rpartition("/")[2]
    alike = [each for each in sorted(known) if closest(name, [each.rpartition("/")[2]])]
    return closest(key, alike) or next((each for each in alike if each.rpartition("/")[2] == name), None)


def _cited(constraint: said.Constraint) -> str:
    return f"{constraint.text} ({constraint.origin})" if constraint.origin else constraint.text


def _cited_part(part: Json) -> str:
    text = f"{part['key']}={part['values'][0]}" if part.get("selector") else said.expression_text(part)
    return _cited(said.Constraint("affinity", text, str(place(part))))

"""Why the scheduler let a pod onto a node."""

from __future__ import annotations

from typing import NamedTuple

from placeproof.data import Json, mapping, place
from placeproof.model import changes, podspec
from placeproof.model.cluster import Node
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict


class Opening(NamedTuple):
    text: str
    origin: str = ""  # a phrase such as "from app.yaml:12"

    def __str__(self) -> str:
        return f"{self.text}, {self.origin}" if self.origin else self.text


def traced(pod: Pod, verdict: Verdict) -> Json:
    """Return the admitted pod, with the file and line of each of its constraints."""
    return changes.traced(verdict.admitted or pod.manifest, pod.manifest, verdict.changes)


def to_node(pod: Pod, verdict: Verdict, node: Node) -> list[Opening]:
    """Return why nothing kept a pod off a node."""
    if verdict.outcome == "bypassed":
        at = place(mapping(pod.manifest, "spec"), "nodeName")
        origin = at if podspec.node_name(pod.manifest) else podspec.ADMISSION
        return [
            Opening("nodeName bypasses the scheduler, and with it every taint and affinity", f"from {origin}")
        ]
    way = verdict.way_to(node.name)
    return [*_past_taints(traced(pod, way), node), *_past_affinity(pod, way, node)]


def past_check(check: str, pod: Pod, verdict: Verdict, node: Node) -> list[Opening]:
    """Return why one check did not refuse a node."""
    way = verdict.way_to(node.name, check)
    if check == "taint":
        return _past_taints(traced(pod, way), node)
    if check == "affinity":
        return _past_affinity(pod, way, node)
    return [Opening(f"{check} does not refuse it")]


def _past_taints(pod: Json, node: Node) -> list[Opening]:
    openings = []
    for taint in node.taints:
        toleration = podspec.toleration_for(taint, pod, pod)
        if taint.effect == "PreferNoSchedule":
            openings.append(Opening(f"the taint {taint} only discourages"))
        elif toleration:
            openings.append(_by("tolerates", toleration))
    untainted = Opening(f"the pool {node.pool} has no taint", f"at {node.at}" if node.spec else "")
    return list(dict.fromkeys(openings)) or [untainted]


def _past_affinity(pod: Pod, verdict: Verdict, node: Node) -> list[Opening]:
    admitted = traced(pod, verdict)
    terms = podspec.required_terms(admitted)
    openings = [_by("the node matches the selector", entry) for entry in podspec.of_selector(admitted)]
    ored = f", one of {len(terms)} that are ORed," if len(terms) > 1 else ""
    for term in terms:
        if podspec.term_holds(term, node):
            openings.append(_by(f"the node matches the term{ored}", podspec.of_term(term)))
    preferences = podspec.preferred_terms(admitted)
    if not openings:
        openings.append(Opening("no required node affinity" if preferences else "no node affinity"))
    openings += (_by("a preference forbids nothing:", podspec.of_preference(term)) for term in preferences)
    kept = {constraint.text for constraint in podspec.constraints(admitted)}
    for change in verdict.changes:
        for kind, text in change.removed:
            if kind in ("nodeSelector", "affinity") and not any(text in other for other in kept):
                openings.append(Opening(f"its {kind} {text} is removed by {change.at}"))
    return openings


def _by(lead: str, constraint: podspec.Constraint) -> Opening:
    return Opening(f"{lead} {constraint.text}", constraint.origin and f"from {constraint.origin}")

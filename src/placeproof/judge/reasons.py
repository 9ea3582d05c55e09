"""Why the scheduler let a pod onto a node, or kept it off."""

from __future__ import annotations

from placeproof.data import Json, mapping, place
from placeproof.model import podspec as said
from placeproof.model.cluster import Node
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict

_OTHERS = {
    "resources": "the pod asks for more than the node has free",
    "devices": "the node cannot supply the pod's device claims",
    "cordon": "the node is cordoned",
    "ports": "a host port is taken",
    "volumes": "the pod's volumes cannot be used there",
    "spread": "topology spread rules the node out",
    "podAffinity": "pod affinity or anti-affinity rules the node out",
}


def let_through(check: str, pod: Pod, verdict: Verdict, node: Node) -> list[str]:
    """Why one check did not refuse a node."""
    admitted = verdict.admitted or {}
    if check == "taint":
        return _past_taints(pod.manifest, admitted, node)
    return (
        _past_affinity(pod.manifest, admitted, node)
        if check == "affinity"
        else [f"{check} does not refuse it"]
    )


def admitted_to(pod: Pod, verdict: Verdict, node: Node) -> list[str]:
    """Why nothing kept a pod off a node."""
    if verdict.outcome == "bypassed":
        at = place(mapping(pod.manifest, "spec"), "nodeName")
        return [f"nodeName bypasses the scheduler, and with it every taint and affinity, from {at}"]
    return [*let_through("taint", pod, verdict, node), *let_through("affinity", pod, verdict, node)]


def kept_off(pod: Pod, verdict: Verdict, node: Node) -> list[str]:
    """What lies behind each check that the scheduler says refuses a node."""
    found = []
    for check, passed in (verdict.checks or {}).items():
        if node.name not in passed:
            found += [f"{check}: {reason}" for reason in refusal(check, pod, verdict, node)]
    return found


def refusal(check: str, pod: Pod, verdict: Verdict, node: Node) -> list[str]:
    admitted = verdict.admitted or {}
    if check == "taint":
        hard = (taint for taint in node.taints if taint.effect != "PreferNoSchedule")
        found = [
            f"nothing tolerates {taint}"
            for taint in hard
            if not said.toleration_for(taint, admitted, admitted)
        ]
        return found or [_OTHERS["cordon"]]
    if check != "affinity":
        return [_OTHERS[check]]
    own = mapping(pod.manifest, "spec", "nodeSelector")
    found = [
        f"needs {key}={value}, from {place(own, key) if key in own else said.ADMISSION}; {_label(node, key)}"
        for key, value in mapping(admitted, "spec", "nodeSelector").items()
        if node.labels.get(key) != value
    ]
    terms = said.required_terms(pod.manifest)
    if not any(said.term_holds(term, node) for term in terms):
        found += [
            f"needs {said.of_term({'matchExpressions': [part]})}; {_label(node, str(part.get('key')))}"
            for term in terms
            for part in said.expressions(term)
            if not said.holds(part, node)
        ]
    return found or ["no term matches the node"]


def _label(node: Node, key: str) -> str:
    return f"the node has {node.labels[key]!r}" if key in node.labels else "the node has no such label"


def _past_taints(rendered: Json, admitted: Json, node: Node) -> list[str]:
    found = []
    for taint in node.taints:
        if taint.effect == "PreferNoSchedule":
            found.append(f"the taint {taint} only discourages")
        elif toleration := said.toleration_for(taint, rendered, admitted):
            found.append(f"tolerates {toleration}")
    return list(dict.fromkeys(found)) or [f"the pool {node.pool} has no taint"]


def _past_affinity(rendered: Json, admitted: Json, node: Node) -> list[str]:
    terms = said.required_terms(rendered)
    found = [f"the node matches the selector {each}" for each in said.of_selector(rendered)]
    if not found and mapping(admitted, "spec", "nodeSelector"):
        found.append(f"the node matches a selector from {said.ADMISSION}")
    ored = f", one of {len(terms)} that are ORed," if len(terms) > 1 else ""
    found += [
        f"the node matches the term{ored} {said.of_term(term)}"
        for term in terms
        if said.term_holds(term, node)
    ]
    wishes = [
        f"a preference forbids nothing: {said.of_preference(term)}" for term in said.preferred_terms(rendered)
    ]
    return [*(found or ["no required node affinity" if wishes else "no node affinity"]), *wishes]

"""Why the scheduler let a pod onto a node, or kept it off."""

from __future__ import annotations

from placeproof.data import Json, mapping, place
from placeproof.model import changes, podspec
from placeproof.model.cluster import Node
from placeproof.model.labels import Taint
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
_BEFORE_ADMISSION = "the DaemonSet controller goes by the template, before admission changes the pod"


def traced(pod: Pod, verdict: Verdict) -> Json:
    """Return the admitted pod, with the file and line of each of its constraints."""
    return changes.traced(verdict.admitted or pod.manifest, pod.manifest, verdict.changes)


def let_through(check: str, pod: Pod, verdict: Verdict, node: Node) -> list[str]:
    """Return why one check did not refuse a node."""
    return _let_through(check, pod, verdict.way_to(node.name, check), node)


def admitted_to(pod: Pod, verdict: Verdict, node: Node) -> list[str]:
    """Return why nothing kept a pod off a node."""
    if verdict.outcome == "bypassed":
        at = place(mapping(pod.manifest, "spec"), "nodeName")
        origin = at if podspec.node_name(pod.manifest) else podspec.ADMISSION
        return [f"nodeName bypasses the scheduler, and with it every taint and affinity, from {origin}"]
    way = verdict.way_to(node.name)
    return [*_let_through("taint", pod, way, node), *_let_through("affinity", pod, way, node)]


def kept_off(pod: Pod, verdict: Verdict, node: Node) -> list[str]:
    """Return what lies behind each check that the scheduler says refuses a node."""
    reasons = (
        f"{check}: {reason}"
        for way in verdict.ways or (verdict,)
        for check, passed in (way.checks or {}).items()
        if node.name not in passed
        for reason in refusal(check, pod, way, node)
    )
    return list(dict.fromkeys(reasons))


def refusal(check: str, pod: Pod, verdict: Verdict, node: Node) -> list[str]:
    """Return why one check refuses a node."""
    if check in _OTHERS:
        return [_OTHERS[check]]
    forms = {"": traced(pod, verdict)}
    if verdict.daemon_template:
        template = changes.traced(verdict.daemon_template, pod.manifest, verdict.changes)
        forms[f"; {_BEFORE_ADMISSION}"] = template
    for remark, form in forms.items():
        if check == "taint":
            untolerated = [taint for taint in _hard_taints(node) if not podspec.is_tolerated(taint, form)]
            reasons = [
                f"nothing tolerates {_with_origin(taint, node)}{_removal(taint, pod, verdict)}"
                for taint in untolerated
            ]
        else:
            reasons = _unmet(form, node)
        if reasons:
            return [reason + remark for reason in reasons]
    return [_OTHERS["cordon"] if check == "taint" else "no term matches the node"]


def _hard_taints(node: Node) -> list[Taint]:
    return [taint for taint in node.taints if taint.effect != "PreferNoSchedule"]


def _with_origin(taint: Taint, node: Node) -> str:
    """A pool that was read from code has a line for each taint."""
    return f"{taint}, from {node.origin(taint)}" if node.spec else str(taint)


def _removal(taint: Taint, pod: Pod, verdict: Verdict) -> str:
    """Return a clause that names the policy which took away the pod's own toleration, if one did."""
    for toleration in podspec.tolerations(pod.manifest):
        part = ("toleration", podspec.of_toleration(toleration).text)
        remover = changes.removed_by(part, verdict.changes)
        if remover and podspec.tolerates(toleration, taint):
            return f": the pod's own toleration is removed by {remover}"
    return ""


def _unmet(pod: Json, node: Node) -> list[str]:
    selector = podspec.node_selector(pod)
    reasons = [
        f"needs {key}={value}, from {place(selector, key)}; {_label(node, key)}"
        for key, value in selector.items()
        if node.labels.get(key) != value
    ]
    terms = podspec.required_terms(pod)
    if not any(podspec.term_holds(term, node) for term in terms):
        reasons += [
            f"needs {podspec.of_term({'matchExpressions': [part]})}; {_label(node, str(part.get('key')))}"
            for term in terms
            for part in podspec.expressions(term)
            if not podspec.holds(part, node)
        ]
    return reasons


def _label(node: Node, key: str) -> str:
    return f"the node has {node.labels[key]!r}" if key in node.labels else "the node has no such label"


def _let_through(check: str, pod: Pod, verdict: Verdict, node: Node) -> list[str]:
    if check == "taint":
        return _past_taints(traced(pod, verdict), node)
    if check != "affinity":
        return [f"{check} does not refuse it"]
    admitted = traced(pod, verdict)
    kept = {constraint.text for constraint in podspec.constraints(admitted)}
    removals = [
        f"its {kind} {text} is removed by {change.at}"
        for change in verdict.changes
        for kind, text in change.removed
        if kind in ("nodeSelector", "affinity") and not any(text in other for other in kept)
    ]
    return [*_past_affinity(admitted, node), *removals]


def _past_taints(pod: Json, node: Node) -> list[str]:
    reasons = []
    for taint in node.taints:
        toleration = podspec.toleration_for(taint, pod, pod)
        if taint.effect == "PreferNoSchedule":
            reasons.append(f"the taint {taint} only discourages")
        elif toleration:
            reasons.append(f"tolerates {toleration}")
    untainted = f"the pool {node.pool} has no taint" + (f", at {node.at}" if node.spec else "")
    return list(dict.fromkeys(reasons)) or [untainted]


def _past_affinity(pod: Json, node: Node) -> list[str]:
    terms = podspec.required_terms(pod)
    reasons = [f"the node matches the selector {entry}" for entry in podspec.of_selector(pod)]
    ored = f", one of {len(terms)} that are ORed," if len(terms) > 1 else ""
    reasons += [
        f"the node matches the term{ored} {podspec.of_term(term)}"
        for term in terms
        if podspec.term_holds(term, node)
    ]
    preferences = [
        f"a preference forbids nothing: {podspec.of_preference(term)}"
        for term in podspec.preferred_terms(pod)
    ]
    if not reasons:
        reasons.append("no required node affinity" if preferences else "no node affinity")
    return [*reasons, *preferences]

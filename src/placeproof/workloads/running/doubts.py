"""What a running pod does not show of its replacement. It is a doubt if the dump gives a sign of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from placeproof.data import Json, dig, maps, place, text_at
from placeproof.errors import listed
from placeproof.model import podspec
from placeproof.model.cluster import Node
from placeproof.model.codes import Code
from placeproof.model.objects import WORKLOAD_KINDS, name_of
from placeproof.model.remarks import Doubt, Effect, assumed
from placeproof.model.requests import requested
from placeproof.model.traits import TELLING_ANNOTATIONS
from placeproof.workloads.running.groups import Group

# For each kind that changes its template under its pods: the keys of its status that count the new and all.
_UPDATES = {
    "StatefulSet": ("updatedReplicas", "replicas"),
    "DaemonSet": ("updatedNumberScheduled", "desiredNumberScheduled"),
}


def about(group: Group, siblings: Sequence[Group], nodes: Mapping[str, Node]) -> Iterator[Doubt]:
    """`siblings` are all the groups of its owner and role."""
    kind, name = group.owners[0] if group.owners else ("Pod", name_of(group.made))

    def doubt(code: Code, clause: str, fix: str, could: Effect) -> Doubt:
        text = f"the {kind} {name!r} {clause}"
        return replace(assumed(code, text, place(group.replicas[0]), fix, could=could), about=name)

    dump_it = f"Dump its {kind} too, or take a new snapshot." if kind in WORKLOAD_KINDS else ""
    if group.controller:
        if could := _effect_of_update(group.controller, group.made):
            clause = "has a template that is placed otherwise than its pod"
            yield doubt(
                Code.CHANGED_TEMPLATE, clause, "Replace its old pods, and take a new snapshot.", could
            )
    elif group.is_daemon:
        if _skips_a_node(group, siblings, nodes):
            clause = "may have a required node affinity, which its pods do not show"
            yield doubt(Code.UNSEEN_OWNER, clause, dump_it, Effect.KEEP_OFF)
    else:
        own = (nodes[host] for host in map(podspec.node_name, group.replicas) if host in nodes)
        if barred := sorted({node.pool for node in own if not _tolerates(group.made, node)}):
            clause = f"may set nodeName, since it has a pod on {listed(barred)} with no toleration"
            yield doubt(Code.UNSEEN_OWNER, clause, dump_it, Effect.LET_ON)


def _effect_of_update(controller: Json, pod: Json) -> Effect | None:
    """Return MOVE if a template has what its pod lacks, and LET_ON if it may only have lost a limit."""
    if controller["kind"] not in _UPDATES:
        return None
    new, every = (dig(controller, "status", key) for key in _UPDATES[controller["kind"]])
    if every and new == every:
        return None  # whatever sets a pod apart from its template is admission's work
    template = podspec.template_of(controller)
    if _facts(template) - _facts(pod):
        return Effect.MOVE
    # A limit that only the pod has may come from admission, or may have left the template since.
    may_have_lost = every and podspec.limits(pod) - podspec.limits(template)
    return Effect.LET_ON if may_have_lost else None


def _facts(pod: Json) -> set[tuple[str, str]]:
    """Return what decides where a pod may go, and which rules pick it."""
    constraints = (own for own in podspec.constraints(pod) if own.kind != "preference")
    facts = {(own.kind, own.text) for own in constraints}
    # A snapshot drops the tolerations that every pod gets.
    facts -= {fact for fact in facts if fact[0] == "toleration" and fact[1].startswith("node.kubernetes.io/")}
    facts |= {(key, text_at(pod, "spec", key)) for key in ("priorityClassName", "runtimeClassName")}
    facts |= {(key, text_at(pod, "metadata", "annotations", key)) for key in TELLING_ANNOTATIONS}
    facts |= {("device", name) for name in requested(pod) if "/" in name}
    return {fact for fact in facts if fact[1]}


def _skips_a_node(group: Group, siblings: Sequence[Group], nodes: Mapping[str, Node]) -> bool:
    hosts = {_host_of(pod) for own in siblings for pod in own.replicas}
    selector = podspec.node_selector(group.made).items()
    others = (node for node in nodes.values() if node.name not in hosts)
    return not nodes or any(
        selector <= node.labels.items() and _tolerates(group.made, node) for node in others
    )


def _host_of(pod: Json) -> str:
    """Return the node that a pod is on. A DaemonSet's pod that is Pending names its node in a term."""
    named = (
        field.get("values") for term in podspec.required_terms(pod) for field in maps(term, "matchFields")
    )
    return podspec.node_name(pod) or next((str(values[0]) for values in named if values), "")


def _tolerates(pod: Json, node: Node) -> bool:
    return all(podspec.is_tolerated(taint, pod) for taint in node.hard_taints)

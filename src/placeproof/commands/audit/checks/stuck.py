"""Pods that cannot run at all: admission refuses them, or they fit no pool."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from placeproof.commands.audit.checks.inquiry import Inquiry, hard_taints, lines_of, toleration_of
from placeproof.commands.audit.model import Finding
from placeproof.data import Json, place
from placeproof.errors import Location, closest, counted, listed
from placeproof.files import documents
from placeproof.model import podspec, providers, quantity
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import OS, Cluster, Node
from placeproof.model.labels import Taint
from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.model.requests import requests
from placeproof.model.verdict import Verdict
from placeproof.rules import reasons

_OBJECT_NAME = re.compile(r'^(.*?: )??\S+ "[^"]*" is (forbidden|invalid): ')
_RESERVED = re.compile("CriticalAddonsOnly|gke-managed-components|control-plane")
_MISSING_CLASS = re.compile(r'no PriorityClass with name|RuntimeClass "[^"]*" not found')


@dataclass(frozen=True)
class _Cause:
    """Pods with an equal cause share a finding."""

    text: str
    change: str
    pools: tuple[str, ...] = ()
    taints: tuple[Taint, ...] = ()  # tolerating them may be the cure
    at: Location = field(default=Location(), compare=False)


def rejected(inquiry: Inquiry) -> Iterator[Finding]:
    by_message: dict[str, list[Pod]] = {}
    for pod, verdict in inquiry.view.judged:
        if verdict.outcome == "rejected":
            by_message.setdefault(_OBJECT_NAME.sub("", verdict.message), []).append(pod)
    for message, pods in by_message.items():
        notes = inquiry.view.verdicts[pods[0].id].notes
        guesses = [str(note) for note in notes if note.severity == "unproven"]
        change = "Correct the field that the message names."
        if _MISSING_CLASS.search(message):
            change = "Correct the class's name, or add the class."
            if inquiry.pod_doubts:
                guesses.append("something that was not judged may create the class")
        at, *also_at = lines_of(_field_in(message, pod) for pod in pods) or [inquiry.view.cluster.at]
        yield Finding(
            check="rejected",
            cluster=inquiry.view.cluster.name,
            pods=pods,
            pools=[],
            at=at,
            also_at=also_at,
            message=f"admission refuses {counted(len(pods), 'pod')}: {message}",
            change=change,
            guesses=guesses,
            rule={"can": "all"},
        )


def _field_in(message: str, pod: Pod) -> Location:
    """Return the line of the field that the API server's message names, or else the pod's own."""
    spec = pod.manifest.get("spec")
    for word, key in (("PriorityClass", "priorityClassName"), ("RuntimeClass", "runtimeClassName")):
        if word in message and isinstance(spec, dict) and key in spec:
            return place(spec, key)
    path = re.search(
        r"\b(spec|metadata)\.[\w.\[\]/-]+", re.sub(r"spec\.(jobTemplate\.spec\.)?template\.", "", message)
    )
    at = pod.template.at
    value: object = pod.manifest
    for step in re.findall(r"\[([^\]]*)\]|(\w+)", path[0]) if path else ():
        key = step[0] or step[1]
        if isinstance(value, list) and key.isdigit() and int(key) < len(value):
            value = value[int(key)]
            at = place(value) if place(value).file else at
        elif isinstance(value, dict) and key in value:
            at = place(value, key) if place(value, key).file else at
            value = value[key]
        else:
            break
    return at


def pending(inquiry: Inquiry) -> Iterator[Finding]:
    by_cause: dict[_Cause, list[tuple[Pod, Location]]] = {}
    unread_pools = _unread_pools(inquiry.view.cluster)
    for pod, verdict in inquiry.view.judged:
        # Charts ship a DaemonSet for Windows, which makes no pod where there is no such node.
        is_idle = (
            pod.template.kind == "DaemonSet" and podspec.node_selector(pod.manifest).get(OS) == "windows"
        )
        if verdict.outcome == "unschedulable" and not is_idle:
            cause = _cause(pod, verdict)
            if unread_pools and not cause.taints:
                cause = _for_want_of(unread_pools[0])
            by_cause.setdefault(cause, []).append((pod, cause.at if cause.at.file else pod.template.at))
    for cause, uses in by_cause.items():
        yield _pending_finding(inquiry, cause, [pod for pod, _ in uses], lines_of(at for _, at in uses))


def _unread_pools(cluster: Cluster) -> list[Note]:
    """Return the notes on whatever makes nodes that are not known."""
    records = (record for record in cluster.unread if record.content)
    makers = [
        record.note
        for record in records
        if classify(record.content or {}) in (Role.MAKES_NODES, Role.UNKNOWN)
    ]
    return [note for note in (*cluster.notes, *makers) if note.severity == "unproven"]


def _for_want_of(note: Note) -> _Cause:
    """Return the one cause for all pods that may be meant for the pools which are missing."""
    change = "Give a dump of the nodes with --cluster, to see whether the other pools take them."
    return _Cause("none of the pools that could be read takes them", change, at=note.at)


def _pending_finding(
    inquiry: Inquiry, cause: _Cause, pods: Sequence[Pod], lines: Sequence[Location]
) -> Finding:
    trial = None
    if cause.taints:
        added = [toleration_of(taint) for taint in cause.taints]
        trial = inquiry.try_pods(
            lambda spec: {"tolerations": [*(spec.get("tolerations") or ()), *added]},
            pods,
            lambda _, verdict: not verdict.nodes,
        )
    at, *also_at = lines or [inquiry.view.cluster.at]
    return Finding(
        check="pending",
        cluster=inquiry.view.cluster.name,
        pods=pods,
        pools=cause.pools,
        at=at,
        also_at=also_at,
        message=f"{counted(len(pods), 'pod')} can land nowhere: {cause.text}",
        change=cause.change,
        trial=trial,
        guesses=inquiry.pool_doubts[:1] or inquiry.guesses({"pending": True}, pods),
        rule={"can": "all"},
    )


def _cause(pod: Pod, verdict: Verdict) -> _Cause:
    """Point at what lies behind the checks that refuse a pod."""
    cluster = verdict.cluster
    checks = verdict.checks or {}
    admitted = reasons.traced(pod, verdict)
    everywhere = frozenset(cluster.by_name)
    selected = checks.get("affinity", everywhere)
    if not selected:
        return _unmet_selector(admitted, cluster.nodes)
    fitting = selected & checks.get("resources", everywhere)
    if not fitting:
        return _too_large(admitted, [cluster.by_name[name] for name in sorted(selected)])
    if fitting.isdisjoint(checks.get("taint", everywhere)):
        return _untolerated(admitted, [node for node in cluster.nodes if node.name in fitting])
    node = cluster.by_name[min(fitting & checks.get("taint", everywhere))]
    why = "; ".join(reasons.kept_off(pod, verdict, node)) or verdict.message
    return _Cause(why, "`placeproof explain` shows what each check says of each pool.", (node.pool,))


def _unmet_selector(pod: Json, nodes: Sequence[Node]) -> _Cause:
    selector = podspec.node_selector(pod)
    for key, value in selector.items():
        values = sorted({node.labels[key] for node in nodes if key in node.labels})
        if value not in values:
            text = f"no pool has the label {key}={value}"
            return _Cause(text, _hint(key, str(value), values, nodes), at=place(selector, key))
    terms = podspec.required_terms(pod)
    for expression in podspec.expressions(terms[0]) if len(terms) == 1 else ():
        if not any(podspec.holds(expression, node) for node in nodes):
            key = str(expression.get("key"))
            values = sorted({node.labels[key] for node in nodes if key in node.labels})
            text = f"no pool meets {podspec.expression_text(expression)}"
            return _Cause(text, _hint(key, "", values, nodes), at=place(expression))
    wanted = [part.text for part in podspec.constraints(pod) if part.kind not in ("toleration", "preference")]
    change = "Drop one of them, or add a pool that has them all."
    at = place(selector) if selector else place(terms[0] if terms else None)
    return _Cause(f"no one pool meets all of {'; '.join(wanted)}", change, at=at)


def _hint(key: str, value: str, values: Sequence[str], nodes: Sequence[Node]) -> str:
    if values:
        near = closest(value, values)
        choices = f"the nearest value is {near}" if near else f"the pools have {listed(values, most=4)}"
        return f"Add such a pool, or correct the value: {choices}."
    # Keys of one domain share so much that only the rest can show a slip.
    domain, slash, name = key.rpartition("/")
    known = {label for node in nodes for label in node.labels}
    near = closest(name, (label.removeprefix(domain + slash) for label in known if label.startswith(domain)))
    return f"Give a pool that label, or correct the key{f': the nearest is {near}' if near else ''}."


def _too_large(pod: Json, nodes: Sequence[Node]) -> _Cause:
    pools = tuple(dict.fromkeys(node.pool for node in nodes))
    containers = podspec.containers(pod)
    at = place(containers[0], "resources") if containers else Location()
    for name, amount in requests(pod).items():
        largest = max(nodes, key=lambda node: quantity.amount(node.allocatable.get(name)))
        if amount > quantity.amount(largest.allocatable.get(name)):
            text = f"no pool that it selects has {name}"
            if name in largest.allocatable:
                text = f"it asks for more {name} than the {largest.allocatable[name]} that its pools have"
            return _Cause(text, f"Ask for less {name}, or add a pool that has enough.", pools, at=at)
    return _Cause("no one node has all that it asks for", "Ask for less, or add a larger pool.", pools, at=at)


def _untolerated(pod: Json, nodes: Sequence[Node]) -> _Cause:
    def missing(node: Node) -> list[Taint]:
        return [taint for taint in hard_taints(node) if not podspec.is_tolerated(taint, pod)]

    def cost(node: Node) -> tuple[bool, bool, bool, int]:
        """The pool to suggest is an ordinary one, with few taints."""
        is_reserved = any(_RESERVED.search(taint.key) for taint in missing(node))
        return is_reserved, providers.is_accelerator(node), providers.is_spot(node), len(missing(node))

    node = min(nodes, key=cost)
    taints = missing(node)
    written = ", ".join(documents.dump(toleration_of(taint), flow=True) for taint in taints)
    text = f"each pool that would fit has a taint, such as {listed(map(str, taints))} on {node.pool}"
    return _Cause(text, f"Add the toleration {written}", (node.pool,), tuple(taints))

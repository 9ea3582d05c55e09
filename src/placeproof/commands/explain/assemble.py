"""Makes a pod's Explanation from its verdicts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from placeproof.commands.explain import groups, near_misses, scores
from placeproof.commands.explain.model import Explanation
from placeproof.data import Json, mapping, maps, place
from placeproof.engine.reach import Reach
from placeproof.model import podspec, quantity
from placeproof.model.changes import Change
from placeproof.model.codes import Code
from placeproof.model.objects import is_dumped, name_of, namespace_of
from placeproof.model.pod import Pod
from placeproof.model.remarks import Note, Remark
from placeproof.rules.nodes import described
from placeproof.rules.outlooks import with_subjects

# The checks whose refusal can end when a running pod leaves.
_EVICTABLE = {"resources", "ports", "spread", "podAffinity"}


def explanation(pod: Pod, reach: Reach, subject: Reach, with_spare: Reach | None) -> Explanation:
    """Explain a pod's verdict.

    `subject` is the pod as the scheduler saw it, with no nodeName and no gate.
    `with_spare` is the subject's reach once the spare nodes have started.
    """
    guesses = [
        Note(Code.GUESSED, own.text, own.at, own.fix)
        for own in with_subjects((pod, own) for own in reach.guesses())
    ]
    explained = Explanation(
        pod=pod,
        reach=reach,
        admission=_added_by_admission(pod.manifest, reach.admitted, reach.changes) if reach.admitted else [],
        notes=[*pod.notes, *reach.notes, *guesses, *_rejection_notes(pod, reach)],
    )
    if not subject.is_scheduled:
        return explained
    cluster = reach.cluster
    node_groups = groups.grouped(subject, cluster.nodes)
    if with_spare and with_spare.is_scheduled:
        node_groups += groups.grouped(with_spare, cluster.spare, spare=True)
    preemptible = _nodes_to_preempt_on(subject) if reach.outcome == "unschedulable" else frozenset()
    if preemptible:
        text = (
            f"{pod.id} outranks pods on {described(cluster, preemptible)}, so it may preempt them; "
            "explain evicts nothing, and a scenario would show it"
        )
        explained.notes.append(Note(Code.MAY_PREEMPT, text))
    return replace(
        explained,
        groups=node_groups,
        pick=scores.pick(reach),
        near_misses=near_misses.near_misses(subject),
        nearest=groups.nearest(subject),
        may_preempt=preemptible,
    )


def _rejection_notes(pod: Pod, reach: Reach) -> list[Remark]:
    if reach.outcome != "rejected":
        return []
    notes: list[Remark] = []
    if ".resources" in reach.message:
        defaults = _defaults_from_admission(pod.manifest, reach.cluster.all_objects)
        notes += [Note(Code.LIMIT_RANGE, text) for text in defaults]
    if is_dumped(pod.manifest):
        text = f"{pod.id} was admitted once and is refused now; the dump may lack an object that it names"
        notes.append(Note(Code.REFUSED_NOW, text))
    return notes


def _nodes_to_preempt_on(subject: Reach) -> frozenset[str]:
    """Return the nodes that could take the pod if pods of lower priority left."""
    spec = mapping(subject.admitted, "spec")
    if spec.get("preemptionPolicy") == "Never":
        return frozenset()
    return frozenset(
        node.name
        for node in subject.cluster.nodes
        if _EVICTABLE.issuperset(groups.refusing(subject, node))
        and subject.obstacles.room.outranked(node, spec.get("priority") or 0)
        and not groups.is_too_big(subject, node)
    )


def _added_by_admission(rendered: Json, admitted: Json, changes: Sequence[Change] = ()) -> list[str]:
    """Describe what the admitted pod has, and the rendered pod lacks. A policy's work is named."""
    own_tolerations = _toleration_texts(rendered)
    additions = [f"toleration {text}" for text in _toleration_texts(admitted) if text not in own_tolerations]
    own_selector = mapping(rendered, "spec", "nodeSelector")
    for key, value in mapping(admitted, "spec", "nodeSelector").items():
        if key not in own_selector:
            additions.append(f"nodeSelector {key}={value}")
    for key in ("initContainers", "containers"):
        own_containers = {container.get("name"): container for container in maps(rendered, "spec", key)}
        for container in maps(admitted, "spec", key):
            additions += _added_resources(own_containers.get(container["name"], {}), container)
    spec = mapping(admitted, "spec")
    if spec.get("overhead"):
        overhead = _pairs(spec["overhead"])
        additions.append(f"overhead {overhead}, from the RuntimeClass {spec.get('runtimeClassName')}")
    if spec.get("priorityClassName"):
        additions.append(
            f"priority {spec.get('priority')}, from the PriorityClass {spec['priorityClassName']}"
        )
    return _with_origins(additions, changes)


def _with_origins(additions: list[str], changes: Sequence[Change]) -> list[str]:
    named = {f"{kind} {text}": change.at for change in changes for kind, text in change.added}
    lines = [line for line in additions if line not in named]
    lines += (f"{line}, from {at}" for line, at in named.items())
    for change in changes:
        lines += (f"and took away the {kind} {text}, by {change.at}" for kind, text in change.removed)
    return lines


def _defaults_from_admission(rendered: Json, objects: Iterable[Json]) -> list[str]:
    """Describe what LimitRanges would fill in. The API server's refusal shows their figures, but no names."""
    lines = []
    for item in objects:
        if item["kind"] != "LimitRange" or namespace_of(item) != namespace_of(rendered):
            continue
        for limit in maps(item, "spec", "limits"):
            for key, side in (("default", "limits"), ("defaultRequest", "requests")):
                if mapping(limit, key):
                    filled = f"fills in missing {side} with {_pairs(limit[key])}"
                    lines.append(f"the LimitRange {name_of(item)} {filled}, from {place(limit, key)}")
    return lines


def _toleration_texts(pod: Json) -> list[str]:
    return [podspec.of_toleration(toleration).text for toleration in maps(pod, "spec", "tolerations")]


def _added_resources(before: Json, after: Json) -> list[str]:
    """Describe a container's new requests and limits, but for requests that only repeat its own limit."""
    limits = mapping(before, "resources", "limits")
    lines = []
    for side in ("requests", "limits"):
        new = {}
        for name, size in mapping(after, "resources", side).items():
            repeats_limit = name in limits and quantity.amount(limits[name]) == quantity.amount(size)
            if name not in mapping(before, "resources", side) and not repeats_limit:
                new[name] = size
        if new:
            lines.append(f"{side} {_pairs(new)} for the container {after['name']}")
    return lines


def _pairs(sizes: Json) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())

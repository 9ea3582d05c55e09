"""Makes a pod's Explanation from its verdicts."""

from __future__ import annotations

from dataclasses import replace

from placeproof.commands.explain import admission, groups, near_misses, scores
from placeproof.commands.explain.model import Explanation
from placeproof.data import mapping
from placeproof.engine.reach import Reach
from placeproof.model.codes import Code
from placeproof.model.objects import is_dumped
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
        Note(own.code, own.text, own.at, own.fix)
        for own in with_subjects((pod, own) for own in reach.guesses())
    ]
    explained = Explanation(
        pod=pod,
        reach=reach,
        admission=admission.added(pod.manifest, reach.admitted, reach.changes) if reach.admitted else [],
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
        defaults = admission.defaults(pod.manifest, reach.cluster.all_objects)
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

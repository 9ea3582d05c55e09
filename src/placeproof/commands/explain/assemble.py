"""Makes a pod's Explanation from its verdicts."""

from __future__ import annotations

from dataclasses import replace

from placeproof.commands.explain import admission, groups, near_misses, scores
from placeproof.commands.explain.model import Explanation
from placeproof.commands.explain.subject import Subject
from placeproof.model.notes import Note
from placeproof.model.objects import is_dumped
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict
from placeproof.rules.nodes import described

# The checks whose refusal can end when a running pod leaves.
_EVICTABLE = {"resources", "ports", "spread", "podAffinity"}


def explanation(pod: Pod, verdict: Verdict, subject: Subject, with_spare: Verdict | None) -> Explanation:
    """Explain a pod's verdict.

    `subject` is the pod as the scheduler saw it, with no nodeName and no gate.
    `with_spare` is the subject's verdict once the spare nodes have started.
    """
    explained = Explanation(
        pod=pod,
        verdict=verdict,
        admission=admission.added(pod.manifest, verdict.admitted, verdict.changes)
        if verdict.admitted
        else [],
        notes=[*pod.notes, *verdict.notes, *_rejection_notes(pod, verdict)],
    )
    if not subject.verdict.scheduled:
        return explained
    cluster = verdict.cluster
    node_groups = groups.grouped(subject, cluster.nodes)
    if with_spare and with_spare.scheduled:
        node_groups += groups.grouped(replace(subject, verdict=with_spare), cluster.spare, spare=True)
    preemptible = _nodes_to_preempt_on(subject) if verdict.outcome == "unschedulable" else frozenset()
    if preemptible:
        text = (
            f"{pod.id} outranks pods on {described(cluster, preemptible)}, so it may preempt them; "
            "explain evicts nothing, and a scenario would show it"
        )
        explained.notes.append(Note("may-preempt", text))
    return replace(
        explained,
        groups=node_groups,
        pick=scores.pick(verdict),
        near_misses=near_misses.near_misses(subject),
        nearest=groups.nearest(subject),
        may_preempt=preemptible,
    )


def _rejection_notes(pod: Pod, verdict: Verdict) -> list[Note]:
    if verdict.outcome != "rejected":
        return []
    notes = []
    if ".resources" in verdict.message:
        defaults = admission.defaults(pod.manifest, (*verdict.cluster.objects, *pod.objects))
        notes += [Note("limit-range", text) for text in defaults]
    if is_dumped(pod.manifest):
        text = f"{pod.id} was admitted once and is refused now; the dump may lack an object that it names"
        notes.append(Note("refused-now", text))
    return notes


def _nodes_to_preempt_on(subject: Subject) -> frozenset[str]:
    """Return the nodes that could take the pod if pods of lower priority left."""
    spec = subject.admitted["spec"]
    if spec.get("preemptionPolicy") == "Never":
        return frozenset()
    return frozenset(
        node.name
        for node in subject.verdict.cluster.nodes
        if _EVICTABLE.issuperset(subject.refusing(node))
        and subject.room.outranked(node, spec.get("priority") or 0)
        and not subject.too_big_for(node)
    )

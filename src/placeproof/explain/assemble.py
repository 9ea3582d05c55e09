"""A pod's verdicts to its Explanation."""

from __future__ import annotations

from dataclasses import replace

from placeproof.explain import admission, groups, near_misses, scores
from placeproof.explain.model import Explanation
from placeproof.explain.subject import Subject
from placeproof.judge.nodes import described
from placeproof.model.notes import Note
from placeproof.model.objects import is_dumped
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict

# The checks whose refusal can end when a running pod leaves.
_EVICTABLE = {"resources", "ports", "spread", "podAffinity"}


def explanation(pod: Pod, verdict: Verdict, asked: Subject, grown: Verdict | None) -> Explanation:
    """`asked` is the pod as the scheduler saw it, and `grown` its verdict with the spare nodes started."""
    found = Explanation(
        pod=pod,
        verdict=verdict,
        admission=admission.added(pod.manifest, verdict.admitted) if verdict.admitted else [],
        notes=[*pod.notes, *verdict.notes],
    )
    if verdict.outcome == "rejected" and ".resources" in verdict.message:
        defaults = admission.defaults(pod.manifest, (*verdict.cluster.objects, *pod.objects))
        found.notes.extend(Note("limit-range", text) for text in defaults)
    if verdict.outcome == "rejected" and is_dumped(pod.manifest):
        found.notes.append(
            Note(
                "refused-now",
                f"{pod.id} was admitted once and is refused now; the dump may lack an object that it names",
            )
        )
    if not asked.verdict.scheduled:
        return found
    cluster = verdict.cluster
    rows = groups.grouped(asked, cluster.nodes)
    if grown and grown.scheduled:
        rows += groups.grouped(replace(asked, verdict=grown), cluster.spare, spare=True)
    contested = _contested(asked) if verdict.outcome == "unschedulable" else frozenset()
    if contested:
        found.notes.append(
            Note(
                "may-preempt",
                f"{pod.id} outranks pods on {described(cluster, contested)}, so it may preempt them; "
                "explain evicts nothing, and a scenario would show it",
            )
        )
    return replace(
        found,
        groups=rows,
        pick=scores.pick(verdict),
        near_misses=near_misses.near_misses(asked),
        nearest=groups.nearest(asked),
        may_preempt=contested,
    )


def _contested(subject: Subject) -> frozenset[str]:
    spec = subject.admitted["spec"]
    if spec.get("preemptionPolicy") == "Never":
        return frozenset()
    return frozenset(
        node.name
        for node in subject.verdict.cluster.nodes
        if _EVICTABLE.issuperset(subject.refusing(node))
        and subject.room.outranked(node, spec.get("priority") or 0)
        and all(short.wanted <= short.size for short in subject.shortages(node))
    )

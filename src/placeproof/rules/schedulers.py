"""What can be proven of a pod that is meant for Volcano, KAI or YuniKorn."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.model import queues
from placeproof.model.notes import Note
from placeproof.model.verdict import Verdict
from placeproof.policy.rule import Rule


def notes_for(rule: Rule, forbidden: frozenset[str], verdict: Verdict) -> Sequence[Note]:
    """Return a verdict's notes. The doubt about its scheduler goes if taints and affinity uphold the rule."""
    doubted = [way for way in verdict.ways or (verdict,) if _is_doubted(way)]
    if not doubted or not _only_forbids(rule):
        return verdict.notes
    if any(not way.other_scheduler or way.unguarded & forbidden for way in doubted):
        return verdict.notes
    system = doubted[0].other_scheduler
    text = f"{system} does not run, but taints and node affinity uphold the rule, and it applies those too"
    return [
        *(note for note in verdict.notes if note.code != queues.OTHER_SCHEDULER),
        Note("shared-filters", text),
    ]


def _is_doubted(verdict: Verdict) -> bool:
    return any(note.code == queues.OTHER_SCHEDULER for note in verdict.notes)


def _only_forbids(rule: Rule) -> bool:
    asks_more = rule.pending or any(
        own is not None for own in (rule.can, rule.covers, rule.prefers, rule.rejected)
    )
    return not asks_more and set(rule.blocked_by or ()) <= {"taint", "affinity"}

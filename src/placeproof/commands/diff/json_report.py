"""What `diff --json` prints."""

from __future__ import annotations

from placeproof.commands.diff.model import Diff, Move, Place, PodChange, RuleChange
from placeproof.data import Json
from placeproof.model import remarks
from placeproof.model.pod import identity


def as_json(diff: Diff, ran_on: dict[str, str]) -> Json:
    return {
        **ran_on,
        "base": diff.base,
        "commit": diff.commit,
        "changed": bool(diff),
        **diff.coverage.as_json(),
        "rules": [_rule(change) for change in diff.rules],
        "pods": [_pod(change) for change in diff.changes],
        "events": [
            {"policy": event.policy, "cluster": event.cluster, "text": event.text} for event in diff.events
        ],
        **remarks.as_json(diff.notes),
    }


def _rule(change: RuleChange) -> Json:
    return {
        "policy": change.policy,
        "cluster": change.cluster,
        "name": change.name,
        "before": change.before,
        "after": change.after,
        "reason": change.reason,
    }


def _pod(change: PodChange) -> Json:
    return {
        **identity(change.pod),
        "policy": change.policy,
        "cluster": change.cluster,
        "change": _kind(change),
        "opensSpotOrGpu": change.opens,
        "before": _place(change.before),
        "after": _place(change.after),
        "gained": [_move(move) for move in change.gained],
        "lost": [_move(move) for move in change.lost],
        "guardsLost": [
            {**_move(move), "checks": move.checks, "holding": move.holding} for move in change.unguarded
        ],
        "edits": [
            {"added": edit.added, "kind": edit.kind, "text": edit.text, "origin": edit.origin}
            for edit in change.edits
        ],
    }


def _kind(change: PodChange) -> str:
    if not change.before:
        return "added"
    return "changed" if change.after else "removed"


def _place(place: Place | None) -> Json | None:
    if not place:
        return None
    return {"outcome": place.outcome, "pools": place.pools, "message": place.message}


def _move(move: Move) -> Json:
    return {"pool": move.pool, "traits": move.traits, "nodes": move.nodes, "reasons": move.reasons}

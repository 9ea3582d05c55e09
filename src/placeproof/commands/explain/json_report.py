"""What `explain --json` prints."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.commands.explain.model import Explanation, Fallback, Group, Pick, coverage_of
from placeproof.data import Json
from placeproof.model import notes
from placeproof.model.pod import identity
from placeproof.model.verdict import Verdict
from placeproof.policy.rule import CHECKS


def as_json(explanations: Sequence[Explanation], ran_on: dict[str, str]) -> Json:
    clusters = dict.fromkeys(explanation.verdict.cluster for explanation in explanations)
    return {
        **ran_on,
        **coverage_of(explanations).as_json(),
        "clusters": [
            {"name": cluster.name, "provider": cluster.provider, **notes.as_json(cluster.all_notes)}
            for cluster in clusters
        ],
        "pods": [_pod(explanation) for explanation in explanations],
    }


def _pod(explanation: Explanation) -> Json:
    cluster = explanation.verdict.cluster
    return {
        **identity(explanation.pod),
        "cluster": cluster.name,
        **_verdict(explanation.verdict),
        "runsOn": explanation.runs_on or None,
        "admissionAdded": explanation.admission,
        "askedWithout": explanation.without or None,
        "groups": [_group(group) for group in explanation.groups],
        "pick": _pick(explanation.pick),
        "fallback": _fallback(explanation.fallback),
        "nearMisses": [{"kind": miss.kind, "text": miss.text} for miss in explanation.near_misses],
        "nearest": [
            {"pools": list(cluster.pools_of(nodes)), "nodes": sorted(nodes), "changes": list(changes)}
            for nodes, changes in explanation.nearest
        ],
        **notes.as_json(explanation.notes),
    }


def _fallback(fallback: Fallback | None) -> Json | None:
    if not fallback:
        return None
    return {"gone": fallback.gone, **_verdict(fallback.verdict), "pick": _pick(fallback.pick)}


def _verdict(verdict: Verdict | None) -> Json:
    if not verdict:
        return {"outcome": "unschedulable", "eligible": [], "pools": [], "message": ""}
    return {
        "outcome": verdict.outcome,
        "eligible": verdict.eligible,
        "pools": verdict.pools,
        "message": verdict.message,
    }


def _group(group: Group) -> Json:
    return {
        "pools": sorted(group.pools),
        "nodes": sorted(group.names),
        "running": not group.spare,
        "eligible": group.eligible,
        "passed": [check for check in CHECKS if check not in group.refused],
        "refusedBy": group.refused,
        "why": group.why,
    }


def _pick(pick: Pick | None) -> Json | None:
    if not pick:
        return None
    return {
        "pools": list(pick.pools),
        "nodes": sorted(pick.nodes),
        "tie": len(pick.nodes) > 1,
        "why": pick.why,
        "scores": pick.scores,
    }

"""What `explain --json` prints."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.commands.explain.model import Explanation, Fallback, Group, Pick, coverage_of
from placeproof.data import Json
from placeproof.engine.reach import Reach
from placeproof.model import remarks
from placeproof.model.pod import identity
from placeproof.policy.rule import CHECKS


def as_json(explanations: Sequence[Explanation], ran_on: dict[str, str]) -> Json:
    clusters = dict.fromkeys(explanation.reach.cluster for explanation in explanations)
    return {
        **ran_on,
        **coverage_of(explanations).as_json(),
        "clusters": [
            {"name": cluster.name, "provider": cluster.provider, **remarks.as_json(cluster.remarks)}
            for cluster in clusters
        ],
        "pods": [_pod(explanation) for explanation in explanations],
    }


def _pod(explanation: Explanation) -> Json:
    cluster = explanation.reach.cluster
    return {
        **identity(explanation.pod),
        "cluster": cluster.name,
        **_reach(explanation.reach),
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
        **remarks.as_json(explanation.notes),
    }


def _fallback(fallback: Fallback | None) -> Json | None:
    if not fallback:
        return None
    return {"gone": fallback.gone, **_reach(fallback.reach), "pick": _pick(fallback.pick)}


def _reach(reach: Reach | None) -> Json:
    if not reach:
        return {"outcome": "unschedulable", "eligible": [], "pools": [], "message": ""}
    return reach.as_json()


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

"""Rules on nodes whose taints are not all known, or that may never be started.

The scheduler sees such a node at its most open. At its most closed it takes no pod, so no question is needed.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from placeproof.data import maps
from placeproof.errors import counted, listed
from placeproof.model.cluster import Node
from placeproof.model.facts import Doubt
from placeproof.model.notes import Note, unproven
from placeproof.model.verdict import Verdict
from placeproof.rules import judging

_Blame = dict[tuple[str, Doubt], dict[str, None]]  # the ids of pods, by pool and doubt


def needed(plan: judging.Plan, judged: judging.Judged) -> list[Note]:
    """Return a note for each doubt about a node that a rule needs its pods to reach."""
    unsure = [node for node in plan.cluster.nodes if node.doubts]
    wanted_sets = [nodes for _, nodes in plan.can]
    if plan.needs_scores:
        wanted_sets.append(plan.sets["prefers"])
    blame: _Blame = {}
    cases = ((pod, case) for pod, verdict in judged for case in verdict.cases or [verdict])
    for pod, verdict in cases if unsure else ():
        may_refuse = {node.name: _doubts(node, verdict) for node in unsure if _doubts(node, verdict)}
        for wanted in wanted_sets:
            reached = verdict.nodes & wanted
            for name in sorted(reached) if reached <= may_refuse.keys() else ():
                _add(blame, plan.cluster.by_name[name], may_refuse[name], pod.id)
        # A node that is never started needs no covering.
        for name in sorted(plan.sets.get("covers", frozenset()) & verdict.nodes & may_refuse.keys()):
            taints = (doubt for doubt in may_refuse[name] if doubt.is_about_taints)
            _add(blame, plan.cluster.by_name[name], taints, pod.id)
    return _notes(blame, "could be kept off")


def to_blame(plan: judging.Plan, judged: judging.Judged) -> list[Note]:
    """Return notes if a rule would hold without the forbidden nodes that are in doubt. Else return none."""
    unsure = [node for node in plan.cluster.nodes if node.doubts and node.name in plan.forbidden]
    if not unsure:
        return []
    blame: _Blame = {}
    for pod, verdict in judged:
        closed = {node.name for node in unsure if _doubts(node, verdict)}
        if not judging.meeting(plan, [(pod, _without(verdict, closed))]):
            return []
        reached = verdict.nodes.union(*((verdict.checks or {}).get(check, ()) for check in plan.needs_checks))
        for name in sorted(reached & closed):
            node = plan.cluster.by_name[name]
            _add(blame, node, _doubts(node, verdict), pod.id)
    return _notes(blame, "could break the rule on")


def _without(verdict: Verdict, closed: set[str]) -> Verdict:
    """Return a verdict as it would be if some nodes took no pod."""
    checks = {check: passed - closed for check, passed in (verdict.checks or {}).items()}
    scores = {name: score for name, score in (verdict.scores or {}).items() if name not in closed}
    return replace(
        verdict,
        nodes=verdict.nodes - closed,
        checks=checks or verdict.checks,
        scores=verdict.scores and scores,
        unguarded=verdict.unguarded - closed,
        ways=tuple(_without(way, closed) for way in verdict.ways),
        cases=tuple(_without(case, closed) for case in verdict.cases),
    )


def _doubts(node: Node, verdict: Verdict) -> list[Doubt]:
    """Return the doubts that matter to a pod. No taint stops one that tolerates everything."""
    tolerations = maps(verdict.admitted, "spec", "tolerations")
    tolerates_all = verdict.outcome == "bypassed" or {"operator": "Exists"} in tolerations
    return [doubt for doubt in node.doubts if not (doubt.is_about_taints and tolerates_all)]


def _add(blame: _Blame, node: Node, doubts: Iterable[Doubt], pod_id: str) -> None:
    for doubt in doubts:
        blame.setdefault((node.pool, doubt), {})[pod_id] = None


def _notes(blame: _Blame, verb: str) -> list[Note]:
    notes = []
    for (pool, doubt), pods in blame.items():
        subject = (
            listed(pods) if len(pods) == 1 else f"each of {counted(len(pods), 'pod')} ({listed(pods, 3)})"
        )
        notes.append(
            unproven("guess", f"{subject} {verb} the pool {pool}, since {doubt.why}", doubt.at, doubt.fix)
        )
    return notes

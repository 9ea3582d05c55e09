"""Whether the scheduler's scores bear out a `prefers` rule."""

from __future__ import annotations

from collections.abc import Iterator

from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.model.verdict import STATED, Scores, Verdict, best
from placeproof.rules.nodes import described
from placeproof.rules.plans import Plan


def unmet(plan: Plan, verdict: Verdict) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the problem and its reasons, if a schedulable pod does not prefer the rule's nodes."""
    wanted = plan.sets["prefers"]
    name = plan.rule.prefers
    scores = verdict.scores
    if verdict.outcome == "bypassed":
        yield "has a nodeName, so no preference is weighed", ()
    elif not verdict.nodes & wanted:
        yield f"cannot land on {name}, so it cannot prefer it", ()
    elif scores is None:
        yield "has replicas with different volumes, so it has no one preference", ()
    elif scores and not best(scores, STATED) <= wanted:
        top = best(scores, STATED)
        rivals = top - wanted
        favourite = max(verdict.nodes & wanted, key=lambda node: (_stated(scores, node), node))
        totals = (
            f"{node} scores {_stated(scores, node)} on stated preferences"
            for node in (favourite, min(rivals))
        )
        how = "ties with" if top & wanted else "scores below"
        yield f"does not prefer {name}: it {how} {described(plan.cluster, rivals)}", tuple(totals)


def overturned(plan: Plan, pod: Pod, verdict: Verdict) -> Iterator[Note]:
    """Yield a note if a preference holds, but the size or the load of nodes could outweigh it."""
    scores = verdict.scores
    if not plan.needs_scores or not scores:
        return
    wanted = plan.sets["prefers"]
    if not best(scores, STATED) <= wanted:
        return
    lead = f"{pod.id} prefers {plan.rule.prefers}, but"
    winners = best(scores) - wanted
    # Fully loaded, the winner keeps only its stated score.
    floor = _stated(scores, min(best(scores)))
    rivals = frozenset(node for node in scores if node not in wanted and sum(scores[node].values()) >= floor)
    if winners:
        text = f"{lead} node size overturns that: the scheduler can pick {described(plan.cluster, winners)}"
        yield Note("preference-overturned", text)
    elif rivals:
        text = f"{lead} load could overturn that in favour of {described(plan.cluster, rivals)}"
        yield Note("preference-overturned", text)


def _stated(scores: Scores, node: str) -> int:
    return sum(scores[node].get(plugin, 0) for plugin in STATED)

"""Which of the eligible nodes the scheduler would pick, from its own scores."""

from __future__ import annotations

from placeproof.commands.explain.model import Pick
from placeproof.engine.reach import Reach
from placeproof.model.scores import STATED, Scores, best

_PLUGINS = {
    "TaintToleration": "PreferNoSchedule taints",
    "NodeAffinity": "preferred node affinity",
    "PodTopologySpread": "topology spread",
    "InterPodAffinity": "preferred pod affinity",
    "NodeResourcesFit": "free CPU and memory",
    "NodeResourcesBalancedAllocation": "balance of CPU and memory",
    "ImageLocality": "cached images",
    "VolumeBinding": "volume capacity",
}


def pick(reach: Reach) -> Pick | None:
    """Return the nodes that the scheduler would pick, and why. The verdict must have scores."""
    if reach.outcome != "schedulable":
        return None
    cluster = reach.cluster
    scores = reach.scores
    if not scores:
        return Pick(reach.likely, cluster.pools_of(reach.likely), ["no other node is eligible"])
    winners = best(scores)
    pools = cluster.pools_of(winners)
    best_of_pool: dict[str, str] = {}
    for node in sorted(scores, key=lambda node: (-_total(scores, node), node)):
        best_of_pool.setdefault(cluster.by_name[node].pool, node)
    leaders = list(best_of_pool.values())
    why = []
    if len(winners) > 1:
        top = _total(scores, leaders[0])
        why.append(f"{len(winners):,} nodes tie at {top}, and the scheduler takes one at random")
    if len(leaders) > len(pools):
        why += _lead_over(scores, winner=leaders[0], rival=leaders[len(pools)])
    elif len(pools) == 1:
        why.append("no other pool is eligible")
    return Pick(winners, pools, why, {node: dict(scores[node]) for node in leaders})


def _lead_over(scores: Scores, winner: str, rival: str) -> list[str]:
    """Say which plugins put the winner ahead of the best node of another pool."""
    lines = [
        f"{winner} scores {_total(scores, winner)}; "
        f"the best of another pool, {rival}, scores {_total(scores, rival)}"
    ]
    leads = {plugin: score - scores[rival].get(plugin, 0) for plugin, score in scores[winner].items()}
    for plugin, lead in sorted(leads.items(), key=lambda pair: (-pair[1], pair[0])):
        if lead:
            lines.append(f"{lead:+} for {_PLUGINS.get(plugin, plugin)} ({plugin})")
    if sum(leads.get(plugin, 0) for plugin in STATED) <= 0:
        lines.append("no stated preference decides this, so it can change with load")
    return lines


def _total(scores: Scores, node: str) -> int:
    return sum(scores[node].values())

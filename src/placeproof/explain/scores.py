"""Which of the eligible nodes the scheduler would pick, from its own scores."""

from __future__ import annotations

from placeproof.explain.model import Pick
from placeproof.model.verdict import STATED, Verdict, best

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


def pick(verdict: Verdict) -> Pick | None:
    """For a verdict with scores."""
    if verdict.outcome != "schedulable":
        return None
    cluster, scores = verdict.cluster, verdict.scores
    if not scores:
        return Pick(verdict.nodes, cluster.pools_of(verdict.nodes), ["no other node is eligible"])
    winners = best(scores)
    pools = cluster.pools_of(winners)
    leaders: dict[str, str] = {}
    for node in sorted(scores, key=lambda node: (-sum(scores[node].values()), node)):
        leaders.setdefault(cluster.by_name[node].pool, node)
    first, *rest = leaders.values()
    top = sum(scores[first].values())
    why = (
        [f"{len(winners):,} nodes tie at {top}, and the scheduler takes one at random"]
        if len(winners) > 1
        else []
    )
    if behind := rest[len(pools) - 1 :]:
        rival = behind[0]
        why.append(
            f"{first} scores {top}; the best of another pool, {rival}, scores {sum(scores[rival].values())}"
        )
        gaps = {name: score - scores[rival].get(name, 0) for name, score in scores[first].items()}
        why += [
            f"{gap:+} for {_PLUGINS.get(name, name)} ({name})"
            for name, gap in sorted(gaps.items(), key=lambda pair: (-pair[1], pair[0]))
            if gap
        ]
        if sum(gaps.get(name, 0) for name in STATED) <= 0:
            why.append("no stated preference decides this, so it can change with load")
    elif len(pools) == 1:
        why.append("no other pool is eligible")
    return Pick(winners, pools, why, {node: dict(scores[node]) for node in leaders.values()})

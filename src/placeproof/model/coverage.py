"""How much of its input a run has judged."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from placeproof.data import Json
from placeproof.errors import counted
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.remarks import Remark, distinct


@dataclass
class Coverage:
    pods: set[Hashable] = field(default_factory=set)
    pools: set[str] = field(default_factory=set)
    not_judged: dict[Remark, None] = field(default_factory=dict)  # an ordered set

    def add(self, pods: Iterable[Hashable], pools: Iterable[str], not_judged: Iterable[Remark]) -> None:
        self.pods.update(pods)
        self.pools.update(pools)
        self.not_judged |= dict.fromkeys(distinct(not_judged))

    @property
    def ignored(self) -> list[Remark]:
        return [note for note in self.not_judged if note.code is Code.IGNORED]

    def __str__(self) -> str:
        """Return the line with which every report ends."""
        ignored = f" ({len(self.ignored):,} ignored)" if self.ignored else ""
        return closing_line(len(self.pods), len(self.pools), len(self.not_judged), ignored)

    def as_json(self) -> Json:
        counts = {"pods": len(self.pods), "pools": len(self.pools), "notJudged": len(self.not_judged)}
        return {"judged": counts, "ignored": [str(note) for note in self.ignored]}


def closing_line(pods: int, pools: int, not_judged: int, ignored: str) -> str:
    """Return the counts of a run as a sentence. `ignored` is a phrase for its end, and may be empty."""
    left_out = f"{counted(not_judged, 'object')} {'was' if not_judged == 1 else 'were'} not judged"
    return f"Judged {counted(pods, 'pod')} on {counted(pools, 'pool')}; {left_out}{ignored}."


def pool_keys(cluster: Cluster) -> list[str]:
    """Return a key for each pool. Policies that share a cluster's file give the same keys."""
    return [f"{cluster.at} {pool}" for pool in cluster.pools]


def left_out(cluster: Cluster) -> list[Remark]:
    """Return a remark for each object or file of a cluster and its workloads that was not judged."""
    is_judged = (Code.OTHER_DESTINATION, Code.MISSING_OVERRIDE)  # on an assumption
    return distinct(remark for remark in cluster.remarks if remark.left_out and remark.code not in is_judged)

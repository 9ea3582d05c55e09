"""The result of `verify`, as plain data that every report is made from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from placeproof.errors import Location
from placeproof.model.remarks import Remark

# In the order of the report.
KINDS = ("node-differs", "unknown-node", "pod-differs", "misplaced", "unknown-pod")


class Mismatch(NamedTuple):
    """One thing that the two sides do not share."""

    text: str  # it says which side has what
    at: Location  # in the repository


@dataclass(frozen=True)
class Difference:
    kind: str
    names: Sequence[str]  # of the nodes, or of the pods' top owners after their namespaces
    at: Location
    message: str


class Settled(NamedTuple):
    """Guesses about a pool, and the line that would state what the cluster shows."""

    pool: str
    at: Location
    line: str


@dataclass(frozen=True, kw_only=True)
class Verification:
    cluster: str
    snapshot: str
    agreeing_nodes: int
    agreeing_pods: int
    cloud_pods: int  # they are only counted
    ignored_pods: int
    lacks_pods: bool  # the snapshot could not list them all
    differences: Sequence[Difference]
    settled: Sequence[Settled]
    notes: Sequence[Remark]

"""The result of a diff, as plain data that every report is made from."""

from __future__ import annotations

from dataclasses import dataclass, field

from placeproof.engine.views import View
from placeproof.model.coverage import Coverage
from placeproof.model.pod import Pod
from placeproof.model.remarks import Remark


@dataclass(frozen=True)
class Move:
    """A pool that a pod gains or loses, or on which it loses a guard."""

    pool: str
    traits: tuple[str, ...] = ()  # spot, GPU
    nodes: tuple[str, ...] = ()  # when it is only some more, or fewer, of the pool's nodes
    checks: tuple[str, ...] = ()  # the guards lost
    holding: tuple[str, ...] = ()  # and those that are left
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True)
class Place:
    outcome: str
    pools: tuple[str, ...]
    message: str = field(compare=False)


@dataclass(frozen=True)
class RuleEdit:
    """A toleration, selector or affinity term that a pod gained or dropped."""

    added: bool
    kind: str
    text: str
    origin: str


@dataclass(frozen=True)
class PodChange:
    """How one pod's placement differs. It is equal for pods that changed alike."""

    pod: Pod = field(compare=False)
    policy: str
    cluster: str
    before: Place | None  # None for a pod that is new
    after: Place | None
    gained: tuple[Move, ...] = ()
    lost: tuple[Move, ...] = ()
    unguarded: tuple[Move, ...] = ()
    edits: tuple[RuleEdit, ...] = ()

    @property
    def opens(self) -> bool:
        """Whether it is new access to spot or GPU nodes."""
        return any(move.traits for move in self.gained)

    @property
    def rank(self) -> int:
        """The number of its section in a report. What matters most comes first."""
        if self.opens:
            return 0
        return 1 if self.unguarded else 2


@dataclass(frozen=True)
class Event:
    """A change to a policy, to its cluster, or to an object that could not be read."""

    policy: str
    cluster: str
    text: str


@dataclass(frozen=True)
class RuleChange:
    """A rule whose result differs. A result is passed, failed, xfailed, unproven or error."""

    policy: str
    cluster: str
    name: str
    before: str
    after: str
    reason: str  # why it does not pass now


@dataclass(frozen=True, kw_only=True)
class Diff:
    base: str
    commit: str
    rules: list[RuleChange]
    changes: list[PodChange]
    events: list[Event]
    views: list[View]  # of the working tree
    notes: list[Remark]
    coverage: Coverage

    def __bool__(self) -> bool:
        return bool(self.rules or self.changes or self.events)


def titled(pool: str, traits: tuple[str, ...]) -> str:
    return f"{pool} ({', '.join(traits)})" if traits else pool

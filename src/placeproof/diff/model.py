"""The result of a diff, as plain data that every report is made from."""

from __future__ import annotations

from dataclasses import dataclass, field

from placeproof.judge.view import View
from placeproof.model.notes import Note
from placeproof.model.pod import Pod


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
class Edit:
    added: bool
    kind: str
    text: str
    origin: str


@dataclass(frozen=True)
class Change:
    """Equal for pods that changed alike."""

    pod: Pod = field(compare=False)
    policy: str
    cluster: str
    before: Place | None  # None for a pod that is new
    after: Place | None
    gained: tuple[Move, ...] = ()
    lost: tuple[Move, ...] = ()
    unguarded: tuple[Move, ...] = ()
    edits: tuple[Edit, ...] = ()

    @property
    def opens(self) -> bool:
        """Whether it is new access to spot or GPU nodes."""
        return any(move.traits for move in self.gained)

    @property
    def rank(self) -> int:
        return 0 if self.opens else 1 if self.unguarded else 2


@dataclass(frozen=True)
class Event:
    """A change to a policy or to its cluster."""

    policy: str
    cluster: str
    text: str


@dataclass(frozen=True)
class Diff:
    base: str
    commit: str
    changes: list[Change]
    events: list[Event]
    views: list[View]  # of the working tree
    notes: list[Note]

    def __bool__(self) -> bool:
        return bool(self.changes or self.events)


def titled(pool: str, traits: tuple[str, ...]) -> str:
    return f"{pool} ({', '.join(traits)})" if traits else pool

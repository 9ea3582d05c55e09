"""What is not known about a node, and the ways in which it could turn out.

A guess can be tried, and that sets it apart from a Doubt. What the user's files state needs no guess.
"""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple, Protocol

from placeproof.errors import Fix, Location
from placeproof.model.labels import Requirement, Taint

if TYPE_CHECKING:
    from placeproof.model.cluster import Node

# As the name of a size, it stands for every extended resource that the node does not list.
# "nvidia.com/*" stands for those of one vendor, and comes first.
ANY_DEVICE = "*"

# Only a pod that tolerates every taint gets past both.
_UNKNOWN_TAINTS = tuple(Taint("placeproof/unknown", "", effect) for effect in ("NoSchedule", "NoExecute"))

Values = tuple[str | None, ...]  # values that a pod cannot tell apart; None means that the label is absent


class Turned(Enum):
    """Which guesses about sizes are turned."""

    ALL = auto()
    BUT_DEFAULTS = auto()  # the default size of a hand-written pool is taken as it is
    NONE = auto()


class Assumption(NamedTuple):
    """One way for all the guesses to turn out together."""

    is_open: bool  # whether each goes the way that lets pods on, or the way that keeps them off
    sizes: Turned = Turned.ALL
    resources: frozenset[str] = frozenset()  # those that a pod asks for, and that are in doubt
    # No value of a label is the most open one for every pod, so each assumption names some.
    labels: tuple[tuple[str, Values], ...] = ()


class Guess(Protocol):
    """`name` is that of the resource or the label that is guessed."""

    @property
    def fix(self) -> Fix:
        """Return the line that would state the fact."""

    def turned(self, node: Node, name: str, assumption: Assumption) -> Node:
        """Return the node under an assumption: this very node, if nothing would change."""

    def missing(self, node: Node, name: str) -> str:
        """Return a clause that says what is not known."""


@dataclass(frozen=True, kw_only=True)
class SizeGuess:
    """The range of one resource on a node. The node's `allocatable` holds the value that reports use."""

    least: str = "0"
    most: str | None = None  # None means that there is no known limit
    fix: Fix = ""
    is_derived: bool = False  # the bounds follow from a provider's rules
    is_default: bool = False  # it is the default size of a hand-written pool
    is_ample: bool = False  # a listing shows no size, so reports use more than any pod asks for

    def upper_bound(self, resource: str) -> str:
        # The scheduler counts CPUs in thousandths, in 64 bits.
        return self.most or ("1M" if resource == "cpu" else "1P")

    def is_turned_by(self, sizes: Turned) -> bool:
        return sizes is Turned.ALL or (sizes is Turned.BUT_DEFAULTS and not self.is_default)

    def turned(self, node: Node, name: str, assumption: Assumption) -> Node:
        size = self.upper_bound(name) if assumption.is_open else self.least
        if not self.is_turned_by(assumption.sizes) or size == node.allocatable.get(name, "0"):
            return node
        # A real kubelet cannot be given another size.
        return replace(node, allocatable=node.allocatable | {name: size}, worker=False)

    def missing(self, node: Node, name: str) -> str:
        if self.is_derived:
            return f"its allocatable {name} is somewhere from {self.least} to {self.most}"
        if self.is_ample:
            return f"a listing does not show its {name}"
        return f"its {name} is a guess ({node.allocatable.get(name, 'none')})"


@dataclass(frozen=True, kw_only=True)
class LabelGuess:
    """The values that one label could have. The node's `labels` hold the value that reports use, if any."""

    values: tuple[str, ...] | None = None  # None means any value
    prefix: str = ""  # every value starts with it
    may_be_absent: bool = False
    known: re.Pattern[str] | None = None  # of the keys that a glob covers, those that are no guess
    fix: Fix = ""

    def turned(self, node: Node, name: str, assumption: Assumption) -> Node:
        values = dict(assumption.labels)[name]
        allowed = [value for value in values if self.allows(value)]
        if not allowed or node.labels.get(name) in values:
            return node
        labels = {key: value for key, value in node.labels.items() if key != name}
        return replace(node, labels=labels if allowed[0] is None else labels | {name: allowed[0]})

    def missing(self, node: Node, name: str) -> str:
        return f"its label {name} is not stated"

    def allows(self, value: str | None) -> bool:
        if value is None:
            return self.may_be_absent
        return value.startswith(self.prefix) and (self.values is None or value in self.values)


class Narrowing(NamedTuple):
    """A pod that leaves one of some labels fewer values than an autoscaler needs."""

    keys: tuple[str, ...]
    fewest: float = math.inf  # by default, the pod must not need the label at all

    def is_done_by(self, term: Iterable[Requirement]) -> bool:
        for key, operator, values in term:
            left = {"In": len(values), "Exists": sys.maxsize}.get(operator, math.inf)
            if key in self.keys and left < self.fewest:
                return True
        return False


@dataclass(frozen=True)
class NodeGuess:
    """A node may have taints that we cannot see, or may never be started at all."""

    why: str  # a clause such as "its taints depend on the variable spot, which has no value"
    fix: Fix
    at: Location
    is_about_taints: bool = False
    may_lack_taints: bool = False  # those that are written may never have been applied
    unsure_taint: Taint | None = None  # if set, the guess is only that the cloud may not have added this
    only_with: tuple[str, str] | None = None  # if set, it is about a pool's nodes with this label alone
    narrowing: Narrowing | None = None  # if set, the guess is only that no node is started for such a pod

    def may_not_start(self, terms: Iterable[Iterable[Requirement]] = ((),)) -> bool:
        """Return whether the node may never be there for a pod, which meets any one of some terms."""
        if self.narrowing:
            return all(map(self.narrowing.is_done_by, terms))
        return not self.is_about_taints and not self.unsure_taint

    def turned(self, node: Node, name: str, assumption: Assumption) -> Node:
        """A node that may not start stays, since it needs covering if it does. It is just never sure."""
        if assumption.is_open and (self.may_lack_taints or self.unsure_taint):
            lost = node.origins.keys() if self.may_lack_taints else {self.unsure_taint} - node.origins.keys()
            kept = tuple(taint for taint in node.taints if taint not in lost)
            return node if kept == node.taints else replace(node, taints=kept, worker=False)
        if assumption.is_open or not self.is_about_taints or _UNKNOWN_TAINTS[0] in node.taints:
            return node
        return replace(node, taints=(*node.taints, *_UNKNOWN_TAINTS), worker=False)

    def missing(self, node: Node, name: str) -> str:
        return self.why

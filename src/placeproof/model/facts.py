"""How sure we are of a node's sizes and labels.

What the user's files state needs no record. Everything else is derived from a provider's rules, or guessed.
A rule passes only if it holds for every value that these records allow.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from placeproof.errors import Location

Source = Literal["derived", "guessed"]

# As the name of a size, it stands for every extended resource that the node does not list.
# "nvidia.com/*" stands for those of one vendor, and comes first.
ANY_DEVICE = "*"


@dataclass(frozen=True, kw_only=True)
class SizeFact:
    """The range of one resource on a node. The node's `allocatable` holds the value that reports use."""

    source: Source = "guessed"
    least: str = "0"
    most: str | None = None  # None means that there is no known limit
    fix: str = ""  # it shows the line that would state the size
    # A hand-written pool's default size. `pending` and `blockedBy: [resources]` may rest on it.
    is_default: bool = False


@dataclass(frozen=True, kw_only=True)
class LabelFact:
    """The values that one label could have. The node's `labels` hold the value that reports use, if any."""

    source: Source = "guessed"
    values: tuple[str, ...] | None = None  # None means any value
    prefix: str = ""  # every value starts with it
    may_be_absent: bool = False
    fix: str = ""  # it shows the line that would state the label


DERIVED_LABEL = LabelFact(source="derived")


@dataclass(frozen=True)
class Doubt:
    """A node may have taints that we cannot see, or may never be started at all.

    So the node can break a `never`, but it cannot be what makes a `can` pass.
    """

    why: str  # a clause such as "its taints depend on the variable spot, which has no value"
    fix: str
    at: Location
    is_about_taints: bool = False

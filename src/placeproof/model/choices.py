"""What an author may choose in a workload, and the range of pods that those choices make."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from placeproof.model.pod import Pod
    from placeproof.model.remarks import Doubt, Remark


@dataclass(frozen=True, eq=False)
class Choice:
    """One value for one of the keys under `authorsMaySet`."""

    key: str
    value: Any  # None means that the author takes out what the workload has
    place: str = ""  # where the author writes it, if not at the top: "each Ray group"
    short: str = ""  # the value in fewer words, if it is long
    size: int = 1  # the number of decisions in it, such as tolerations in a list

    @cached_property
    def text(self) -> str:
        written = (
            f"no {self.key}"
            if self.value is None
            else f"{self.key}: {self.short or _in_one_line(self.value)}"
        )
        return f"{written} in {self.place}" if self.place else written

    def __str__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Choice) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)


Combination = tuple[Choice, ...]  # a key that is not in it is left as the workload has it


class Range(Protocol):
    """Every pod that an author may make of one variant of a workload. It is rendered on first use."""

    @property
    def name(self) -> str:
        """Return the variant's id."""

    @property
    def keys(self) -> Sequence[str]:
        """Return the choices under `authorsMaySet`."""

    @property
    def pods(self) -> Sequence[Pod]:
        """Return the distinct pods, simplest first. The first are those of the workload as it is written."""

    @property
    def doubts(self) -> Sequence[Doubt]:
        """Return what could not be rendered."""

    @property
    def notes(self) -> Sequence[Remark]:
        """Return the doubts about combinations whose pods are the same as simpler ones."""

    @property
    def extent(self) -> str:
        """Return a phrase that says what the pods range over."""

    @property
    def by_combination(self) -> dict[Combination, dict[str, Pod]]:
        """Return the pods of each combination by their written ids. The simplest combination is first."""

    def as_workload(self, pod: Pod) -> str:
        """Return the YAML of a workload that makes one of the pods."""


def weight(choices: Combination) -> tuple[int, int]:
    """Return a key that sorts combinations from the simplest."""
    return sum(choice.size for choice in choices), sum(bool(choice.place) for choice in choices)


def places(choices: Combination) -> set[tuple[str, str]]:
    """Return which choices are made, and where, whatever their values. Each plugin counts apart."""
    return {(choice.text if choice.key == "plugin" else choice.key, choice.place) for choice in choices}


def suffix_for(choices: Combination) -> str:
    """Return what follows a pod's written id, to tell it from the others of its range."""
    return f" ({'; '.join(map(str, choices))})" if choices else ""


def ranges_of(pods: Iterable[Pod]) -> list[Range]:
    return list(dict.fromkeys(pod.range for pod in pods if pod.range))


def with_ranges(pods: Sequence[Pod]) -> Sequence[Pod]:
    """Return some written pods, followed by all the others that their authors may write."""
    chosen = [pod for pod_range in ranges_of(pods) for pod in pod_range.pods if pod.choices]
    return [*pods, *chosen] if chosen else pods


def written(pods: Iterable[Pod]) -> list[Pod]:
    """Return the pods that the workloads make as they are written."""
    return [pod for pod in pods if not pod.choices]


def _in_one_line(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_in_one_line(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_in_one_line, value)) + "]"
    return value if isinstance(value, str) and re.fullmatch(r"[\w./-]+", value) else json.dumps(value)

"""A pod of a workload: what rules select and reports list."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from placeproof.data import Json
from placeproof.model import queues
from placeproof.model.choices import Combination, Range, suffix_for
from placeproof.model.notes import Note
from placeproof.model.template import Template
from placeproof.model.unread import Unread


@dataclass(frozen=True, kw_only=True)
class Pod:
    """A template in its workload. The objects that it holds apply to that workload alone."""

    id: str
    workload: str
    variant: tuple[str, ...] = ()
    interruptible: bool = False
    judge_as: str | None = None
    template: Template
    objects: tuple[Json, ...] = ()  # claims, quotas and the like
    mutators: tuple[Json, ...] = ()  # objects that can change pods
    node_makers: tuple[Json, ...] = ()  # objects that make nodes
    notes: tuple[Note, ...] = ()
    # These two are for a workload with `authorsMaySet`. A pod with no choices is as it is written.
    range: Range | None = field(default=None, repr=False, compare=False)
    choices: Combination = ()

    @property
    def manifest(self) -> Json:
        return self.template.pod

    @property
    def written_id(self) -> str:
        """Return the id without an author's choices."""
        return self.id.removesuffix(suffix_for(self.choices))

    def check_scheduler(self) -> None:
        """Raise an InputError if the pod is meant for a scheduler of which nothing can be proven."""
        unknown = queues.unknown_to_us(queues.claims_of(self.template))
        if unknown and not self.judge_as:
            raise queues.cannot_judge(self.id, self.template, unknown[0])


class Gap(NamedTuple):
    """Something in a variant of a workload that was not judged."""

    workload: str
    variant: tuple[str, ...]
    interruptible: bool
    unread: Unread


@dataclass
class Workloads:
    """The pods of some workloads, and what was left out on the way."""

    pods: list[Pod] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    used_cluster_objects: list[Json] = field(default_factory=list)  # such as a runtime that a job names

    def extend(self, other: Workloads) -> None:
        self.pods += other.pods
        self.gaps += other.gaps
        self.used_cluster_objects += other.used_cluster_objects


def identity(pod: Pod) -> Json:
    """Return the keys that name a pod in every JSON report."""
    return {"id": pod.id, "workload": pod.workload, "variant": list(pod.variant), "role": pod.template.role}

"""Turns a workload with `authorsMaySet` into every pod that its author may write.

`offer` has the values that come from the cluster, and an `Author` writes them into one kind of source.
"""

from __future__ import annotations

import hashlib
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from placeproof import limits, progress
from placeproof.data import fingerprint, plain
from placeproof.errors import InputError, Problems, closest, counted
from placeproof.files import documents
from placeproof.gitops.context import Setting
from placeproof.model import queues
from placeproof.model.choices import Choice, Combination, suffix_for, weight
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.pod import Contribution, Pod, pods_in
from placeproof.model.remarks import A_FILE, Doubt, Effect, Note, Remark
from placeproof.policy.variants import Variant
from placeproof.workloads.choices.author import Author
from placeproof.workloads.choices.manifests import ManifestAuthor
from placeproof.workloads.choices.offer import Offer
from placeproof.workloads.platforms.flyte.author import FlyteAuthor
from placeproof.workloads.platforms.polyaxon.author import PolyaxonAuthor

# By source. The author of any other source writes into the pods themselves.
_AUTHORS: dict[str, type[Author]] = {"flyte": FlyteAuthor, "polyaxon": PolyaxonAuthor}
# For one shape of the workload, the values of each of its other keys.
_Axes = tuple[Combination, list[list[Choice]]]


def attach(
    contributions: Sequence[Contribution],
    variants: Sequence[Variant],
    setting: Setting,
    cluster: Callable[[], Cluster],
) -> list[Pod]:
    """Return the pods, each with its range if its workload has `authorsMaySet`."""
    problems = Problems()
    with_range: dict[str, Pod] = {}
    for variant, own in zip(variants, contributions, strict=True):
        if not variant.spec.authors_may_set:
            continue
        author = _AUTHORS.get(variant.source, ManifestAuthor)
        for key in variant.spec.authors_may_set:
            if key not in author.keys:
                cause = f"authorsMaySet: a {variant.source} workload has no choice {key!r}"
                near = closest(key, author.keys)
                fix = f"Did you mean {near!r}? " if near else ""
                problems.add(
                    variant.spec.at("authorsMaySet"), cause, f"{fix}Choose from: {', '.join(author.keys)}."
                )
        if own.pods:
            pod_range = PodRange(author(variant, setting, own), cluster)
            with_range |= {pod.id: pod for pod in pod_range.written}
    problems.check()
    return [with_range.get(pod.id, pod) for pod in pods_in(contributions)]


@dataclass
class _Rendering:
    pods: dict[object, Pod] = field(default_factory=dict)  # by what the cluster would see of each
    by_combination: dict[Combination, dict[str, Pod]] = field(default_factory=dict)
    failures: dict[str, Doubt] = field(default_factory=dict)  # why pods are missing, by cause
    notes: dict[Remark, None] = field(default_factory=dict)  # an ordered set


class PodRange:
    """The `Range` of one variant of a workload, on one cluster."""

    def __init__(self, author: Author, cluster: Callable[[], Cluster]) -> None:
        self._author = author
        self._cluster = cluster
        self.keys = list(dict.fromkeys(author.variant.spec.authors_may_set))
        self.name = author.variant.id
        self.written = [replace(pod, range=self) for pod in author.written]

    @cached_property
    def pods(self) -> Sequence[Pod]:
        return list(self._rendering.pods.values())

    @property
    def by_combination(self) -> dict[Combination, dict[str, Pod]]:
        return self._rendering.by_combination

    @property
    def doubts(self) -> Sequence[Doubt]:
        scope = self._author.variant.scope
        flags = (False, True) if "interruptible" in self.keys else (scope.interruptible,)
        return [
            replace(doubt, left_out=A_FILE, could=Effect.ADD_PODS, scope=replace(scope, interruptible=flag))
            for doubt in self._rendering.failures.values()
            for flag in flags
        ]

    @property
    def notes(self) -> Sequence[Remark]:
        return list(self._rendering.notes)

    @property
    def extent(self) -> str:
        values: dict[str, set[str]] = {key: set() for key in self.keys}
        for shape, axes in self._axes:
            for choice in itertools.chain(shape, *axes):
                values[choice.key].add(choice.text)
        parts = (f"{key} ({counted(len(own) + 1, 'way')})" for key, own in values.items())
        return f"{counted(self._size, 'combination')} of {', '.join(parts)}"

    def as_workload(self, pod: Pod) -> str:
        return documents.dump({f"{pod.workload}-regression": plain(self._author.workload(pod))})

    @cached_property
    def _axes(self) -> list[_Axes]:
        author = self._author
        offer = Offer(self._cluster(), author.written, author.configuration())
        # One key alone can have too many values to list, so no more are taken than it takes to know that.
        return [
            (
                shape,
                [
                    list(itertools.islice(author.values(key, offer, shape), limits.COMBINATIONS))
                    for key in self.keys
                ],
            )
            for shape in author.shapes(self.keys)
        ]

    @property
    def _size(self) -> int:
        return sum(math.prod(len(values) + 1 for values in axes) for _, axes in self._axes)

    def _combinations(self) -> list[Combination]:
        # The last list of a product varies first, and the first key should.
        combinations = [
            (*shape, *filter(None, reversed(picks)))
            for shape, axes in self._axes
            for picks in itertools.product(*([None, *values] for values in reversed(axes)))
        ]
        return sorted(filter(None, combinations), key=weight)

    @cached_property
    def _rendering(self) -> _Rendering:
        rendering = _Rendering()
        rendering.pods = {(pod.id, _likeness(pod)): pod for pod in self.written}
        rendering.by_combination[()] = {pod.id: pod for pod in self.written}
        if self._size > limits.COMBINATIONS:
            cause = (
                f"{self.name} ranges over at least {self.extent}, and the limit is {limits.COMBINATIONS:,}"
            )
            fix = "Split it into workloads that each set fewer choices. A range is never sampled."
            rendering.failures[cause] = Doubt(
                Code.RANGE_TOO_LARGE, cause, self._author.at._replace(note=""), fix
            )
            return rendering
        combinations = self._combinations()
        meter = progress.Meter(f"rendering {self.name}", len(combinations))
        for choices in combinations:
            self._add(choices, rendering)
            meter.advance()
        return rendering

    def _add(self, choices: Combination, rendering: _Rendering) -> None:
        try:
            made = self._author.render(choices)
        except InputError as error:
            # Many combinations share one cause, and the first is the simplest.
            problem = error.problems[0]
            cause = f"{self.name}{suffix_for(choices)} cannot be rendered: {problem.cause}"
            rendering.failures.setdefault(
                problem.cause, Doubt(Code.UNRENDERED_CHOICE, cause, problem.at, problem.fix)
            )
            return
        own = rendering.by_combination[choices] = {}
        budgets = {pod.id: pod.budgets for pod in self.written}
        for pod in made.pods:
            # What only informs is left out, as it would be said of thousands of pods.
            notes = tuple(note for note in pod.notes if not isinstance(note, Note))
            key = (pod.id, _likeness(pod))
            if key not in rendering.pods:
                rendering.pods[key] = replace(
                    pod,
                    id=pod.id + suffix_for(choices),
                    range=self,
                    choices=choices,
                    notes=notes,
                    budgets=budgets.get(pod.id, ()),
                )
            own[pod.id] = rendering.pods[key]
            rendering.notes |= dict.fromkeys(note for note in notes if note not in own[pod.id].notes)
        rendering.notes |= dict.fromkeys(made.remarks)


def _likeness(pod: Pod) -> tuple[object, ...]:
    """Return a key that is equal for pods which neither rules nor the cluster can tell apart."""
    template = pod.template
    # A queue admits the pods of one object together.
    siblings = [sibling.pod for sibling in template.siblings] if queues.foreign_scheduler(template) else None
    return (
        pod.interruptible,
        template.kind,
        hashlib.sha256(fingerprint([pod.manifest, siblings]).encode()).digest(),
    )

"""What a run of mutants showed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from placeproof.data import Json
from placeproof.judge import rules
from placeproof.judge.propose import Baseline, suggestion
from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict
from placeproof.mutate.mutants import Mutation


@dataclass
class Trial:
    """One mutant. Policies that share a cluster's file or a manifest share its mutants."""

    mutation: Mutation
    of_pool: bool
    caught: bool = False
    changed: list[tuple[Baseline, Pod, Verdict]] = field(default_factory=list)


@dataclass(frozen=True)
class Survivor:
    """A mutant that no rule notices, or the same one of several pods."""

    mutation: Mutation
    base: Baseline
    pods: list[str]
    mutants: int
    before: Verdict
    after: Verdict
    rule: Json | None
    everywhere: bool  # the rule holds on the policy's other clusters too


@dataclass(frozen=True)
class Silence:
    """What no rule of a policy speaks of."""

    base: Baseline
    pods: list[str]
    pools: list[str]


@dataclass(frozen=True)
class Score:
    caught: int
    inert: int
    survivors: list[Survivor]
    silences: list[Silence]
    notes: list[Note]

    @property
    def survived(self) -> int:
        return sum(survivor.mutants for survivor in self.survivors)


def differs(before: Verdict, after: Verdict) -> bool:
    return (before.outcome, before.nodes) != (after.outcome, after.nodes)


def survivors(trials: Sequence[Trial], baselines: Sequence[Baseline]) -> Iterator[Survivor]:
    groups: dict[tuple[Mutation, bool, Baseline, object], list[tuple[Pod, Verdict]]] = {}
    for trial in (trial for trial in trials if trial.changed and not trial.caught):
        alike = [(_likeness(*change), *change) for change in trial.changed]
        # One rule on any of the pods is enough to notice a pool's mutant.
        for likeness, base, pod, after in alike:
            if likeness == alike[0][0]:
                groups.setdefault((trial.mutation, trial.of_pool, base, likeness), []).append((pod, after))
    for (mutation, of_pool, base, _), broken in groups.items():
        others = [each for each in baselines if each.policy is base.policy and each is not base]
        yield from _with_rules(mutation, of_pool, base, others, broken)


def _likeness(base: Baseline, pod: Pod, after: Verdict) -> object:
    before = base.verdicts[pod.id]
    return base, pod.workload, before.outcome, before.nodes, after.outcome, after.nodes


def _with_rules(
    mutation: Mutation, of_pool: bool, base: Baseline, others: Sequence[Baseline], broken: rules.Judged
) -> Iterator[Survivor]:
    rule = suggestion(base, others, broken)
    if not rule and len(broken) > 1:
        for pair in broken[:1] if of_pool else broken:
            yield from _with_rules(mutation, of_pool, base, others, [pair])
        return
    first, after = broken[0]
    yield Survivor(
        mutation,
        base,
        pods=[pod.id for pod, _ in broken],
        mutants=1 if of_pool else len(broken),
        before=base.verdicts[first.id],
        after=after,
        rule=rule or (suggestion(base, (), broken) if others else None),
        everywhere=bool(rule),
    )


def silence(base: Baseline, selections: Sequence[tuple[rules.Plan, set[str]]]) -> Silence:
    pods = {pod_id for _, selected in selections for pod_id in selected}
    nodes = frozenset().union(
        *(
            each
            for plan, _ in selections
            for each in (plan.forbidden, *plan.sets.values(), *(wanted for _, wanted in plan.can))
        )
    )
    return Silence(
        base,
        [pod.id for pod in base.pods if pod.id not in pods],
        [pool for pool in base.cluster.pools if pool not in base.cluster.pools_of(nodes)],
    )

"""What a run of mutants showed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from placeproof.commands.mutate.mutants import Mutation
from placeproof.data import Json
from placeproof.model.choices import written
from placeproof.model.coverage import Coverage
from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict
from placeproof.rules import judging
from placeproof.writing.propose import Baseline, suggestion


@dataclass
class Trial:
    """One mutant. Policies that share a cluster's file or a manifest share its mutants."""

    mutation: Mutation
    of_pool: bool
    caught: bool = False
    unproven: bool = False  # no rule fails, but one is no longer proven, which stops CI too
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
    unproven: int  # of those that are caught
    inert: int  # they change no verdict
    survivors: list[Survivor]
    silences: list[Silence]
    notes: list[Note]
    coverage: Coverage

    @property
    def survived(self) -> int:
        return sum(survivor.mutants for survivor in self.survivors)


def differs(before: Verdict, after: Verdict) -> bool:
    return (before.outcome, before.nodes) != (after.outcome, after.nodes)


def survivors(trials: Sequence[Trial], baselines: Sequence[Baseline]) -> Iterator[Survivor]:
    """Yield the mutants that changed a verdict and were not caught. Those that are alike are joined."""
    groups: dict[tuple[Mutation, bool, Baseline, object], list[tuple[Pod, Verdict]]] = {}
    for trial in trials:
        if trial.caught or not trial.changed:
            continue
        # One rule on any of the pods is enough to notice a pool's mutant, so the first change will do.
        likeness = _likeness(*trial.changed[0])
        for base, pod, after in trial.changed:
            if _likeness(base, pod, after) == likeness:
                groups.setdefault((trial.mutation, trial.of_pool, base, likeness), []).append((pod, after))
    for (mutation, of_pool, base, _), broken in groups.items():
        others = [other for other in baselines if other.policy is base.policy and other is not base]
        yield from _with_rules(mutation, of_pool, base, others, broken)


def _likeness(base: Baseline, pod: Pod, after: Verdict) -> object:
    before = base.verdicts[pod.id]
    return base, pod.workload, before.outcome, before.nodes, after.outcome, after.nodes


def _with_rules(
    mutation: Mutation, of_pool: bool, base: Baseline, others: Sequence[Baseline], broken: judging.Judged
) -> Iterator[Survivor]:
    """Yield one survivor with a rule that catches all these pods, or else one survivor for each pod."""
    rule = suggestion(base, others, broken)
    if not rule and len(broken) > 1:
        singles = broken[:1] if of_pool else broken
        for pair in singles:
            yield from _with_rules(mutation, of_pool, base, others, [pair])
        return
    everywhere = bool(rule)
    if not rule and others:
        rule = suggestion(base, (), broken)
    first, after = broken[0]
    yield Survivor(
        mutation,
        base,
        pods=[pod.id for pod, _ in broken],
        mutants=1 if of_pool else len(broken),
        before=base.verdicts[first.id],
        after=after,
        rule=rule,
        everywhere=everywhere,
    )


def silence(base: Baseline, selections: Sequence[tuple[judging.Plan, set[str]]]) -> Silence:
    """Return the pods that no rule selects, and the pools that no rule names."""
    pod_ids: set[str] = set()
    nodes: set[str] = set()
    for plan, selected in selections:
        pod_ids |= selected
        nodes.update(plan.forbidden, *plan.sets.values(), *(wanted for _, wanted in plan.can))
    pools = base.cluster.pools_of(frozenset(nodes))
    return Silence(
        base,
        [pod.id for pod in written(base.pods) if pod.id not in pod_ids],
        [pool for pool in base.cluster.pools if pool not in pools],
    )

"""What a run of mutants showed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from placeproof.commands.mutate.mutants import Mutation
from placeproof.data import Json
from placeproof.engine import Engine
from placeproof.engine.reach import Reach
from placeproof.model.choices import written
from placeproof.model.coverage import Coverage
from placeproof.model.remarks import Remark
from placeproof.rules.plans import Plan
from placeproof.writing.propose import Baseline, suggestion


@dataclass
class MutantTrial:
    """One mutant. Policies that share a cluster's file or a manifest share its mutants."""

    mutation: Mutation
    of_pool: bool
    fails: bool = False  # it makes a rule fail
    is_in_doubt: bool = False  # it leaves a rule unproven, which stops CI too
    changed: list[tuple[Baseline, Reach]] = field(default_factory=list)

    @property
    def caught(self) -> bool:
        return self.fails or self.is_in_doubt


@dataclass(frozen=True)
class Survivor:
    """A mutant that no rule notices, or the same one of several pods."""

    mutation: Mutation
    base: Baseline
    pods: list[str]
    mutants: int
    before: Reach
    after: Reach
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
    notes: list[Remark]
    coverage: Coverage

    @property
    def survived(self) -> int:
        return sum(survivor.mutants for survivor in self.survivors)


def differs(before: Reach, after: Reach) -> bool:
    return (before.outcome, before.likely) != (after.outcome, after.likely)


def survivors(
    engine: Engine, trials: Sequence[MutantTrial], baselines: Sequence[Baseline]
) -> Iterator[Survivor]:
    """Yield the mutants that changed a verdict and were not caught. Those that are alike are joined."""
    groups: dict[tuple[Mutation, bool, Baseline, object], list[Reach]] = {}
    for trial in trials:
        if trial.caught or not trial.changed:
            continue
        # One rule on any of the pods is enough to notice a pool's mutant, so the first change will do.
        likeness = _likeness(*trial.changed[0])
        for base, after in trial.changed:
            if _likeness(base, after) == likeness:
                groups.setdefault((trial.mutation, trial.of_pool, base, likeness), []).append(after)
    for (mutation, of_pool, base, _), broken in groups.items():
        others = [other for other in baselines if other.file is base.file and other is not base]
        yield from _with_rules(engine, mutation, of_pool, base, others, broken)


def _likeness(base: Baseline, after: Reach) -> object:
    pod = after.pod
    before = base.reaches[pod.id]
    return base, pod.workload, before.outcome, before.likely, after.outcome, after.likely


def _with_rules(
    engine: Engine,
    mutation: Mutation,
    of_pool: bool,
    base: Baseline,
    others: Sequence[Baseline],
    broken: Sequence[Reach],
) -> Iterator[Survivor]:
    """Yield one survivor with a rule that catches all these pods, or else one survivor for each pod."""
    rule = suggestion(engine, base, others, broken)
    if not rule and len(broken) > 1:
        singles = broken[:1] if of_pool else broken
        for single in singles:
            yield from _with_rules(engine, mutation, of_pool, base, others, [single])
        return
    everywhere = bool(rule)
    if not rule and others:
        rule = suggestion(engine, base, (), broken)
    after = broken[0]
    yield Survivor(
        mutation,
        base,
        pods=[reach.pod.id for reach in broken],
        mutants=1 if of_pool else len(broken),
        before=base.reaches[after.pod.id],
        after=after,
        rule=rule,
        everywhere=everywhere,
    )


def silence(base: Baseline, selections: Sequence[tuple[Plan, set[str]]]) -> Silence:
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

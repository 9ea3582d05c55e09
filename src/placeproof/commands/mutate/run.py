"""Breaks each guard in turn, in memory, and reruns the rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from placeproof import progress
from placeproof.commands.mutate import mutants, policies
from placeproof.commands.mutate.survivors import MutantTrial, Score, differs, silence, survivors
from placeproof.data import fingerprint
from placeproof.engine import Engine, views
from placeproof.engine.suite import Case, load_cases
from placeproof.errors import Problems, counted
from placeproof.model.choices import written
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.coverage import Coverage, left_out, pool_keys
from placeproof.model.pod import Pod
from placeproof.model.remarks import Note, Remark, distinct
from placeproof.options import Options
from placeproof.rules.assertions import Broken, Holds, Undecided
from placeproof.rules.plans import Plan
from placeproof.writing.propose import Baseline

_AT_ONCE = 200  # mutants between two reports of progress
# The rules of each baseline, each with the ids of the pods that it selects.
RulesOf = dict[Baseline, list[tuple[Plan, set[str]]]]


@dataclass(frozen=True)
class Question:
    """Would a policy notice a mutant in one of its pods?"""

    trial: MutantTrial
    base: Baseline
    pod: Pod


@dataclass(frozen=True)
class _Round:
    """The mutants of the policies that share one cluster."""

    bases: list[Baseline]
    of_pods: list[list[Question]]
    of_cluster: list[mutants.PoolMutant | policies.PolicyMutant]  # each can move any pod


def load(paths: Sequence[Path], options: Options) -> list[Case]:
    """Load the tests of some policies, and report all their problems at once."""
    problems = Problems()
    cases = []
    for path in paths:
        with problems.gather():
            cases += load_cases(path, options)
    problems.check()
    return cases


def run(engine: Engine, cases: Sequence[Case]) -> Score:
    """Try every mutant. The caller has checked that every rule passes as it stands."""
    coverage = Coverage()
    rules_of, notes = _baselines(engine, cases, coverage)
    by_cluster: dict[tuple[str, str], list[Baseline]] = {}
    for base in rules_of:
        by_cluster.setdefault((base.cluster.key, str(base.cluster.at)), []).append(base)
    rounds = [_Round(bases, _pod_questions(bases), _cluster_mutants(bases)) for bases in by_cluster.values()]
    total = sum(len(round_.of_pods) + len(round_.of_cluster) for round_ in rounds)
    progress.say(f"trying {counted(total, 'mutant')}")
    meter = progress.Meter("trying mutants", total)
    trials = [trial for round_ in rounds for trial in _play(engine, round_, rules_of, meter)]
    silences = [silence(base, selections) for base, selections in rules_of.items()]
    return Score(
        caught=sum(trial.caught for trial in trials),
        unproven=sum(trial.is_in_doubt and not trial.fails for trial in trials),
        inert=sum(not trial.caught and not trial.changed for trial in trials),
        survivors=list(survivors(engine, trials, list(rules_of))),
        silences=[unmentioned for unmentioned in silences if unmentioned.pods or unmentioned.pools],
        notes=distinct(notes),
        coverage=coverage,
    )


def _cluster_mutants(bases: Sequence[Baseline]) -> list[mutants.PoolMutant | policies.PolicyMutant]:
    cluster = bases[0].cluster
    return [*mutants.of_pools(cluster), *policies.mutants_of(cluster)]


def _play(engine: Engine, round_: _Round, rules_of: RulesOf, meter: progress.Meter) -> list[MutantTrial]:
    cluster = round_.bases[0].cluster
    trials: list[MutantTrial] = []
    for start in range(0, len(round_.of_pods), _AT_ONCE):
        batch = round_.of_pods[start : start + _AT_ONCE]
        _ask_rules(engine, cluster, [question for questions in batch for question in questions], rules_of)
        trials += [questions[0].trial for questions in batch]
        meter.advance(len(batch))
    for mutant in round_.of_cluster:
        trial = MutantTrial(mutant.mutation, of_pool=True)
        broken = mutant.applied(cluster)
        for base in round_.bases:
            _ask_rules(engine, broken, [Question(trial, base, pod) for pod in _judged_pods(base)], rules_of)
        trials.append(trial)
        meter.advance()
    return trials


def _baselines(engine: Engine, cases: Sequence[Case], coverage: Coverage) -> tuple[RulesOf, list[Remark]]:
    """Judge each policy's pods unbroken, on each of its clusters, and count them in `coverage`."""
    by_cluster: dict[Cluster, list[Case]] = {}
    for case in map(engine.ready, cases):
        by_cluster.setdefault(case.world.cluster, []).append(case)
    rules_of = {}
    notes = []
    for group in by_cluster.values():
        first = group[0]
        cluster = first.world.cluster.at_rest
        base = Baseline(
            str(first.policy.path), cluster, first.world.pods, first.world.node_sets, file=first.policy
        )
        errors = base.ask(engine, list(base.by_id)).values()
        not_mutated = [Note(Code.NOT_MUTATED, f"not mutated: {cause}") for cause in views.causes(errors)]
        notes += [*cluster.remarks, *not_mutated]
        judged = ((first.policy.path, pod_id) for pod_id in base.reaches)
        coverage.add(judged, pool_keys(cluster), [*left_out(cluster), *not_mutated])
        plans = [case.plan for case in group if case.plan]
        rules_of[base] = [(plan, set(engine.check(plan, explained=False).pods)) for plan in plans]
    return rules_of, notes


def _judged_pods(base: Baseline) -> list[Pod]:
    return [pod for pod in base.pods if pod.id in base.reaches]


def _pod_questions(bases: Sequence[Baseline]) -> list[list[Question]]:
    """Return, for each mutant of a pod, a question to each policy that has that pod."""
    by_mutant: dict[object, list[Question]] = {}
    for base in bases:
        for pod in written(_judged_pods(base)):
            for mutation, broken in mutants.of_pod(pod):
                questions = by_mutant.setdefault((mutation, pod.id, fingerprint(broken.manifest)), [])
                trial = questions[0].trial if questions else MutantTrial(mutation, of_pool=False)
                questions.append(Question(trial, base, broken))
    return list(by_mutant.values())


def _ask_rules(engine: Engine, cluster: Cluster, questions: Sequence[Question], rules_of: RulesOf) -> None:
    """Record in each question's trial what the mutant changed, and whether a rule caught it."""
    questions = [question for question in questions if not question.trial.fails]
    reaches = engine.reaches(cluster, [question.pod for question in questions])
    for question, reach in zip(questions, reaches, strict=True):
        if differs(question.base.reaches[question.pod.id], reach):
            question.trial.changed.append((question.base, reach))
    bases = dict.fromkeys(question.base for question in questions)
    planned = [(base, plan, selected) for base in bases for plan, selected in rules_of[base]]
    # A rule fails if it fails for any one pod, so the rules with cheap answers come first.
    planned.sort(key=lambda own: bool(own[1].needs_checks or own[1].needs_scores))
    for base, plan, selected in planned:
        own = [
            one for one in questions if one.base is base and one.pod.id in selected and not one.trial.fails
        ]
        results = engine.results(plan.on(cluster), [question.pod for question in own])
        for question, result in zip(own, results, strict=True):
            # Another pod of its range may still break a rule that is marked xfail.
            is_mended = isinstance(result, Holds) and not question.pod.range
            question.trial.fails |= is_mended if plan.rule.xfail else isinstance(result, Broken)
            question.trial.is_in_doubt |= isinstance(result, Undecided) and not (
                plan.rule.xfail and question.pod.range
            )

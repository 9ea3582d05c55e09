"""Breaks each guard in turn, in memory, and reruns the rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from placeproof import progress
from placeproof.data import fingerprint
from placeproof.engine import Engine, best_effort
from placeproof.engine.suite import Case, load_cases
from placeproof.errors import Problems, counted
from placeproof.judge import rules
from placeproof.judge.propose import Baseline
from placeproof.model.cluster import Cluster
from placeproof.model.coverage import left_out
from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.mutate import mutants
from placeproof.mutate.survivors import Score, Trial, differs, silence, survivors
from placeproof.options import Options

# Each rule of a baseline, with the ids of the pods that it selects.
Selections = list[tuple[rules.Plan, set[str]]]
_AT_ONCE = 200  # mutants between two reports of progress


@dataclass(frozen=True)
class _Question:
    """Would a policy notice a mutant in one of its pods?"""

    trial: Trial
    base: Baseline
    pod: Pod


def load(paths: Sequence[Path], options: Options) -> list[Case]:
    problems, found = Problems(), []
    for path in paths:
        with problems.gather():
            found += load_cases(path, options)
    problems.check()
    return found


def run(engine: Engine, cases: Sequence[Case]) -> Score:
    """Every rule must pass as it stands."""
    rules_of, notes = _baselines(engine, cases)
    sharing: dict[tuple[str, str], list[Baseline]] = {}
    for base in rules_of:
        sharing.setdefault((base.cluster.key, str(base.cluster.at)), []).append(base)
    rounds = [(bases, _of_pods(bases), [*mutants.of_pools(bases[0].cluster)]) for bases in sharing.values()]
    total = sum(len(of_pods) + len(of_pools) for _, of_pods, of_pools in rounds)
    progress.say(f"trying {counted(total, 'mutant')}")
    meter, trials = progress.Meter("trying mutants", total), list[Trial]()
    for bases, of_pods, of_pools in rounds:
        cluster = bases[0].cluster
        for start in range(0, len(of_pods), _AT_ONCE):
            some = of_pods[start : start + _AT_ONCE]
            _try(engine, cluster, [question for each in some for question in each], rules_of)
            trials += [each[0].trial for each in some]
            meter.advance(len(some))
        for mutant in of_pools:
            trials.append(trial := Trial(mutant.mutation, of_pool=True))
            broken = mutant.applied(cluster)
            for base in bases:
                _try(engine, broken, [_Question(trial, base, pod) for pod in _judged(base)], rules_of)
            meter.advance()
    silences = (silence(base, selections) for base, selections in rules_of.items())
    return Score(
        caught=sum(trial.caught for trial in trials),
        inert=sum(not trial.caught and not trial.changed for trial in trials),
        survivors=list(survivors(trials, list(rules_of))),
        silences=[each for each in silences if each.pods or each.pools],
        notes=list(dict.fromkeys(notes)),
    )


def _baselines(engine: Engine, cases: Sequence[Case]) -> tuple[dict[Baseline, Selections], list[Note]]:
    together: dict[int, list[Case]] = {}
    for case in map(engine.ready, cases):
        together.setdefault(id(case.cluster), []).append(case)
    found, notes = {}, []
    for group in together.values():
        policy, cluster, pods = group[0].policy, group[0].cluster.at_rest, group[0].pods
        judged, problems = best_effort.verdicts(engine, cluster, pods)
        notes += [
            *cluster.notes,
            *left_out(cluster, group[0].gaps),
            *(Note("not-mutated", f"not mutated: {problem}") for problem in problems),
        ]
        base = Baseline(policy, cluster, pods, {pod.id: verdict for pod, verdict in judged})
        plans = [case.plan for case in group if case.plan]
        found[base] = [(plan, {pod.id for pod, _ in plan.selected(judged)}) for plan in plans]
    return found, notes


def _judged(base: Baseline) -> Iterator[Pod]:
    return (pod for pod in base.pods if pod.id in base.verdicts)


def _of_pods(bases: Sequence[Baseline]) -> list[list[_Question]]:
    """For each mutant, a question to each policy that has its pod."""
    found: dict[object, list[_Question]] = {}
    for base in bases:
        for pod in _judged(base):
            for mutation, broken in mutants.of_pod(pod):
                same = found.setdefault((mutation, pod.id, fingerprint(broken.manifest)), [])
                trial = same[0].trial if same else Trial(mutation, of_pool=False)
                same.append(_Question(trial, base, broken))
    return list(found.values())


def _try(
    engine: Engine, cluster: Cluster, questions: Sequence[_Question], rules_of: dict[Baseline, Selections]
) -> None:
    """A rule fails if it fails for any one pod, so pods are judged one by one, the cheap answers first."""
    questions = [each for each in questions if not each.trial.caught]
    verdicts = engine.verdicts(cluster, [each.pod for each in questions])
    costly: dict[tuple[tuple[str, ...], bool], list[tuple[_Question, rules.Plan]]] = {}
    for question, verdict in zip(questions, verdicts, strict=True):
        trial, base, pod = question.trial, question.base, question.pod
        if changed := differs(base.verdicts[pod.id], verdict):
            trial.changed.append((base, pod, verdict))
        for plan in (plan for plan, selected in rules_of[base] if pod.id in selected):
            needs = (tuple(plan.needs_checks), plan.needs_scores)
            if dear := any(needs):
                costly.setdefault(needs, []).append((question, plan))
            # Part of a rule can show that it fails, but not that an xfail has begun to hold.
            if changed and not trial.caught and not (dear and plan.rule.xfail):
                part = replace(plan, rule=plan.rule.model_copy(update={"blocked_by": None, "prefers": None}))
                trial.caught = rules.judge(part, [(pod, verdict)]).status == "failed"
    for (checks, scores), pairs in costly.items():
        pairs = [pair for pair in pairs if not pair[0].trial.caught]
        verdicts = engine.verdicts(cluster, [each.pod for each, _ in pairs], checks=checks, scores=scores)
        for (question, plan), verdict in zip(pairs, verdicts, strict=True):
            question.trial.caught |= rules.judge(plan, [(question.pod, verdict)]).status == "failed"

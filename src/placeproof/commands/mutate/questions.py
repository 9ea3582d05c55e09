"""Asks whether any rule notices a mutant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from placeproof.commands.mutate.survivors import Trial, differs
from placeproof.engine import Engine, guesses
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Pod
from placeproof.rules import judging, proof
from placeproof.writing.propose import Baseline

# The rules of each baseline, each with the ids of the pods that it selects.
RulesOf = dict[Baseline, list[tuple[judging.Plan, set[str]]]]


@dataclass(frozen=True)
class Question:
    """Would a policy notice a mutant in one of its pods?"""

    trial: Trial
    base: Baseline
    pod: Pod


def ask(engine: Engine, cluster: Cluster, questions: Sequence[Question], rules_of: RulesOf) -> None:
    """Record in each question's trial what the mutant changed, and whether a rule caught it.

    A rule fails if it fails for any one pod. So pods are judged one by one, with the cheap answers first.
    """
    _by_eligible_sets(engine, cluster, _open(questions), rules_of)
    pairs = [
        (plan, [question for question in questions if question.base is base and question.pod.id in selected])
        for base in dict.fromkeys(question.base for question in questions)
        for plan, selected in rules_of[base]
    ]
    for plan, selected_questions in pairs:
        if plan.needs_checks or plan.needs_scores:
            _by_checks_and_scores(engine, cluster, plan, _open(selected_questions))
    for plan, selected_questions in pairs:
        _by_proof(engine, replace(plan, cluster=cluster), _open(selected_questions))


def _open(questions: Sequence[Question]) -> list[Question]:
    return [question for question in questions if not question.trial.caught]


def _by_eligible_sets(engine: Engine, cluster: Cluster, questions: list[Question], rules_of: RulesOf) -> None:
    verdicts = engine.verdicts(cluster, [question.pod for question in questions])
    for question, verdict in zip(questions, verdicts, strict=True):
        pod = question.pod
        if not differs(question.base.verdicts[pod.id], verdict):
            continue
        question.trial.changed.append((question.base, pod, verdict))
        for plan, selected in rules_of[question.base]:
            if question.trial.caught or pod.id not in selected:
                continue
            # Part of a rule can show that it fails, but not that an xfail has begun to hold.
            if plan.rule.xfail and (plan.needs_checks or plan.needs_scores):
                continue
            part = replace(plan, rule=plan.rule.model_copy(update={"blocked_by": None, "prefers": None}))
            question.trial.caught = judging.fails_on(part, pod, verdict)


def _by_checks_and_scores(
    engine: Engine, cluster: Cluster, plan: judging.Plan, questions: list[Question]
) -> None:
    for question, pair in zip(questions, _judged(engine, cluster, plan, questions), strict=True):
        question.trial.caught |= judging.fails_on(plan, *pair)


def _by_proof(engine: Engine, plan: judging.Plan, questions: list[Question]) -> None:
    """Catch the mutants that leave a rule resting on a guess. Few do, so many are tried at once."""
    if not questions:
        return
    judged = _judged(engine, plan.cluster, plan, questions)
    doubts = guesses.doubts(engine, plan, judging.meeting(plan, judged))
    finding = judging.judge(plan, judged)
    if not proof.settled(finding, doubts, strict=engine.options.strict, xfail=bool(plan.rule.xfail)).unproven:
        return
    trial = questions[0].trial
    if all(question.trial is trial for question in questions):
        trial.caught = True
        trial.unproven = True
        return
    half = len(questions) // 2
    _by_proof(engine, plan, questions[:half])
    _by_proof(engine, plan, _open(questions[half:]))


def _judged(
    engine: Engine, cluster: Cluster, plan: judging.Plan, questions: list[Question]
) -> judging.Judged:
    pods = [question.pod for question in questions]
    verdicts = engine.verdicts(cluster, pods, checks=plan.needs_checks, scores=plan.needs_scores)
    return list(zip(pods, verdicts, strict=True))

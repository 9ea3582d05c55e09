"""Asks whether any rule notices a mutant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from placeproof.commands.mutate.survivors import MutantTrial, differs
from placeproof.engine import Engine
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Pod
from placeproof.rules.assertions import Broken, Holds, Undecided
from placeproof.rules.plans import Plan
from placeproof.writing.propose import Baseline

# The rules of each baseline, each with the ids of the pods that it selects.
RulesOf = dict[Baseline, list[tuple[Plan, set[str]]]]


@dataclass(frozen=True)
class Question:
    """Would a policy notice a mutant in one of its pods?"""

    trial: MutantTrial
    base: Baseline
    pod: Pod


def ask(engine: Engine, cluster: Cluster, questions: Sequence[Question], rules_of: RulesOf) -> None:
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

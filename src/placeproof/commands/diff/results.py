"""The rules whose results differ between the two sides."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from placeproof.commands.diff.model import RuleChange
from placeproof.commands.diff.side import Side, same
from placeproof.engine import Engine
from placeproof.errors import InputError, listed
from placeproof.model.coverage import Coverage
from placeproof.rules import plans
from placeproof.rules.plans import Plan


class _Result(NamedTuple):
    status: str
    reason: str = ""
    pods: tuple[str, ...] = ()


def changes(
    engine: Engine, old: Side, new: Side, named: Callable[[str], str], coverage: Coverage
) -> Iterator[RuleChange]:
    """Run the rules that both sides have, unless all that a rule rests on is the same on both."""
    same_nodes = same(replace(old.cluster, name=""), replace(new.cluster, name=""))
    same_sets = old.node_sets == new.node_sets
    for title, rule in new.rules.items():
        if title not in old.rules:
            continue
        then = _plan(old, title)
        now = _plan(new, title)
        if same_nodes and same_sets and rule.raw == old.rules[title].raw and _same_pods(then, now):
            continue
        before = _run(engine, then)
        after = _run(engine, now)
        coverage.add(((new.policy, pod_id) for pod_id in after.pods), (), ())
        if before.status != after.status:
            yield RuleChange(
                new.policy, new.cluster.name, title, before.status, after.status, named(after.reason)
            )


def _plan(side: Side, title: str) -> Plan | InputError:
    try:
        return plans.plan(side.rules[title], side.nodes, side.rule_pods)
    except InputError as error:
        return error


def _same_pods(then: Plan | InputError, now: Plan | InputError) -> bool:
    if isinstance(then, InputError) or isinstance(now, InputError):
        return False
    return same(then.candidates, now.candidates) and same(then.remarks, now.remarks)


def _run(engine: Engine, plan: Plan | InputError) -> _Result:
    if isinstance(plan, InputError):
        return _Result("error", plan.problems[0].cause)
    try:
        finding = engine.check(plan, explained=False)
    except InputError as error:
        return _Result("error", error.problems[0].cause)
    pods = tuple(finding.pods)
    if finding.unproven:
        return _Result("unproven", str(finding.unproven[0]), pods)
    if finding.status == "failed":
        failure = finding.failures[0]
        return _Result("failed", f"{listed(failure.pods, most=4)}: {failure.problem}", pods)
    return _Result(finding.status, "", pods)

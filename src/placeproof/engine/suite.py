"""A policy made ready to run: rendered, and checked as far as it can be with no cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from placeproof.engine.loading import Policy, load_policy
from placeproof.engine.world import World, likely_cluster, of_policy
from placeproof.errors import InputError, Problems, listed
from placeproof.model.choices import written
from placeproof.model.codes import Code
from placeproof.model.pod import Pod
from placeproof.model.remarks import Caution
from placeproof.options import DEFAULTS, Options
from placeproof.policy.rule import Rule
from placeproof.policy.scenario import Scenario
from placeproof.rules import plans
from placeproof.rules.nodes import Nodes
from placeproof.rules.plans import Plan
from placeproof.rules.pods import PodList
from placeproof.scenario import checks


@dataclass(frozen=True, eq=False)
class Case:
    """One rule or scenario on one cluster: a test."""

    name: str
    test: Rule | Scenario
    policy: Policy
    world: World  # with every pod that an author may write
    plan: Plan | None = None  # for a rule; `Engine.ready` renews it if pools can start other nodes
    siblings: Sequence[Case] = ()  # the rule on each cluster, this one among them


def load_cases(path: Path, options: Options = DEFAULTS) -> list[Case]:
    return cases(load_policy(path, options), options)


def cases(policy: Policy, options: Options = DEFAULTS) -> list[Case]:
    """Return a policy's tests. Every error that can be found without a cluster is raised here."""
    problems = Problems()
    if not policy.rules and not policy.scenarios:
        problems.add(
            policy.at, "this policy has no test, so it would prove nothing", "Add rules or scenarios."
        )
    tests = cases_in(of_policy(policy, options), policy, problems)
    problems.check()
    return tests


def cases_in(worlds: Sequence[World], policy: Policy, problems: Problems) -> list[Case]:
    """Return the tests of a policy whose worlds have been built."""
    slips = list(_unknown_clusters(policy, [world.cluster.name for world in worlds]))
    worlds = [replace(own, cluster=own.cluster.noting(slips)) if slips else own for own in worlds]
    worlds = [world.with_ranges() for world in worlds]
    all_nodes = [Nodes(likely_cluster(world).at_rest, policy.node_sets) for world in worlds]
    are_several = len(worlds) > 1 and policy.file.discover is not None
    siblings: dict[str, list[Case]] = {rule.title: [] for rule in policy.rules}
    if are_several:
        every_pod = PodList(pod for world in worlds for pod in world.pods)
        for rule in policy.rules:
            with problems.gather():
                _check_on_some(rule, all_nodes, every_pod)
    tests = []
    for world, nodes in zip(worlds, all_nodes, strict=True):
        suffix = f"[{world.cluster.name}]" if len(worlds) > 1 else ""
        for rule in policy.rules:
            with problems.gather():
                plan = plans.plan(rule, nodes, world.pods, is_one_of_several=are_several)
                tests.append(Case(rule.title + suffix, rule, policy, world, plan, siblings[rule.title]))
                siblings[rule.title].append(tests[-1])
        for scenario in policy.scenarios:
            with problems.gather():
                checks.before_start(scenario, world.cluster, nodes, written(world.pods), policy.ignore)
                tests.append(Case(scenario.title + suffix, scenario, policy, world))
    for rule in (rule for rule in policy.rules if not rule.allow_empty):
        own = [case.plan for case in tests if case.plan and case.test is rule]
        is_empty = not any(plan.candidates or plan.may_have_unread_pods for plan in own)
        if is_empty and any(plan.is_excused for plan in own):
            cause = "these exceptions leave the rule no pod on any cluster"
            problems.add(rule.at("except"), cause, "Remove one, or add allowEmpty: true.")
    return [case for case in tests if not _is_idle(case) or all(map(_is_idle, case.siblings))]


def _unknown_clusters(policy: Policy, names: Sequence[str]) -> Iterator[Caution]:
    for entry in (entry for rule in policy.rules for entry in rule.except_):
        for name in (name for name in entry.cluster if name not in names):
            text = f"this exception is for the cluster {name!r}, and there is none of that name"
            yield Caution(Code.UNUSED_EXCEPTION, text, entry.at("cluster"), f"There are: {listed(names)}.")


def _is_idle(case: Case) -> bool:
    """Return whether a rule has no pod on one of several clusters. A pass there would prove nothing."""
    plan = case.plan
    return bool(plan and plan.is_one_of_several and not plan.candidates and not plan.may_have_unread_pods)


def _check_on_some(rule: Rule, all_nodes: Sequence[Nodes], pods: Sequence[Pod]) -> None:
    """Raise an InputError unless a rule's names and sets make sense on one of the clusters."""
    for nodes in all_nodes[1:]:
        with suppress(InputError):
            plans.plan(rule, nodes, pods)
            return
    plans.plan(rule, all_nodes[0], pods)

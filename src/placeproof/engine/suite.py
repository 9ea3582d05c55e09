"""A policy made ready to run: rendered, and checked as far as it can be with no cluster."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from placeproof.engine.loading import Policy, load_policy
from placeproof.engine.world import World, likely_cluster, of_policy
from placeproof.errors import Problems
from placeproof.model.choices import written
from placeproof.options import DEFAULTS, Options
from placeproof.policy.rule import Rule
from placeproof.policy.scenario import Scenario
from placeproof.rules import plans
from placeproof.rules.nodes import Nodes
from placeproof.rules.plans import Plan
from placeproof.scenario import checks


@dataclass(frozen=True)
class Case:
    """One rule or scenario on one cluster: a test."""

    name: str
    test: Rule | Scenario
    policy: Policy
    world: World  # with every pod that an author may write
    plan: Plan | None = None  # for a rule; `Engine.ready` renews it if pools can start other nodes


def load_cases(path: Path, options: Options = DEFAULTS) -> list[Case]:
    return cases(load_policy(path, options), options)


def cases(policy: Policy, options: Options = DEFAULTS) -> list[Case]:
    """Return a policy's tests. Every error that can be found without a cluster is raised here."""
    problems = Problems()
    if not policy.rules and not policy.scenarios:
        problems.add(
            policy.at, "this policy has no test, so it would prove nothing", "Add rules or scenarios."
        )
    tests: list[Case] = []
    for world in of_policy(policy, options):
        tests += _cases_in(world.with_ranges(), policy, problems)
    problems.check()
    return tests


def _cases_in(world: World, policy: Policy, problems: Problems) -> Iterator[Case]:
    suffix = f"[{world.cluster.name}]" if len(policy.clusters) > 1 else ""
    nodes = Nodes(likely_cluster(world).at_rest, policy.node_sets)
    for rule in policy.rules:
        with problems.gather():
            plan = plans.plan(rule, nodes, world.pods)
            yield Case(rule.title + suffix, rule, policy, world, plan)
    for scenario in policy.scenarios:
        with problems.gather():
            checks.before_start(scenario, world.cluster, nodes, written(world.pods), policy.ignore)
            yield Case(scenario.title + suffix, scenario, policy, world)

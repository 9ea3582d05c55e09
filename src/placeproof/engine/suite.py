"""A policy made ready to run: rendered, and checked as far as it can be with no cluster."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from placeproof.engine import inputs
from placeproof.engine.loading import load_policy
from placeproof.engine.policies import Policy
from placeproof.errors import Problems
from placeproof.model.choices import gaps_of, with_ranges
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Gap, Pod
from placeproof.options import Options
from placeproof.policy.rule import Rule
from placeproof.policy.scenario import Scenario
from placeproof.rules import judging
from placeproof.rules.nodes import Nodes
from placeproof.rules.pods import indexed
from placeproof.scenario import checks

_DEFAULTS = Options()


@dataclass(frozen=True)
class Case:
    """One rule or scenario on one cluster: a test."""

    name: str
    test: Rule | Scenario
    policy: Policy
    cluster: Cluster  # as it is, and not at rest
    pods: Sequence[Pod]  # with every pod that an author may write
    gaps: Sequence[Gap] = ()
    plan: judging.Plan | None = None  # for a rule; `Engine.ready` renews it if pools can start other nodes


def load_cases(path: Path, options: Options = _DEFAULTS) -> list[Case]:
    return cases(load_policy(path, options), options)


def cases(policy: Policy, options: Options = _DEFAULTS) -> list[Case]:
    """Return a policy's tests. Every error that can be found without a cluster is raised here."""
    problems = Problems()
    if not policy.rules and not policy.scenarios:
        problems.add(
            policy.at, "this policy has no test, so it would prove nothing", "Add rules or scenarios."
        )
    tests: list[Case] = []
    for given in inputs.of_policy(policy, options):
        tests += _cases_on(policy, given, problems)
    problems.check()
    return tests


def _cases_on(policy: Policy, given: inputs.Inputs, problems: Problems) -> Iterator[Case]:
    cluster = given.cluster
    suffix = f"[{cluster.name}]" if len(policy.clusters) > 1 else ""
    pods = indexed(with_ranges(given.pods))
    gaps = [*given.gaps, *gaps_of(given.pods)]
    likely = inputs.likely_cluster(cluster, pods, given.all_node_sets)
    nodes = Nodes(likely.at_rest, policy.node_sets)
    for rule in policy.rules:
        with problems.gather():
            plan = judging.plan(rule, nodes, pods, gaps)
            for pod in plan.candidates:
                with problems.gather():
                    pod.check_scheduler()
            yield Case(rule.title + suffix, rule, policy, cluster, pods, gaps, plan)
    for scenario in policy.scenarios:
        with problems.gather():
            checks.before_start(scenario, cluster, nodes, given.pods, policy.ignore)
            yield Case(scenario.title + suffix, scenario, policy, cluster, pods, given.gaps)

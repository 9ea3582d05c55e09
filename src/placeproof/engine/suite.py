"""A policy made ready to run: rendered, and checked as far as it can be with no cluster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from placeproof.engine.inputs import suited
from placeproof.errors import Problems
from placeproof.judge import rules
from placeproof.judge.nodes import Nodes
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Pod
from placeproof.read.formats.rule import Rule
from placeproof.read.formats.scenario import Scenario
from placeproof.read.policy import Policy, load_policy
from placeproof.render import render_all
from placeproof.scenario import checks


@dataclass(frozen=True)
class Case:
    """One rule or scenario on one cluster: a test."""

    name: str
    test: Rule | Scenario
    policy: Policy
    cluster: Cluster  # as it is
    pods: Sequence[Pod]
    plan: rules.Plan | None = None  # for a rule


def load_cases(path: Path) -> list[Case]:
    return cases(load_policy(path))


def cases(policy: Policy) -> list[Case]:
    pods, found, problems = render_all(policy.variants), [], Problems()
    if not policy.rules and not policy.scenarios:
        problems.add(
            policy.at, "this policy has no test, so it would prove nothing", "Add rules or scenarios."
        )
    for cluster in suited(policy.clusters, pods):
        suffix = f"[{cluster.name}]" if len(policy.clusters) > 1 else ""
        nodes = Nodes(cluster.at_rest, policy.node_sets)
        for rule in policy.rules:
            with problems.gather():
                plan = rules.plan(rule, nodes, pods)
                found.append(Case(rule.title + suffix, rule, policy, cluster, pods, plan))
                for pod in plan.candidates:
                    with problems.gather():
                        pod.check_scheduler()
        for scenario in policy.scenarios:
            with problems.gather():
                checks.before_start(scenario, cluster, nodes, pods)
                found.append(Case(scenario.title + suffix, scenario, policy, cluster, pods))
    problems.check()
    return found

"""What can be found wrong with a scenario before a cluster starts."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.errors import Problems, suggest
from placeproof.files.ignore import Ignore
from placeproof.files.intake import Intake
from placeproof.model.cluster import Cluster
from placeproof.model.pod import Pod
from placeproof.policy.scenario import Scenario
from placeproof.rules import pods as selecting
from placeproof.rules.nodes import Nodes


def before_start(
    scenario: Scenario, cluster: Cluster, nodes: Nodes, pods: Sequence[Pod], ignore: Ignore | None = None
) -> None:
    """Raise an InputError with every mistake in the steps. `nodes` is the cluster at rest."""
    problems = Problems()
    grown = False  # a step may have added nodes
    applied = False  # a step may have added pods, or a policy that labels them
    for step in scenario.steps:
        at = step.at(step.action)
        chooser = step.expect or step.delete
        with problems.gather():
            if step.run:
                selecting.candidates(step.run.pods, pods, at, relabelled=applied or cluster.may_relabel)
            elif step.scale:
                grown = True
                if step.scale.pool not in nodes.cluster.pools:
                    cause = f"{nodes.cluster.name} has no pool {step.scale.pool!r}"
                    problems.add(at, cause, suggest(step.scale.pool, nodes.cluster.pools))
            elif step.action == "apply":
                applied = True
                grown = True
                Intake(ignore).objects(step.raw, "apply")
            elif chooser and not (applied or cluster.running):
                selecting.candidates(chooser.pods, pods, at, relabelled=cluster.may_relabel)
        if step.node_set and not grown:
            with problems.gather():
                nodes.of(step.node_set, at)
    problems.check()

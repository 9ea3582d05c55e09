"""Plays a scenario, and plays it again wherever the scheduler had a free choice that could matter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from placeproof.errors import InputError, shown
from placeproof.model.cluster import Cluster
from placeproof.model.finding import Failure, Finding
from placeproof.model.nodesets import NodeSet
from placeproof.model.notes import Note, warning
from placeproof.model.pod import Pod
from placeproof.plane import components
from placeproof.probe.profiles import BINDER
from placeproof.probe.session import Lease, Session
from placeproof.read.formats.scenario import Scenario
from placeproof.scenario import expect, ties
from placeproof.scenario import transcript as story
from placeproof.scenario.steps import Steps
from placeproof.scenario.world import World

_MOST_REPLAYS = 8


@dataclass
class _Play:
    failures: list[Failure] = field(default_factory=list)
    story: list[str] = field(default_factory=list)
    line: int = 0
    pods: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    passed_over: dict[frozenset[str], str] = field(default_factory=dict)  # nodes that lost a tie, in words


def play(
    lease: Lease, scenario: Scenario, cluster: Cluster, named: Mapping[str, NodeSet], pods: Sequence[Pod]
) -> Finding:
    with lease(cluster) as session:

        def once(favoured: frozenset[str]) -> _Play:
            world = World(session, cluster, favoured)
            try:
                result = _take_steps(session, scenario, Steps(world, cluster, named, pods))
            except InputError:
                session.running.stop(BINDER)  # it may be in the middle of a binding
                world.clear()
                raise
            world.clear()
            return result

        result = first = once(frozenset())
        for favoured, words in list(first.passed_over.items())[:_MOST_REPLAYS]:
            if (result := once(favoured)).failures:
                result.story.insert(
                    0, f"it holds only by luck: this happens when the scheduler's ties go to {words}"
                )
                break
    if (untried := len(first.passed_over) - _MOST_REPLAYS) > 0:
        result.notes.append(
            warning(
                "ties-not-replayed",
                f"{scenario.name}: ties that could go to {untried} more kinds of node were not replayed",
            )
        )
    return Finding(
        kind="scenario",
        name=scenario.name,
        file=shown(scenario.at().file),
        line=result.line or scenario.at().line,
        cluster=cluster.name,
        provider=cluster.provider,
        status="failed" if result.failures else "passed",
        exit_code=int(bool(result.failures)),
        pods=result.pods,
        failures=result.failures,
        detail="\n".join(result.story),
        notes=list(dict.fromkeys([*cluster.notes, *result.notes])),
    )


def _take_steps(session: Session, scenario: Scenario, steps: Steps) -> _Play:
    result, world = _Play(notes=steps.notes), steps.world
    if any(step.taint and step.taint.add and step.taint.add.effect == "NoExecute" for step in scenario.steps):
        session.running.ensure(components.EVICTIONS)  # it warms up meanwhile
    world.settle()
    for number, step in enumerate(scenario.steps, 1):
        if not step.expect:
            steps.take(step)
            continue
        selected = steps.selected(step.expect.pods, step.at())
        result.pods = list(dict.fromkeys([*result.pods, *(replica.pod.id for replica in selected)]))
        if failures := expect.failures(step.expect, selected, steps.nodes(absent=True)):
            result.failures, result.line = failures, step.at().line
            result.story = [
                *story.steps_so_far(scenario.steps[:number]),
                *story.pods(session.api, world.replicas, selected),
            ]
            return result
    result.passed_over = ties.passed_over(scenario, steps)
    return result

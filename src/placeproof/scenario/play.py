"""Plays a scenario, and plays it again wherever the scheduler had a free choice that could matter."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from placeproof.admission import with_mutators
from placeproof.controlplane import components
from placeproof.data import Json
from placeproof.errors import InputError, shown
from placeproof.files.intake import Intake
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.finding import Failure, Finding
from placeproof.model.pod import Pod
from placeproof.model.remarks import Caution, Remark, distinct
from placeproof.policy.scenario import Scenario
from placeproof.scenario import expect, ties, transcript
from placeproof.scenario.doubts import Loopholes
from placeproof.scenario.steps import NothingReadable, Stage, Steps
from placeproof.scenario.world import Scene
from placeproof.scheduler.profiles import BINDER
from placeproof.scheduler.session import Lease, Session

_MOST_REPLAYS = 8


@dataclass
class _Play:
    failures: list[Failure] = field(default_factory=list)
    story: list[str] = field(default_factory=list)
    line: int = 0
    pods: list[str] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    played: Played | None = None
    passed_over: dict[frozenset[str], str] = field(default_factory=dict)  # nodes that lost a tie, in words


@dataclass
class Played:
    """What a scenario has used, for the question whether its result rests on a guess."""

    cluster: Cluster  # with each node that was ever there, at its most open
    pods: list[tuple[Pod, Json]]  # each pod that was admitted, with the form in which it was
    replicas: list[Json]


def play(lease: Lease, scenario: Scenario, stage: Stage) -> tuple[Finding, Played]:
    cluster = stage.cluster
    with lease(with_mutators(cluster, _every_mutator(scenario, stage))) as session:
        result = _play_with_every_tie(session, scenario, stage)
    finding = Finding(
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
        notes=distinct([*cluster.remarks, *result.notes]),
    )
    assert result.played
    return finding, result.played


def _every_mutator(scenario: Scenario, stage: Stage) -> list[Json]:
    """Return what could change pods in any step. The control plane must be started with room for it."""
    intake = Intake(stage.setting.ignore)
    applied = (intake.objects(step.raw, "apply") for step in scenario.steps if step.action == "apply")
    return [item for items in (*applied, stage.cluster.all_mutators) for item in items]


def _play_with_every_tie(session: Session, scenario: Scenario, stage: Stage) -> _Play:
    """Return the first play that fails, or else the first play with the notes of them all."""
    first = _play_once(session, scenario, stage, frozenset())
    for favoured, words in list(first.passed_over.items())[:_MOST_REPLAYS]:
        replay = _play_once(session, scenario, stage, favoured)
        if replay.failures:
            replay.story.insert(
                0, f"it holds only by luck: this happens when the scheduler's ties go to {words}"
            )
            return replay
        first.notes += replay.notes
    untried = len(first.passed_over) - _MOST_REPLAYS
    if untried > 0:
        text = f"{scenario.name}: ties that could go to {untried} more kinds of node were not replayed"
        first.notes.append(Caution(Code.TIES_NOT_REPLAYED, text))
    return first


def _play_once(session: Session, scenario: Scenario, stage: Stage, favoured: frozenset[str]) -> _Play:
    world = Scene(session, stage.cluster, favoured)
    steps = Steps(world, stage)
    try:
        result = _take_steps(scenario, steps)
    except NothingReadable:
        result = _Play()
    except InputError:
        session.running.stop(BINDER)  # it may be in the middle of a binding
        world.clear()
        raise
    result.notes[:0] = steps.ledger
    result.played = _played(steps, stage)
    world.clear()
    return result


def _played(steps: Steps, stage: Stage) -> Played:
    cluster = replace(
        with_mutators(stage.cluster, steps.starter.applied_mutators),
        nodes=tuple(steps.world.most_open.values()),
        objects=(*stage.cluster.objects, *steps.applied_objects),
        spare=(),
        running=(),
        prepared=True,
    )
    replicas = [replica for replica in steps.world.replicas if replica.admitted or replica.dumped]
    pods = {own.pod.id: (own.pod, own.admitted) for own in replicas if own.admitted and not own.dumped}
    return Played(cluster, list(pods.values()), [replica.admitted or replica.body for replica in replicas])


def _take_steps(scenario: Scenario, steps: Steps) -> _Play:
    result = _Play()
    world = steps.world
    doubts = Loopholes()
    added_taints = [step.taint.add for step in scenario.steps if step.taint and step.taint.add]
    if any(taint.effect == "NoExecute" for taint in added_taints):
        world.session.running.ensure(components.EVICTIONS)  # it warms up meanwhile
    world.settle()
    for number, step in enumerate(scenario.steps, 1):
        if not step.expect:
            steps.take(step)
            doubts.after_step(world)
            continue
        selected = steps.selected(step.expect.pods, step.at())
        result.pods = list(dict.fromkeys([*result.pods, *(replica.pod.id for replica in selected)]))
        result.failures = expect.failures(step.expect, selected, steps.nodes(absent=True))
        if result.failures:
            result.line = step.at().line
            result.story = transcript.steps_so_far(scenario.steps[:number])
            result.story += transcript.pods(world.session.api, world.replicas, selected)
            return result
        doubts.after_expectation(step.expect, selected, step.at())
    result.notes += doubts.notes()
    result.passed_over = ties.passed_over(scenario, steps)
    return result

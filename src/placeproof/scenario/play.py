"""Plays a scenario, and plays it again wherever the scheduler had a free choice that could matter."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from placeproof.admission import with_mutators
from placeproof.controlplane import components, wait
from placeproof.controlplane.api import Api
from placeproof.data import Json, dig, maps
from placeproof.errors import ClusterError, InputError, shown
from placeproof.files import documents
from placeproof.files.intake import Intake
from placeproof.model import podspec
from placeproof.model.cluster import ZONE, Cluster
from placeproof.model.codes import Code
from placeproof.model.finding import Failure, Finding
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Pod
from placeproof.model.remarks import Remark, assumed, distinct
from placeproof.policy.scenario import Scenario, Step
from placeproof.rules.nodes import described
from placeproof.scenario import expect
from placeproof.scenario.doubts import Loopholes
from placeproof.scenario.replica import Replica
from placeproof.scenario.steps import NothingReadable, Stage, Steps
from placeproof.scenario.world import Scene
from placeproof.scheduler.profiles import BINDER
from placeproof.scheduler.session import Lease, Session

_MOST_REPLAYS = 8
_MOST_PODS = 20
_MOST_EVENTS = 4
_LAST_EVENT = {"waiting": "FailedScheduling", "bound": "Scheduled", "preempted": "Preempted"}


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
        notes=distinct(result.notes),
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
        first.notes.append(
            assumed(Code.TIES_NOT_REPLAYED, text, scenario.at(), "Play it on fewer kinds of node.")
        )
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
            result.story = _steps_so_far(scenario.steps[:number])
            result.story += _pod_lines(world.session.api, world.replicas, selected)
            return result
        doubts.after_expectation(step.expect, selected, step.at())
    result.notes += doubts.notes()
    result.passed_over = _nodes_passed_over(scenario, steps)
    return result


def _nodes_passed_over(scenario: Scenario, steps: Steps) -> dict[frozenset[str], str]:
    """Return each kind of node that tied with the one chosen, with its description."""
    world = steps.world
    ties = [(replica.node, replica.rivals) for replica in world.replicas if len(replica.rivals) > 1]
    ties += _victim_ties(world)
    cluster = steps.nodes(absent=True).cluster
    return {
        kind: described(cluster, kind)
        for kind in _kinds_of_node(scenario, steps)
        if any(winner not in kind and rivals & kind for winner, rivals in ties)
    }


def _kinds_of_node(scenario: Scenario, steps: Steps) -> list[frozenset[str]]:
    """Group the nodes that nothing in a scenario tells apart."""
    nodes = steps.nodes(absent=True)
    pods = [replica.pod.manifest for replica in steps.world.replicas if not replica.dumped]
    pods += (replica.admitted for replica in steps.world.replicas if replica.admitted and not replica.dumped)
    sets = [steps.removed, *(nodes.maybe(step.node_set) for step in scenario.steps if step.node_set)]
    keys = sorted({ZONE, *_selected_labels(pods, steps.world)})
    named = set(map(podspec.node_name, pods))
    kinds: dict[object, set[str]] = {}
    for name, node in nodes.cluster.by_name.items():
        traits = (
            node.pool != name and node.pool,  # a node with no pool is a pool of its own
            name in named and name,
            node.taints,
            *sorted(node.allocatable.items()),
            *map(node.labels.get, keys),
            *(name in members for members in sets),
        )
        kinds.setdefault(traits, set()).add(name)
    return [frozenset(names) for names in kinds.values()]


def _selected_labels(pods: list[Json], world: Scene) -> set[str]:
    terms = [term for pod in pods for term in podspec.required_terms(pod)]
    for volume in world.session.objects.values():
        terms += maps(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
    keys = {str(expression.get("key")) for term in terms for expression in maps(term, "matchExpressions")}
    return keys.union(*map(podspec.node_selector, pods))


def _victim_ties(world: Scene) -> list[tuple[str, frozenset[str]]]:
    """Return each preempted pod's node, with the nodes of a dump's pods of equal priority and age."""
    dumped = [replica for replica in world.replicas if replica.dumped]
    ranks = {
        replica: (replica.priority, str(dig(replica.admitted, "status", "startTime"))) for replica in dumped
    }
    equals: dict[object, set[str]] = {}
    for replica, rank in ranks.items():
        equals.setdefault(rank, set()).add(replica.node)
    return [
        (replica.node, frozenset(equals[rank])) for replica, rank in ranks.items() if replica.was_preempted
    ]


def _steps_so_far(steps: Sequence[Step]) -> list[str]:
    """What a failed scenario prints: the steps so far, where each pod is, and Kubernetes' events for it."""
    lines = [
        f"  {number}. line {step.at().line}: {documents.dump(step.raw, flow=True)[1:-1][:160]}"
        for number, step in enumerate(steps, 1)
    ]
    return ["steps so far:", *lines[:-1], f"{lines[-1]}  <- this one"]


def _pod_lines(api: Api, replicas: Sequence[Replica], first: Sequence[Replica]) -> list[str]:
    """Return lines that say where each pod is. `first` are the pods of the step that failed."""
    others = (own for own in replicas if own.fate != "deleted" and not (own.dumped and own.fate == "bound"))
    shown = list(dict.fromkeys([*first, *others]))
    lines = ["pods:"]
    for replica in shown[:_MOST_PODS]:
        lines += [f"  {replica.label} {replica}", *(f"    {event}" for event in _events(api, replica))]
    if len(shown) > _MOST_PODS:
        lines.append(f"  and {len(shown) - _MOST_PODS} more")
    return lines


def _events(api: Api, replica: Replica) -> list[str]:
    events: list[Json] = []
    awaited = None if replica.dumped or "nodeName" in replica.body["spec"] else _LAST_EVENT.get(replica.fate)

    def arrived() -> bool:
        events[:] = [
            event
            for name in replica.names[-_MOST_EVENTS:]
            for event in api.items(
                "Event", namespace_of(replica.body), fieldSelector=f"involvedObject.name={name}"
            )
        ]
        return not awaited or any(event.get("reason") == awaited for event in events)

    # Events are sent in the background, and may be dropped. They only illustrate the verdict.
    with suppress(ClusterError):
        wait.until(arrived, "events", api.check, scale=0.05)
    events.sort(key=lambda event: int(event["metadata"]["resourceVersion"]))
    lines = (f"event {event.get('reason')}: {event.get('message')}" for event in events)
    return list(dict.fromkeys(lines))[-_MOST_EVENTS:]

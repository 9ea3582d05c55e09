"""Plays a scenario, and says whether its result rests on a guess."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from placeproof.data import Json
from placeproof.engine.guesses import Guesses, Turner
from placeproof.engine.verdicts import Verdicts
from placeproof.engine.world import World
from placeproof.errors import unless_errors
from placeproof.model import podspec, quantity
from placeproof.model.choices import written
from placeproof.model.cluster import Cluster, Node
from placeproof.model.finding import Finding
from placeproof.model.guess import Assumption, SizeGuess, Turned
from placeproof.model.nodesets import NodeSet
from placeproof.model.pod import Pod
from placeproof.model.remarks import Code, Doubt
from placeproof.model.requests import add_up, requests
from placeproof.model.verdict import Verdict
from placeproof.policy.scenario import Scenario
from placeproof.rules import judging
from placeproof.rules import pods as selecting
from placeproof.rules.assertions import in_the_way
from placeproof.rules.assumptions import TooMany
from placeproof.rules.nodes import Nodes
from placeproof.rules.outlooks import CLOSED, OPEN, with_subjects
from placeproof.scenario import play as playing
from placeproof.scenario.play import Played
from placeproof.scenario.steps import Stage
from placeproof.scheduler.session import Lease

# A scenario may rest on the default size of a hand-written pool.
_WAYS = [way._replace(sizes=Turned.BUT_DEFAULTS) for way in (OPEN, CLOSED)]


def play(lease: Lease, verdicts: Verdicts, scenario: Scenario, world: World, *, strict: bool) -> Finding:
    cluster = world.cluster
    pods = written(world.pods)
    sights = verdicts.sights(cluster)
    stage = Stage(
        cluster=cluster,
        node_sets=world.node_sets,
        pods=pods,
        setting=replace(world.setting, neighbours=None),
        seen_by=lambda pod: [sight.cluster for sight in sights.of(pod)],
        admitted=_admitted(verdicts, scenario, cluster, pods),
    )
    finding, played = playing.play(lease, scenario, stage)
    guesses = _deciding(verdicts, scenario, played, world.node_sets)
    for way in _WAYS:
        guesses = guesses or _deciding_together(lease, scenario, stage, played, finding, way)
    if finding.status == "failed":
        return judging.unproven(finding, guesses) if guesses else finding
    # Any pod or node of the policy could take the room that a scenario counts on.
    reasons = [*in_the_way(finding.notes, strict=strict), *guesses]
    return judging.unproven(finding, reasons) if reasons else finding


def _admitted(
    verdicts: Verdicts, scenario: Scenario, cluster: Cluster, pods: Sequence[Pod]
) -> dict[str, Json]:
    """Return the pods as admission leaves them, if that decides which of them a `run` step selects."""
    selectors = [step.run.pods for step in scenario.steps if step.run]
    relabelled = cluster.may_relabel
    unsure = [
        pod
        for pod in pods
        if any(selecting.matches(own, pod, relabelled=relabelled) is None for own in selectors)
    ]
    answers = zip(unsure, verdicts.of(cluster.at_rest, unsure), strict=True)
    return {pod.id: own.admitted for pod, own in answers if isinstance(own, Verdict) and own.admitted}


def _deciding(
    verdicts: Verdicts, scenario: Scenario, played: Played, node_sets: Mapping[str, NodeSet]
) -> list[Doubt]:
    """Return the guesses that decide where one of the pods can land, or which nodes a step means."""
    cluster = played.cluster
    guesses = Guesses(cluster)
    wanted = Nodes(cluster, node_sets).requirements(step.node_set for step in scenario.steps if step.node_set)
    doubts = _guessed_labels(cluster.nodes, {requirement.key for requirement in wanted}, "a step names")
    suspects = []
    for pod, admitted in played.pods:
        doubts += _guessed_labels(cluster.nodes, _spread_keys(admitted), f"{pod.id} is spread by")
        try:
            is_suspect = any(guesses.assumptions(way, admitted, cluster.all_objects) for way in _WAYS)
        except TooMany:
            is_suspect = True
        if is_suspect or cluster.may_be_absent or pod.template.size_is_guessed:
            suspects.append(pod)
    turner = Turner(verdicts, guesses, checks=False, scores=False)
    answers = unless_errors(verdicts.of(cluster, suspects))
    outlooks = [turner.outlooks(pod, verdict) for pod, verdict in zip(suspects, answers, strict=True)]
    pairs = [(own.pod, doubt) for own in outlooks for doubt in own.deciding(Turned.BUT_DEFAULTS)]
    return [*with_subjects(pairs), *doubts]


def _spread_keys(pod: Json) -> set[str]:
    """Return the labels by which a pod must stay with other pods, or apart from them."""
    hard = [
        own for own in podspec.spread_constraints(pod) if own.get("whenUnsatisfiable") != "ScheduleAnyway"
    ]
    terms = [
        *podspec.required_pod_terms(pod, "podAffinity"),
        *podspec.required_pod_terms(pod, "podAntiAffinity"),
    ]
    return {str(part.get("topologyKey")) for part in (*hard, *terms)}


def _guessed_labels(nodes: Sequence[Node], keys: Iterable[str], lead: str) -> list[Doubt]:
    doubts = {}
    for key in sorted(keys):
        for node in nodes:
            if guess := node.label_guess(key):
                text = f"{lead} the label {key}, which is not stated for the pool {node.pool}"
                doubts[key, node.pool] = Doubt(Code.GUESS, text, node.at, guess.fix)
    return list(doubts.values())


def _deciding_together(
    lease: Lease, scenario: Scenario, stage: Stage, played: Played, finding: Finding, way: Assumption
) -> list[Doubt]:
    """Each pod may fit alone whatever a node's size, and not all together. So play it at the other sizes."""
    total = add_up(map(requests, played.replicas))
    way = way._replace(resources=frozenset(total))
    doubts = {}
    for node in played.cluster.nodes:
        for guess, name in node.turns(way):
            if isinstance(guess, SizeGuess) and quantity.amount(guess.least) < total[name]:
                text = f"it matters how many pods fit the pool {node.pool}, and {guess.missing(node, name)}"
                doubts[node.pool, name] = Doubt(Code.GUESS, text, node.at, guess.fix)
    if not doubts:
        return []

    def resized(nodes: Sequence[Node]) -> tuple[Node, ...]:
        return tuple(replace(node, allocatable=node.under(way).allocatable) for node in nodes)

    cluster = replace(stage.cluster, nodes=resized(stage.cluster.nodes), spare=resized(stage.cluster.spare))
    again, _ = playing.play(lease, scenario, replace(stage, cluster=cluster))
    return [] if again.status == finding.status else list(doubts.values())

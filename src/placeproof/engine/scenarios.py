"""Plays a scenario, and says whether its result rests on a guess."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from placeproof.data import Json, leaves, mapping
from placeproof.engine.alternatives import Sights, seen_nodes
from placeproof.engine.guesses import Guesses, Turner
from placeproof.engine.verdicts import Verdicts
from placeproof.engine.world import World
from placeproof.errors import unless_errors
from placeproof.model import podspec, quantity
from placeproof.model.choices import written
from placeproof.model.cluster import Cluster, Node
from placeproof.model.codes import Code
from placeproof.model.demands import Demand
from placeproof.model.finding import Finding
from placeproof.model.guess import Assumption, SizeGuess, Turned
from placeproof.model.nodesets import NodeSet
from placeproof.model.pod import Pod, could_touch
from placeproof.model.remarks import Doubt, Effect, Remark, distinct, settled
from placeproof.model.requests import add_up, requests
from placeproof.policy.rule import Pods
from placeproof.policy.scenario import Scenario
from placeproof.rules import judging
from placeproof.rules import pods as selecting
from placeproof.rules.assertions import in_the_way
from placeproof.rules.assumptions import TooMany
from placeproof.rules.nodes import Nodes
from placeproof.rules.outlooks import CLOSED, OPEN, with_subjects
from placeproof.rules.scope import touches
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
    selectors = [step.run.pods for step in scenario.steps if step.run]
    run = [pod for own in selectors for pod in selecting.may_pick(own, pods, relabelled=cluster.may_relabel)]
    stage = Stage(
        cluster=_with_own_spares(cluster, sights, run),
        node_sets=world.node_sets,
        pods=pods,
        setting=replace(world.setting, neighbours=None),
        seen_by=lambda pod: [sight.cluster for sight in sights.of(pod)],
    )
    finding, played = playing.play(lease, scenario, stage)
    started = [*run, *(pod for pod, _ in played.pods)]
    of_cluster = (own for own in cluster.remarks if _touches(own, selectors, started, played.cluster))
    finding = replace(finding, notes=distinct(settled([*of_cluster, *finding.notes], cluster.confirmations)))
    guesses = _deciding(verdicts, scenario, played, world.node_sets)
    guesses += _mixed_alternatives(cluster, sights, played)
    for way in _WAYS:
        guesses = guesses or _deciding_together(lease, scenario, stage, played, finding, way)
    if finding.status == "failed":
        return judging.unproven(finding, guesses) if guesses else finding
    reasons = [*in_the_way(finding.notes, strict=strict), *guesses]
    return judging.unproven(finding, reasons) if reasons else finding


def _touches(remark: Remark, selectors: Sequence[Pods | None], pods: Sequence[Pod], cluster: Cluster) -> bool:
    """A workload's unread pod takes no room, unless a step would have run it. The cluster's does."""
    if not isinstance(remark, Doubt) or (Effect.ADD_PODS in remark.could and not remark.scope):
        return True
    depends_on = Effect.MOVE | Effect.ADD_NODES | Effect.CROWD
    return touches(remark, selectors, depends_on, pods, cluster) if pods else bool(remark.could & depends_on)


def _with_own_spares(cluster: Cluster, sights: Sights, run: Sequence[Pod]) -> Cluster:
    """If a pool has several forms, let it scale up with the one that the scenario's pods see."""
    held = {position for pod in run for position in sights.of(pod)[0].held}
    seen = seen_nodes(cluster.spare, held)
    pools = {node.pool for node in seen}
    spare = (*seen, *(node for node in cluster.spare if node.pool not in pools))
    return cluster if len(spare) == len(cluster.spare) else replace(cluster, spare=spare)


def _mixed_alternatives(cluster: Cluster, sights: Sights, played: Played) -> Iterator[Doubt]:
    """A scenario has one cluster, so a pod may have met what only another workload's pods should see."""
    seen = {pod.id: sights.of(pod)[0] for pod, _ in played.pods}
    of_nodes = {node.only_in for node in played.cluster.nodes if node.only_in is not None}
    present = of_nodes.union(*(sight.held for sight in seen.values()))
    for pod, _ in played.pods:
        sight = seen[pod.id]
        for position in sorted(present.difference(sight.held)):
            alternative = cluster.alternatives[position]
            # Each pod is admitted by its own policies, but objects and nodes stay.
            objects = (item for item in alternative.objects if item not in sight.cluster.objects)
            if position in of_nodes or any(could_touch(item, pod, cluster.mutators_text) for item in objects):
                text = f"{pod.id} is played beside what only {alternative.owners[0]} should see"
                yield Doubt(Code.SEVERAL_CASES, text, pod.template.at, "Give each a scenario of its own.")


def _deciding(
    verdicts: Verdicts, scenario: Scenario, played: Played, node_sets: Mapping[str, NodeSet]
) -> list[Doubt]:
    """Return the guesses that decide where one of the pods can land, or which nodes a step means."""
    cluster = played.cluster
    guesses = Guesses(cluster)
    wanted = Nodes(cluster, node_sets).requirements(step.node_set for step in scenario.steps if step.node_set)
    doubts = _guessed_labels(cluster.nodes, {requirement.key for requirement in wanted}, "a step names")
    doubts += _unseen_gpus(scenario, cluster, node_sets)
    doubts += _weighed_guesses(verdicts, played)
    suspects = []
    for pod, admitted in played.pods:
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


def _weighed_guesses(verdicts: Verdicts, played: Played) -> list[Doubt]:
    """Return the guesses that leave a pod's nodes as they are, and still bear on which of them it gets."""
    cluster = played.cluster
    is_counted = any(node.spec and node.spec.count_doubt for node in cluster.nodes)
    weighed = {pod.id: _weighed_keys(admitted) for pod, admitted in played.pods}
    keys = set[str]().union(*weighed.values())
    if not is_counted and not _guessed_labels(cluster.nodes, keys, ""):
        return []
    pods = [pod for pod, _ in played.pods]
    answers = unless_errors(verdicts.of(cluster, pods, checks=["affinity"]))
    reached = frozenset[str]().union(*(verdict.nodes for verdict in answers))
    specs = (node.spec for node in cluster.nodes if node.name in reached)
    doubts = list(dict.fromkeys(spec.count_doubt for spec in specs if spec and spec.count_doubt))
    for (pod, admitted), verdict in zip(played.pods, answers, strict=True):
        names = reached
        # A spread counts the domains of tainted nodes too, and by default those that the affinity allows.
        for spread in podspec.spread_constraints(admitted):
            allowed = (verdict.checks or {}).get("affinity", frozenset())
            names = names.union(cluster.by_name if spread.get("nodeAffinityPolicy") == "Ignore" else allowed)
        nodes = [node for node in cluster.nodes if node.name in names]
        doubts += _guessed_labels(nodes, weighed[pod.id], f"{pod.id} is spread or drawn by")
    return doubts


def _weighed_keys(pod: Json) -> set[str]:
    """Return the labels that a pod prefers, and those by which it stays with other pods or apart."""
    parts = [podspec.spread_constraints(pod), mapping(pod, "spec", "affinity")]
    keys = {str(parent[key]) for _, parent, key in leaves(parts) if key == "topologyKey"}
    return keys | {requirement.key for term in Demand(pod).preferences() for requirement in term}


def _unseen_gpus(scenario: Scenario, cluster: Cluster, node_sets: Mapping[str, NodeSet]) -> list[Doubt]:
    """Return a doubt for each pool that a step's set of nodes would gain or lose if it had a GPU."""
    twins = {twin.pool: twin for twin in cluster.hinted if twin.spec}
    if not twins:
        return []
    equipped = (
        replace(node, allocatable=twins[node.pool].allocatable) if node.pool in twins else node
        for node in cluster.nodes
    )
    now = Nodes(cluster, node_sets)
    then = now.on(replace(cluster, nodes=tuple(equipped)))
    wanted = [step.node_set for step in scenario.steps if step.node_set]
    moved = frozenset[str]().union(*(now.maybe(own) ^ then.maybe(own) for own in wanted))
    guesses = {pool: twins[pool].guesses[0] for pool in cluster.pools_of(moved)}
    return [
        Doubt(
            Code.GUESS, f"it matters whether the pool {pool} has GPUs, and {guess.why}", guess.at, guess.fix
        )
        for pool, guess in guesses.items()
    ]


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

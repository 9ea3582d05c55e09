"""Where the scheduler had a free choice that could have changed a later step."""

from __future__ import annotations

from placeproof.data import Json, dig, mapping, maps
from placeproof.judge.nodes import described
from placeproof.model import podspec
from placeproof.model.cluster import ZONE
from placeproof.read.formats.scenario import Scenario
from placeproof.scenario.steps import Steps
from placeproof.scenario.world import World


def passed_over(scenario: Scenario, steps: Steps) -> dict[frozenset[str], str]:
    """The kinds of node that tied with the one chosen. Nodes are alike if nothing here tells them apart."""
    nodes, world = steps.nodes(absent=True), steps.world
    sets = [steps.removed, *(nodes.maybe(step.node_set) for step in scenario.steps if step.node_set)]
    keys = sorted({ZONE, *_selected_labels(world)})
    named = {podspec.node_name(each.pod.manifest) for each in world.replicas if not each.dumped}
    kinds: dict[object, set[str]] = {}
    for name, node in nodes.cluster.by_name.items():
        traits = (
            node.pool != name and node.pool,
            name in named and name,
            node.taints,
            *sorted(node.allocatable.items()),
            *map(node.labels.get, keys),
            *(name in each for each in sets),
        )
        kinds.setdefault(traits, set()).add(name)
    ties = [(each.node, each.rivals) for each in world.replicas if len(each.rivals) > 1] + _victim_ties(world)
    lost = (
        kind for kind in kinds.values() if any(node not in kind and rivals & kind for node, rivals in ties)
    )
    return {kind: described(nodes.cluster, kind) for kind in map(frozenset, lost)}


def _selected_labels(world: World) -> set[str]:
    pods = [each.pod.manifest for each in world.replicas if not each.dumped]
    terms: list[Json] = [term for pod in pods for term in podspec.required_terms(pod)]
    for volume in world.session.objects.values():
        terms += maps(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms")
    keys = {str(each.get("key")) for term in terms for each in maps(term, "matchExpressions")}
    return keys.union(*(mapping(pod, "spec", "nodeSelector") for pod in pods))


def _victim_ties(world: World) -> list[tuple[str, frozenset[str]]]:
    """A dump's pods of equal priority and age are equally good victims."""
    equals: dict[object, set[str]] = {}
    ranks = {
        each: (each.priority, str(dig(each.admitted, "status", "startTime")))
        for each in world.replicas
        if each.dumped
    }
    for replica, rank in ranks.items():
        equals.setdefault(rank, set()).add(replica.node)
    return [(each.node, frozenset(equals[rank])) for each, rank in ranks.items() if each.was_preempted]

"""Where the scheduler had a free choice that could have changed a later step."""

from __future__ import annotations

from placeproof.data import Json, dig, maps
from placeproof.model import podspec
from placeproof.model.cluster import ZONE
from placeproof.policy.scenario import Scenario
from placeproof.rules.nodes import described
from placeproof.scenario.steps import Steps
from placeproof.scenario.world import Scene


def passed_over(scenario: Scenario, steps: Steps) -> dict[frozenset[str], str]:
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

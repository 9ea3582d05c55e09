"""What Argo CD or Flux deploys to one cluster is not there for the pods that it deploys to another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from placeproof.data import fingerprint
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Cluster
from placeproof.model.objects import name_of
from placeproof.model.pod import Contribution, Pod, pods_in

HERE = ""  # the cluster that Argo CD or Flux itself runs on


def marked(cluster: Cluster, contributions: Sequence[Contribution]) -> Cluster:
    """Return a cluster that knows where its objects are deployed, if that is not the same for all."""
    if not any(map(any, (names for own in contributions for names in own.destinations.values()))):
        return cluster
    homes = frozenset[str]().union(*(pod.template.destinations for pod in pods_in(contributions)))
    by_key: dict[str, frozenset[str]] = {}
    everywhere = set()
    for own in contributions:
        for item in own.for_cluster:
            key = name_of(item) if classify(item) is Role.MAKES_NODES else fingerprint(item)
            if id(item) in own.destinations:
                by_key[key] = by_key.get(key, frozenset()) | own.destinations[id(item)]
            else:
                everywhere.add(key)
    homes = homes or frozenset([HERE])
    partial_keys = {
        key: names for key, names in by_key.items() if key not in everywhere and not names >= homes
    }
    return replace(cluster, destinations=partial_keys, homes=homes)


def of_pod(pod: Pod, cluster: Cluster) -> list[str | None]:
    """Return the clusters that a pod may be deployed to. None stands for them all, if they are alike."""
    return [*sorted(pod.template.destinations or cluster.homes)] if cluster.destinations else [None]


def only_on(name: str | None, cluster: Cluster) -> Cluster:
    """Return a cluster without what is deployed only to others than the one of this name."""
    if name is None:
        return cluster

    def is_there(key: str) -> bool:
        return key not in cluster.destinations or name in cluster.destinations[key]

    return replace(
        cluster,
        nodes=tuple(node for node in cluster.nodes if not node.spec or is_there(node.spec.name)),
        objects=tuple(item for item in cluster.objects if is_there(fingerprint(item))),
        mutators=tuple(item for item in cluster.mutators if is_there(fingerprint(item))),
        destinations={},
    )

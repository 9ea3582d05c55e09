"""What Argo CD or Flux deploys to one cluster is not there for the pods that it deploys to another."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from placeproof.data import Json, fingerprint, place
from placeproof.errors import Location
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.objects import name_of
from placeproof.model.pod import Contribution, Pod, pods_in
from placeproof.model.remarks import Effect, Remark, assumed
from placeproof.model.unread import not_judged, title

HERE = ""  # the cluster that Argo CD or Flux itself runs on
Names = frozenset[str]
_NAMESPACE = "(?<=^kubeConfig ).*/"


def marked(cluster: Cluster, own: Cluster, contributions: Sequence[Contribution]) -> Cluster:
    """Return a cluster that knows where its objects are deployed. `own` is what its own files give."""
    if not any(map(any, (names for one in contributions for names in one.destinations.values()))):
        return cluster
    deployed: dict[str, tuple[Json, Names]] = {}
    everywhere = set(map(fingerprint, (*own.objects, *own.mutators)))
    own_pools = {node.spec.name for node in (*own.nodes, *own.spare) if node.spec}
    for one in contributions:
        for item in one.for_cluster:
            is_pool = classify(item) is Role.MAKES_NODES
            key = _pool_key(name_of(item), place(item)) if is_pool else fingerprint(item)
            if id(item) not in one.destinations or (is_pool and name_of(item) in own_pools):
                everywhere.add(key)
            else:
                deployed[key] = (item, one.destinations[id(item)].union(deployed.get(key, (item, ()))[1]))
    deployed = {key: value for key, value in deployed.items() if key not in everywhere}
    homes = Names().union(*(pod.template.destinations for pod in pods_in(contributions)))
    elsewhere = {
        key: names
        for key, (_, names) in deployed.items()
        if any(_surely_lacks(home, names) for home in homes)
    }
    doubts = (doubt for one in contributions for doubt in _doubts(one, deployed.values(), homes))
    return replace(cluster, destinations=elsewhere).noting(doubts)


def _doubts(one: Contribution, deployed: Iterable[tuple[Json, Names]], homes: Names) -> Iterator[Remark]:
    """Yield a doubt for each object that is taken to be beside a workload's pods, and may not be."""
    own_homes = Names().union(*(pod.template.destinations for pod in one.pods))
    # A pod that neither Argo CD nor Flux deploys may be on any cluster that gets pods.
    possible = (homes or Names([HERE])) if any(not pod.template.destinations for pod in one.pods) else Names()
    for item, names in deployed:
        unsure = [home for home in own_homes - names if not _surely_lacks(home, names)] + list(
            possible - names
        )
        if unsure:
            cause = (
                f"{title(item)} goes to {shown(min(names))}, and is taken to be on {shown(min(unsure))} too"
            )
            fix = "Deploy the pods and this with destinations that are written alike, or ignore this object."
            could = Effect.KEEP_OFF if classify(item) is Role.MAKES_NODES else Effect.ANY
            doubt = not_judged(item, assumed(Code.OTHER_DESTINATION, cause, place(item), fix, could=could))
            yield replace(doubt, scope=replace(one.scope, is_isolated=True))


def _surely_lacks(home: str, names: Names) -> bool:
    """Return whether a cluster is none of some others. A name may stand for an address, or for `HERE`."""
    forms = {home.partition(" ")[0]}
    if home == HERE:
        forms = {"server", "kubeConfig"}
    elif forms != {"name"}:
        forms.add(HERE)
    # Two kubeconfigs of one name, in two namespaces, may be copies of each other.
    others = {re.sub(_NAMESPACE, "", name) for name in names}
    return re.sub(_NAMESPACE, "", home) not in others and all(
        name.partition(" ")[0] in forms for name in names
    )


def shown(name: str) -> str:
    return f"the cluster {name.partition(' ')[2] or 'in-cluster'}"


def _pool_key(name: str, at: Location) -> str:
    return f"{at.file} {name}"


def of_pod(pod: Pod, cluster: Cluster) -> list[str | None]:
    """Return the clusters that a pod is deployed to. None stands for one that has every object."""
    return (
        [*sorted(pod.template.destinations)] if cluster.destinations and pod.template.destinations else [None]
    )


def only_on(home: str | None, cluster: Cluster) -> Cluster:
    """Return a cluster without what is surely deployed only to others than `home`."""

    def is_there(key: str) -> bool:
        return (
            home is None
            or key not in cluster.destinations
            or not _surely_lacks(home, cluster.destinations[key])
        )

    if not cluster.destinations:
        return cluster
    return replace(
        cluster,
        nodes=tuple(
            own for own in cluster.nodes if not own.spec or is_there(_pool_key(own.spec.name, own.spec.at))
        ),
        objects=tuple(item for item in cluster.objects if is_there(fingerprint(item))),
        mutators=tuple(item for item in cluster.mutators if is_there(fingerprint(item))),
        destinations={},
    )

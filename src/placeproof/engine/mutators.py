"""Sorts the objects that can change a pod into those that are applied and those that are reported."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from placeproof.model import parameters
from placeproof.model.cluster import Cluster
from placeproof.model.mutator_kinds import unapplied
from placeproof.model.pod import Gap, Pod


def with_config_maps(cluster: Cluster, pods: Iterable[Pod]) -> Cluster:
    """Count the ConfigMaps that policies read among the cluster's mutators."""
    shared = {id(own): own for pod in pods for own in (pod.mutators, pod.objects)}
    policies = [*cluster.mutators, *cluster.objects, *(item for own in shared.values() for item in own)]
    read = parameters.config_maps_read_by(policies, cluster.others)
    if not read:
        return cluster
    moved = set(map(id, read))
    others = tuple(item for item in cluster.others if id(item) not in moved)
    return replace(cluster, mutators=(*cluster.mutators, *read), others=others)


def report_unsupported(cluster: Cluster, pods: Iterable[Pod]) -> tuple[Cluster, list[Gap]]:
    """Record the cluster's and the workloads' mutators that cannot be applied."""
    holders = {(pod.workload, pod.variant, pod.interruptible, id(pod.mutators)): pod for pod in pods}
    gaps = (
        Gap(pod.workload, pod.variant, pod.interruptible, record)
        for pod in holders.values()
        for record in unapplied(pod.mutators)
    )
    return replace(cluster, unread=(*cluster.unread, *unapplied(cluster.mutators))), list(dict.fromkeys(gaps))

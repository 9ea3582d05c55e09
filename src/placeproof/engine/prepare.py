"""Gives a cluster the nodes that its provisioners would start for some pods."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from placeproof.model.cluster import Cluster
from placeproof.model.demands import Demand, Term
from placeproof.model.pod import Gap, Pod
from placeproof.model.unread import unreadable
from placeproof.read.nodes import provisioned


def with_nodes_for(cluster: Cluster, demands: Iterable[Demand], selectors: Iterable[Term]) -> Cluster:
    """`selectors` are those in the rules' sets of nodes."""
    return replace(provisioned.add_provisionable_nodes(cluster, demands, selectors), prepared=True)


def add_workload_pools(cluster: Cluster, pods: Iterable[Pod]) -> tuple[Cluster, list[Gap]]:
    """Deal with the objects that make nodes among the workloads' manifests. None can be read yet."""
    gaps = (
        Gap(pod.workload, pod.variant, pod.interruptible, record)
        for pod in pods
        for item in pod.node_makers
        if (record := unreadable(item))
    )
    return cluster, list(dict.fromkeys(gaps))

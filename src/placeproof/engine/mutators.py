"""Objects that can change a pod on its way to the scheduler."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from placeproof.model.cluster import Cluster
from placeproof.model.pod import Gap, Pod
from placeproof.model.unread import unreadable


def report_unsupported(cluster: Cluster, pods: Iterable[Pod]) -> tuple[Cluster, list[Gap]]:
    """Record the cluster's and the workloads' mutators that cannot be applied."""
    unread = filter(None, map(unreadable, cluster.mutators))
    gaps = (
        Gap(pod.workload, pod.variant, pod.interruptible, record)
        for pod in pods
        for item in pod.mutators
        if (record := unreadable(item))
    )
    return replace(cluster, unread=(*cluster.unread, *unread)), list(dict.fromkeys(gaps))

"""What stands between a workload and the scheduler, in one cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from placeproof.data import Json, mapping
from placeproof.model.cluster import Cluster
from placeproof.model.objects import namespace_of
from placeproof.probe.instance import Ref


@dataclass(frozen=True)
class Setup:
    cluster: Cluster
    objects: Mapping[Ref, Json]  # all that are applied: the cluster's and the workload's

    def namespace_labels(self, item: Json) -> Json:
        """Return the labels of an object's namespace, with the one that the API server gives them all."""
        name = namespace_of(item)
        own = mapping(self.objects.get(("Namespace", "", name)), "metadata", "labels")
        return {**own, "kubernetes.io/metadata.name": name}

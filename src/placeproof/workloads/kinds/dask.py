"""Pods as the Dask operator makes them. Each role's spec is used as written, and inherits nothing."""

from __future__ import annotations

from placeproof.data import Json, Map, dig, place
from placeproof.gitops.context import Context
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.shapes import count
from placeproof.model.template import Rendered, Template, pod_from
from placeproof.workloads.kinds import fields
from placeproof.workloads.kinds.paths import role_at

_COMPONENTS = {"scheduler": "scheduler", "worker": "worker", "runner": "job-runner"}


def render(item: Json, context: Context) -> Rendered:
    context.account.advice = "Move it to the spec of each role, as in worker.spec."
    return _Builder(item, context).render()


class _Builder:
    def __init__(self, item: Json, context: Context) -> None:
        self._item = item
        self._context = context
        self._rendered = Rendered()
        self._cluster_name = name_of(item)
        self._group_name = f"{self._cluster_name}-default"

    def render(self) -> Rendered:
        item = self._item
        spec = fields.required(item, "spec")
        if item["kind"] == "DaskCluster":
            self._add_cluster(spec, "spec", [item])
        elif item["kind"] == "DaskJob":
            cluster = fields.required(spec, "cluster")
            self._add_cluster(fields.required(cluster, "spec"), "spec.cluster.spec", [item, cluster])
            self._add("runner", fields.required(spec, "job"), "spec.job", [item])
        else:
            self._cluster_name = fields.text_at(spec, "cluster")
            self._group_name = name_of(item)
            self._add("worker", fields.required(spec, "worker"), "spec.worker", [item])
        return self._rendered

    def _add_cluster(self, spec: Json, path: str, parents: list[Json]) -> None:
        for role in ("scheduler", "worker"):
            self._add(role, fields.required(spec, role), f"{path}.{role}", parents)

    def _add(self, role: str, own: Json, path: str, parents: list[Json]) -> None:
        """Add the pod of one role. It gets the labels of `parents`, and then its own."""
        item = self._item
        fields.check_keys(own, ("spec", "replicas"), f"a Dask {role}", f"{role}.spec.{{key}}")
        at = place(own)
        pod = pod_from(Map({"spec": own.get("spec")}, at), item, at, suffix=role)
        for parent in (*parents, own):
            fields.inherit_metadata(pod, fields.map_at(parent, "metadata"))
        labels = {
            "dask.org/cluster-name": self._cluster_name,
            "dask.org/component": _COMPONENTS[role],
            "sidecar.istio.io/inject": "false",
        }
        is_worker = role == "worker"
        if is_worker:
            labels["dask.org/workergroup-name"] = self._group_name
        fields.add_metadata(pod, "labels", labels)
        template = Template(
            pod=pod,
            kind=item["kind"],
            name=name_of(item),
            role=role_at(path, role, self._context),
            replicas=count(own, "replicas", 1) if is_worker else 1,
            most_replicas=self._most_workers() if is_worker else 0,
            at=at,
        )
        self._rendered.templates.append(template)

    def _most_workers(self) -> int:
        """Return what a DaskAutoscaler may raise the cluster's own worker group to."""
        if self._item["kind"] == "DaskWorkerGroup":
            return 0
        for autoscaler in self._context.all_of("kubernetes.dask.org", "DaskAutoscaler"):
            is_near = namespace_of(autoscaler) == namespace_of(self._item)
            if is_near and dig(autoscaler, "spec", "cluster") == self._cluster_name:
                self._context.mark_used(autoscaler)
                return count(autoscaler["spec"], "maximum", 0)
        return 0

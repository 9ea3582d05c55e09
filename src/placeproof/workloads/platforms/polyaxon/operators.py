"""A compiled run as the object that Polyaxon hands to Kubernetes, and so to its pods."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import Json, Map, mapping, place, put
from placeproof.errors import input_error
from placeproof.model import queues
from placeproof.model.account import Account
from placeproof.model.shapes import count
from placeproof.model.template import Template, pod_from
from placeproof.workloads.kinds import builtin, kuberay, training
from placeproof.workloads.platforms.polyaxon import pod
from placeproof.workloads.platforms.polyaxon.check import is_templated, refuse_templates
from placeproof.workloads.platforms.polyaxon.compose import Compiled
from placeproof.workloads.platforms.polyaxon.shapes import ROLES

_KUBEFLOW = {"pytorchjob": "PyTorchJob", "tfjob": "TFJob", "mpijob": "MPIJob"}
_DEFAULT_PORTS = {
    ("raycluster", "head"): [6379, 8265, 10001, 8000],
    ("daskcluster", "scheduler"): [8786, 8787],
    ("daskcluster", "worker"): [8788],
}


def replicas_of(run: Json) -> dict[str, Json]:
    """Return the parts of a run that make pods, by role."""
    if run["kind"] not in ROLES:
        return {"main": run}
    fixed = {role: run[role] for role in ROLES[run["kind"]] if run.get(role) is not None}
    groups = mapping(run, "workers")
    if "head" in groups:
        raise input_error(place(groups, "head"), "a group of workers cannot be named head", "Rename it.")
    return fixed | groups


def templates(compiled: Compiled, name: str, account: Account) -> list[Template]:
    run = compiled.run
    kind = run["kind"]
    settings = compiled.settings
    if settings.get("namespace"):
        refuse_templates(settings, "namespace")
    groups = {}
    for role, replica in replicas_of(run).items():
        ports = _DEFAULT_PORTS.get((kind, role), [])
        group = groups[role] = Map(at=place(replica))
        group["template"] = pod.template(replica, kind, name, mapping(settings, "plugins"), ports)
        group["replicas"] = 1 if is_templated(replica.get("replicas")) else count(replica, "replicas", 1)
    if not groups:
        raise input_error(place(run), f"this {kind} has no role", f"Add one of: {', '.join(ROLES[kind])}.")

    def owner(api_version: str, kind: str, spec: Json) -> Json:
        metadata = {"name": name, "namespace": settings.get("namespace")}
        return Map({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}, place(run))

    if kind == "raycluster":
        return kuberay.templates(owner("ray.io/v1", "RayCluster", _ray_spec(run, groups)), account)
    if kind == "daskcluster":
        cluster = owner("kubernetes.dask.org/v1", "DaskCluster", {})
        return [_dask(cluster, role, group) for role, group in groups.items()]
    if kind in _KUBEFLOW:
        for group in groups.values():
            group["restartPolicy"] = group["template"]["spec"].get("restartPolicy", "OnFailure")
        key = training.REPLICA_SPECS[_KUBEFLOW[kind]][0]
        policy = {"schedulingPolicy": run.get("schedulingPolicy")}
        job = owner("kubeflow.org/v1", _KUBEFLOW[kind], {key: groups, "runPolicy": policy})
        return queues.owned_by(job, training.templates(job))
    groups["main"]["template"]["spec"].setdefault("restartPolicy", "Never" if kind == "job" else "Always")
    made = (
        owner("batch/v1", "Job", groups["main"])
        if kind == "job"
        else owner("apps/v1", "Deployment", groups["main"])
    )
    # This object is only as whole as its pods need, so the API server is not asked about it.
    return [replace(template, owner=None) for template in builtin.templates(made)]


def _ray_spec(run: Json, groups: dict[str, Map]) -> Json:
    if "head" not in groups:
        raise input_error(place(run), "this raycluster has no head", "Add head.")
    spec = Map({"headGroupSpec": groups["head"], "workerGroupSpecs": []}, place(run))
    del groups["head"]["replicas"]
    for name, replica in mapping(run, "workers").items():
        group = groups[name]
        group["groupName"] = name
        for key in ("minReplicas", "maxReplicas"):
            if replica.get(key) and not is_templated(replica[key]):
                put(group, replica, key)
        spec["workerGroupSpecs"].append(group)
    for key in ("enableInTreeAutoscaling", "autoscalerOptions"):
        if run.get(key):
            refuse_templates(run, key)
            put(spec, run, key)
    return spec


def _dask(cluster: Json, role: str, group: Map) -> Template:
    made = pod_from(group["template"], cluster, group.at, suffix=role)
    name = cluster["metadata"]["name"]
    made["metadata"]["labels"].update({"dask.org/cluster-name": name, "dask.org/component": role})
    return Template(
        pod=made, kind="DaskCluster", name=name, role=role, replicas=group["replicas"], at=group.at
    )

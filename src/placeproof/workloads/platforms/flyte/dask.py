"""The DaskJob that Flyte's Dask plugin makes from a task. Only its workers can be interruptible."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import Json, Map, copy, mapping, place
from placeproof.model.codes import Code
from placeproof.workloads.platforms.flyte import resources
from placeproof.workloads.platforms.flyte import task as tasks
from placeproof.workloads.platforms.flyte.accelerators import NamedAccelerator
from placeproof.workloads.platforms.flyte.task import Task

_SCHEDULER_PORTS = (8786, 8787)


def job_spec(task: Task, accelerator: NamedAccelerator | None) -> Json:
    dask = mapping(task.raw, "dask")
    steady_pod = tasks.build_for_plugin(replace(task, interruptible=False), accelerator)
    task_pod = tasks.build_for_plugin(task, accelerator)
    workers = mapping(dask, "workers")
    worker = _role(task_pod, "dask-worker", workers, task)
    worker["replicas"] = workers.get("replicas", 1)
    scheduler = _role(steady_pod, "scheduler", mapping(dask, "scheduler"), task)
    runner = _role(steady_pod, "job-runner", {}, task)
    cluster = {"metadata": task_pod["metadata"], "spec": {"scheduler": scheduler, "worker": worker}}
    return {"job": runner | {"metadata": task_pod["metadata"]}, "cluster": cluster}


def _role(pod: Json, container_name: str, own: Json, task: Task) -> Json:
    spec = copy(pod["spec"])
    container = tasks.primary_of(spec)
    container["name"] = container_name
    if container_name != "job-runner":
        spec["restartPolicy"] = "Always"
    if container_name == "scheduler":
        container["ports"] = [{"containerPort": port} for port in _SCHEDULER_PORTS]
    # A role's sizes come after the tolerations and the accelerator's terms, so they earn none.
    sizes = resources.of_role(own, task.config)
    if sizes:
        container["resources"] = sizes
    if "gpu" in mapping(sizes, "limits"):
        cause = "Flyte 2 names a Dask role's own GPU 'gpu', which Kubernetes refuses; set gpu on the task"
        task.config.note(Code.CHANGED_REQUEST, cause, place(own, "gpu"))
    return Map({"spec": spec}, task.at)

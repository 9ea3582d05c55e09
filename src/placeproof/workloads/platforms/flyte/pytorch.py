"""The PyTorchJob that Flyte's PyTorch plugin makes from a task. The master shares the task's flag."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import Json, Map, mapping, place
from placeproof.errors import input_error
from placeproof.workloads.platforms.flyte import resources
from placeproof.workloads.platforms.flyte import task as tasks
from placeproof.workloads.platforms.flyte.accelerators import NamedAccelerator
from placeproof.workloads.platforms.flyte.task import Task


def job_spec(task: Task, accelerator: NamedAccelerator | None) -> Json:
    pytorch = mapping(task.raw, "pytorch")
    workers = mapping(pytorch, "workers")
    replicas = workers.get("replicas", 1)
    if replicas == 0:
        cause = "Flyte refuses a PyTorch task with no workers"
        raise input_error(place(workers, "replicas"), cause, "Write 1 or more.")
    specs = Map(at=task.at)
    if not pytorch.get("elastic"):
        specs["Master"] = _replica(task, accelerator, mapping(pytorch, "master"), 1)
    elif "master" in pytorch:
        raise input_error(place(pytorch, "master"), "an elastic job has no master", "Remove one of the two.")
    specs["Worker"] = _replica(task, accelerator, workers, replicas)
    return {"pytorchReplicaSpecs": specs}


def _replica(task: Task, accelerator: NamedAccelerator | None, own: Json, replicas: int) -> Json:
    # A role's sizes come before the tolerations, so a GPU that only it asks for earns them.
    sized_task = replace(task, role_resources=resources.of_role(own, task.config))
    pod = tasks.build_for_plugin(sized_task, accelerator)
    tasks.primary_of(pod["spec"])["name"] = "pytorch"
    return {"replicas": replicas, "restartPolicy": "Never", "template": pod}

"""A task's pod, built in Flyte's order. The order is the point: later merges undo earlier guards."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from placeproof.data import Json, Map, copy, joined, mapping, maps, place
from placeproof.errors import Location
from placeproof.model.codes import Code
from placeproof.model.shapes import child, items
from placeproof.workloads.platforms.flyte import accelerators, resources, specs
from placeproof.workloads.platforms.flyte.accelerators import NamedAccelerator
from placeproof.workloads.platforms.flyte.config import Config
from placeproof.workloads.platforms.flyte.schema import REQUIRED

PLACEHOLDER_IMAGE = "placeproof/task"


@dataclass(frozen=True)
class Task:
    raw: Json  # the workload's `task`
    interruptible: bool
    pod_template: Json  # the `template` of its PodTemplate, or empty
    config: Config
    at: Location
    role_resources: Json = field(default_factory=dict)  # they override those of its primary container


def build(task: Task, accelerator: NamedAccelerator | None) -> Json:
    """Return the task's pod as a template: `metadata` and `spec`."""
    config = task.config
    template_spec = mapping(task.pod_template, "spec")
    spec = _as_written(task)
    if config.version.v1:
        resources.check_limits(spec, config)
        if task.raw.get("podSpec") is None:
            resources.complete(primary_of(spec), template_spec, config)
    device_settings = accelerator.settings if accelerator else {}
    gpu_name = device_settings.get("resource-name") or config.k8s["gpu-resource-name"]
    resources.override(primary_of(spec), task.role_resources, gpu_name)
    resources.resolve(spec, template_spec, gpu_name, config)
    _add_platform_settings(spec, task)
    class_spec = mapping(device_settings, "pod-template", "template", "spec")
    if class_spec:
        spec = specs.over_template(class_spec, spec, by_name=True)
    if template_spec:
        spec = specs.over_template(template_spec, spec, by_name=config.version >= (1, 15, 1))
    accelerators.apply(spec, accelerator, config)
    pod = Map({"metadata": copy(mapping(task.pod_template, "metadata")), "spec": spec}, task.at)
    if accelerator and config.version >= (2, 0, 8):
        _label_slices(pod, accelerator.partition or "")
    add_metadata(pod, config)
    return pod


def _label_slices(pod: Json, partition: str) -> None:
    """Label a pod with the number of GPU slices in a partition such as 2g.10gb."""
    match = re.fullmatch(r"(\d+)g\.\d+gb", partition)
    if match:
        child(pod["metadata"], "labels")["platform.union.ai/gpu-partition-slices"] = match[1]


def build_for_plugin(task: Task, accelerator: NamedAccelerator | None) -> Json:
    """Return the pod that a plugin such as Ray's starts from."""
    pod = build(task, accelerator)
    tolerate_extended_resources(pod["spec"], task.config)
    return pod


def primary_of(spec: Json) -> Json:
    return next(container for container in maps(spec, "containers") if container.get("name") == "primary")


def add_metadata(pod: Json, config: Config) -> None:
    for key in ("labels", "annotations"):
        specs.add_entries(child(pod, "metadata"), key, config.setting(f"default-{key}"), win=False)
    if config.version >= (2, 0, 41):
        child(pod["metadata"], "labels")["flyte.org/managed"] = "true"


def require_capacity(spec: Json, task: Task) -> None:
    """Require spot nodes for an interruptible task, and other nodes for the rest."""
    config = task.config
    if task.interruptible:
        specs.add_entries(spec, "nodeSelector", config.setting("interruptible-node-selector"), win=True)
        requirement = config.setting("interruptible-node-selector-requirement")
    else:
        requirement = config.setting("non-interruptible-node-selector-requirement")
    if requirement is not None:
        specs.require(spec, requirement, once=config.version >= (2, 0, 24))


def constrain_again(spec: Json, task: Task) -> None:
    """Add the platform's requirements to every term once more, after a plugin has merged pod specs.

    This closes the gaps that a merge opens. But it also turns the alternatives of default-affinity into
    requirements that must all hold.
    """
    affinity = task.config.setting("default-affinity")
    for term in maps(affinity, "nodeAffinity", REQUIRED, "nodeSelectorTerms"):
        for requirement in maps(term, "matchExpressions"):
            specs.require(spec, requirement, once=True)
    require_capacity(spec, task)
    for toleration in _interruptible_tolerations(task):
        specs.tolerate(spec, toleration)


def _interruptible_tolerations(task: Task) -> list[Json]:
    if not task.interruptible:
        return []
    return task.config.setting("interruptible-tolerations") or []


def _as_written(task: Task) -> Json:
    """Return the pod spec that the SDK sends."""
    config = task.config
    written = task.raw.get("podSpec")
    spec = Map(at=task.at) if written is None else specs.own(written, "podSpec")
    containers = items(spec, "containers")
    if all(container.get("name") != "primary" for container in containers):
        if containers:
            cause = "no container is named primary, so these run beside the task's own"
            config.note(Code.NO_PRIMARY, cause, place(written, "containers"))
        containers.append(Map({"name": "primary"}, task.at))
    for container in containers:
        if config.version.v1 or container is primary_of(spec):
            container["image"] = container.get("image") or PLACEHOLDER_IMAGE
    resources.declare(task.raw, primary_of(spec), config)
    return spec


def _add_platform_settings(spec: Json, task: Task) -> None:
    config = task.config
    resource_names = {
        name
        for container in spec["containers"]
        for side in ("requests", "limits")
        for name in mapping(container, "resources", side)
    }
    by_resource = config.setting("resource-tolerations") or {}
    tolerations = joined(
        *(by_resource[name] for name in by_resource if name in resource_names),
        _interruptible_tolerations(task),
        config.setting("default-tolerations") or [],
    )
    if tolerations:
        spec["tolerations"] = joined(tolerations, items(spec, "tolerations"))
    specs.add_entries(spec, "nodeSelector", config.setting("default-node-selector"), win=False)
    spec["restartPolicy"] = spec.get("restartPolicy") or "Never"
    if not spec.get("schedulerName") and config.k8s.get("scheduler-name"):
        spec["schedulerName"] = config.k8s["scheduler-name"]
    if "enable-host-networking-pod" in config.k8s:
        spec["hostNetwork"] = config.k8s["enable-host-networking-pod"]
    for owner, key, setting in (
        (spec, "affinity", "default-affinity"),
        (spec, "securityContext", "default-pod-security-context"),
        (primary_of(spec), "securityContext", "default-security-context"),
    ):
        if owner.get(key) is None and setting in config.k8s:
            owner[key] = config.setting(setting)
    require_capacity(spec, task)


def tolerate_extended_resources(spec: Json, config: Config) -> None:
    """Tolerate a taint named for each listed resource that the pod requests. Only plugins do this."""
    key = "add-tolerations-for-extended-resources"
    containers = maps(spec, "containers") + maps(spec, "initContainers")
    for name in sorted(config.k8s.get(key, ())):
        if any(name in mapping(container, "resources", "requests") for container in containers):
            toleration = {"key": name, "operator": "Exists", "effect": "NoSchedule"}
            specs.tolerate(spec, copy(toleration, at=place(config.k8s, key), note=key))

"""What naming an accelerator adds to a pod."""

from __future__ import annotations

from dataclasses import dataclass

from placeproof.data import Json, copy, mapping, maps, place
from placeproof.errors import Location, input_error
from placeproof.model.codes import Code
from placeproof.workloads.platforms.flyte import devices, specs
from placeproof.workloads.platforms.flyte.config import Config
from placeproof.workloads.platforms.flyte.schema import DEVICE_CLASS

_WHOLE = ("unpartitioned", "none")


@dataclass(frozen=True)
class NamedAccelerator:
    device: str  # as the node's label has it
    partition: str | None
    settings: Json  # the device class's fields, over the global gpu-* keys
    at: Location
    partition_at: Location


def named(owner: Json, config: Config) -> NamedAccelerator | None:
    """Return the accelerator of a task or a Ray group, if it names one."""
    name: str = owner.get("accelerator") or ""
    at = place(owner, "accelerator")
    if not name:
        if owner.get("partition"):
            cause = "a partition needs an accelerator"
            raise input_error(place(owner, "partition"), cause, "Add one, such as A100.")
        return None
    if ":" in name:
        cause = f"accelerator: {name!r} holds a count"
        raise input_error(at, cause, "Give the name here, and the count as gpu.")
    sdk_names = devices.FLYTEKIT_NAMES if config.version.v1 else devices.SDK_NAMES
    sent_name = sdk_names.get(name, name)
    device = mapping(config.k8s, "accelerator-devices").get(sent_name.upper(), sent_name)
    class_name = devices.class_of(name)
    device_class = mapping(config.k8s, "accelerator-device-classes", class_name)
    device_class = copy(device_class, note=f"device class {class_name}")
    settings = {key: device_class.get(key) or config.setting(f"gpu-{key}") for key in DEVICE_CLASS}
    return NamedAccelerator(device, owner.get("partition"), settings, at, place(owner, "partition"))


def resource_names(config: Config) -> set[str]:
    """Return the names of the resources that Flyte takes for accelerators."""
    classes = mapping(config.k8s, "accelerator-device-classes").values()
    names = {device_class.get("resource-name", "") for device_class in classes}
    return {config.k8s["gpu-resource-name"], *names} - {""}


def is_used(spec: Json, config: Config) -> bool:
    """Return whether a container of the pod has a limit for an accelerator."""
    names = resource_names(config)
    containers = maps(spec, "containers")
    return any(names & mapping(container, "resources", "limits").keys() for container in containers)


def apply(spec: Json, accelerator: NamedAccelerator | None, config: Config) -> None:
    """Require and tolerate the nodes that have the device, and its partition."""
    if accelerator is None or not is_used(spec, config):
        return
    once = config.version >= (2, 0, 24)
    settings = accelerator.settings

    def pin(key: str, value: str, at: Location, note: str) -> None:
        requirement = {"key": key, "operator": "In", "values": [value]}
        toleration = {"key": key, "operator": "Equal", "value": value, "effect": "NoSchedule"}
        specs.require(spec, copy(requirement, at=at, note=note), once=once)
        specs.tolerate(spec, copy(toleration, at=at, note=note))

    pin(settings["device-node-label"], accelerator.device, accelerator.at, "accelerator")
    label = settings["partition-size-node-label"]
    if accelerator.partition in _WHOLE:
        absent = copy(
            {"key": label, "operator": "DoesNotExist"}, at=accelerator.partition_at, note="partition"
        )
        specs.require(spec, settings["unpartitioned-node-selector-requirement"] or absent, once=once)
        if settings["unpartitioned-toleration"]:
            specs.tolerate(spec, settings["unpartitioned-toleration"])
    elif accelerator.partition:
        pin(label, accelerator.partition, accelerator.partition_at, "partition")


def note_if_unused(pod_specs: list[Json], accelerator: NamedAccelerator | None, config: Config) -> None:
    if accelerator and not any(is_used(spec, config) for spec in pod_specs):
        names = " or ".join(sorted(resource_names(config))) if config.version.v1 else "a GPU"
        config.note(
            Code.IGNORED_SETTING, f"Flyte ignores the accelerator, as no limit names {names}", accelerator.at
        )

"""What naming an accelerator adds to a pod."""

from __future__ import annotations

from dataclasses import dataclass

from placeproof.data import Json, copy, mapping, maps, place
from placeproof.errors import Location, input_error
from placeproof.model.notes import Note
from placeproof.render.sources.flyte import devices, specs
from placeproof.render.sources.flyte.config import Config
from placeproof.render.sources.flyte.schema import DEVICE_CLASS

_WHOLE = ("unpartitioned", "none")


@dataclass(frozen=True)
class Accelerator:
    device: str  # as the node's label has it
    partition: str | None
    settings: Json  # the device class's fields, over the global gpu-* keys
    at: Location
    partition_at: Location


def named(owner: Json, config: Config) -> Accelerator | None:
    """The accelerator of a task or a Ray group."""
    name: str = owner.get("accelerator") or ""
    at = place(owner, "accelerator")
    if not name:
        if owner.get("partition"):
            raise input_error(
                place(owner, "partition"), "a partition needs an accelerator", "Add one, such as A100."
            )
        return None
    if ":" in name:
        raise input_error(
            at, f"accelerator: {name!r} holds a count", "Give the name here, and the count as gpu."
        )
    sent = (devices.FLYTEKIT_NAMES if config.version.v1 else devices.SDK_NAMES).get(name, name)
    device = mapping(config.k8s, "accelerator-devices").get(sent.upper(), sent)
    kind = devices.class_of(name)
    own = copy(mapping(config.k8s, "accelerator-device-classes", kind), note=f"device class {kind}")
    settings = {key: own.get(key) or config.setting(f"gpu-{key}") for key in DEVICE_CLASS}
    return Accelerator(device, owner.get("partition"), settings, at, place(owner, "partition"))


def resource_names(config: Config) -> set[str]:
    classes = mapping(config.k8s, "accelerator-device-classes").values()
    return {config.k8s["gpu-resource-name"], *(each.get("resource-name", "") for each in classes)} - {""}


def is_used(spec: Json, config: Config) -> bool:
    limits = (mapping(container, "resources", "limits") for container in maps(spec, "containers"))
    return any(resource_names(config) & each.keys() for each in limits)


def apply(spec: Json, accelerator: Accelerator | None, config: Config) -> None:
    if accelerator is None or not is_used(spec, config):
        return
    once, settings = config.version >= (2, 0, 24), accelerator.settings

    def pin(key: str, value: str, at: Location, note: str) -> None:
        requirement = {"key": key, "operator": "In", "values": [value]}
        toleration = {"key": key, "operator": "Equal", "value": value, "effect": "NoSchedule"}
        specs.require(spec, copy(requirement, at=at, note=note), once=once)
        specs.tolerate(spec, copy(toleration, at=at, note=note))

    pin(settings["device-node-label"], accelerator.device, accelerator.at, "accelerator")
    label, at = settings["partition-size-node-label"], accelerator.partition_at
    if accelerator.partition in _WHOLE:
        absent = copy({"key": label, "operator": "DoesNotExist"}, at=at, note="partition")
        specs.require(spec, settings["unpartitioned-node-selector-requirement"] or absent, once=once)
        if settings["unpartitioned-toleration"]:
            specs.tolerate(spec, settings["unpartitioned-toleration"])
    elif accelerator.partition:
        pin(label, accelerator.partition, at, "partition")


def note_if_unused(pods: list[Json], accelerator: Accelerator | None, config: Config) -> None:
    if accelerator and not any(is_used(spec, config) for spec in pods):
        names = " or ".join(sorted(resource_names(config))) if config.version.v1 else "a GPU"
        config.notes.append(
            Note(
                "ignored-setting", f"Flyte ignores the accelerator, as no limit names {names}", accelerator.at
            )
        )

"""The configuration that a running Flyte would hold."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from placeproof.data import Json, Map, copy, mapping, place
from placeproof.errors import Location, Problems, suggest
from placeproof.model.notes import Note
from placeproof.read import objects
from placeproof.render.sources.flyte import devices, schema, values
from placeproof.render.sources.flyte import version as versions
from placeproof.render.sources.flyte.loader import Loader
from placeproof.render.sources.flyte.version import Version

_BUILT_IN = Location(note="Flyte default")
_K8S = {
    "default-cpus": "1000m",
    "default-memory": "1024Mi",
    "default-annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"},
    "gpu-resource-name": "nvidia.com/gpu",
    "gpu-device-node-label": "k8s.amazonaws.com/accelerator",
    "gpu-partition-size-node-label": "k8s.amazonaws.com/gpu-partition-size",
}
_K8S_2 = {"accelerator-devices": devices.BACKEND_NAMES, "accelerator-device-classes": devices.CLASSES}
_ADMIN = {"defaults": {"cpu": "2", "memory": "200Mi"}, "limits": {"cpu": "2", "memory": "1Gi", "gpu": "1"}}
_SINCE = {
    "add-tolerations-for-extended-resources": Version(1, 14, 0),
    "accelerator-devices": Version(2, 0, 0),
    "accelerator-device-classes": Version(2, 0, 0),
    "submissionMode": Version(2, 0, 41),
}
_MODES = ("K8sJobMode", "HTTPMode", "SidecarMode")
_RESOURCE_NAMES = {"gpu": "nvidia.com/gpu", "ephemeralStorage": "ephemeral-storage"}


@dataclass(frozen=True)
class Config:
    version: Version
    k8s: Json  # plugins.k8s
    ray: Json  # plugins.ray
    defaults: Json  # the platform's task resources, by Kubernetes' names
    limits: Json
    notes: list[Note]

    def setting(self, key: str) -> Any:
        """A copy of a plugins.k8s setting, which names that key as its origin."""
        return copy(self.k8s.get(key), note=key)


def load(source: Json, at: Location, notes: list[Note]) -> Config:
    loader = Loader(versions.read(source, at, notes), notes)
    version = loader.version
    found = values.sections(objects.inputs(source, "values"), notes)
    k8s = loader.decode(_known(found.k8s, version, notes), schema.K8S, at, "plugins.k8s")
    ray = loader.decode(_known(found.ray, version, notes), schema.RAY, at, "plugins.ray")
    sizes = loader.decode(found.resources, schema.TASK_RESOURCES, at, "task_resources")
    _check(k8s, ray, loader.problems, notes)
    loader.problems.check()
    # A bare block does not say what the platform's limits are, so none is assumed.
    if version.v1 and (sizes or found.chart is not values.BARE):
        sizes = values.overlay(copy(_ADMIN, at=_BUILT_IN), sizes)
    elif sizes and found.chart is values.BINARY:
        notes.append(Note("ignored-setting", "Flyte 2 ignores task_resources", place(sizes)))
        sizes = {}
    # A configured map replaces the built-in one whole.
    whole = copy(Map(_K8S if version.v1 else _K8S | _K8S_2), at=_BUILT_IN)
    whole.update(k8s)
    whole.places.update(k8s.places)
    return Config(version, whole, ray, _by_name(sizes, "defaults"), _by_name(sizes, "limits"), notes)


def _known(section: Json, version: Version, notes: list[Note]) -> Json:
    absent = Map()
    for key, since in _SINCE.items():
        if section.get(key) and version < since:
            notes.append(
                Note(
                    "ignored-setting",
                    f"Flyte {version} ignores {key}, which came in {since}",
                    place(section, key),
                )
            )
            absent[key] = None
    return values.overlay(section, absent)


def _check(k8s: Json, ray: Json, problems: Problems, notes: list[Note]) -> None:
    if (mode := ray.get("submissionMode")) and mode not in _MODES:
        problems.add(
            place(ray, "submissionMode"), f"submissionMode: cannot be {mode!r}", suggest(mode, _MODES)
        )
    names = mapping(k8s, "accelerator-devices")
    for name in names:
        if name != name.upper():
            cause = f"{name!r} in accelerator-devices never matches, as Flyte looks devices up in upper case"
            notes.append(Note("ignored-setting", f"{cause}", place(names, name)))
    classes = mapping(k8s, "accelerator-device-classes")
    for name in classes:
        if name not in devices.CLASSES:
            cause = f"no task has the device class {name!r}. {suggest(name, devices.CLASSES)}"
            notes.append(Note("ignored-setting", f"{cause}", place(classes, name)))


def _by_name(sizes: Json, key: str) -> Map:
    result = Map()
    for name, value in mapping(sizes, key).items():
        if name != "storage":
            result[_RESOURCE_NAMES.get(name, name)] = value
            result.places[_RESOURCE_NAMES.get(name, name)] = place(sizes[key], name)
    return result

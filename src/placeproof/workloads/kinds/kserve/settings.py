"""KServe's own configuration: its ConfigMap if that is given, else what it ships with."""

from __future__ import annotations

import json
from dataclasses import dataclass

from placeproof.data import Json, copy, dig, mapping, place
from placeproof.errors import Location, input_error
from placeproof.gitops.context import Context
from placeproof.workloads.kinds import fields

_SHIPPED_AT = Location(note="KServe default")
_SMALL = {"cpuRequest": "100m", "memoryRequest": "100Mi", "cpuLimit": "1", "memoryLimit": "1Gi"}
_SHIPPED = {
    "deploy": {"defaultDeploymentMode": "Knative"},
    "inferenceService": {
        "resource": {"cpuRequest": "1", "memoryRequest": "2Gi", "cpuLimit": "1", "memoryLimit": "2Gi"}
    },
    "storageInitializer": _SMALL | {"enableModelcar": True, "cpuModelcar": "10m", "memoryModelcar": "15Mi"},
    "agent": _SMALL,
    "localModel": {"enabled": True},  # it ships off, but whoever has written a cache may have turned it on
}
_MODES = {
    **dict.fromkeys(("Knative", "Serverless"), "Knative"),
    **dict.fromkeys(("Standard", "RawDeployment"), "Standard"),
    "ModelMesh": "ModelMesh",
}


@dataclass(frozen=True)
class Settings:
    sections: dict[str, Json]
    mode: str  # Knative, Standard or ModelMesh
    mode_is_stated: bool

    @property
    def default_resources(self) -> Json:
        return resources_in(mapping(self.sections, "inferenceService", "resource"))


def read(item: Json, context: Context) -> Settings:
    """Return the settings that apply to an InferenceService."""
    config_map = context.find("", "ConfigMap", "inferenceservice-config") or {}
    data = fields.map_at(config_map, "data")
    sections = {name: _section(data, name) for name in _SHIPPED}
    own_mode = str(dig(item, "metadata", "annotations", "serving.kserve.io/deploymentMode"))
    default_mode = _MODES.get(str(sections["deploy"].get("defaultDeploymentMode")), "Knative")
    return Settings(sections, _MODES.get(own_mode, default_mode), own_mode in _MODES or "deploy" in data)


def resources_in(section: Json) -> Json:
    """Return a container's `resources`, from keys such as cpuRequest."""
    resources: Json = copy({"requests": {}, "limits": {}}, at=place(section))
    for side, suffix in (("requests", "Request"), ("limits", "Limit")):
        for name in ("cpu", "memory"):
            if section.get(name + suffix):
                fields.put_as(resources[side], name, section, name + suffix)
    return resources


def _section(data: Json, name: str) -> Json:
    if name not in data:
        shipped: Json = copy(mapping(_SHIPPED, name), at=_SHIPPED_AT)
        return shipped
    try:
        section = json.loads(fields.text_at(data, name))
    except (ValueError, RecursionError):
        section = None
    if not isinstance(section, dict):
        cause = f"{name}: KServe expects a JSON object here"
        raise input_error(place(data, name), cause, "Check its braces, quotes and commas.")
    return copy(section, at=place(data, name))

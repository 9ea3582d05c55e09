"""Kubernetes' strategic merge patch, for pod specs and the objects around them.

Maps merge by key. A list is replaced whole, unless its Go type names a key by which its items merge.
So a patch's tolerations replace a pod's, while its containers change those of the same name.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from placeproof.data import Json, Map, Seq, copy, place, put
from placeproof.errors import input_error
from placeproof.workloads.kinds.fields import maps_at

_BY_NAME = (
    *("containers", "initContainers", "volumes", "env", "imagePullSecrets"),
    *("resourceClaims", "schedulingGates", "replicatedJobs"),
)
MERGE_KEYS = {
    **dict.fromkeys(_BY_NAME, "name"),
    "ports": "containerPort",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}


def merged(base: Json, patch: Json, merge_keys: Mapping[str, str] = MERGE_KEYS) -> Json:
    """Return a copy of `base` with the patch applied. Every part keeps its origin."""
    directive = patch.get("$patch")
    result = copy(base) if base and directive is None else Map(at=place(patch))
    if directive == "delete":
        return result
    for key, new in patch.items():
        old = result.get(key)
        if key == "$patch" or key.startswith("$setElementOrder/"):
            continue
        if key.startswith("$"):
            cause = f"the patch directive {key} is not modelled"
            raise input_error(place(patch, key), cause, "Write the patch without it.")
        if new is None:
            result.pop(key, None)
            continue
        put(result, patch, key)
        if isinstance(new, dict):
            result[key] = merged(old if isinstance(old, dict) else {}, new, merge_keys)
        elif isinstance(new, list) and isinstance(old, list) and key in merge_keys:
            result[key] = _merged_items(maps_at(base, key), maps_at(patch, key), merge_keys[key], merge_keys)
    return result


def without_unset(value: Any) -> Any:
    """Return a patch as Go writes it from a struct, which leaves out what is null or an empty list."""
    result = copy(value)
    _drop_unset(result)
    return result


def _drop_unset(value: Any) -> None:
    if isinstance(value, dict):
        for key in [key for key, inner in value.items() if inner is None or inner == []]:
            del value[key]
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            _drop_unset(inner)


def _merged_items(old: list[Json], new: list[Json], key: str, merge_keys: Mapping[str, str]) -> Seq:
    result = Seq(copy(old), place(new))
    if any(item.get("$patch") == "replace" for item in new):
        return Seq([copy(item) for item in new if "$patch" not in item], place(new))
    for item in new:
        matches = [index for index, own in enumerate(result) if own.get(key) == item.get(key)]
        if item.get("$patch") == "delete":
            result[:] = [own for index, own in enumerate(result) if index not in matches]
        elif matches:
            result[matches[0]] = merged(result[matches[0]], item, merge_keys)
        else:
            result.append(copy(item))
    return result

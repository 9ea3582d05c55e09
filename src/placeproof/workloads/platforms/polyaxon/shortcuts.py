"""The top-level keys that stand for parts of a run: container, resources, environment and the like."""

from __future__ import annotations

from typing import Any

from placeproof.data import Json, Map, place, put
from placeproof.errors import Invalid, located
from placeproof.model import quantity
from placeproof.workloads.platforms.polyaxon.patch import patch_run

_ORDER = "ports container cmd env resources environment init connections sidecars volumes"


def apply(file: Json, run: Json | None, strategy: str) -> Json | None:
    for key in _ORDER.split():
        if file.get(key) is None:
            continue
        values = Map(at=place(file, key))
        if key in ("cmd", "env"):
            values["container"] = Map(at=values.at)  # all that matters of these is that there is one
        elif key == "resources":
            values["container"] = Map({"resources": _resources(file[key])}, values.at)
        else:
            put(values, file, key)
        run = patch_run(
            run or Map({"kind": "service" if key == "ports" else "job"}, values.at), values, strategy
        )
    return run


def _resources(short: Json) -> Json:
    result = Map(at=place(short))
    for key, value in short.items():
        with located(place(short, key)):
            sides = zip(("requests", "limits"), _request_and_limit(key, value), strict=True)
        for side, amount in sides:
            if amount is not None:
                name = "nvidia.com/gpu" if key == "gpu" else key
                amounts = result.setdefault(side, Map())
                amounts[name] = amount
                amounts.places[name] = place(short, key)
    return result


def _request_and_limit(key: str, value: Any) -> tuple[Any, Any]:
    if key == "nvidia.com/gpu" or (key not in ("cpu", "memory", "gpu") and "/" not in key):
        fix = "Write cpu, memory, gpu (for nvidia.com/gpu) or a name such as google.com/tpu."
        raise Invalid(f"Polyaxon refuses the resource {key!r} here", fix)
    counted = key not in ("cpu", "memory")
    low, is_range, high = (part.strip() for part in str(value).partition(".."))
    amounts = [quantity.parse(part) for part in (low, high) if part]
    if not amounts or amounts != sorted(amounts) or amounts[0] < 0:
        raise Invalid(f"{key}: cannot be {value!r}", "Write an amount, or request..limit as in 1..2.")
    if counted and not (low + high).isdigit():
        raise Invalid(f"{key}: Polyaxon takes only whole devices, not {value!r}", "Write a whole number.")
    if counted and not is_range:  # a device's limit must equal its request
        high = low
    return low or None, high or None

"""Requests and limits: what the SDK sends, then Flyte's defaults and caps."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any

from placeproof.data import Json, Map, copy, mapping, maps, place, put
from placeproof.errors import Invalid, input_error
from placeproof.model import quantity
from placeproof.model.codes import Code
from placeproof.model.quantity import amount
from placeproof.model.remarks import Effect, assumed
from placeproof.model.shapes import child
from placeproof.workloads.platforms.flyte import accelerators
from placeproof.workloads.platforms.flyte.config import Config

_NVIDIA = "nvidia.com/gpu"
_TASK_KEYS = {"cpu": "cpu", "memory": "memory", "ephemeralStorage": "ephemeral-storage", "gpu": "gpu"}
_SIDES = ("requests", "limits")


def declare(task: Json, primary: Json, config: Config) -> None:
    """Put the task's own sizes on its primary container, as requests."""
    asked = {key: name for key, name in _TASK_KEYS.items() if amount(task.get(key))}
    if asked and config.version.v1 and primary.get("resources"):
        cause = "flytekit drops these resources, as the task has its own"
        config.note(Code.IGNORED_SETTING, cause, place(primary, "resources"))
        primary["resources"] = Map()
    for key, name in asked.items():
        requests = child(child(primary, "resources"), "requests")
        requests[name] = str(task[key])
        if isinstance(requests, Map):
            requests.places[name] = place(task, key)


def of_role(role: Json, config: Config) -> Json:
    """Return the `resources` of a Dask or PyTorch role that has sizes of its own, else an empty map."""
    requests = Map(at=place(role))
    for key, name in _TASK_KEYS.items():
        if amount(role.get(key)):
            requests[name] = str(role[key])
            requests.places[name] = place(role, key)
    if not requests:
        return {}
    container = Map({"resources": Map({"requests": requests, "limits": copy(requests)}, place(role))})
    if config.version.v1:
        _rename(container["resources"], _NVIDIA)
    if config.version >= (1, 15, 1):
        _resolve(container, {}, "gpu", config, fill=True)
    resources: Json = container["resources"]
    return resources


def override(primary: Json, role_resources: Json, gpu: str) -> None:
    """Put a role's sizes over the task's, by key. `gpu` is the name that `gpu` stands for."""
    role_resources = copy(role_resources)
    _rename(role_resources, gpu)
    for side, sizes in role_resources.items():
        resources = child(primary, "resources")
        _rename(resources, gpu)
        for name in sizes:
            put(child(resources, side), sizes, name)


def check_limits(spec: Json, config: Config) -> None:
    """Refuse a task that is above the platform's limits, as Flyte 1's admin does."""
    for container in maps(spec, "containers"):
        for name in _TASK_KEYS.values():
            if name in mapping(container, "resources", "requests"):
                _check_limit(container["resources"], name, config)


def _check_limit(resources: Json, name: str, config: Config) -> None:
    key = _NVIDIA if name == "gpu" else name
    most = config.limits.get(key)
    if not amount(most):
        return
    for side in _SIDES:
        sizes = mapping(resources, side)
        # The admin compares whole numbers, rounded up.
        if math.ceil(amount(sizes.get(name))) > math.ceil(amount(most)):
            cause = f"Flyte refuses this task: {name} {sizes[name]} is above the limit of {most}"
            fix = f"Ask for less, or raise task_resources.limits ({place(config.limits, key)})."
            raise input_error(place(sizes, name), cause, fix)


def complete(primary: Json, template: Json, config: Config) -> None:
    """Give the admin's defaults to a Flyte 1 task that has no pod spec. Its GPUs are always NVIDIA's."""
    resources = child(primary, "resources")
    requests = child(resources, "requests")
    _rename(resources, _NVIDIA)
    seed = _seed(maps(template, "containers"), primary, "") if config.version >= (1, 16) else {}
    for name in config.defaults:
        if name in requests or not amount(config.defaults[name]):
            continue
        if any(name in mapping(seed, side) for side in _SIDES):
            cause = (
                f"{name} is taken from here, but flyteadmin may first give the task "
                f"its default of {config.defaults[name]}; set {name} on the task to be sure"
            )
            config.ledger.add(assumed(Code.UNKNOWN_SIZE, cause, place(seed), could=Effect.KEEP_OFF))
        else:
            put(requests, config.defaults, name)
    for name in list(requests):
        _adjust(resources, name, None, config)


def resolve(spec: Json, template: Json, gpu: str, config: Config) -> None:
    """Fill in and cap the resources of every container.

    `template` is the spec of the task's PodTemplate, and `gpu` is the name that `gpu` stands for.
    """
    version = config.version
    seeds = template if version.v1 and version >= (1, 16) else {}
    for container in maps(spec, "containers"):
        seed = _seed(maps(seeds, "containers"), container, "")
        _resolve(container, seed, gpu, config, fill=container.get("name") == "primary")
    for container in maps(spec, "initContainers") if version >= (1, 13, 2) else ():
        seed = _seed(maps(seeds, "initContainers"), container, "-init")
        _resolve(container, seed, gpu, config, fill=version.v1 and version >= (1, 16))


def _seed(seeds: list[Json], container: Json, suffix: str) -> Json:
    """Return the resources of the template's container that a pod's container starts from."""
    for name in (container.get("name"), f"primary{suffix}", f"default{suffix}"):
        for seed in seeds:
            if seed.get("name") == name:
                return mapping(seed, "resources")
    return {}


def _resolve(container: Json, seed: Json, gpu: str, config: Config, *, fill: bool) -> None:
    resources = child(container, "resources")
    _rename(resources, gpu)
    for side in _SIDES:
        for name in mapping(seed, side):
            if name not in child(resources, side):
                put(resources[side], seed[side], name)
    present = child(resources, "requests").keys() | child(resources, "limits").keys()
    optional = present & {"ephemeral-storage", *accelerators.resource_names(config)}
    fallback = {"cpu": config.k8s["default-cpus"], "memory": config.k8s["default-memory"]}
    for name in ("cpu", "memory", *sorted(optional)):
        _adjust(resources, name, config.defaults.get(name, fallback.get(name)), config, fill=fill)


def _rename(resources: Json, gpu: str) -> None:
    for side in _SIDES:
        sizes = mapping(resources, side)
        if "gpu" in sizes:
            sizes[gpu] = sizes.pop("gpu")
            if isinstance(sizes, Map):
                sizes.places[gpu] = place(sizes, "gpu")


def _adjust(resources: Json, name: str, default: Any, config: Config, *, fill: bool = True) -> None:
    """Fill in and cap one resource. Flyte cannot tell zero from unset, and writes what is unset as zero."""
    requests = child(resources, "requests")
    limits = child(resources, "limits")
    request = requests.get(name)
    limit = limits.get(name)
    if not (_is_quantity(request) and _is_quantity(limit)):
        return  # for the API server to refuse
    if fill:
        request = _first(request, limit, default)
        limit = _first(limit, request)
    elif amount(request) and not amount(limit):
        cause = f"Flyte gives this container a {name} limit of 0, below its request; set a limit"
        config.note(Code.CHANGED_REQUEST, cause, place(requests, name))
    limit = _capped(limit, config.limits.get(name))
    granted = _capped(_capped(request, config.limits.get(name)), limit)
    if amount(granted) < amount(request):
        at = place(requests, name) if name in requests else place(limits, name)
        cause = f"Flyte lowers the {name} request from {request} to the limit, {granted}"
        config.note(Code.CHANGED_REQUEST, cause, at)
    requests[name] = str(granted or 0)
    limits[name] = str(limit or 0)


def _is_quantity(value: Any) -> bool:
    try:
        return value is None or quantity.parse(value) >= Decimal(0)
    except Invalid:
        return False


def _first(*values: Any) -> Any:
    return next(filter(amount, values), None)


def _capped(value: Any, most: Any) -> Any:
    return most if 0 < amount(most) < amount(value) else value

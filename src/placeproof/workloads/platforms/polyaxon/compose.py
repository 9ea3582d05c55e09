"""An operation, its component and its presets, down to one run."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from placeproof import limits
from placeproof.data import Json, Map, place, put
from placeproof.errors import Invalid, input_error, located, suggest
from placeproof.files import documents, files
from placeproof.model import quantity
from placeproof.workloads.platforms.polyaxon.check import conform
from placeproof.workloads.platforms.polyaxon.patch import (
    POST_MERGE,
    REPLACE,
    STRATEGIES,
    for_run,
    patch,
    patch_run,
    written_out,
)
from placeproof.workloads.platforms.polyaxon.shapes import FILE, RUNS, SETTINGS, SHORTCUTS, VERSION

_RENAMED = {"rayjob": "raycluster", "daskjob": "daskcluster"}
_ORDER = "ports container cmd env resources environment init connections sidecars volumes"


@dataclass(frozen=True)
class Compiled:
    run: Json
    settings: Json  # the keys in shapes.SETTINGS


def read(document: Json) -> Json:
    """Check one Polyaxonfile. Its runPatch stays as written until the run's kind is known."""
    file = conform(FILE, document)
    for key, known in (("kind", ("operation", "component")), ("patchStrategy", STRATEGIES)):
        if file.get(key) not in (None, *known):
            raise input_error(place(file, key), f"{key}: cannot be {file[key]!r}", suggest(file[key], known))
    run = file.get("run")
    if run is not None and "kind" in run:
        kind = str(run["kind"])
        at = place(run, "kind")
        if kind == "dag":
            raise input_error(
                at, "a Polyaxon dag is not modelled", "Give each of its operations as a workload."
            )
        if kind in _RENAMED:
            raise input_error(at, f"Polyaxon {VERSION} has no kind {kind}", f"It is now {_RENAMED[kind]}.")
        if kind not in RUNS:
            raise input_error(at, f"the run kind {kind!r} is not modelled", suggest(kind, RUNS))
        file["run"] = conform(RUNS[kind], run)
    return file


def resolve(document: Json, trail: tuple[str, ...] = ()) -> Json:
    """Read an operation or a component, and the components that it builds on."""
    file = read(document)
    remote = [key for key in ("hubRef", "urlRef", "dagRef") if file.get(key)]
    if file.get("component") is not None:
        file["component"] = resolve(file["component"], trail)
    elif remote:
        key = remote[0]
        cause = f"{key}: the component {file[key]!r} is not here to be read, and it can change placement"
        raise input_error(place(file, key), cause, "Save it to a file, and name that with pathRef.")
    elif file.get("pathRef"):
        at = place(file, "pathRef")
        path = files.beside(file["pathRef"], at)
        loaded = documents.load(path, at)
        real = os.path.realpath(path)
        if real in trail or len(trail) >= limits.NESTING:
            raise input_error(at, "pathRef: these files refer to each other without end", "Break the circle.")
        if len(loaded) != 1 or not isinstance(loaded[0], dict):
            raise input_error(at, f"{path.name} is not one Polyaxonfile", "Keep one component in it.")
        file["component"] = resolve(loaded[0], (*trail, real))
    return file


def compile_run(operation: Json, presets: list[Json], saved: list[Json]) -> Compiled:
    if operation.get("kind") == "component":
        operation = Map({"component": operation}, place(operation))
    for preset in presets:
        operation = _overlay(operation, preset)
    run, settings = _compose(operation)
    for preset in saved:
        run = run and _patched(run, preset)
        settings = patch(FILE, settings, _only(preset, SETTINGS.keys() - {"name"}), _strategy(preset))
    if run is None:
        raise input_error(place(operation), "this Polyaxonfile has no run", "Add run, component or pathRef.")
    return Compiled(run, settings)


def _overlay(operation: Json, preset: Json) -> Json:
    """Patch the operation with a -f file. The operation's own strategy later carries the sum to the run."""
    strategy = _strategy(preset)
    result = patch(FILE, operation, _only(preset, SETTINGS.keys() - {"name"} | SHORTCUTS.keys()), strategy)
    if "run" in preset:
        result["run"] = _merged_run(operation.get("run"), preset["run"], strategy, _native_run(operation))
    new = preset.get("runPatch")
    if new is None:
        return result
    old = operation.get("runPatch")
    run = _native_run(result)
    if old is not None and run is not None:
        model = RUNS[run["kind"]]
        merged = patch(model, for_run(run, old), for_run(run, new), strategy)
        result["runPatch"] = written_out(model, merged)
    elif old is None or strategy == REPLACE:
        # With no `run` to give it a kind, Polyaxon cannot merge two patches, and drops one.
        result["runPatch"] = new
    return result


def _compose(file: Json) -> tuple[Json | None, Json]:
    """Return a file's run and its settings, each built on those of its component."""
    run = None
    settings: Json = Map()
    if file.get("component") is not None:
        run, settings = _compose(file["component"])
    if "run" in file:
        run = _merged_run(run, file["run"], _strategy(file))
    return _patched(run, file), patch(FILE, settings, _only(file, set(SETTINGS)), _strategy(file))


def _patched(run: Json | None, file: Json) -> Json | None:
    run = _with_shortcuts(file, run, _strategy(file))
    return patch_run(run, file["runPatch"], _strategy(file)) if run and file.get("runPatch") else run


def _native_run(file: Json) -> Json | None:
    """Return the run before shortcuts and patches. Its roles are those that a flat -f preset reaches."""
    run = None if file.get("component") is None else _native_run(file["component"])
    if "run" not in file or (run is None and _kindless(file["run"])):
        return run
    return _merged_run(run, file["run"], _strategy(file))


def _merged_run(old: Json | None, new: Json | None, strategy: str, base: Json | None = None) -> Json | None:
    for run in (old, new):
        if _kindless(run) and base is None and (run is old or old is None):
            raise input_error(place(run), "this run has no kind", f"Add one of: {', '.join(RUNS)}.")
    if old is not None and base is not None and _kindless(old):
        old = for_run(base, old)
        old["kind"] = base["kind"]
    if new is not None and _kindless(new):
        like = base if base and (old is None or old["kind"] == base["kind"]) else old
        assert like is not None
        start = old or Map({"kind": like["kind"]}, place(new))
        return patch(RUNS[like["kind"]], start, for_run(like, new), strategy)
    if old is not None and new is not None and old["kind"] == new["kind"]:
        return patch(RUNS[old["kind"]], old, new, strategy)
    return new if old is None or strategy in (POST_MERGE, REPLACE) else old


def _kindless(run: Json | None) -> bool:
    return run is not None and "kind" not in run


def _strategy(file: Json) -> str:
    return str(file.get("patchStrategy") or POST_MERGE)


def _only(file: Json, keys: set[str]) -> Json:
    result = Map(at=place(file))
    for key in file:
        if key in keys:
            put(result, file, key)
    return result


def _with_shortcuts(file: Json, run: Json | None, strategy: str) -> Json | None:
    """The top-level keys that stand for parts of a run: container, resources, environment and the like."""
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

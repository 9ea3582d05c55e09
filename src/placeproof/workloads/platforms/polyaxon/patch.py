"""The four patch strategies. No function here changes what it is given."""

from __future__ import annotations

from typing import Any

from placeproof.data import Json, Map, copy, joined, place, put
from placeproof.errors import input_error
from placeproof.workloads.platforms.polyaxon.check import conform, field_name
from placeproof.workloads.platforms.polyaxon.shapes import (
    RAY_REPLICA,
    REPLICA,
    ROLES,
    RUNS,
    Each,
    Groups,
    Model,
)

STRATEGIES = POST_MERGE, PRE_MERGE, REPLACE, ISNULL = ("post_merge", "pre_merge", "replace", "isnull")


def patch(model: Model, base: Json, new: Json, strategy: str) -> Json:
    result = copy(base)
    for key, value in new.items():
        shape = model.fields.get(key)
        old = base.get(key)
        if old is None:
            put(result, new, key)
        elif isinstance(shape, Model):
            result[key] = patch(shape, old, value or {}, strategy)
        elif isinstance(shape, Groups):
            for name, group in old.items():  # a group that only the patch has is ignored
                result[key][name] = patch(shape.item, group, (value or {}).get(name, {}), strategy)
        elif strategy in (POST_MERGE, PRE_MERGE) and isinstance(old, dict) and isinstance(value, dict):
            result[key] = _deep_merge(old, value) if strategy == POST_MERGE else _deep_merge(value, old)
        elif strategy in (POST_MERGE, PRE_MERGE) and isinstance(old, list) and isinstance(value, list):
            first, second = (old, value) if strategy == POST_MERGE else (value, old)
            result[key] = joined(first, [item for item in second if item not in first])
        elif strategy in (POST_MERGE, REPLACE):
            put(result, new, key)
    return result


def _deep_merge(loser: Json, winner: Json) -> Json:
    """Merge two maps. Lists are replaced, which is how one preset's required affinity erases another's."""
    result = copy(loser)
    for key, value in winner.items():
        if isinstance(value, dict) and isinstance(loser.get(key), dict):
            result[key] = _deep_merge(loser[key], value)
        else:
            put(result, winner, key)
    return result


def patch_run(run: Json, values: Json, strategy: str) -> Json:
    return patch(RUNS[run["kind"]], run, for_run(run, values), strategy)


def for_run(run: Json, values: Json) -> Json:
    """Give a runPatch the shape of its run. A flat one goes to every role that the run has."""
    kind = run["kind"]
    model = RUNS[kind]
    replica = RAY_REPLICA if kind == "raycluster" else REPLICA
    if values.get("kind", kind) != kind:
        cause = f"this patch is for a {values['kind']}, and the run is a {kind}"
        raise input_error(place(values, "kind"), cause, "Remove the patch's kind.")
    flat = [key for key in values if not field_name(model, key) and field_name(replica, key)]
    if kind not in ROLES or not flat:
        return conform(model, values)
    keyed = [key for key in values if field_name(model, key) and not field_name(replica, key)]
    if keyed:
        cause = f"Polyaxon refuses a patch that has {flat[0]!r}, for every role, beside {keyed[0]!r}"
        raise input_error(place(values, flat[0]), cause, "Put it under each role, or use two presets.")
    shared = conform(replica, values)
    result = Map({role: shared for role in ROLES[kind] if run.get(role) is not None}, place(values))
    if kind == "raycluster" and (result or run.get("workers")):
        result["workers"] = Map(dict.fromkeys(run.get("workers") or (), shared), place(values))
    return result


def written_out(model: Model, merged: Json) -> Json:
    """Return a patch as Polyaxon stores it after merging two. Its nulls go, and so clear nothing."""
    result: Json = _without_nulls(model, merged)
    for key in ("init", "workers"):
        if not result.get(key):
            result.pop(key, None)
    result.pop("kind", None)
    return result


def _without_nulls(shape: Any, value: Any) -> Any:
    result = copy(value)
    if isinstance(shape, Each):
        result[:] = [_without_nulls(shape.item, item) for item in value]
    elif isinstance(shape, Model | Groups):
        for key, item in value.items():
            if item is None:
                del result[key]
            else:
                inner = shape.fields.get(key) if isinstance(shape, Model) else shape.item
                result[key] = _without_nulls(inner, item)
    return result

"""The ways in which Flyte adds to a pod spec and merges two of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

from placeproof.data import Json, Map, copy, joined, maps, place, put
from placeproof.errors import InputError, Location, input_error
from placeproof.model.account import Account
from placeproof.model.placement import POD_FIELDS, STRUCTURED
from placeproof.model.shapes import child, items
from placeproof.workloads.platforms.flyte.loader import refuse_template
from placeproof.workloads.platforms.flyte.schema import REQUIRED

# In these an empty value is a value. In a struct it means "not set".
_GO_MAPS = ("nodeSelector", "labels", "annotations", "requests", "limits")


def own(spec: Json, note: str) -> Json:
    """Return a copy of a user's pod spec, with `note` in its origins. One that is malformed is refused."""
    result = copy(spec, note=note)
    for key in ("containers", "initContainers"):
        if key in result:
            items(result, key)
    for key in ("nodeSelector", "affinity", "tolerations"):
        _refuse_templates(spec.get(key), place(spec, key), key)
    return result


def draw_on(spec: Json, account: Account) -> None:
    account.draws_on(spec)
    give_way(spec, account)


def give_way(spec: Json, account: Account) -> None:
    """A merge joins lists, so only a name or a selector can be overridden."""
    account.gives_way(spec, "nodeSelector", *(key for key in POD_FIELDS if key not in STRUCTURED))


def _refuse_templates(value: Any, at: Location, name: str) -> None:
    if isinstance(value, str):
        refuse_template(value, at, name)
    elif isinstance(value, dict):
        for key, item in value.items():
            refuse_template(key, place(value, key), name)
            _refuse_templates(item, place(value, key), name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            _refuse_templates(item, place(value, index), name)


def require(spec: Json, requirement: Json, *, once: bool) -> None:
    """Add a requirement to each term that the node affinity has so far. With `once`, none gets it twice."""
    node_affinity = child(child(spec, "affinity"), "nodeAffinity")
    terms = items(child(node_affinity, REQUIRED), "nodeSelectorTerms")
    if not terms:
        terms.append(Map(at=place(requirement)))
    for term in terms:
        expressions = items(term, "matchExpressions")
        if not (once and _holds(expressions, requirement, ("key", "operator", "values"))):
            expressions.append(copy(requirement))


def tolerate(spec: Json, toleration: Json) -> None:
    if not _holds(items(spec, "tolerations"), toleration, ("key", "operator", "value", "effect")):
        spec["tolerations"].append(copy(toleration))


def _holds(entries: Iterable[Json], wanted: Json, keys: tuple[str, ...]) -> bool:
    """Return whether an entry equals the wanted one in some keys. Empty and missing are the same."""
    return any(
        all((entry.get(key) or None) == (wanted.get(key) or None) for key in keys) for entry in entries
    )


def add_entries(parent: Json, key: str, entries: Json | None, *, win: bool) -> None:
    """Add entries to the map under a key. With `win`, they replace those that it has."""
    if not entries:
        return
    target = child(parent, key)
    for name in entries:
        if win or name not in target:
            put(target, entries, name)


def merged(base: Json, overlay: Json, name: str = "") -> Json:
    """Merge as Flyte does. Lists are joined, which turns two required affinities into alternatives."""
    result = copy(base)
    for key, new in overlay.items():
        old = base.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            result[key] = merged(old, new, key)
        elif isinstance(old, list) and isinstance(new, list):
            result[key] = joined(old, new)
        elif None not in (old, new) and (isinstance(old, dict | list) or isinstance(new, dict | list)):
            raise _type_mismatch(key, place(overlay, key), place(base, key))
        elif new or old is None or name in _GO_MAPS:
            put(result, overlay, key)
    return result


def _type_mismatch(key: str, overlay_at: Location, base_at: Location) -> InputError:
    """Return the error for two values that cannot be merged. One with no origin is Flyte's own."""
    other = base_at if any(overlay_at) and any(base_at) else "Flyte"
    cause = f"{key}: this is not of the type that {other} gives it"
    fix = "Write it as Kubernetes defines it, so that the two can be merged."
    return input_error(overlay_at if any(overlay_at) else base_at, cause, fix)


def over_template(template: Json, spec: Json, *, by_name: bool) -> Json:
    """Merge a pod spec over a template's. The template's containers only seed the pod's own."""
    result = merged(template, spec)
    for key, default in (("containers", "default"), ("initContainers", "default-init")):
        result.pop(key, None)
        for container in maps(spec, key):
            name = container.get("name")
            names: list[object] = [default]
            if name != default and (by_name or name == "primary"):
                names.append(name)
            seeds = [seed for wanted in names for seed in maps(template, key) if seed.get("name") == wanted]
            items(result, key).append(copy(reduce(merged, [*seeds, container])))
    return result


def under_overlay(spec: Json, overlay: Json) -> Json:
    """Merge an overlay over a pod spec. Its containers only change the pod's own of the same name."""
    result = merged(spec, overlay)
    for key in ("containers", "initContainers"):
        result.pop(key, None)
        for container in maps(spec, key):
            for change in maps(overlay, key):
                if change.get("name") == container.get("name"):
                    container = merged(container, change)
            items(result, key).append(copy(container))
    return result

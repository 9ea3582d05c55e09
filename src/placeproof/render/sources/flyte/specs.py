"""The ways in which Flyte adds to a pod spec and merges two of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import Any

from placeproof.data import NOWHERE, Json, Map, copy, joined, maps, place, put
from placeproof.errors import Location, input_error
from placeproof.model.template import child, items
from placeproof.render.sources.flyte.loader import refuse_template
from placeproof.render.sources.flyte.schema import REQUIRED

# In these an empty value is a value. In a struct it means "not set".
_GO_MAPS = ("nodeSelector", "labels", "annotations", "requests", "limits")


def own(spec: Json, note: str) -> Json:
    """A copy of a user's pod spec, with containers that can be told apart."""
    result = copy(spec, note=note)
    for key in ("containers", "initContainers"):
        if key in result:
            items(result, key)
    for key in ("nodeSelector", "affinity", "tolerations"):
        _refuse_templates(spec.get(key), place(spec, key), key)
    return result


def _refuse_templates(value: Any, at: Location, name: str) -> None:
    if isinstance(value, str):
        refuse_template(value, at, name)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_templates([key, item] if "{{" in str(key) else item, place(value, key), name)


def require(spec: Json, requirement: Json, *, once: bool) -> None:
    """AND a requirement into each of the alternatives that the node affinity has so far."""
    terms = items(child(child(child(spec, "affinity"), "nodeAffinity"), REQUIRED), "nodeSelectorTerms")
    if not terms:
        terms.append(Map(at=place(requirement)))
    for term in terms:
        expressions = items(term, "matchExpressions")
        if not (once and _holds(expressions, requirement, ("key", "operator", "values"))):
            expressions.append(copy(requirement))


def tolerate(spec: Json, toleration: Json) -> None:
    if not _holds(items(spec, "tolerations"), toleration, ("key", "operator", "value", "effect")):
        spec["tolerations"].append(copy(toleration))


def _holds(found: Iterable[Json], wanted: Json, keys: tuple[str, ...]) -> bool:
    return any(all((item.get(key) or None) == (wanted.get(key) or None) for key in keys) for item in found)


def add_entries(parent: Json, key: str, entries: Json | None, *, win: bool) -> None:
    for name in entries or ():
        if entries and (win or name not in child(parent, key)):
            put(child(parent, key), entries, name)


def merged(base: Json, overlay: Json, name: str = "") -> Json:
    """Flyte's merge. Lists are joined, which turns two required affinities into alternatives."""
    result = copy(base)
    for key, new in overlay.items():
        old = base.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            result[key] = merged(old, new, key)
        elif isinstance(old, list) and isinstance(new, list):
            result[key] = joined(old, new)
        elif None not in (old, new) and (isinstance(old, dict | list) or isinstance(new, dict | list)):
            at, *other = [*filter(any, [place(overlay, key), place(base, key)])] or [NOWHERE]
            cause = f"{key}: this is not of the type that {other[0] if other else 'Flyte'} gives it"
            raise input_error(at, cause, "Write it as Kubernetes defines it, so that the two can be merged.")
        elif new or old is None or name in _GO_MAPS:
            put(result, overlay, key)
    return result


def over_template(template: Json, spec: Json, *, by_name: bool) -> Json:
    """A template's containers are never added. They seed the pod's own."""
    result = merged(template, spec)
    for key, default in (("containers", "default"), ("initContainers", "default-init")):
        result.pop(key, None)
        for container in maps(spec, key):
            name = container.get("name")
            names = [default, name] if name != default and (by_name or name == "primary") else [default]
            seeds = [seed for wanted in names for seed in maps(template, key) if seed.get("name") == wanted]
            items(result, key).append(copy(reduce(merged, [*seeds, container])))
    return result


def under_overlay(spec: Json, overlay: Json) -> Json:
    """An overlay's containers are never added. They change the pod's own of the same name."""
    result = merged(spec, overlay)
    for key in ("containers", "initContainers"):
        result.pop(key, None)
        for container in maps(spec, key):
            for change in maps(overlay, key):
                if change.get("name") == container.get("name"):
                    container = merged(container, change)
            items(result, key).append(copy(container))
    return result

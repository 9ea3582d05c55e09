"""Polyaxonfiles held to their shapes: what Polyaxon would refuse is refused here, with its line."""

from __future__ import annotations

import json
import re
from functools import cache
from typing import Any

import yaml

from placeproof.data import Json, Map, Seq, copy, place, spelling
from placeproof.errors import InputError, Location, Problems, input_error, suggest
from placeproof.workloads.platforms.polyaxon.shapes import STRINGS, VERSION, Each, Groups, Model

_TYPES = {dict: "a map", list: "a list", str: "text", int: "a whole number", bool: "true or false"}


def conform(model: Model, value: Json) -> Map:
    """Return a copy in which every key has its camelCase name. Polyaxon accepts snake_case too."""
    result = Map(at=place(value))
    problems = Problems()
    for key in value:
        name = field_name(model, key)
        at = place(value, key)
        if name is None:
            cause = f"Polyaxon {VERSION} refuses the key {key!r} in {model.name}"
            problems.add(at, cause, suggest(key, model.fields))
        elif value[key] is not None or not model.kubernetes:
            with problems.gather():
                shape = model.fields.get(name, object)
                result[name] = _value(shape, value[key], key, at)
                result.places[name] = at
    problems.check()
    return result


def field_name(model: Model, key: str) -> str | None:
    if model.open or key in model.fields:
        return key
    wanted = _snake(key) if model.kubernetes else key
    return next((name for name in model.fields if _snake(name) == wanted), None)


def is_templated(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def refuse_templates(parent: Any, key: str | int) -> None:
    """Refuse a value with a template. Polyaxon fills it in from parameters that the file does not have."""
    value = parent[key]
    if is_templated(value) or is_templated(key):
        raise _templated(place(parent, key), value if is_templated(value) else key)
    if isinstance(value, dict | list):
        for inner in value if isinstance(value, dict) else range(len(value)):
            refuse_templates(value, inner)


def text(parent: Json, key: str) -> str:
    """Return a scalar as Polyaxon spells it. It uses PyYAML, for which `y` is text and 8.0 is not 8."""
    if isinstance(parent[key], str):
        return str(parent[key])
    value = parent[key] if isinstance(parent[key], dict | list) else yaml.safe_load(spelling(parent, key))
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _value(shape: Any, value: Any, key: str, at: Location) -> Any:
    if value is None or shape is object:
        return copy(value)
    wanted = _type_of(shape)
    fits = isinstance(value, wanted) and not (wanted is int and isinstance(value, bool))
    if not fits:
        if is_templated(value):
            raise _templated(at, value)
        raise input_error(at, f"{key}: expected {_TYPES[wanted]}", "Polyaxon refuses anything else here.")
    if isinstance(shape, Model):
        return conform(shape, value)
    if isinstance(shape, Each):
        # An empty item is a mistake, though an empty value is not.
        entries = (("" if item is None else item, place(value, index)) for index, item in enumerate(value))
        return Seq((_value(shape.item, item, f"an item of {key}", here) for item, here in entries), at)
    result = copy(value)
    if shape is STRINGS or isinstance(shape, Groups):
        for name, item in value.items():
            if item is None:
                raise input_error(
                    place(value, name), f"{name}: this key has no value", "Give it one, or remove it."
                )
            here = place(value, name)
            result[name] = (
                _value(shape.item, item, name, here) if isinstance(shape, Groups) else text(value, name)
            )
    return result


def _type_of(shape: Any) -> type:
    if isinstance(shape, type):
        return shape
    return list if isinstance(shape, Each) else dict


def _templated(at: Location, value: object) -> InputError:
    cause = f"the template {value!r} can change where the pod goes, and is not expanded"
    return input_error(at, cause, "Write the value itself, or set it from a preset.")


@cache
def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()

"""Checks the types of data. A field of the wrong type would be passed over, and its values lost."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from placeproof.data import NOWHERE, Json, Map, place
from placeproof.errors import InputError, Location, Problem, input_error

# A shape is str for any scalar, a map of shapes for a map, or a list that holds the shape of its items.
Shape = Any
OnText = Callable[[str, Shape, str, Location], None]


def check(
    value: Any, shape: Shape, name: str = "", at: Location = NOWHERE, on_text: OnText | None = None
) -> None:
    """Raise an InputError with each part of a value that does not have its shape. Null fits every shape."""
    problems = list(_problems(value, shape, name, at, on_text))
    if problems:
        raise InputError(*problems)


def _problems(value: Any, shape: Shape, name: str, at: Location, on_text: OnText | None) -> Iterator[Problem]:
    if value is None:
        return
    if on_text and isinstance(value, str):
        on_text(value, shape, name, at)
    if isinstance(shape, dict) and isinstance(value, dict):
        for key in shape.keys() & value.keys():
            yield from _problems(value[key], shape[key], key, place(value, key), on_text)
    elif isinstance(shape, list) and isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _problems(inner, shape[0], name, place(value, index), on_text)
    elif isinstance(shape, dict):
        yield Problem(at, f"{name}: expected a map", "Write it as key: value lines.")
    elif isinstance(shape, list):
        yield Problem(at, f"{name}: expected a list", "Start each item with '- '.")
    elif isinstance(value, dict | list):
        yield Problem(at, f"{name}: expected text", "Quote it, or write '|' and the text on the lines below.")


def child(parent: Json, key: str) -> Json:
    """Return the map under a key. It is made if it is missing."""
    if parent.get(key) is None:
        parent[key] = Map()
    if not isinstance(parent[key], dict):
        check(parent[key], {}, key, place(parent, key))
    value: Json = parent[key]
    return value


def items(parent: Json, key: str) -> list[Json]:
    """Return the list of maps under a key. It is made if it is missing."""
    if parent.get(key) is None:
        parent[key] = []
    value = parent[key]
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise input_error(place(parent, key), f"{key}: expected a list of maps", "Start each item with '- '.")
    return value


def count(parent: Json, key: str, default: int) -> int:
    """Return the whole number under a key."""
    value = parent.get(key)
    if value is None:
        return default
    if type(value) is not int or value < 0:
        cause = f"{key}: cannot be {value!r}"
        raise input_error(place(parent, key), cause, "Write a whole number, without quotes.")
    return value

"""Plain data that remembers where it came from.

Maps and lists keep their origin through `copy`, `put` and `merge`. That is how an error finds its
line, and how a rendered pod knows which file gave each toleration.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from placeproof.errors import Location

T = TypeVar("T")
Json = dict[str, Any]
NOWHERE = Location()


class Map(dict[str, Any]):
    """A dict that knows where it starts (`at`), and where each of its keys is (`places`)."""

    __slots__ = ("at", "places", "spelt")

    def __init__(self, items: Any = (), at: Location = NOWHERE) -> None:
        super().__init__(items)
        self.at = at
        self.places: dict[str, Location] = {}
        # The source text of scalars that are not strings: 1.30 is not 1.3 when it names a version.
        self.spelt: dict[str, str] = {}


class Seq(list[Any]):
    """A list that knows where it starts (`at`), and where each of its items is (`places`)."""

    __slots__ = ("at", "places")

    def __init__(self, items: Any = (), at: Location = NOWHERE) -> None:
        super().__init__(items)
        self.at = at
        self.places: dict[int, Location] = {}


def place(value: object, key: str | int | None = None) -> Location:
    """Return the origin of a map or a list, or of one of its entries."""
    if not isinstance(value, Map | Seq):
        return NOWHERE
    places: Mapping[Any, Location] = value.places
    return places.get(key, value.at)


def spelling(parent: Mapping[str, Any], key: str) -> str:
    """Return a scalar as it was written."""
    value = parent[key]
    if isinstance(value, str):
        return value
    if isinstance(parent, Map) and key in parent.spelt:
        return parent.spelt[key]
    return json.dumps(value)


def copy(value: T, *, at: Location | None = None, note: str = "") -> T:
    """Return a deep copy that keeps origins. Parts with no origin get `at`, and every origin gets `note`."""

    def origin(own: Location) -> Location:
        if at is not None and not any(own):
            own = at
        return own._replace(note=note) if note else own

    def clone(item: Any) -> Any:
        result: Any
        if isinstance(item, dict):
            result = Map(((key, clone(child)) for key, child in item.items()), origin(place(item)))
            result.spelt = dict(getattr(item, "spelt", ()))
        elif isinstance(item, list):
            result = Seq(map(clone, item), origin(place(item)))
        else:
            return item
        result.places = {key: origin(own) for key, own in getattr(item, "places", {}).items()}
        return result

    cloned: T = clone(value)
    return cloned


def put(target: Json, source: Mapping[str, Any], key: str) -> None:
    """Copy one entry, with its origin."""
    target[key] = copy(source[key])
    if isinstance(target, Map):
        target.places[key] = place(source, key)
        target.spelt.pop(key, None)
        if isinstance(source, Map) and key in source.spelt:
            target.spelt[key] = source.spelt[key]


def joined(*lists: list[Any]) -> Seq:
    """Return copies of the items of some lists in one list, each with its origin."""
    result = Seq(at=place(lists[-1]))
    for items in lists:
        for index, item in enumerate(items):
            result.places[len(result)] = place(items, index)
            result.append(copy(item))
    return result


def merge(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> Map:
    """Return one map laid over another. Maps merge, lists append, and anything else is replaced.

    A single item beside a list joins that list.
    """
    result = Map(at=place(overlay) if any(place(overlay)) else place(base))
    for key in base:
        put(result, base, key)
    for key, new in overlay.items():
        old = base.get(key)
        if new is None and isinstance(old, dict | list):
            continue
        put(result, overlay, key)
        if isinstance(old, dict) and isinstance(new, dict):
            result[key] = merge(old, new)
        elif old is not None and (isinstance(old, list) or isinstance(new, list)):
            result[key] = joined(as_list(base, key), as_list(overlay, key))
    return result


def as_list(parent: Mapping[str, Any], key: str) -> list[Any]:
    """Return an entry as a list. It may be missing, a single item, or a list."""
    value = parent.get(key)
    if isinstance(value, list):
        return value
    return Seq(() if value is None else [value], place(parent, key))


def dig(value: Any, *path: str) -> Any:
    """Return the value at a path of keys, or None where the path ends early."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def mapping(value: Any, *path: str) -> Json:
    """Return the map at a path, or an empty one. Wrong types are left for the API server to refuse."""
    inner = dig(value, *path)
    return inner if isinstance(inner, dict) else {}


def maps(value: Any, *path: str) -> list[Json]:
    """Return the maps in the list at a path."""
    items = dig(value, *path)
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, dict)]


def text_at(value: Any, *path: str) -> str:
    """Return the scalar at a path as it was written, or "" if there is none."""
    scalar = dig(value, *path)
    if scalar is None or isinstance(scalar, dict | list):
        return ""
    return spelling(dig(value, *path[:-1]), path[-1])


def texts_at(value: Any, *path: str) -> list[tuple[str, Location]]:
    """Return the texts in the list at a path, each with its origin."""
    items = as_list(mapping(value, *path[:-1]), path[-1])
    return [(item, place(items, index)) for index, item in enumerate(items) if isinstance(item, str)]


def leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Yield for each scalar the keys of the maps that lead to it, its parent, and its key or index there."""
    if not isinstance(value, dict | list):
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        inner_path = (*path, key) if isinstance(key, str) else path
        if isinstance(value[key], dict | list):
            yield from leaves(value[key], inner_path)
        else:
            yield inner_path, value, key


def plain(value: Any) -> Any:
    """Return a copy made of built-in types only, for libraries that refuse subclasses."""
    if isinstance(value, dict):
        return {key: plain(child) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [plain(child) for child in value]
    return value


def fingerprint(value: Any) -> str:
    """Return a text that is the same for equal data, whatever the order of its keys."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))

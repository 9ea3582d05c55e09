"""The one place that says what an object is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from typing import Any

from placeproof.data import Json, place
from placeproof.errors import Location
from placeproof.model import known_kinds
from placeproof.model.objects import group_of, is_applied


class Role(Enum):
    APPLIED = "is applied"
    MAKES_PODS = "makes pods"
    EXPANDS = "deploys other objects"
    CHANGES_PODS = "can change pods"
    MAKES_NODES = "makes nodes"
    REFERRED_TO = "is for other objects to refer to"
    HARMLESS = "is harmless"
    UNKNOWN = "is unknown"


_TABLES = {
    Role.MAKES_PODS: known_kinds.MAKE_PODS,
    Role.EXPANDS: known_kinds.EXPAND,
    Role.CHANGES_PODS: known_kinds.CHANGE_PODS,
    Role.MAKES_NODES: known_kinds.MAKE_NODES,
    Role.REFERRED_TO: known_kinds.REFERRED_TO,
    Role.HARMLESS: known_kinds.HARMLESS,
}
_ROLES = {
    (group, kind): role for role, table in _TABLES.items() for group, kinds in table.items() for kind in kinds
}

# A key ends with one of these, in any case and with any separator: node_selector, workerTolerations.
_FIELDS = (
    *("tolerations?", "node[-_ ]?selector(s|[-_]?terms)?", "(?<!session)(?<!session[-_])affinity", "taints"),
    *("topology[-_]?spread[-_]?constraints", "node[-_]?name", "scheduler[-_]?name"),
    *("priority[-_]?class[-_]?name", "runtime[-_]?class[-_]?name"),
)
_FIELD = f"({'|'.join(_FIELDS)})"
_PLACEMENT_KEY = re.compile(rf"{_FIELD}($|[.\[])|node\.selector\.", re.IGNORECASE)
# The same, in YAML or JSON that is held as text, in a JSON patch's path, or in Helm's --set notation.
_PLACEMENT_TEXT = re.compile(
    rf"""^[^#\n]*?({_FIELD}\\?["']?(\s*[:=](?!\s*(\[\]|\{{\}}|""|null))|\[\d)|/spec/(\S*/)?{_FIELD})""",
    re.IGNORECASE | re.MULTILINE,
)
_PLACEMENT_WORD = re.compile(_FIELD, re.IGNORECASE)
_PARAMETER = re.compile(r"[\w.-]*\b(tolerations\[\d|nodeSelector\.|affinity\.)", re.IGNORECASE)


def classify(item: Json) -> Role:
    if is_applied(item):
        return Role.APPLIED
    group = group_of(item)
    return _ROLES.get((group, item["kind"])) or _ROLES.get((group, "*"), Role.UNKNOWN)


def by_role(items: Iterable[Json]) -> defaultdict[Role, list[Json]]:
    groups: defaultdict[Role, list[Json]] = defaultdict(list)
    for item in items:
        groups[classify(item)].append(item)
    return groups


def placement_field_in(item: Json) -> tuple[str, Location] | None:
    """Return the first key of an object that holds a placement field, and where that is."""
    # A controller writes these two parts, or they only name the object.
    body = (key for key in item if key not in ("status", "metadata"))
    return next(filter(None, (_placement_field(item, key) for key in body)), None)


def _placement_field(parent: Any, key: Any, name: str = "") -> tuple[str, Location] | None:
    value = parent[key]
    name = key if isinstance(key, str) else name
    if value and isinstance(key, str) and _PLACEMENT_KEY.search(key):
        return key, place(parent, key)
    if isinstance(value, str):
        return (name, place(parent, key)) if _is_placement_text(value) else None
    if not isinstance(value, dict | list):
        return None
    keys = value if isinstance(value, dict) else range(len(value))
    return next(filter(None, (_placement_field(value, inner, name) for inner in keys)), None)


def _is_placement_text(text: str) -> bool:
    # The first search is only there to be quick on large files.
    return bool(_PLACEMENT_WORD.search(text) and (_PLACEMENT_TEXT.search(text) or _PARAMETER.match(text)))


def is_placement_key(key: str) -> bool:
    return _PLACEMENT_KEY.search(key) is not None


def speaks_of_placement(text: str) -> bool:
    return _PLACEMENT_WORD.search(text) is not None

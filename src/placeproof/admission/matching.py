"""The ways in which policies select objects."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from placeproof.data import Json, dig, mapping, maps
from placeproof.model.labels import selects
from placeproof.model.objects import group_of

_CEL_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//[^\n]*""")


def texts(parent: Any, *path: str) -> list[str]:
    """Return the list of words at a path, or an empty one."""
    value = dig(parent, *path)
    return [str(word) for word in value] if isinstance(value, list) else []


def fits_any(patterns: list[str], name: str) -> bool:
    """Return whether a name fits one of some globs. With no globs, every name fits."""
    return not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)


def plural_of(kind: str) -> str:
    word = kind.lower()
    if word.endswith("s"):
        return f"{word}es"
    return re.sub("(?<![aeiou])y$", "ie", word) + "s"


def names_resource(constraints: Json, group: str, kind: str) -> bool:
    """Return whether the resourceRules of an admission policy cover the creation of a kind."""
    return any(_covers(rule, group, kind) for rule in maps(constraints, "resourceRules"))


def constrains(constraints: Json, item: Json, namespace_labels: Json) -> bool:
    """Return whether an admission policy's matchConstraints cover an object, apart from its own labels."""
    in_namespace = selects(mapping(constraints, "namespaceSelector"), namespace_labels)
    return in_namespace and names_resource(constraints, group_of(item), item["kind"])


def expressions(value: Any) -> Iterator[str]:
    """Yield every CEL expression in a policy."""
    if isinstance(value, list):
        for inner in value:
            yield from expressions(inner)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, str) and key.lower().endswith("expression"):
                yield inner
            yield from expressions(inner)


def without_strings(expression: str) -> str:
    return _CEL_STRING.sub('""', expression)


def _covers(rule: Json, group: str, kind: str) -> bool:
    wanted = {"operations": {"CREATE"}, "apiGroups": {group}, "resources": {plural_of(kind), "*/*"}}
    return all({"*", *words} & set(texts(rule, key)) for key, words in wanted.items())

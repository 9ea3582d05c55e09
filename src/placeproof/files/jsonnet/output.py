"""Finds the objects in what a Jsonnet file gives, and a line for each."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from placeproof import limits
from placeproof.data import Json, Map, Seq, copy, dig, mapping, place, plain, text_at
from placeproof.errors import InputError, Location, input_error
from placeproof.files import documents, files, objects
from placeproof.model.classify import is_namespaced
from placeproof.model.objects import group_of
from placeproof.model.shapes import child

_WORD = re.compile(r"""'([^'\n]*)'|"([^"\n]*)"|\b(\w+)(?=\+?:)|(?://|#).*""")
_OBJECT_AS_TEXT = re.compile(r"""(?m)^["']?apiVersion["']?:""")
_OF_PERSES = ("Dashboard", "Datasource", "GlobalDatasource", "Variable", "GlobalVariable")


def parse(output: str, path: Path) -> Any:
    """Return a file's output as data with origins.

    The evaluator keeps none. So a key or a name that the file has on only one line is taken to come from it.
    """
    lines: dict[str, set[int]] = {}
    for number, line in enumerate(files.read_bytes(path).decode(errors="replace").split("\n"), 1):
        for match in _WORD.finditer(line):
            lines.setdefault(match[1] or match[2] or match[3], set()).add(number)

    def origin(word: object, otherwise: Location) -> Location:
        own = lines.get(word, ()) if isinstance(word, str) else ()
        return Location(str(path), min(own)) if len(own) == 1 else otherwise

    def located(value: Any, at: Location, depth: int) -> Any:
        if depth > limits.NESTING:
            raise RecursionError
        if isinstance(value, list):
            return Seq([located(item, at, depth + 1) for item in value], at)
        if not isinstance(value, dict):
            return value
        result = Map(at=origin(dig(value, "metadata", "name") or value.get("name"), at))
        for key, inner in value.items():
            result.places[key] = origin(key, result.at)
            result[key] = located(inner, result.places[key], depth + 1)
        return result

    start = Location(str(path), 1)
    try:
        return located(json.loads(output), start, 0)
    except RecursionError:
        cause = f"this Jsonnet gives data that is nested more than {limits.NESTING} deep"
        raise input_error(start, cause, "Flatten it.") from None


@dataclass
class Contents:
    items: list[Json] = field(default_factory=list)
    rest: Any = None  # all that lies outside the objects


def contents_of(value: Any, path: Path) -> Contents:
    """Return the objects in lists and in maps of any depth, as Tanka and kubecfg do."""
    if isinstance(value, dict) and objects.is_bare_cluster(value):
        return Contents([value])
    contents = Contents()
    at = Location(str(path), 1)
    contents.rest = _take(value, contents.items, at, is_top=True)
    environments = list(filter(_is_environment, contents.items))
    if len(environments) > 1:
        cause = "this Jsonnet gives several of Tanka's environments, which may be different clusters"
        raise input_error(at, cause, "Import each from a file of its own, and name those files.")
    if environments:
        contents.items = [item for item in contents.items if not _is_environment(item)]
        contents.rest = [contents.rest, _take(environments[0].get("data"), contents.items, at)]
    for environment in environments or _environment_beside(path):
        contents.items = objects.flatten(contents.items, at)
        namespace = text_at(environment, "spec", "namespace")
        for item in filter(is_namespaced, contents.items):
            if namespace and not mapping(item, "metadata").get("namespace"):
                child(item, "metadata")["namespace"] = namespace
    return contents


def _take(value: Any, items: list[Json], at: Location, *, is_top: bool = False) -> Any:
    """Move a value's objects to `items`, and return what is left."""
    if isinstance(value, str) and _OBJECT_AS_TEXT.search(value):  # as std.manifestYamlDoc gives
        with suppress(InputError):
            return _take(copy(plain(documents.parse(value, "")), at=at), items, at)
    if isinstance(value, list):
        return [_take(item, items, place(value)) for item in value]
    if not isinstance(value, dict):
        return value
    if _is_object(value, is_top=is_top):
        items.append(value)
        return None
    return {key: _take(value[key], items, place(value, key)) for key in value}


def _is_object(value: Json, *, is_top: bool) -> bool:
    """One that lacks its kind or its apiVersion counts, to be refused. A mere reference to one does not."""
    marks = sum(isinstance(value.get(key), str) for key in ("apiVersion", "kind"))
    if marks == 2:
        return is_top or not value.keys() <= {"apiVersion", "kind", "name", "namespace"}
    # Perses gives its dashboards a kind and metadata, and no apiVersion.
    return marks == 1 and "metadata" in value and value.get("kind") not in _OF_PERSES


def _is_environment(item: Any) -> bool:
    return dig(item, "kind") == "Environment" and "apiVersion" in item and group_of(item) == "tanka.dev"


def _environment_beside(path: Path) -> list[Json]:
    spec = path.with_name("spec.json")
    return list(filter(_is_environment, documents.load(spec))) if files.is_file(spec) else []

"""Kubernetes objects in users' files, and which kinds affect placement."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from placeproof.data import Json, as_list, copy, place
from placeproof.errors import Location, input_error
from placeproof.model.objects import APPLIED
from placeproof.read import documents, files

_SPELLINGS = {kind.lower(): kind for kind in ("Node", "NodePool", "Pod", "List", *APPLIED)}


def inputs(parent: Mapping[str, Any], key: str) -> list[Json]:
    """The maps that an entry gives: from files, folders and globs, inline, or a list of those."""
    found: list[Json] = []
    items = as_list(parent, key)
    for index, item in enumerate(items):
        at = place(items, index)
        if isinstance(item, dict):
            found.append(item)
        elif isinstance(item, str) and item:
            for path in files.expand(item, at):
                found += _maps(documents.load(path, at), Location(str(path), 1))
        else:
            raise input_error(at, f"{key}: expected a path or a map", "Name a file, a folder or a glob.")
    return found


def flatten(found: Iterable[Any], at: Location) -> list[Json]:
    """Objects with their Lists opened. Each has a kind."""
    result = []
    for item in _maps(found, at):
        kind = item.get("kind")
        if not isinstance(kind, str) or not kind or not isinstance(item.get("apiVersion"), str):
            cause = "this is not a Kubernetes object: it needs apiVersion and kind"
            raise input_error(place(item), cause, "Add them, or leave this file out.")
        _check_spelling(item, kind)
        if kind.endswith("List") and "items" in item:
            # The API server's own lists name the kind once, for all their items.
            head = {"apiVersion": item["apiVersion"], "kind": kind.removesuffix("List")}
            items = list(_maps(as_list(item, "items"), place(item)))
            result += flatten((each if "kind" in each else _headed(each, head) for each in items), at)
        else:
            result.append(item)
    return result


def are_stray(loaded: Iterable[Any]) -> bool:
    """Return whether a file's documents are something other than Kubernetes objects, such as settings.

    An object that only lacks its kind or its apiVersion is not stray. It is a mistake.
    """
    return not any(map(_resembles_object, loaded))


def are_deployable(loaded: Iterable[Any]) -> bool:
    """Return whether documents hold an object with a spec, which no kustomization has."""
    return any(isinstance(document, dict) and "spec" in document for document in loaded)


def _resembles_object(document: Any) -> bool:
    if isinstance(document, list):
        return any(map(_resembles_object, document))
    if not isinstance(document, dict):
        return False
    if str(document.get("apiVersion")).startswith("placeproof/"):
        return False
    keys = {key.lower() for key in document}
    return len(keys & {"apiversion", "kind", "metadata", "spec", "items"}) >= 2


def _check_spelling(item: Json, kind: str) -> None:
    """A kind that is not known is skipped, so `kind: node` would silently take a node out of the cluster."""
    if kind in _SPELLINGS.values():
        return
    meant = _SPELLINGS.get(re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", kind)).lower())
    if meant or not re.fullmatch(r"[A-Za-z][-A-Za-z0-9]*", kind):
        fix = f"Did you mean {meant!r}?" if meant else "A kind has only letters and digits."
        raise input_error(place(item, "kind"), f"there is no kind {kind!r}", fix)


def _headed(item: Json, head: Json) -> Json:
    result = copy(item)
    result.update(head)
    return result


def _maps(found: Iterable[Any], at: Location) -> Iterator[Json]:
    for item in found:
        if isinstance(item, list):
            yield from _maps(item, place(item))
        elif isinstance(item, dict):
            yield item
        else:
            raise input_error(at, f"expected a map, found {str(item)[:60]!r}", "Give YAML or JSON objects.")

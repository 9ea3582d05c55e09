"""Finds the Kubernetes objects in users' documents."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from placeproof.data import Json, as_list, copy, dig, mapping, place
from placeproof.errors import Location, input_error
from placeproof.files import documents, files
from placeproof.model.objects import APPLIED
from placeproof.policy.cluster import ClusterFile

_SPELLINGS = {kind.lower(): kind for kind in ("Node", "NodePool", "Pod", "List", *APPLIED)}
_CLUSTER_KEYS = {field.alias for field in ClusterFile.model_fields.values()}


def inputs(parent: Mapping[str, Any], key: str) -> list[Json]:
    """Return the maps that an entry gives: from files, folders and globs, inline, or a list of those."""
    given: list[Json] = []
    entries = as_list(parent, key)
    for index, entry in enumerate(entries):
        at = place(entries, index)
        if isinstance(entry, dict):
            given.append(entry)
        elif isinstance(entry, str) and entry:
            for path in files.expand(entry, at):
                given += _maps(documents.load(path, at), Location(str(path), 1))
        else:
            raise input_error(at, f"{key}: expected a path or a map", "Name a file, a folder or a glob.")
    return given


def flatten(loaded: Iterable[Any], at: Location) -> list[Json]:
    """Return the objects in some documents, with their Lists opened. Each has a kind and an apiVersion."""
    result = []
    for item in _maps(loaded, at):
        kind = item.get("kind")
        if not isinstance(kind, str) or not kind or not isinstance(item.get("apiVersion"), str):
            cause = "this is not a Kubernetes object: it needs apiVersion and kind"
            raise input_error(place(item), cause, "Add them, or leave this file out.")
        _check_spelling(item, kind)
        if kind.endswith("List") and "items" in item:
            members = _maps(as_list(item, "items"), place(item))
            result += flatten([_with_kind(member, item) for member in members], at)
        else:
            result.append(item)
    return result


def are_stray(loaded: Iterable[Any]) -> bool:
    """Return whether a file's documents are something other than Kubernetes objects, such as settings.

    An object that only lacks its kind or its apiVersion is not stray. It is a mistake.
    """
    return not any(map(_resembles_object, loaded))


def is_bare_cluster(document: Json) -> bool:
    """Return whether a document is one of our Clusters, though it may not say so."""
    pools = mapping(document, "pools").values()
    has_pools = bool(pools) and not any(dig(pool, "apiVersion") for pool in pools)
    is_described = has_pools or ("nodes" in document and "provider" in document)
    return is_described and document.keys() <= _CLUSTER_KEYS


def are_deployable(loaded: Iterable[Any]) -> bool:
    """Return whether documents hold an object with a spec, which no kustomization has."""
    return any(isinstance(document, dict) and "spec" in document for document in loaded)


def _resembles_object(document: Any) -> bool:
    if isinstance(document, list):
        return any(map(_resembles_object, document))
    if not isinstance(document, dict):
        return str(document).startswith("${")  # a placeholder may stand for whole objects
    if str(document.get("apiVersion")).startswith("placeproof/"):
        return False
    keys = {key.lower() for key in document}
    return len(keys & {"apiversion", "kind", "metadata", "spec", "items"}) >= 2


def _check_spelling(item: Json, kind: str) -> None:
    """Refuse a near miss of a kind. Unknown kinds are skipped, so `kind: node` would lose a node."""
    if kind in _SPELLINGS.values():
        return
    meant = _SPELLINGS.get(re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", kind)).lower())
    if meant or not re.fullmatch(r"[A-Za-z][-A-Za-z0-9]*", kind):
        fix = f"Did you mean {meant!r}?" if meant else "A kind has only letters and digits."
        raise input_error(place(item, "kind"), f"there is no kind {kind!r}", fix)


def _with_kind(member: Json, listing: Json) -> Json:
    """Return an item of a List with its kind. The API server's own lists name it once, for all items."""
    if "kind" in member:
        return member
    result = copy(member)
    result.update(apiVersion=listing["apiVersion"], kind=listing["kind"].removesuffix("List"))
    return result


def _maps(loaded: Iterable[Any], at: Location) -> Iterator[Json]:
    for item in loaded:
        if isinstance(item, list):
            yield from _maps(item, place(item))
        elif isinstance(item, dict):
            yield item
        else:
            raise input_error(at, f"expected a map, found {str(item)[:60]!r}", "Give YAML or JSON objects.")

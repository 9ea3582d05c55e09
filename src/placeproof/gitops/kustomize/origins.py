"""Origins for Kustomize's output: the line of the last patch that wrote a value, or else of its base."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from placeproof.data import Json, Map, Seq, copy, mapping, place, plain, text_at, texts_at
from placeproof.errors import InputError, Location
from placeproof.files import documents, objects
from placeproof.gitops.kustomize import patches
from placeproof.gitops.kustomize.stage import Staging

_ORIGIN = "config.kubernetes.io/origin"


def traced(built: Json, stage: Staging, folder: Path, at: Location) -> Json:
    """Return a built object with its origins, and without the annotations that were added to find them."""
    item: Json = plain(built)
    written = list(patches.applied_to(item, stage.patches))
    annotations = mapping(item, "metadata", "annotations")
    origin = documents.parse(str(annotations.pop(_ORIGIN, "")), "")
    if not annotations:
        mapping(item, "metadata").pop("annotations", None)
    bases = _bases(item, stage, Path(os.path.normpath(folder / text_at(origin[0], "path")))) if origin else []
    at = place(bases[0]) if bases else at
    result: Map = _trace(item, [*bases, *written], at)
    result.at = at
    return result


def _bases(item: Json, stage: Staging, path: Path) -> list[Json]:
    """Return the object as it is written in its file, or the generators that made it."""
    if not stage.has(path):
        made = (_generated(stage, folder, generator) for folder, generator in stage.generators)
        return [candidate for candidate in made if patches.is_version_of(candidate, item)]
    at = Location(str(stage.tree.on_disk(path)))
    # These are large, and nothing points into them.
    if item["kind"] != "CustomResourceDefinition":
        with suppress(InputError):
            written = objects.flatten(stage.documents(path), at)
            candidates = [candidate for candidate in written if patches.is_version_of(candidate, item)]
            if candidates:
                return [max(candidates, key=lambda candidate: _likeness(candidate, item))]
    return [Map(at=at)]


def _likeness(candidate: Json, item: Json) -> tuple[int, bool]:
    same_namespace = text_at(candidate, "metadata", "namespace") == text_at(item, "metadata", "namespace")
    return len(text_at(candidate, "metadata", "name")), same_namespace


def _generated(stage: Staging, folder: Path, generator: Json) -> Json:
    data = Map(at=place(generator))
    for entry, _ in texts_at(generator, "files"):
        key, _, reference = entry.rpartition("=")
        path = Path(os.path.normpath(folder / reference))
        data[key or path.name] = stage.text(path)
        data.places[key or path.name] = Location(str(stage.tree.on_disk(path)))
    item = {"kind": generator["kind"], "metadata": {"name": generator.get("name")}, "data": data}
    return copy(item, at=place(generator))


def _trace(value: Any, sources: list[Any], at: Location) -> Any:
    """Return a value with origins. `sources` are what was written at its path, the latest last."""
    if isinstance(value, dict):
        return _trace_map(value, [source for source in sources if isinstance(source, dict)], at)
    if isinstance(value, list):
        return _trace_list(value, [source for source in sources if isinstance(source, list)], at)
    return value


def _trace_map(value: Json, sources: list[Json], at: Location) -> Map:
    # A patch may have changed only a part of the map, such as one toleration's key.
    agreeing = [source for source in sources if any(source.get(key) == value[key] for key in value)]
    result = Map(at=place((agreeing or sources)[-1]) if sources else at)
    for key, inner in value.items():
        holders = [source for source in sources if key in source]
        setters = [source for source in holders if source[key] == inner]
        result.places[key] = place((setters or holders)[-1], key) if holders else result.at
        result[key] = _trace(inner, [source[key] for source in holders], result.places[key])
    return result


def _trace_list(value: list[Any], sources: list[list[Any]], at: Location) -> Seq:
    result = Seq(at=place(sources[-1]) if sources else at)
    written = [(source, index) for source in sources for index in range(len(source))]
    for position, inner in enumerate(value):
        same = [(source, index) for source, index in written if source[index] == inner]
        similar = same or [(source, index) for source, index in written if _is_part(source[index], inner)]
        result.places[position] = place(*similar[-1]) if similar else result.at
        result.append(_trace(inner, [source[index] for source, index in similar], result.places[position]))
    return result


def _is_part(written: Any, built: Any) -> bool:
    """Return whether an item of a list may have become this one."""
    if not isinstance(written, dict) or not isinstance(built, dict):
        return False
    for key in ("name", "key"):
        if key in written and key in built:
            return bool(written[key] == built[key])
    return written.keys() <= built.keys()

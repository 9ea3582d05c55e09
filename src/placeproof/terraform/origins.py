"""Finds the heredoc or the file that a document comes from, since an evaluated value does not know it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from placeproof.data import Json, Map, Seq, dig, place
from placeproof.errors import InputError, Location
from placeproof.files import documents
from placeproof.terraform.evidence import Text
from placeproof.terraform.filling import MARK
from placeproof.terraform.values import BlockInstance


def first_line(text: str, instance: BlockInstance) -> Location | None:
    """Return where a text starts."""
    lines = [line.strip() for line in text.split("\n")]
    source = _likest(set(lines) - {""}, instance.texts())
    if not source:
        return None
    own = [line.strip() for line in source.content.split("\n")]
    anchor = min((line for line in lines if line and line in source.distinct_lines), key=own.count)
    return source.at._replace(line=max(source.at.line + own.index(anchor) - lines.index(anchor), 1))


def from_decoded_file(item: Json, instance: BlockInstance) -> list[Path]:
    """Give an object the lines of the file that yamldecode has made it from, if any. Return that file."""
    manifests = [own for own in instance.texts() if f"kind: {item['kind']}" in own.distinct_lines]
    lines = {line.strip() for line in documents.dump(item).split("\n")} if manifests else set()
    source = _likest(lines - {""}, manifests)
    if not source:
        return []
    with suppress(InputError):  # a template need not be YAML
        loaded = documents.parse("\n" * (source.at.line - 1) + source.content, source.at.file)
        alike = [own for own in loaded if dig(own, "kind") == item["kind"]]
        named = [own for own in alike if dig(own, "metadata", "name") == dig(item, "metadata", "name")]
        _take_places(item, next(iter(named or alike), None))
    return [Path(source.at.file)]


def _likest(lines: set[str], sources: Iterable[Text]) -> Text | None:
    """Return the source that shares the most lines with a text, if that is enough to tell."""

    def likeness(source: Text) -> tuple[int, int]:
        return len(lines & source.distinct_lines), -len(source.distinct_lines)

    source = max(sources, key=likeness, default=None)
    enough = min(3, sum(MARK not in line for line in lines) or 1)
    return source if source and likeness(source)[0] >= enough else None


def _take_places(value: Any, source: Any) -> None:
    if isinstance(value, Map) and isinstance(source, Map):
        value.at = source.at
        for key in value.keys() & source.keys():
            value.places[key] = place(source, key)
            _take_places(value[key], source[key])
    elif isinstance(value, Seq) and isinstance(source, Seq):
        value.at = source.at
        for index, (item, written) in enumerate(zip(value, source, strict=False)):
            value.places[index] = place(source, index)
            _take_places(item, written)

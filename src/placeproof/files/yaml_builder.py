"""Builds data that knows its lines from a YAML parser's events, within the limits on input."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from placeproof import limits
from placeproof.data import Map, Seq, place, put
from placeproof.errors import Location, input_error
from placeproof.files import scalars, yaml_errors

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED_TAGS = ("int", "float", "bool", "null")
_TAGS = (*_TYPED_TAGS, "str", "binary", "timestamp", "merge", "map", "seq")
_SETTING = re.compile(r"[\w-]+(\.[\w-]+){2,}")  # such as spark.executor.memory


class Anchor(NamedTuple):
    value: Any
    size: int  # how many values it holds
    height: int  # how deeply they nest


class Builder:
    follows_standard = False  # the text is for a program in which a merge never replaces a map's own keys

    def __init__(self, text: str, name: str, *, settings_may_repeat: bool = False) -> None:
        self.repeated_settings: list[tuple[str, Location, bool]] = []  # and whether the values differ
        self._settings_may_repeat = settings_may_repeat
        self._name = name
        self._text = text
        self._next = _Loader(text).get_event
        self._lines: dict[int, Location] = {}
        self._anchors: dict[str, Anchor] = {}
        self._values = 0  # with those that aliases stand for
        self._values_from_aliases = 0
        self._deepest = 0

    def documents(self) -> list[Any]:
        """Return the documents that are not empty."""
        documents = []
        for event in self._events_until(yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                documents.append(self._value(self._next(), 0))
        return [document for document in documents if document is not None]

    def _events_until(self, end: type) -> Iterator[Any]:
        event = self._next()
        while type(event) is not end:
            yield event
            event = self._next()

    def _shown(self, word: str) -> str:
        """Return a word for a message. In a Secret, it may be a password that lacks its quotes."""
        return "…" if re.search(r"kind\W+Secret\b", self._text) else word

    def _at(self, event: Any) -> Location:
        # The values of one line share a Location, which saves much memory on a large dump.
        line = event.start_mark.line + 1
        if line not in self._lines:
            self._lines[line] = Location(self._name, line)
        return self._lines[line]

    def _value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag and event.tag != "!" and event.tag.removeprefix("tag:yaml.org,2002:") not in _TAGS:
            cause = f"unknown tag {self._shown(event.tag)!r}"
            raise input_error(self._at(event), cause, "Quote a value that starts with '!'.")
        values_before = self._values
        self._values += 1
        if type(event) is yaml.ScalarEvent:
            is_typed = event.tag.endswith(_TYPED_TAGS) if event.tag else not event.style
            value: Any = scalars.resolve(event.value) if is_typed else event.value
            height = 0
            self._values += len(event.value) // limits.VALUE_CHARACTERS
        else:
            deepest_outside = self._deepest
            self._deepest = 0
            self._descend(event, depth + 1)
            build = self._map if type(event) is yaml.MappingStartEvent else self._list
            value = build(self._at(event), depth + 1)
            height = self._deepest - depth
            self._deepest = max(deepest_outside, self._deepest)
        if event.anchor:
            self._anchors[event.anchor] = Anchor(value, self._values - values_before, height)
        return value

    def _descend(self, event: Any, depth: int) -> None:
        self._deepest = max(self._deepest, depth)
        if depth > limits.NESTING:
            raise yaml_errors.too_deep(self._at(event))

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            cause = f"the alias *{self._shown(event.anchor)} has no finished anchor before it"
            fix = "Define the anchor first, or quote a value that starts with '*'."
            raise input_error(self._at(event), cause, fix)
        anchor = self._anchors[event.anchor]
        self._descend(event, depth + anchor.height)
        self._values += anchor.size
        self._values_from_aliases += anchor.size
        if self._values_from_aliases > limits.ALIAS_VALUES:
            cause = f"aliases expand past the limit of {limits.ALIAS_VALUES:,} values"
            raise input_error(self._at(event), cause, "Use fewer aliases inside anchors.")
        return anchor.value

    def _list(self, at: Location, depth: int) -> Seq:
        result = Seq(at=at)
        for event in self._events_until(yaml.SequenceEndEvent):
            result.places[len(result)] = self._at(event)
            result.append(self._value(event, depth))
        return result

    def _map(self, at: Location, depth: int) -> Map:
        result = Map(at=at)
        merged = Map()
        for key_event in self._events_until(yaml.MappingEndEvent):
            key_at = self._at(key_event)
            key = self._value(key_event, depth)
            if type(key) is not str:
                key = _key_text(key, key_at)
            value_event = self._next()
            value = self._value(value_event, depth)
            if key == "<<" and not getattr(key_event, "style", None):
                _merge(merged, Map() if self.follows_standard else result, value, key_at)
                continue
            if key in result:
                self._repeated(result, key, value, key_at)
            result[key] = value
            result.places[key] = key_at
            if type(value) is not str and type(value_event) is yaml.ScalarEvent:
                result.spelt[key] = value_event.value
        for key in merged:
            if key not in result:
                put(result, merged, key)
        return result

    def _repeated(self, parent: Map, key: str, value: Any, at: Location) -> None:
        """Raise an InputError for a key that is given twice, unless it is a setting and those may repeat."""
        is_setting = _SETTING.fullmatch(key) and not isinstance(value, dict | list)
        if not (is_setting and self._settings_may_repeat):
            cause = f"the key {key!r} is already on line {place(parent, key).line}"
            raise input_error(at, cause, "Keep one of them. Two documents need a '---' line between them.")
        self.repeated_settings.append((key, at, parent[key] != value))


def _merge(merged: Map, own: Map, given: Any, at: Location) -> None:
    """Add to `merged` what a `<<` key gives. `own` holds the keys that are written above it."""
    sources = given if isinstance(given, list) else [given]
    if not all(isinstance(source, dict) for source in sources):
        raise input_error(at, "'<<' merges only maps", "Give it an alias of a map, or a list of those.")
    new = Map()
    for source in sources:
        for key in source:
            if key not in new:
                put(new, source, key)
    for key in new:
        earlier = own if key in own else merged
        # kubectl and Helm let a merge replace the keys above it. The YAML standard, and Polyaxon, do not.
        if earlier.get(key, new[key]) != new[key]:
            line = place(earlier, key).line
            cause = f"tools disagree on whether this merge replaces {key!r} of line {line}"
            raise input_error(at, cause, "Write one '<<', as the map's first key.")
        put(merged, new, key)


def _key_text(key: Any, at: Location) -> str:
    if isinstance(key, dict):
        raise input_error(at, f"this is {yaml_errors.TEMPLATE}", yaml_errors.RENDER_FIRST)
    if isinstance(key, list) or key is None:
        raise input_error(at, "a key must be text", "Quote the key.")
    return json.dumps(key)

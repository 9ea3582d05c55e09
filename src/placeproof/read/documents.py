"""The one YAML reader. It builds data that knows its lines, and reads JSON too."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from placeproof import limits
from placeproof.data import NOWHERE, Map, Seq, copy, place, plain, put
from placeproof.errors import InputError, Location, input_error
from placeproof.read import files, jsonish, scalars

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAGS = ("str", "int", "float", "bool", "null", "binary", "timestamp", "merge", "map", "seq")
_TEMPLATE = "an unrendered template ({{ … }})"
_RENDER = "Render the file first (a `helm:` workload does), or quote the value if it is text."
_EARLIER_SLIPS = (  # the parser may notice these only a line or two later
    (r"\s*/[/*] ", "YAML and JSON have no such comments", "Remove it, or start it with '#'."),
    (r"([^#]*[-:])? *\xa0", "this line has a no-break space", "Replace it with a plain space."),
    (r"<{7}|={7}|>{7}", "this is a merge conflict marker", "Finish the merge."),
    (r"```", "this is a Markdown code fence", "Remove it, and the one that closes it."),
)
_SLIPS = (
    (r"[ -]*\t", "a tab indents this line", "YAML is indented with spaces: replace the tab."),
    (r".*\{[{%]", f"this is {_TEMPLATE}", _RENDER),
    *_EARLIER_SLIPS,
    (
        r"[^#]*\$\{",
        "a placeholder (${…}) is not filled here",
        "Give its value under `variables`, or quote it.",
    ),
    (r"[^#]*%\{", "this is a directive (%{…}) of a Terraform template", "Render the file first."),
)


def load(path: Path, at: Location = NOWHERE) -> list[Any]:
    """A file's documents, without the empty ones. They are shared, so `copy` one to change it."""
    return parse(files.read_text(path, at), str(path))


def load_all(reference: str, at: Location = NOWHERE) -> list[Any]:
    """The documents of a file, folder or glob."""
    return [document for path in files.expand(reference, at) for document in load(path, at)]


@lru_cache(maxsize=256)
def parse(text: str, name: str) -> list[Any]:
    try:
        return _Builder(text, name).documents()
    except yaml.YAMLError as error:
        if (documents := jsonish.documents(text)) is not None:
            return [copy(document, at=Location(name)) for document in documents]
        raise _syntax_error(error, text, name) from None


def embedded(parent: Any, key: str | int) -> list[Any]:
    """Return the documents in a text that is itself a value, such as a patch or a ConfigMap's entry."""
    text = parent[key]
    at = place(parent, key)
    blank_lines = _lines_above(text, at)
    if blank_lines is not None:
        return parse("\n" * blank_lines + text, at.file)
    try:
        return [copy(plain(document), at=at) for document in parse(text, "")]
    except InputError as error:
        raise InputError(*(problem._replace(at=at) for problem in error.problems)) from None


def _lines_above(text: str, at: Location) -> int | None:
    """Return how many lines of its file come before a text, if the text is there line for line."""
    if not files.is_file(Path(at.file)):
        return None
    own = text.strip().count("\n") + 1
    lines = files.read_text(Path(at.file)).split("\n")
    is_block = 0 < at.line <= len(lines) and re.search(r"[:-] +\|[-+\d]* *(#.*)?$", lines[at.line - 1])
    is_whole_file = at.line == 0 and "\n".join(lines).strip().count("\n") + 1 == own
    return at.line if is_block or is_whole_file else None


def dump(value: Any, *, flow: bool = False) -> str:
    """YAML that `parse` and kubectl read back as the same data."""
    text: str = yaml.dump(
        value, Dumper=_Dumper, sort_keys=False, default_flow_style=flow, width=2**30, allow_unicode=True
    )
    return text.removesuffix("...\n").strip() if flow else text


class _Builder:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._text = text
        self._next = _Loader(text).get_event
        self._lines: dict[int, Location] = {}
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = self._expanded = self._deepest = 0

    def documents(self) -> list[Any]:
        found = []
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                found.append(self._value(self._next(), 0))
        return [document for document in found if document is not None]

    def _shown(self, word: str) -> str:
        """Return a word for a message. In a Secret, it may be a password that lacks its quotes."""
        return "…" if re.search(r"kind\W+Secret\b", self._text) else word

    def _at(self, event: Any) -> Location:
        line = event.start_mark.line + 1
        if (at := self._lines.get(line)) is None:
            at = self._lines[line] = Location(self._name, line)
        return at

    def _value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag and event.tag != "!" and event.tag.removeprefix("tag:yaml.org,2002:") not in _TAGS:
            raise input_error(
                self._at(event),
                f"unknown tag {self._shown(event.tag)!r}",
                "Quote a value that starts with '!'.",
            )
        before = self._values
        self._values += 1
        if type(event) is yaml.ScalarEvent:
            typed = event.tag.endswith(_TAGS[1:5]) if event.tag else not event.style
            value: Any = scalars.resolve(event.value) if typed else event.value
            height = 0
            self._values += len(event.value) // limits.VALUE_CHARACTERS
        else:
            outer, self._deepest = self._deepest, 0
            self._descend(event, depth + 1)
            build = self._map if type(event) is yaml.MappingStartEvent else self._list
            value = build(self._at(event), depth + 1)
            height, self._deepest = self._deepest - depth, max(outer, self._deepest)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before, height)
        return value

    def _descend(self, event: Any, depth: int) -> None:
        self._deepest = max(self._deepest, depth)
        if depth > limits.NESTING:
            raise _too_deep(self._at(event))

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            cause = f"the alias *{self._shown(event.anchor)} has no finished anchor before it"
            raise input_error(
                self._at(event), cause, "Define the anchor first, or quote a value that starts with '*'."
            )
        value, size, height = self._anchors[event.anchor]
        self._descend(event, depth + height)
        self._values += size
        self._expanded += size
        if self._expanded > limits.ALIAS_VALUES:
            cause = f"aliases expand past the limit of {limits.ALIAS_VALUES:,} values"
            raise input_error(self._at(event), cause, "Use fewer aliases inside anchors.")
        return value

    def _list(self, at: Location, depth: int) -> Seq:
        result = Seq(at=at)
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            result.places[len(result)] = self._at(event)
            result.append(self._value(event, depth))
        return result

    def _map(self, at: Location, depth: int) -> Map:
        result = Map(at=at)
        merged = Map()
        while type(event := self._next()) is not yaml.MappingEndEvent:
            here = self._at(event)
            key = self._value(event, depth)
            if type(key) is not str:
                key = _key_text(key, here)
            content = self._next()
            value = self._value(content, depth)
            if key == "<<" and not getattr(event, "style", None):
                _merge(merged, result, value, here)
                continue
            if key in result:
                cause = f"the key {key!r} is already on line {place(result, key).line}"
                raise input_error(
                    here, cause, "Keep one of them. Two documents need a '---' line between them."
                )
            result[key], result.places[key] = value, here
            if type(value) is not str and type(content) is yaml.ScalarEvent:
                result.spelt[key] = content.value
        for key in merged:
            if key not in result:
                put(result, merged, key)
        return result


def _merge(merged: Map, own: Map, given: Any, at: Location) -> None:
    sources, new = given if isinstance(given, list) else [given], Map()
    if not all(isinstance(source, dict) for source in sources):
        raise input_error(at, "'<<' merges only maps", "Give it an alias of a map, or a list of those.")
    for source in sources:
        for key in source:
            if key not in new:
                put(new, source, key)
    for key in new:
        earlier = own if key in own else merged
        # kubectl and Helm let a merge replace the keys above it. The YAML standard, and Polyaxon, do not.
        if earlier.get(key, new[key]) != new[key]:
            cause = (
                f"tools disagree on whether this merge replaces {key!r} of line {place(earlier, key).line}"
            )
            raise input_error(at, cause, "Write one '<<', as the map's first key.")
        put(merged, new, key)


def _too_deep(at: Location) -> InputError:
    return input_error(at, f"nesting is over the limit of {limits.NESTING} levels", "Flatten it.")


def _key_text(key: Any, at: Location) -> str:
    if isinstance(key, dict):
        raise input_error(at, f"this is {_TEMPLATE}", _RENDER)
    if isinstance(key, list) or key is None:
        raise input_error(at, "a key must be text", "Quote the key.")
    return json.dumps(key)


def _syntax_error(error: yaml.YAMLError, text: str, name: str) -> InputError:
    if isinstance(error, yaml.reader.ReaderError):
        line = text.count("\n", 0, max(text.find(chr(error.character)), 0)) + 1
        cause = f"the control character U+{error.character:04X} is not allowed"
        return input_error(
            Location(name, line), cause, "Remove it. Terminal colours and binary files have these."
        )
    lines = text.split("\n")
    marks = [getattr(error, mark, None) for mark in ("problem_mark", "context_mark")]
    numbers = [min(mark.line, len(lines) - 1) for mark in marks if mark] or [0]
    for number in (*numbers, *range(numbers[0] - 1, max(numbers[0] - 3, -1), -1)):
        for pattern, cause, fix in _SLIPS if number in numbers else _EARLIER_SLIPS:
            if re.match(pattern, lines[number]):
                return input_error(Location(name, number + 1), cause, fix)
    if "nesting depth" in str(error):  # libyaml looks ahead, and so can meet its own limit first
        return _too_deep(Location(name, numbers[0] + 1))
    start = f" (in what starts on line {numbers[-1] + 1})" if numbers[-1] != numbers[0] else ""
    cause = f"this is not valid YAML: {getattr(error, 'problem', error)}{start}"
    return input_error(
        Location(name, numbers[0] + 1), cause, "Check the indentation, quotes and brackets here."
    )


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: Any, value: str) -> Any:
    # PyYAML leaves y, n and 1e3 bare, and kubectl would read those as a boolean and a number.
    style = None if scalars.resolve(value) == value else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", value, style=style)


_Dumper.add_representer(str, _text)
_Dumper.add_representer(Map, yaml.SafeDumper.represent_dict)
_Dumper.add_representer(Seq, yaml.SafeDumper.represent_list)

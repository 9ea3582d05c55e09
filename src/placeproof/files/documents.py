"""The one YAML reader. It builds data that knows its lines, and reads JSON too.

Some JSON is not YAML: objects back to back, as jq prints them, or surrogate escapes.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from placeproof import limits
from placeproof.data import NOWHERE, Map, Seq, copy, place, plain
from placeproof.errors import InputError, Location
from placeproof.files import files, scalars, yaml_errors
from placeproof.files.yaml_builder import Builder
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Remark

_STARTS_BLOCK = re.compile(r"[:-] +\|[-+\d]* *(#.*)?$")
_START = re.compile(r"\s*(?=[{\[])")


def load(path: Path, at: Location = NOWHERE) -> list[Any]:
    """Return a file's documents, without the empty ones. They are shared, so `copy` one to change it."""
    return parse(files.read_text(path, at), str(path))


def load_all(reference: str, at: Location = NOWHERE) -> list[Any]:
    """Return the documents of a file, a folder or a glob."""
    return [document for path in files.expand(reference, at) for document in load(path, at)]


def parse(text: str, name: str) -> list[Any]:
    """Return the documents in a text. `name` is its file, for origins and errors."""
    loaded, repeated = _parse(text, name, True)  # so that a file which is read both ways is parsed once
    return _parse(text, name, False)[0] if repeated else loaded


def parse_manifests(text: str, name: str) -> tuple[list[Any], list[Remark]]:
    """Return the documents in a text, and a warning for each setting that is given two values.

    Long lists of settings, such as a sparkConf, often repeat a key, and kubectl takes the last.
    """
    loaded, repeated = _parse(text, name, True)
    remark = "is given two values; as with kubectl, the last counts"
    return loaded, [
        Caution(Code.REPEATED_KEY, f"{key} {remark}", at, "Keep one of them.")
        for key, at, differs in repeated
        if differs
    ]


@lru_cache(maxsize=256)
def _parse(
    text: str, name: str, settings_may_repeat: bool
) -> tuple[list[Any], list[tuple[str, Location, bool]]]:
    try:
        builder = Builder(text, name, settings_may_repeat=settings_may_repeat)
        return builder.documents(), builder.repeated_settings
    except yaml.YAMLError as error:
        as_json = _json_documents(text)
        if as_json is None:
            raise yaml_errors.explained(error, text, name) from None
        return [copy(document, at=Location(name)) for document in as_json], []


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
    content = files.read_text(Path(at.file))
    if at.line == 0:
        is_whole_file = content.strip().count("\n") == text.strip().count("\n")
        return 0 if is_whole_file else None
    key_line = "".join(content.split("\n")[at.line - 1 : at.line])
    return at.line if _STARTS_BLOCK.search(key_line) else None


def dump(value: Any, *, flow: bool = False) -> str:
    """Return YAML that `parse` and kubectl read back as the same data."""
    text: str = yaml.dump(
        value, Dumper=_Dumper, sort_keys=False, default_flow_style=flow, width=2**30, allow_unicode=True
    )
    return text.removesuffix("...\n").strip() if flow else text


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


def _json_documents(text: str) -> list[Any] | None:
    """Return the JSON values in a text, or None if it is not JSON either."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique)
    values = []
    end = 0
    try:
        while start := _START.match(text, end):
            document, end = decoder.raw_decode(text, start.end())
            values.append(document)
        if not values or text[end:].strip() or max(_depths(values, 0)) > limits.NESTING:
            return None
        # Python reads NaN, 1e999 and half a surrogate pair, but could not send or print them.
        json.dumps(values, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return values


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise ValueError("duplicate key")
    return result


def _depths(value: Any, depth: int) -> Iterator[int]:
    if isinstance(value, dict | list):
        yield depth
        for child in value.values() if isinstance(value, dict) else value:
            yield from _depths(child, depth + 1)

"""The key `variables` of a workload or a Cluster, and the `${name}` placeholders that it fills."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from placeproof.data import Json, Map, as_list, copy, place, put, spelling
from placeproof.errors import Location, Problems, input_error
from placeproof.files import documents, files

T = TypeVar("T")
_NAME = r"[A-Za-z_][\w.-]*?"
# ${name} and ${name:=default}. With a second dollar sign in front, it is text.
_FILLABLE = re.compile(rf"(?<!\$)\$\{{(?P<name>{_NAME})(?:(?::?=|:-)[^{{}}]*)?\}}")
# The calls with which a Terraform template puts a variable into YAML.
_CALL_START = r"(?:indent\(\s*(?P<indent>\d{1,3})\s*,\s*)?(?:(?P<encode>yamlencode|jsonencode)\(\s*)?"
_CALL = re.compile(rf"(?<!\$)\$\{{\s*{_CALL_START}(?P<name>{_NAME})[\s)]+\}}")
# Any placeholder, such as ${name,,} or Terraform's ${lookup(a, b)}.
PLACEHOLDER = re.compile(rf"\$\{{\s*{_CALL_START}(?P<name>[A-Za-z_][\w./-]*)[^{{}}\n]*\}}")


def read(parent: Mapping[str, Any], key: str = "variables") -> Map:
    """Return the variables under a key, each with its origin. Of two with one name, the later wins.

    The key holds a map, the path of a .tfvars, .env, YAML or JSON file, or a list of those.
    """
    entries = as_list(parent, key)
    variables = Map(at=place(parent, key))
    problems = Problems()
    for index, entry in enumerate(entries):
        at = place(entries, index)
        with problems.gather():
            if isinstance(entry, dict):
                given = entry
            elif isinstance(entry, str) and entry:
                given = read_file(files.beside(entry, at), at)
            else:
                fix = "Write NAME: value lines, or name a .tfvars, .env or YAML file."
                raise input_error(at, f"{key}: expected a path or a map", fix)
            for name in given:
                put(variables, given, name)
    problems.check()
    return variables


def files_of(parent: Mapping[str, Any]) -> list[Path]:
    """Return the files that a valid key `variables` names."""
    entries = as_list(parent, "variables")
    return [
        files.beside(own, place(entries, index)) for index, own in enumerate(entries) if isinstance(own, str)
    ]


def read_file(path: Path, at: Location) -> Json:
    """Return the variables in a file, whose name says its format. `at` is where the file was named."""
    text = files.read_text(path, at)
    if path.suffix.lower() == ".tfvars":
        return _tfvars(text, str(path))
    if path.suffix.lower() not in files.SUFFIXES and "env" in path.name.lower().split("."):
        return _dotenv(text, str(path))
    variables = Map(at=Location(str(path), 1))
    for document in documents.parse(text, str(path)):
        if not isinstance(document, dict):
            fix = "Write NAME: value lines. A file of NAME=value lines must end in .env or .tfvars."
            raise input_error(variables.at, "this is not a map of variables", fix)
        for name in document:
            put(variables, document, name)
    return variables


def as_text(variables: Mapping[str, Any], name: str) -> str:
    """Return a variable's value as it was written. A list or a map is given as JSON."""
    value = variables[name]
    if value is None:
        return ""
    if isinstance(value, dict | list):
        return json.dumps(value)
    return spelling(variables, name)


def fill_text(text: str, variables: Mapping[str, Any]) -> str:
    """Replace the placeholders whose names are given, and leave all others as they are."""

    def replacement(match: re.Match[str]) -> str:
        return as_text(variables, match["name"]) if match["name"] in variables else match[0]

    def result_of_call(match: re.Match[str]) -> str:
        if match["name"] not in variables:
            return match[0]
        value = json.dumps(variables[match["name"]]) if match["encode"] else as_text(variables, match["name"])
        return value.replace("\n", "\n" + " " * int(match["indent"] or 0))

    return _FILLABLE.sub(replacement, _CALL.sub(result_of_call, text)) if variables else text


def fill(value: T, variables: Mapping[str, Any]) -> T:
    """Return data with its placeholders filled, and its origins kept.

    Text that is only a placeholder takes the variable's own type.
    """

    def filled(item: Any) -> Any:
        if isinstance(item, str):
            whole = _FILLABLE.fullmatch(item)
            if whole and whole["name"] in variables:
                return copy(variables[whole["name"]])
            return fill_text(item, variables)
        if isinstance(item, list):
            item[:] = map(filled, item)
        elif isinstance(item, Map):
            entries = {fill_text(key, variables): filled(inner) for key, inner in item.items()}
            item.places = {fill_text(key, variables): at for key, at in item.places.items()}
            item.clear()
            item.update(entries)
        return item

    result: T = filled(copy(value)) if variables else value
    return result


def _dotenv(text: str, name: str) -> Map:
    from dotenv.parser import parse_stream

    variables = Map(at=Location(name, 1))
    for binding in parse_stream(io.StringIO(text)):
        source = binding.original.string
        blank_lines = source[: len(source) - len(source.lstrip())].count("\n")
        at = Location(name, binding.original.line + blank_lines)
        if binding.error or (binding.key is not None and binding.value is None):
            raise input_error(at, "this line does not set a variable", "Write NAME=value.")
        if binding.key is not None:
            # As in a shell, a line may use the variables above it.
            variables[binding.key] = fill_text(binding.value or "", variables)
            variables.places[binding.key] = at
    return variables


def _tfvars(text: str, name: str) -> Map:
    import hcl2
    from hcl2.utils import SerializationOptions
    from lark.exceptions import LarkError

    options = SerializationOptions(
        with_comments=False,
        strip_string_quotes=True,
        preserve_heredocs=False,
        preserve_scientific_notation=False,
    )
    try:
        # The parser takes only ASCII names. So other letters go through it in a code that is undone below.
        coded = re.sub(r"[^\W\x00-\x7f]", lambda match: f"_placeproof{ord(match[0])}_", text)
        written = json.dumps(hcl2.loads(coded, serialization_options=options))
        parsed = json.loads(re.sub(r"_placeproof(\d+)_", lambda match: chr(int(match[1])), written))
    except (LarkError, RuntimeError) as error:
        at = Location(name, max(getattr(error, "line", 1), 1))
        raise input_error(at, "this is not a valid .tfvars file", 'Write name = "value" lines.') from None
    variables = Map(at=Location(name, 1))
    for key, value in parsed.items():
        assignment = re.search(rf"(?m)^{re.escape(key)}\s*=", text)
        at = Location(name, text.count("\n", 0, assignment.start()) + 1 if assignment else 0)
        variables[key] = copy(value, at=at)
        variables.places[key] = at
    return variables

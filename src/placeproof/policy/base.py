"""What every format shares: strictness, line numbers, and errors in the user's terms."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from placeproof.data import NOWHERE, Json, place
from placeproof.errors import InputError, Invalid, Location, Problem, suggest
from placeproof.model import quantity
from placeproof.model.labels import Selector, Taint, parse_selector, parse_taint
from placeproof.model.nodesets import NodeSet, parse_node_set

API_VERSION = "placeproof/v1"


class Format(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, alias_generator=to_camel, defer_build=True
    )
    _raw: Json = PrivateAttr(default_factory=dict)

    @property
    def raw(self) -> Json:
        """The map as it was read, with its origins."""
        return self._raw

    def at(self, key: str | None = None) -> Location:
        return place(self._raw, key)

    @model_validator(mode="wrap")
    @classmethod
    def _remember(cls, data: Any, handler: Callable[[Any], Self], info: ValidationInfo) -> Self:
        if info.context is not None:
            info.context[id(data)] = cls
        model = handler(data)
        if isinstance(data, dict):
            model._raw = data
        return model


F = TypeVar("F", bound=Format)


def validate(model: type[F], data: Any, at: Location = NOWHERE) -> F:
    """Return a model, or raise an InputError with every problem. `at` serves data that has no line."""
    models: dict[int, type[Format]] = {}
    try:
        return model.model_validate(data, context=models)
    except ValidationError as error:
        raise InputError(*(_problem(detail, data, at, models) for detail in error.errors())) from None


def _as_list(value: Any) -> Any:
    if value is None:
        raise Invalid("this key has no value", "Give it one, or remove it.")
    return value if isinstance(value, list) else [value]


def _object(value: Any) -> Any:
    if not isinstance(value, dict):
        raise Invalid(f"expected a map, found {_described(value)}", "Write it as key: value lines.")
    return value


def _quantity(value: Any) -> str:
    if quantity.parse(value) < 0:
        raise Invalid(f"{value!r} is negative", "Write a quantity of zero or more.")
    return str(value)


def _word(value: Any) -> Any:
    # A matrix option named 1 or true is a key, and so text, where it is defined.
    return json.dumps(value) if isinstance(value, int | float) else value


def json_types(*names: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(names)})


Word = Annotated[str, BeforeValidator(_word), Field(min_length=1)]
Words = Annotated[list[Word], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Object = Annotated[Json, PlainValidator(_object), json_types("object")]  # kept as read, with its origins
Quantity = Annotated[str, PlainValidator(_quantity), json_types("string", "number")]
Count = Annotated[int, Field(ge=0)]
# Read it with data.spelling: unquoted, 1.30 is the number 1.3.
Version = Annotated[Any, json_types("string", "number")]
Nodes = Annotated[NodeSet, PlainValidator(parse_node_set), json_types("string", "object", "array")]
Labels = Annotated[Selector, PlainValidator(parse_selector), json_types("string")]
Tainted = Annotated[Taint, PlainValidator(parse_taint), json_types("string", "object")]
Listed = BeforeValidator(_as_list)
# Files and inline objects, alone or in a list. `files.intake` reads them.
Inputs = Annotated[Any, json_types("string", "object", "array")]
OrEmpty = BeforeValidator(lambda value: {} if value is None else value)

_EXPECTED = {
    "string_type": ("text", "Quote it."),
    "int_type": ("a whole number", "Write the number without quotes."),
    "bool_type": ("true or false", "Write true or false without quotes."),
    "list_type": ("a list", "Write each item after '- ', or all of them in [brackets]."),
    "dict_type": ("a map", "Write it as key: value lines."),
    "model_type": ("a map", "Write it as key: value lines."),
}


def _locate(data: Any, path: Sequence[Any], at: Location) -> tuple[Any, Location]:
    """Follow pydantic's path to an error as far as it goes. Return the last map or list, and the line."""
    parent = None
    node = data
    if any(place(data)):
        at = place(data)
    for step in path:
        if step == 0 and isinstance(node, dict):  # one item may stand in the place of a list
            continue
        parent = node
        is_key = isinstance(node, dict) and step in node
        is_index = isinstance(node, list) and isinstance(step, int)
        if not (is_key or is_index):
            break
        if any(place(node, step)):
            at = place(node, step)
        node = node[step]
    return parent, at


def _problem(detail: Mapping[str, Any], data: Any, at: Location, models: dict[int, type[Format]]) -> Problem:
    parent, at = _locate(data, detail["loc"], at)
    name = next((step for step in reversed(detail["loc"]) if isinstance(step, str) and step != "[key]"), "")
    lead = f"{name}: " if name else ""
    kind = detail["type"]
    value = detail["input"]
    if kind == "extra_forbidden":
        known = models[id(parent)].model_fields.values() if id(parent) in models else ()
        return Problem(at, f"unknown key {name!r}", suggest(name, (str(field.alias) for field in known)))
    if kind == "missing":
        return Problem(at, f"{name!r} is missing", f"Add the key {name}.")
    error = detail.get("ctx", {}).get("error")
    if isinstance(error, Invalid):
        return Problem(at, lead + error.cause, error.fix)
    if kind == "literal_error":
        choices = [quoted or bare for quoted, bare in re.findall(r"'([^']*)'|(True)", detail["msg"])]
        fix = "Write true, or remove the key." if choices == ["True"] else suggest(str(value), choices)
        return Problem(at, f"{lead}cannot be {_described(value)}", fix)
    if kind in _EXPECTED:
        expected, fix = _EXPECTED[kind]
        fix = "Give it a value, or remove the key." if value is None else fix
        return Problem(at, f"{lead}expected {expected}, found {_described(value)}", fix)
    if kind in ("too_short", "string_too_short"):
        return Problem(at, f"{lead}this is empty", "Give it a value, or remove the key.")
    return Problem(at, f"{lead}cannot be {_described(value)}", f"{detail['msg']}.")


def _described(value: Any) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False, default=str)[:80]

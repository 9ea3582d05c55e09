"""Reads settings as Flyte's loader does. It accepts many mistakes in silence; here each gets a note."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from placeproof.data import Json, Map, Seq, copy, place
from placeproof.errors import InputError, Location, Problems, closest, input_error, located
from placeproof.model import quantity
from placeproof.model.codes import Code
from placeproof.model.remarks import Effect, Ledger, Note, assumed
from placeproof.workloads.platforms.flyte.schema import MapOf, Open
from placeproof.workloads.platforms.flyte.version import Version

UNRENDERED = "unrendered"  # stands for a value that is a template
_AS_LIST = "write the map as a list, each entry after '- '"
_BOOLS = {"1": True, "t": True, "true": True, "0": False, "f": False, "false": False, "": False}


def refuse_template(text: str, at: Location, name: str) -> None:
    if "{{" in text:
        cause = f"{name}: {text!r} is an unrendered template, and this key decides where pods land"
        raise input_error(at, cause, "Write the value itself, here or in a later values file.")


@dataclass
class Loader:
    version: Version
    ledger: Ledger
    problems: Problems = field(default_factory=Problems)

    def decode(self, value: Any, shape: Any, at: Location, name: str, listed: bool = False) -> Any:
        """Return the value as Flyte would hold it. Below a list (`listed`), keys keep their case."""
        if isinstance(value, str) and shape is not object:
            refuse_template(value, at, name)
        if isinstance(shape, dict):
            return self._struct(value, shape, at, name, listed)
        if isinstance(shape, list):
            return self._list(value, shape[0], at, name, listed)
        if isinstance(shape, MapOf):
            return self._map(value, shape, at, name, listed)
        return copy(value) if shape is object else self._scalar(value, shape, at, name)

    def _struct(self, value: Any, fields: Json, at: Location, name: str, listed: bool) -> Map:
        if not isinstance(value, dict):
            raise _unloadable(at, name, "one map", "Write key: value lines, with no '- ' before them.")
        result = Map(at=place(value))
        by_lower_case = {key.lower(): key for key in fields}
        for written, item in value.items():
            key = by_lower_case.get(written.lower()) or written
            here = place(value, written)
            # Outside lists, the loader never sees an empty map.
            if item is None or (item == {} and not listed):
                continue
            with self.problems.gather():
                if key in fields or isinstance(fields, Open):
                    result[key] = self.decode(item, fields.get(key, object), here, key, listed)
                    result.places[key] = here
                else:
                    refuse_template(key, here, name)
                    cause = f"Flyte ignores the key {key!r} in {name}{_hint(key, fields)}"
                    self.ledger.add(Note(Code.IGNORED_SETTING, cause, here))
        return result

    def _list(self, value: Any, shape: Any, at: Location, name: str, listed: bool) -> Seq:
        if isinstance(value, list):
            listed = True
        elif isinstance(value, str):
            value = Seq(value.split(",") if value else (), at)
        else:
            value = Seq(() if value == {} else [value], at)
        result = Seq(at=at)
        for index, item in enumerate(value):
            here = place(value, index)
            if item is None:
                item = Map(at=here) if isinstance(shape, dict) else ""
            result.places[index] = here
            result.append(self.decode(item, shape, here, name, listed))
        return result

    def _map(self, value: Any, shape: MapOf, at: Location, name: str, listed: bool) -> Map:
        result = Map(at=at)
        listed = listed or isinstance(value, list)
        for written, item, here in _entries(value, at, name):
            if item is None and not listed:
                continue
            if not shape.placement and "{{" in f"{written}{item}":
                if name == "default-labels":
                    cause = f"the label {written} is a template, and is not rendered"
                    doubt = assumed(
                        Code.TEMPLATED_LABEL, cause, here, "Write the value itself.", could=Effect.ADD_PODS
                    )
                    self.ledger.add(doubt if "{{" in written else replace(doubt, label=written))
                if "{{" in written:
                    continue
                item = UNRENDERED
            refuse_template(written, here, name)
            key = written if listed else self._loaded_key(written, shape, here, name)
            if key is None:
                continue
            if shape.upper:
                key = key.upper()
            if item is None:
                item = {} if isinstance(shape.value, dict) else ""
            result[key] = self.decode(item, shape.value, here, name, listed)
            result.places[key] = here
        return result

    def _loaded_key(self, key: str, shape: MapOf, at: Location, name: str) -> str | None:
        """Return what becomes of a map's key outside any list, or None if the entry is lost."""
        if "." not in key:
            if key != key.lower() and not shape.upper:
                cause = f"Flyte lower-cases the key {key!r} in {name}; to keep it, {_AS_LIST}"
                self.ledger.add(Note(Code.CHANGED_KEY, cause, at))
            return key.lower()
        if self.version >= ((1, 16, 7) if self.version.v1 else (2, 0, 39)):
            return key
        split = f"Flyte {self.version} splits the key {key!r} in {name} at its dots"
        if not isinstance(shape.value, list):
            cause = f"{split}, and then cannot load its configuration"
            raise input_error(at, cause, f"To keep it whole, {_AS_LIST}.")
        self.ledger.add(Note(Code.IGNORED_SETTING, f"{split}, and so ignores it; {_AS_LIST}", at))
        return None

    def _scalar(self, value: Any, shape: type, at: Location, name: str) -> Any:
        if isinstance(value, dict | list):
            raise _unloadable(at, name, "a single value", "Write one word or number.")
        if shape is Decimal:
            with located(at):
                quantity.parse(value)
            return str(value)
        if shape is bool:
            if str(value).lower() not in _BOOLS:
                raise _unloadable(at, name, "true or false", "Write one of those.")
            return _BOOLS[str(value).lower()]
        if shape is int:
            if isinstance(value, str) and not re.fullmatch(r"([-+]?[0-9]{1,18})?", value):
                raise _unloadable(at, name, "a whole number", "Write one, with no unit.")
            return int(value or 0)
        if isinstance(value, bool):
            word = str(value).lower()
            cause = f'Flyte reads an unquoted {word} in {name} as "{value:d}"; write "{word}"'
            self.ledger.add(Note(Code.CHANGED_VALUE, cause, at))
            return f"{value:d}"
        return str(value)


def _entries(value: Any, at: Location, name: str) -> Iterator[tuple[str, Any, Location]]:
    for part in value if isinstance(value, list) else [value]:
        if not isinstance(part, dict):
            raise _unloadable(at, name, "a map or a list of maps", "Write '- key: value' lines.")
        yield from ((key, item, place(part, key)) for key, item in part.items())


def _hint(key: str, fields: Json) -> str:
    match = closest(key, fields)
    # The nearest key would do the opposite.
    if match is None or key.lower().startswith("non") != match.startswith("non"):
        return ""
    return f"; did you mean {match!r}?"


def _unloadable(at: Location, name: str, expected: str, fix: str) -> InputError:
    return input_error(at, f"{name}: Flyte expects {expected} here, and cannot load this configuration", fix)

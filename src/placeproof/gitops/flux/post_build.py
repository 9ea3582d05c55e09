"""A Kustomization's `postBuild`: the variables that it has, and their substitution in each object."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import filterfalse
from typing import Any

from placeproof.data import NOWHERE, Json, Map, Seq, copy, mapping, maps, place, plain, text_at
from placeproof.errors import InputError, Location, listed
from placeproof.files import documents, placeholders, variables
from placeproof.gitops.flux import references
from placeproof.gitops.layer import Layer
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import name_of
from placeproof.model.remarks import assumed
from placeproof.model.template import Unfilled
from placeproof.model.unread import not_judged, title

_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
# Flux substitutes in an object's YAML. A text of this form has no quotes there, so it can turn into any type.
_UNQUOTED = re.compile(r"""(?![-?:](\s|$)|[\s,\[\]{}#&*!|>'"%@`])((?!:\s|\s#).)*(?<![\s:])""")
_START = re.compile(r"\$\{(?P<length>#)?(?P<name>\w+)(?P<operator>:[-=?+]|=|,,?|\^\^?|##?|%%?|/[/#%]?|:)?")
_HARMLESS = re.compile(
    r"(?i)\w*(annotations|hosts?|hostnames?|domain|url|password|token|interval|timeout|timezone|log_?level)"
    r"|image|ingress|route|smtp|releaseName"
)
_DEFAULTS = (":-", ":=", ":?", ":+", "=")  # Flux treats all of these alike


class UnknownExpansion(Exception):
    """A variable's value is not known."""


Lookup = Callable[[str], str | None]  # it gives None for a variable that is not set, or raises Unknown


class Variables:
    """What is known of a Kustomization's variables. The workload's `variables` supply the rest."""

    def __init__(self, layer: Layer) -> None:
        self._given = layer.context.variables
        self._values: dict[str, str | None] = {}
        self.missing: list[Json] = []  # references to objects that are not in the repository
        self._settled: set[str] = set()  # set after the last object that the repository lacks
        self._last_absent: Json | None = None
        post_build = mapping(layer.item, "spec", "postBuild")
        for reference in maps(post_build, "substituteFrom"):
            referred = references.read(layer, reference)
            if referred.entries is None:
                self.missing.append(reference)
            if referred.entries is None or referred.may_exist:
                self._last_absent = reference
                self._settled.clear()
            self._set(referred.entries or {})
        inline = mapping(post_build, "substitute")
        self._set({name: text_at(inline, name) for name in inline})
        always = text_at(post_build, "substituteStrategy") == "Always"
        self.is_active = bool(self._values or self.missing or self._given or always)

    def _set(self, entries: dict[str, Any]) -> None:
        self._values |= entries
        self._settled.update(entries)

    @property
    def may_be_overridden(self) -> bool:
        return self._last_absent is not None

    def overrider_of(self, name: str) -> Json | None:
        """Return the reference to an absent object that could replace the value which a variable is given."""
        is_unknown = self._values.get(name) is None and (name in self._values or self.missing)
        return None if is_unknown or name in self._settled or name in self._given else self._last_absent

    def lookup(self, name: str) -> str | None:
        value = self._values.get(name)
        if name in self._given and (value is None or (self._last_absent and name not in self._settled)):
            return variables.as_text(self._given, name)
        if value is None and (name in self._values or self.missing):
            raise UnknownExpansion
        return None if value is None else value.replace("\n", "")


def substituted(layer: Layer, items: list[Json]) -> list[Json]:
    """Return objects with their placeholders filled. One whose value is not known is left in place."""
    known = Variables(layer)
    if known.may_be_overridden:
        referred = _referred_names(items)
        for item in filterfalse(_is_disabled, items):
            _doubt_overrides(layer, known, item, _deciding(item, referred))
    if not known.is_active:
        return items
    return [item if _is_disabled(item) else _filled(item, known.lookup) for item in items]


def _is_disabled(item: Json) -> bool:
    return any(text_at(item, "metadata", part, _SWITCH) == "disabled" for part in ("labels", "annotations"))


def _deciding(item: Json, referred: set[str]) -> list[Unfilled]:
    """Return the placeholders that could change placement. A chart may act on any of its values."""
    if classify(item) is not Role.EXPANDS and not _holds_values(item, referred):
        return placeholders.bearing_in(item)
    return [entry for entry in placeholders.left_in(item) if not _is_harmless(entry)]


def _is_harmless(entry: Unfilled) -> bool:
    path = entry.path
    if path[0] in ("data", "stringData"):
        return path[-1].endswith((".yaml", ".yml")) and _is_harmless_in_values(entry)
    if "substitute" in path or placeholders.bears_on_placement(path):
        return False
    return any(map(_HARMLESS.fullmatch, path)) or not {"env", "extraEnv", "extraEnvVars"}.isdisjoint(
        path[:-1]
    )


def _is_harmless_in_values(entry: Unfilled) -> bool:
    """Return the same for a placeholder in a file of values, by each place that it has there."""
    try:
        values = values_in(entry.text, NOWHERE)
    except InputError:
        return False
    paths = [left.path for left in placeholders.left_in({"values": values}) if left.name == entry.name]
    return bool(paths) and all(_is_harmless(entry._replace(path=path)) for path in paths)


def values_in(text: str, at: Location) -> list[Any]:
    """Return the documents in a file of values, in which placeholders may be left."""
    left: list[str] = []

    def as_word(placeholder: re.Match[str]) -> str:
        left.append(placeholder[0])
        return f"placeholder-{len(left) - 1}-end"

    def restored(value: str) -> str:
        for number, placeholder in enumerate(left):
            value = value.replace(f"placeholder-{number}-end", placeholder)
        return value

    try:
        return documents.embedded(Map({"": text}, at), "")
    except InputError:
        # A text such as [${HOST}] is not YAML until it is filled, so each placeholder becomes a plain word.
        with suppress(InputError):
            loaded = documents.embedded(Map({"": variables.PLACEHOLDER.sub(as_word, text)}, at), "")
            return [_changed(document, restored, lambda own, _: restored(own), at) for document in loaded]
        raise


def _holds_values(item: Json, referred: set[str]) -> bool:
    keys = (*mapping(item, "data"), *mapping(item, "stringData"))
    return item["kind"] in ("ConfigMap", "Secret") and ("values.yaml" in keys or name_of(item) in referred)


def _referred_names(items: list[Json]) -> set[str]:
    """Return the names of the objects that give values to a release, or variables to a Kustomization."""
    specs = (mapping(item, "spec") for item in items if classify(item) is Role.EXPANDS)
    return {
        text_at(own, "name")
        for spec in specs
        for own in (*maps(spec, "valuesFrom"), *maps(spec, "postBuild", "substituteFrom"))
    }


def _doubt_overrides(layer: Layer, known: Variables, item: Json, left: list[Unfilled]) -> None:
    names = sorted({entry.name for entry in left if entry.name and known.overrider_of(entry.name)})
    if reference := names and known.overrider_of(names[0]):
        text = (
            f"the {text_at(reference, 'kind')} {text_at(reference, 'name')!r} is not in the repository,"
            f" and is taken not to override {listed(names)}, which {title(item)} uses"
        )
        doubt = assumed(Code.MISSING_OVERRIDE, text, place(reference), references.supply_line(reference))
        layer.ledger.add(not_judged(item, doubt))


def _changed(
    value: Any, new_key: Callable[[str], str], new_text: Callable[[str, Location], Any], at: Location
) -> Any:
    """Return a copy of some data with its keys and its texts changed. It keeps its origins."""
    if isinstance(value, dict):
        result = Map(at=place(value))
        for key, inner in value.items():
            name = new_key(key)
            result[name] = _changed(inner, new_key, new_text, place(value, key))
            result.places[name] = place(value, key)
        return result
    if isinstance(value, list):
        items = Seq(at=at)
        for index, inner in enumerate(value):
            items.append(_changed(inner, new_key, new_text, place(value, index)))
        items.places = dict(getattr(value, "places", {}))
        return items
    return new_text(value, at) if isinstance(value, str) else value


def _filled(item: Json, lookup: Lookup) -> Any:
    new_key = partial(substitute_in_text, lookup=lookup)
    return _changed(item, new_key, partial(_filled_text, lookup), place(item))


def _filled_text(lookup: Lookup, value: str, at: Location) -> Any:
    text = substitute_in_text(value, lookup)
    if text != value and _UNQUOTED.fullmatch(value):
        with suppress(InputError):
            return copy(plain(documents.parse(f"value: {text}", "")[0]["value"]), at=at)
    return text


def substitute_in_text(text: str, lookup: Lookup) -> str:
    """Return a text with its placeholders filled. One that has no value and no default stays as it is."""
    parts = []
    position = 0
    while (dollar := text.find("$", position)) >= 0:
        parts.append(text[position:dollar])
        position = _closing_brace(text, dollar) + 1
        if position:
            parts.append(_value(text[dollar:position], lookup))
        else:
            parts.append("$")
            position = dollar + (2 if text.startswith("$$", dollar) else 1)
    return "".join(parts) + text[position:]


def _closing_brace(text: str, start: int) -> int:
    """Return where the placeholder at `start` ends, or -1 if there is none."""
    if not _START.match(text, start):
        return -1
    depth = 0
    for token in re.finditer(r"\$\{|\}", text[start : start + 10_000]):
        depth += -1 if token[0] == "}" else 1
        if depth == 0 or depth > 50:
            return start + token.start() if depth == 0 else -1
    return -1


def _value(placeholder: str, lookup: Lookup) -> str:
    start = _START.match(placeholder)
    assert start
    operator = start["operator"] or ""
    argument = placeholder[start.end() : -1]
    try:
        value = lookup(start["name"])
    except UnknownExpansion:
        return placeholder
    if operator in _DEFAULTS:
        return value or substitute_in_text(argument.replace("$$", "$$$$"), lookup)
    if value is None or (argument and not operator):
        return placeholder
    if start["length"]:
        return str(len(value.encode()))
    arguments = re.split(r"(?<!\\)/", argument, maxsplit=1) if operator.startswith("/") else [argument]
    filled = [substitute_in_text(re.sub(r"\\([/\\])", r"\1", part), lookup) for part in arguments]
    if any("${" in part for part in filled):
        return placeholder
    return _applied(operator, value, filled)


def _applied(operator: str, value: str, arguments: list[str]) -> str:
    if operator.startswith("/"):
        return _replaced(operator, value, arguments)
    if operator.startswith(("#", "%")):
        return _trimmed(operator, value, arguments[0])
    if operator == ":":
        return _substring(value, arguments[0])
    cases = {
        ",": value[:1].lower() + value[1:],
        ",,": value.lower(),
        "^": value[:1].upper() + value[1:],
        "^^": value.upper(),
    }
    return cases.get(operator, value)


def _replaced(operator: str, value: str, arguments: list[str]) -> str:
    old, new = [*arguments, ""][:2]
    if operator == "/#":
        return new + value.removeprefix(old) if new and value.startswith(old) else value
    if operator == "/%":
        return value.removesuffix(old) + new if new and value.endswith(old) else value
    return value.replace(old, new, -1 if operator == "//" else 1)


def _trimmed(operator: str, value: str, pattern: str) -> str:
    lengths = list(range(1, len(value) + 1))
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        if operator.startswith("#") and fnmatchcase(value[:length], pattern):
            return value[length:]
        if operator.startswith("%") and fnmatchcase(value[-length:], pattern):
            return value[:-length]
    return value


def _substring(value: str, argument: str) -> str:
    numbers = re.fullmatch(r"(-?\d{1,9})(?::(\d{1,9}))?", argument)
    if not numbers:
        return value
    rest = value[int(numbers[1]) :]
    return rest[: int(numbers[2])] if numbers[2] else rest

"""Flux's `${name}` substitution, with the shell's string functions."""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

_START = re.compile(r"\$\{(?P<length>#)?(?P<name>\w+)(?P<operator>:[-=?+]|=|,,?|\^\^?|##?|%%?|/[/#%]?|:)?")
_DEFAULTS = (":-", ":=", ":?", ":+", "=")  # Flux treats all of these alike


class UnknownExpansion(Exception):
    """A variable's value is not known."""


Lookup = Callable[[str], str | None]  # it gives None for a variable that is not set, or raises Unknown


def substitute(text: str, lookup: Lookup) -> str:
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
        return value or substitute(argument.replace("$$", "$$$$"), lookup)
    if value is None or (argument and not operator):
        return placeholder
    if start["length"]:
        return str(len(value.encode()))
    arguments = re.split(r"(?<!\\)/", argument, maxsplit=1) if operator.startswith("/") else [argument]
    filled = [substitute(re.sub(r"\\([/\\])", r"\1", part), lookup) for part in arguments]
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

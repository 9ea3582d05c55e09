"""Labels, `kubectl -l` selectors and taints, in kubectl's own notation."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from placeproof.data import Json, mapping, maps, text_at
from placeproof.errors import Invalid, suggest

EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*"
_REQUIREMENT = re.compile(
    r"\s*(?P<absent>!)?\s*(?P<key>[^\s!=<>(),]+)"
    r"(?:\s*(?P<sign>==|=|!=|<|>)\s*(?P<value>[^\s,]*)|\s+(?P<word>in|notin)\s*\((?P<values>[^()]*)\))?"
    r"\s*(?:,(?=\s*\S)|\Z)"
)


def check_key(key: str) -> str:
    if len(key) > 317 or not re.fullmatch(f"(?:{_DOMAIN}/)?{_NAME}", key):
        fix = "Use letters, digits, '-', '_' and '.', after an optional prefix such as example.com/."
        raise Invalid(f"{key!r} is not a valid key", fix)
    return key


def is_value(value: str) -> bool:
    return not value or re.fullmatch(_NAME, value) is not None


def check_value(value: str) -> str:
    if not is_value(value):
        fix = "Use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end."
        raise Invalid(f"{value!r} is not a valid label value", fix)
    return value


def check_name(name: str) -> str:
    if len(name) > 253 or not re.fullmatch(_DOMAIN, name):
        raise Invalid(f"{name!r} cannot name a node", "Use lower-case letters, digits, '-' and '.'.")
    return name


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    @classmethod
    def of(cls, expression: Mapping[str, object]) -> Requirement:
        """From a pod's matchExpressions entry, which the API server may not have checked yet."""
        values = expression.get("values")
        texts = tuple(map(str, values)) if isinstance(values, list) else ()
        return cls(str(expression.get("key")), str(expression.get("operator")), texts)

    @classmethod
    def of_selector(cls, selector: Json) -> list[Requirement]:
        """From a LabelSelector. It matches if all of them do."""
        labels = mapping(selector, "matchLabels")
        equal = [cls(key, "In", (text_at(labels, key),)) for key in labels]
        return [*equal, *map(cls.of, maps(selector, "matchExpressions"))]

    def matches(self, labels: Mapping[str, object]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("Exists", "DoesNotExist"):
            return (self.key in labels) == (self.operator == "Exists")
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        if len(self.values) != 1 or not (_is_integer(value) and _is_integer(self.values[0])):
            return False
        difference = int(str(value)) - int(self.values[0])
        return difference > 0 if self.operator == "Gt" else difference < 0


@dataclass(frozen=True)
class Selector:
    text: str
    requirements: tuple[Requirement, ...]

    def matches(self, labels: Mapping[str, object]) -> bool:
        return all(requirement.matches(labels) for requirement in self.requirements)

    def __str__(self) -> str:
        return self.text


def parse_selector(text: object) -> Selector:
    fix = "Write it as for kubectl -l: key=value, key!=value, key in (a,b), key or !key, joined by commas."
    if not isinstance(text, str):
        raise Invalid("a label selector is text", fix)
    found: list[Requirement] = []
    position = 0
    while position < len(text) or not found:
        match = _REQUIREMENT.match(text, position)
        if match is None or (match["absent"] and (match["sign"] or match["word"])):
            raise Invalid(f"{text!r} is not a label selector", fix)
        found.append(_requirement(match))
        position = match.end()
    return Selector(text, tuple(found))


def _requirement(match: re.Match[str]) -> Requirement:
    key = check_key(match["key"])
    if match["word"]:
        values = tuple(check_value(value.strip()) for value in match["values"].split(","))
        return Requirement(key, "In" if match["word"] == "in" else "NotIn", values)
    if not match["sign"]:
        return Requirement(key, "DoesNotExist" if match["absent"] else "Exists")
    operator = {"=": "In", "==": "In", "!=": "NotIn", ">": "Gt", "<": "Lt"}[match["sign"]]
    if operator in ("Gt", "Lt") and not _is_integer(match["value"]):
        raise Invalid(f"{match['sign']} needs a whole number, not {match['value']!r}", "Write key>4.")
    return Requirement(key, operator, (check_value(match["value"]),))


def _is_integer(value: object) -> bool:
    return re.fullmatch(r"[-+]?[0-9]{1,19}", str(value)) is not None


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return (
            self.key + (f"={self.value}" if self.value else "") + (f":{self.effect}" if self.effect else "")
        )


def parse_taint(taint: object, *, partial: bool = False) -> Taint:
    """From "key=value:Effect", or the map that a Node holds. A `partial` one may lack its effect."""
    if isinstance(taint, str):
        pair, _, effect = taint.strip().partition(":")
        key, _, value = pair.partition("=")
    elif isinstance(taint, dict):
        if unknown := taint.keys() - {*Taint._fields, "timeAdded"}:
            raise Invalid(f"a taint has no key {min(unknown)!r}", suggest(min(unknown), Taint._fields))
        key, value, effect = ("" if taint.get(name) is None else taint[name] for name in Taint._fields)
        if not all(isinstance(part, str) for part in (key, value, effect)):
            raise Invalid("a taint's key, value and effect are text", "Quote true and numbers.")
    else:
        raise Invalid("this is not a taint", 'Write it as "key=value:NoSchedule".')
    if not effect and not partial:
        raise Invalid(f"the taint {key!r} has no effect", "Add one, as in key=value:NoSchedule.")
    if effect and effect not in EFFECTS:
        raise Invalid(f"unknown taint effect {effect!r}", suggest(effect, EFFECTS))
    return Taint(check_key(key), check_value(value), effect)


def selects(selector: Json, labels: Json) -> bool:
    """Return whether a LabelSelector matches. An empty one matches everything."""
    return all(requirement.matches(labels) for requirement in Requirement.of_selector(selector))

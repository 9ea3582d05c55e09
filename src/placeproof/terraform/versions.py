"""Which version of a remote module a call gets."""

from __future__ import annotations

import operator
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from placeproof.terraform.values import BlockInstance

Version = tuple[int, int]
_LAST_MINOR = 999
_CONDITION = re.compile(r"\s*(=|!=|[<>]=?|~>|)\s*v?([0-9]{1,9}(?:\.[0-9]{1,9}){0,2})([-+][\w.+-]+)?\s*")
_SIGNS = {
    "": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "~>": operator.ge,
}


def of_call(call: BlockInstance, last_major: int) -> Version:
    """Return the version that is installed for a call, or else the one that `terraform init` would take."""
    entry = call.scope.installed.get(call.label) if call.scope else None
    return newest(call.literal("source"), entry.version if entry else call.literal("version"), last_major)


def newest(source: str, constraint: str, last_major: int) -> Version:
    """Return the newest version that a constraint, or the tag in a source, allows."""
    tag = re.search(r"[?&]ref=v?([0-9]+\.[0-9.]+)(&|$)", source)
    found = (last_major, _LAST_MINOR)
    for sign, numbers in re.findall(r"([<>=~!]*)\s*v?([0-9][0-9.]*)", tag[1] if tag else constraint):
        major, *rest = (int(number) for number in numbers.split(".") if number)
        minor = rest[0] if rest else 0
        if sign == "~>" and len(rest) < 2:
            found = min(found, (major, _LAST_MINOR))
        elif sign == "<" and not any(rest[1:]):
            found = min(found, (major, minor - 1) if minor else (major - 1, _LAST_MINOR))
        elif sign in ("", "=", "~>", "<", "<="):
            found = min(found, (major, minor))
    return found


def allows(constraint: str, version: str) -> bool:
    """Return whether a version surely meets a constraint. One that is computed allows none."""
    if constraint in ("", "null"):
        return True
    own = _CONDITION.fullmatch(version)
    for part in constraint.split(","):
        condition = _CONDITION.fullmatch(part)
        if not own or not condition:
            return False
        sign, numbers, suffix = condition.groups()
        # A pre-release is taken only by its exact name.
        if (suffix or own[3]) and (suffix != own[3] or sign not in ("", "=")):
            return False
        has = _numbers(own[2])
        named = _numbers(numbers)
        fixed = max(numbers.count("."), 1) if sign == "~>" else 0
        if not _SIGNS[sign](has, named) or has[:fixed] != named[:fixed]:
            return False
    return True


def _numbers(version: str) -> list[int]:
    return [*map(int, version.split(".")), 0, 0][:3]

"""Gatekeeper's notation for a place in an object, and its way of writing there.

It follows pkg/mutation/path and pkg/mutation/mutators/core of Gatekeeper 3.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from placeproof.data import Json
from placeproof.errors import Invalid

_WORD = r"""(?:(?!\d)[\w-]+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_STEP = re.compile(
    rf"\s*({_WORD})\s*(?:\[\s*({_WORD})\s*:\s*(\*|\d{{1,19}}|{_WORD})\s*\]\s*)?(?:\.(?=\s*\S)|\Z)"
)


class KeyedStep(NamedTuple):
    """The entries of a list whose `key` has a value, or all of them."""

    key: str
    value: str | int | None  # None stands for *


Path = tuple[str | KeyedStep, ...]


class Mismatch(Exception):
    """The object does not have the shape that the path expects."""


def parse(text: str) -> Path:
    """Return the steps of a path such as spec.containers[name: *].image."""
    steps: list[str | KeyedStep] = []
    position = 0
    while position < len(text) or not steps:
        match = _STEP.match(text, position)
        if not match:
            raise Invalid(f"{text!r} is not a Gatekeeper location", 'Write it as spec.nodeSelector."a/b".')
        name, key, value = match.groups()
        steps.append(_unquoted(name))
        if key:
            steps.append(KeyedStep(_unquoted(key), _entry_value(value)))
        position = match.end()
    return tuple(steps)


@dataclass(frozen=True)
class PathWriter:
    path: Path
    must_exist: Mapping[int, bool]  # the pathTests, by the position of their last step
    new_value: Callable[[Any], Any]  # from the old value, which is None if there is none

    def write(self, item: Json) -> Json:
        """Return a changed copy of an object."""
        changed = copy.deepcopy(item)
        self._visit(changed, 0)
        return changed

    def _visit(self, parent: Any, depth: int) -> bool:
        """Write below `parent`, and return whether the tests allowed that."""
        step = self.path[depth]
        if isinstance(step, KeyedStep) and isinstance(parent, list):
            return self._visit_list(parent, step, depth)
        if isinstance(step, KeyedStep) or not isinstance(parent, dict):
            raise Mismatch(f"{self.path[depth - 1]} is of another type")
        if not self._allows(depth, exists=step in parent):
            return False
        if depth == len(self.path) - 1:
            value = self.new_value(parent.get(step))
            if value is not None:
                parent[step] = copy.deepcopy(value)
            return True
        inner = parent.get(step, [] if isinstance(self.path[depth + 1], KeyedStep) else {})
        is_written = self._visit(inner, depth + 1)
        if is_written:
            parent[step] = inner
        return is_written

    def _visit_list(self, entries: list[Any], step: KeyedStep, depth: int) -> bool:
        is_glob = step.value is None
        chosen = [
            own for own in entries if is_glob or (isinstance(own, dict) and own.get(step.key) == step.value)
        ]
        if not self._allows(depth, exists=is_glob or bool(chosen)):
            return False
        if depth == len(self.path) - 1:
            position = entries.index(chosen[0]) if chosen else len(entries)
            entries[position : position + 1] = [copy.deepcopy(self.new_value(None))]
            return True
        if chosen or is_glob:
            written = [self._visit(entry, depth + 1) for entry in chosen]
            return any(written)
        entry = {step.key: step.value}
        is_written = self._visit(entry, depth + 1)
        if is_written:
            entries.append(entry)
        return is_written

    def _allows(self, depth: int, *, exists: bool) -> bool:
        return self.must_exist.get(depth, exists) == exists


def _entry_value(word: str) -> str | int | None:
    if word == "*":
        return None
    return int(word) if word.isdecimal() else _unquoted(word)


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word[0] in "\"'" else word

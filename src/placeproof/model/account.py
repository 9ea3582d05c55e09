"""What goes in comes out: each placement field of an input reaches a pod, or is a doubt.

Data keeps its origins, so the check needs no help from the code that made the pods.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from placeproof.data import Json, Map, copy, leaves, place
from placeproof.model.codes import Code
from placeproof.model.placement import fields_in
from placeproof.model.remarks import Doubt, Effect, Ledger

# One value in a field: its file and line, its key, and its text.
_Trace = tuple[str, int, str, str]


class Account(Ledger):
    """What a renderer says while it makes the pods of one object."""

    def __init__(self) -> None:
        super().__init__()
        self.advice = "Move it to where the program that makes the pods reads it, or remove it."
        self.homes: dict[str, str] = {}  # where each field belongs, if the renderer can say
        self.searches_text = False  # for a kind of which nothing is known, any text may be a pod's spec
        self._inputs: dict[int, Any] = {}
        self._given_way: Counter[_Trace] = Counter()

    def draws_on(self, *inputs: Any) -> None:
        """Name data from which the pods are made."""
        self._inputs |= {id(value): value for value in inputs}

    def hands_over(self, value: Any) -> None:
        """Say that something else checks an input, such as the API server."""
        self._inputs.pop(id(value), None)

    def gives_way(self, parent: Json, *keys: str) -> None:
        """Say that the real program may override or ignore these entries, and that this is modelled."""
        for key in keys:
            if key in parent:
                self._given_way.update(_all_traces(parent, key))

    def settle(self, pods: Sequence[Json]) -> None:
        """Add a doubt for each placement field that neither reached a pod nor gave way."""
        fields = list(
            fields_in(list(map(_without_status, self._inputs.values())), in_text=self.searches_text)
        )
        if not fields:
            return
        found = self._given_way.copy()
        for parent, key in fields_in(list(pods), in_text=self.searches_text):
            found.update(_all_traces(parent, key))
        # Two uses of a YAML anchor share their values. The one whose own key arrived has the first claim.
        fields.sort(key=lambda field: _trace_of_key(*field) not in found)
        for parent, key in fields:
            wanted = Counter(_traces(parent, key))
            if all(found[trace] >= count for trace, count in wanted.items()):
                found.subtract(wanted)
                continue
            fix = f"Move it to {self.homes[key]}." if key in self.homes else self.advice
            cause = f"{key} is set here, and no pod gets it"
            could = Effect.KEEP_OFF if key.lower().endswith("antiaffinity") else Effect.ANY
            self.add(Doubt(Code.LOST_FIELD, cause, place(parent, key), fix, could=could))


def _without_status(value: Any) -> Any:
    """Leave out the status of an object, since a controller writes that."""
    if not isinstance(value, Map) or "status" not in value:
        return value
    rest = copy(value)
    del rest["status"]
    return rest


def _traces(parent: Json, key: str) -> Iterator[_Trace]:
    """Yield what a field must leave in a pod. The field itself may get another name there."""
    if not isinstance(parent[key], dict | list):
        yield _trace(parent, key, "")
    for _, holder, inner in leaves(parent[key]):
        if holder[inner] is not None:
            yield _trace(holder, inner, inner if isinstance(inner, str) else "")


def _all_traces(parent: Json, key: str) -> Iterator[_Trace]:
    """Yield what an entry answers for: each of its values, as a field of its own or as part of one."""
    yield _trace_of_key(parent, key)
    values = [(holder, inner) for _, holder, inner in leaves(parent[key])] or [(parent, key)]
    for holder, inner in values:
        yield _trace(holder, inner, "")
        if isinstance(inner, str):
            yield _trace(holder, inner, inner)


def _trace_of_key(parent: Json, key: str) -> _Trace:
    at = place(parent, key)
    return at.file, at.line, key, ""


def _trace(parent: Any, key: str | int, name: str) -> _Trace:
    at = place(parent, key)
    # Some programs take a key in snake_case too, and turn a value into text.
    return at.file, at.line, name.replace("_", "").lower(), str(parent[key]).lower()

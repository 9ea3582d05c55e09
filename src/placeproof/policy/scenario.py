"""Scenarios and their steps."""

from __future__ import annotations

import re
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from placeproof import limits
from placeproof.errors import Invalid
from placeproof.model.labels import Taint, parse_taint
from placeproof.model.nodesets import NodeSet
from placeproof.policy.base import Count, Format, Inputs, Nodes, Tainted, Word, json_types
from placeproof.policy.rule import UNSET, Selection, Text

OUTCOMES = ("placedOn", "pending", "rejected", "evicted", "preempted", "stays")


def _seconds(value: Any) -> int:
    match = re.fullmatch(r"(?:(\d{1,9})h)?(?:(\d{1,9})m)?(?:(\d{1,9})s?)?", str(value))
    if not match or not match[0]:
        raise Invalid(
            f"{value!r} is not a duration", "Write whole seconds, minutes or hours: 120s, 2m, 1h30m."
        )
    return sum(int(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True))


def _exactly_one(model: Format, keys: tuple[str, ...], what: str) -> None:
    fields = type(model).model_fields
    found = [alias for name in model.model_fields_set if (alias := fields[name].alias) in keys]
    if len(found) != 1:
        has = " and ".join(sorted(map(str, found))) or "none"
        raise Invalid(
            f"{what} takes exactly one of {', '.join(keys)}; it has {has}", "Write a step for each."
        )


class Run(Format):
    pods: Selection = UNSET
    count: Annotated[int, Field(ge=1, le=limits.REPLICAS)] = Field(UNSET, description="Of each selected pod.")


class Delete(Format):
    pods: Selection


class TaintChange(Format):
    nodes: Nodes
    add: Tainted = UNSET
    remove: Annotated[Taint, PlainValidator(partial(parse_taint, partial=True)), json_types("string")] = UNSET

    @model_validator(mode="after")
    def _one(self) -> Self:
        _exactly_one(self, ("add", "remove"), "taint")
        return self


class Scale(Format):
    pool: Word
    count: Annotated[Count, Field(le=limits.NODES)]


class Evicted(Format):
    after: Annotated[int, PlainValidator(_seconds), json_types("string", "integer")] = UNSET


class Expect(Format):
    pods: Selection = UNSET
    count: Count = Field(UNSET, description="Exactly this many of the pods; all of them if left out.")
    placed_on: Nodes = UNSET
    pending: Literal[True] = UNSET
    rejected: Text = UNSET
    evicted: Annotated[
        Evicted, BeforeValidator(lambda value: {} if value is True else value, Literal[True] | Evicted)
    ] = UNSET
    preempted: Literal[True] = UNSET
    stays: Literal[True] = Field(UNSET, description="Still bound, with no eviction scheduled.")

    @model_validator(mode="after")
    def _one(self) -> Self:
        _exactly_one(self, OUTCOMES, "expect")
        return self


def _run(value: Any) -> Any:
    return {"pods": {"workload": value}} if isinstance(value, str | list) else value


class Step(Format):
    run: Annotated[Run, BeforeValidator(_run, str | list[str] | Run)] = UNSET
    delete: Delete = UNSET
    taint: TaintChange = UNSET
    cordon: Nodes = UNSET
    uncordon: Nodes = UNSET
    drain: Nodes = UNSET
    scale: Scale = UNSET
    apply: Inputs = UNSET
    expect: Expect = UNSET

    @property
    def action(self) -> str:
        return next(iter(self.model_fields_set))

    @property
    def node_set(self) -> NodeSet | None:
        inner = self.taint.nodes if self.taint else self.expect.placed_on if self.expect else None
        return inner or self.cordon or self.uncordon or self.drain

    @model_validator(mode="after")
    def _one(self) -> Self:
        _exactly_one(self, tuple(Step.model_fields), "a step")
        return self


class Scenario(Format):
    name: Word
    steps: list[Step]

    @property
    def title(self) -> str:
        return self.name

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if not any(step.expect for step in self.steps):
            raise Invalid("this scenario expects nothing", "Add an expect step.")
        return self

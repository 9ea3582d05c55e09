"""An entry of `ignore`: what a policy or a Cluster leaves out on purpose, and why."""

from __future__ import annotations

from typing import Self

from pydantic import Field, model_validator

from placeproof.errors import Invalid
from placeproof.policy.base import Format, Word
from placeproof.policy.rule import UNSET, Text


class IgnoreEntry(Format):
    """The keys are ANDed."""

    kind: Text = UNSET
    name: Word = Field(UNSET, description="A glob on the object's name.")
    namespace: Word = Field(UNSET, description="A glob on the object's namespace.")
    file: Text = Field(
        UNSET, description="A glob, relative to this file. On its own, the file is not parsed."
    )
    because: Text = Field(description="Why this cannot matter. Reports show it.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if self.model_fields_set == {"because"}:
            raise Invalid("this entry would ignore everything", "Add kind, name, namespace or file.")
        return self

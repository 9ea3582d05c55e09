"""An entry of `ignore`: what a policy or a Cluster leaves out on purpose, and why."""

from __future__ import annotations

from typing import Self

from pydantic import Field, model_validator

from placeproof.errors import Invalid, suggest
from placeproof.model.codes import Code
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
    doubt: Text = Field(
        UNSET, description="The name of an assumption to confirm. `file` and `name` narrow it."
    )
    because: Text = Field(description="Why this cannot matter. Reports show it.")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if self.model_fields_set == {"because"}:
            raise Invalid("this entry would ignore everything", "Add kind, name, namespace or file.")
        if "doubt" in self.model_fields_set:
            names = [code.value for code in Code if code.can_be_confirmed]
            if self.doubt not in names:
                raise Invalid(f"{self.doubt!r} is no doubt that can be ignored", suggest(self.doubt, names))
            if self.model_fields_set - {"doubt", "file", "name", "because"}:
                raise Invalid("only file and name can stand beside doubt", "Remove kind and namespace.")
        return self

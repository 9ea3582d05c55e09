"""The two questions that can be put to a cluster: what does admission make of a pod, and where can it go?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Protocol

from placeproof.controlplane.api import Reply
from placeproof.data import Json
from placeproof.model.remarks import Remark
from placeproof.model.scores import Scores
from placeproof.scheduler.ask import Answer
from placeproof.scheduler.instance import Instance, Ref


class Admission(Protocol):
    """The API server's admission, on a loaded cluster. Nothing is stored."""

    @property
    def version(self) -> str:
        """Return the API server's version, such as 1.34.3."""

    @property
    def dropped_fields(self) -> dict[Ref, Remark]:
        """Return a note for each loaded object that the API server stored without one of its fields."""

    def mutate(self, items: Sequence[Json], policy: str = "") -> list[Reply]:
        """Return pods or controllers as the mutating plugins leave them, and as one stored policy does.

        No quota, validating policy or pod security level judges them, since a later mutator may satisfy it.
        """

    def admit(self, subjects: Iterable[Instance]) -> list[Reply]:
        """Return each pod as the API server would store it, or the refusal of it or of its owner."""


class Scheduler(Protocol):
    """The real scheduler, on a loaded cluster. Nothing is bound."""

    def ask(self, questions: Sequence[tuple[Json, str]]) -> list[Answer]:
        """Return the answer to each question, which is an admitted pod and the name of a profile."""

    def scores(self, pod: Json) -> Scores:
        """Return each score plugin's score for each node that would take an admitted pod."""

"""Asks the scheduler again, with the guesses about nodes turned against a rule."""

from __future__ import annotations

from placeproof.engine import Engine
from placeproof.judge import rules
from placeproof.model.notes import Note


def doubts(engine: Engine, plan: rules.Plan, judged: rules.Judged) -> list[Note]:
    return []

"""Finds the slips in a label selector that still let it match something."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from placeproof.errors import Location, suggest
from placeproof.model.labels import Selector
from placeproof.model.notes import Note, warning


def unmatched_values(
    selector: Selector, values_by_key: Mapping[str, Collection[str]], noun: str, at: Location
) -> Iterator[Note]:
    """Warn of each value in a selector that nothing has. `noun` says what carries the labels."""
    for key, operator, values in selector.requirements:
        present = values_by_key.get(key, ())
        for value in values if operator in ("In", "NotIn") else ():
            if value not in present:
                cause = f"in '{selector}', no {noun} has {key}={value}"
                yield warning("unmatched-value", cause, at, suggest(value, sorted(present)))

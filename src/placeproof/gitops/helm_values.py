"""Merges Helm values, for the sources that read a chart's values without running Helm."""

from __future__ import annotations

from placeproof.data import Json, Map, place


def overlay(base: Json, new: Json) -> Map:
    """Merge as Helm does: maps merge, and anything else replaces, null too.

    The result shares parts with its inputs, so copy it before changing it.
    """
    result = Map(at=place(new) if any(place(new)) else place(base))
    for source in (base, new):
        for key, value in source.items():
            old = result.get(key)
            if isinstance(old, dict) and isinstance(value, dict):
                value = overlay(old, value)
            result[key] = value
            result.places[key] = place(source, key)
    return result

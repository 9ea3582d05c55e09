"""Paths such as spec.tasks.0.template, by which a workload points into a custom resource."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from placeproof.data import dig


class PathEnd(NamedTuple):
    """The end of a path: a value, and where it is held. The value is None if the path ends early."""

    parent: Any
    key: Any
    value: Any


def steps_of(path: str) -> list[str]:
    return re.findall(r"[^.\[\]]+", path)


def follow(value: Any, path: str) -> PathEnd:
    """Return the entry at a dotted path. An item of a list goes by its index or its name."""
    entry = PathEnd(None, None, value)
    for step in steps_of(path) or [""]:
        parent = entry.value
        entry = PathEnd(parent, step, dig(parent, step))
        if isinstance(parent, list):
            indexes = [index for index, item in enumerate(parent) if step in (str(index), dig(item, "name"))]
            if indexes:
                entry = PathEnd(parent, indexes[0], parent[indexes[0]])
    return entry

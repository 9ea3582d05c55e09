"""Paths such as spec.tasks.0.template, by which a workload points into a resource and names its roles."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from placeproof.data import dig
from placeproof.gitops.context import Context

KINDS_WITH_NAMED_ROLES = ("LeaderWorkerSet", "Notebook", "DaskCluster", "DaskJob", "DaskWorkerGroup")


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


def role_at(path: str, usual_role: str, context: Context) -> str:
    """Return the role that the workload gives to the template at a path, else the usual one."""
    for role, named_path in context.variant.spec.template_paths.items():
        if named_path in (path, f"{path}.spec"):
            return role
    return usual_role

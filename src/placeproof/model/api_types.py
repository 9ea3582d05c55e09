"""Fits an object to the fields and types of its kind, which Kubernetes' own client knows."""

from __future__ import annotations

import re
from typing import Any

from placeproof.data import Json, Map, place
from placeproof.errors import Location
from placeproof.model.objects import is_builtin_workload

LIST = re.compile(r"(?i:list)\[(.*)\]")


def prune(item: Json) -> list[tuple[str, Location]]:
    """Drop the fields that a built-in workload's kind lacks, and return them. Numbers may become text."""
    dropped: list[tuple[str, Location]] = []
    if is_builtin_workload(item):
        _prune(item, f"V1{item['kind']}", dropped)
    return dropped


def _prune(value: Any, wanted: str, dropped: list[tuple[str, Location]]) -> Any:
    from kubernetes.client import models  # it is slow to import

    if isinstance(value, list) and (inner := LIST.fullmatch(wanted)):
        value[:] = [_prune(item, inner[1], dropped) for item in value]
    elif isinstance(value, dict) and (model := getattr(models, wanted, None)):
        types = {key: model.openapi_types[name] for name, key in model.attribute_map.items()}
        for key in list(value):
            if key in types:
                value[key] = _prune(value[key], types[key], dropped)
            else:
                dropped.append((key, place(value, key)))
                del value[key]
    elif isinstance(value, dict) and wanted.lower() == "dict[str, str]":
        return as_texts(value)
    elif isinstance(value, bool | int | float) and wanted == "str":
        return as_text(value)
    return value


def as_texts(values: Json) -> Map:
    """Return a map with text for each of its numbers and booleans."""
    result = Map(at=place(values))
    for key, value in values.items():
        if value is not None:
            result[key] = as_text(value) if isinstance(value, bool | int | float) else value
            result.places[key] = place(values, key)
    return result


def as_text(value: object) -> str:
    """Return a scalar as Terraform turns it into a string."""
    return str(value).lower() if isinstance(value, bool) else str(value)

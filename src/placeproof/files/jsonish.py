"""JSON that is not YAML: objects back to back, as jq prints them, or surrogate escapes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from placeproof import limits

_START = re.compile(r"\s*(?=[{\[])")


def documents(text: str) -> list[Any] | None:
    """Return the JSON values in a text, or None if it is not JSON either."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique)
    values = []
    end = 0
    try:
        while start := _START.match(text, end):
            document, end = decoder.raw_decode(text, start.end())
            values.append(document)
        if not values or text[end:].strip() or max(_depths(values, 0)) > limits.NESTING:
            return None
        # Python reads NaN, 1e999 and half a surrogate pair, but could not send or print them.
        json.dumps(values, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return values


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise ValueError("duplicate key")
    return result


def _depths(value: Any, depth: int) -> Iterator[int]:
    if isinstance(value, dict | list):
        yield depth
        for child in value.values() if isinstance(value, dict) else value:
            yield from _depths(child, depth + 1)

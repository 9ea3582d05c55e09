"""Keeps Helm from contacting a host, which it does to follow a reference in a chart's values.schema.json."""

from __future__ import annotations

import json
import re
from functools import lru_cache

from placeproof.data import leaves

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_BUILT_INTO_HELM = re.compile(r"https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?")


def without_remote(contents: dict[str, bytes]) -> dict[str, bytes]:
    """Return a chart's files without the schemas that refer elsewhere. A schema only checks values."""
    return {
        name: content
        for name, content in contents.items()
        if name.rpartition("/")[2] != "values.schema.json" or _is_self_contained(content)
    }


@lru_cache(maxsize=64)
def _is_self_contained(content: bytes) -> bool:
    try:
        schema = json.loads(content)
        entries = [(key, parent[key]) for _, parent, key in leaves(schema) if isinstance(parent[key], str)]
    except (ValueError, RecursionError):
        return False
    references = [value for key, value in entries if key in _REFERENCES]
    dialects = [value for key, value in entries if key == "$schema"]
    return all(value.startswith("#") for value in references) and all(
        map(_BUILT_INTO_HELM.fullmatch, dialects)
    )

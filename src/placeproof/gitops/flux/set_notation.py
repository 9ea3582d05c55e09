"""Helm's --set notation, in which a HelmRelease's `targetPath` is written."""

from __future__ import annotations

import re
from typing import Any

from placeproof.data import Json, Map, Seq
from placeproof.errors import Invalid, Location

_LARGEST_INDEX = 65_536  # as in Helm
_STEP = re.compile(r"(?P<key>(?:\\.|[^\\.\[])+)|\[(?P<index>\d{1,9})\]")
_ASSIGNMENT = re.compile(
    r"(?P<path>(?:\\.|[^\\=,])+)=(?:\{(?P<list>(?:\\.|[^\\}])*)\}|(?P<value>(?:\\.|[^\\,])*))(,|\Z)",
    re.DOTALL,
)
_WORDS = {"true": True, "false": False, "null": None, "0": 0}


def assignments(text: str, *, as_strings: bool = False) -> list[tuple[str, Any]]:
    """Return the paths and values in a text such as `a.b=1,c={x,y}`."""
    pairs: list[tuple[str, Any]] = []
    position = 0
    while position < len(text):
        match = _ASSIGNMENT.match(text, position)
        if match is None:
            raise Invalid(
                "the value is not in Helm's --set notation", "Escape its commas, or add literal: true."
            )
        if match["list"] is None:
            pairs.append((match["path"], _typed(match["value"], as_strings)))
        else:
            items = re.split(r"(?<!\\),", match["list"])
            pairs.append((match["path"], [_typed(item, as_strings) for item in items]))
        position = match.end()
    return pairs


def assign(values: Json, path: str, value: Any, at: Location) -> None:
    """Set the value at a path such as `a.b[0].c`. The maps and lists on the way are changed in place."""
    steps: list[Any] = [
        _unescaped(step["key"]) if step["key"] else int(step["index"]) for step in _STEP.finditer(path)
    ]
    if (
        not steps
        or isinstance(steps[0], int)
        or any(type(step) is int and step > _LARGEST_INDEX for step in steps)
    ):
        raise Invalid(f"{path!r} is not a path in the values", "Write it as for --set, such as a.b[0].c.")
    parent: Any = values
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        if isinstance(step, int):
            parent += [None] * (step + 1 - len(parent))
        present = parent[step] if isinstance(step, int) else parent.get(step)
        if following is None:
            parent[step] = value
            getattr(parent, "places", {})[step] = at
        elif isinstance(following, int) and not isinstance(present, list):
            parent[step] = Seq(at=at)
        elif isinstance(following, str) and not isinstance(present, dict):
            parent[step] = Map(at=at)
        parent = parent[step]


def _typed(text: str, as_strings: bool) -> Any:
    text = _unescaped(text)
    if as_strings:
        return text
    if re.fullmatch(r"[-+]\d{1,18}|[1-9]\d{0,17}", text):
        return int(text)
    return _WORDS.get(text.lower(), text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)

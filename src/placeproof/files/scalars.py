"""Unquoted scalars, read as kubectl reads them (YAML 1.1 as Go implements it)."""

from __future__ import annotations

import math
import re

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.capitalize(), word.upper())
}
_WORDS[""] = None
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]*)")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def resolve(text: str) -> Scalar:
    """Return a scalar's value. Dates and base-60 numbers stay text, 012 is octal, and 1e3 is a number."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or text.startswith("._") or len(text) > 400:
        return text
    digits = text.replace("_", "")
    match = _INTEGER.fullmatch(digits)
    if match:
        whole = int(digits, 8 if match["octal"] else 0)
        if abs(whole) < 2**64:  # past that, Go tries it as a decimal fraction
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        number = float(digits)
        # Go writes 1.0 to JSON as 1, so integer fields accept it.
        return int(number) if number.is_integer() and abs(number) < 1e21 else number
    return text

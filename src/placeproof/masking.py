"""The values that came from a Secret, and that must not leave the program.

Pods keep such a value, because admission and the scheduler must see it.
It is masked where text is printed or written.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

HIDDEN = "(hidden)"

_values: set[str] = set()
_public: set[str] = set()
_for_pods: set[str] = set()


def add(values: Iterable[str]) -> None:
    """Mask these values from now on, also where a message quotes them, or quotes such a message."""
    for value in {value.lower() for value in values} - _public:
        quoted = json.dumps(value, ensure_ascii=False)[1:-1]
        _values.update({value, quoted, json.dumps(quoted)[1:-1], json.dumps(value)[1:-1], repr(value)[1:-1]})


def add_for_pods(values: Iterable[str]) -> None:
    """Remember values that are taken out of a printed pod's free text, even if they are short or public."""
    _for_pods.update(values)


def for_pods() -> frozenset[str]:
    return frozenset(_for_pods)


def add_public(words: Iterable[str]) -> None:
    """Never mask these, because the user's files show them in plain text."""
    _public.update(word.lower() for word in words)
    _values.difference_update(_public)


def is_active() -> bool:
    return bool(_values)


def clear() -> None:
    _values.clear()
    _public.clear()
    _for_pods.clear()


def masked(text: str) -> str:
    """Return a text without the values. Case does not count, since charts often change it for a name."""
    if not _values:
        return text
    longest_first = sorted(_values.copy(), key=lambda value: (-len(value), value))
    return re.sub("|".join(map(re.escape, longest_first)), HIDDEN, text, flags=re.IGNORECASE)


def masked_data(data: Any) -> Any:
    """Return the same for what is written as JSON. A key of letters alone is taken for one of our own."""
    if not _values:
        return data
    if isinstance(data, str):
        return masked(data)
    if isinstance(data, dict):
        return {_masked_key(key): masked_data(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [masked_data(item) for item in data]
    return data


def _masked_key(key: Any) -> Any:
    if isinstance(key, str) and not key.replace("_", "").isalpha():
        return masked(key)
    return key

"""What a placement field is, and how to find one in data that nothing else understands."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from placeproof.data import Json, place
from placeproof.errors import Location
from placeproof.model import shell

# The fields of a pod's spec that say where it may go. The first four hold maps or lists, and the rest a name.
STRUCTURED = ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints")
POD_FIELDS = (*STRUCTURED, "nodeName", "priorityClassName", "runtimeClassName", "schedulerName")
AFFINITY_FIELDS = ("nodeAffinity", "podAffinity", "podAntiAffinity")


def _in_any_spelling(field: str) -> str:
    """Return a pattern for a field with any separator between its words, as one thing or as many."""
    return re.sub("(?=[A-Z])", "[-_ ]?", field.removesuffix("s")) + "s?"


# A key ends with one of these, in any case: node_selector, workerTolerations. A Service has sessionAffinity.
_NAMES = "|".join(map(_in_any_spelling, (*POD_FIELDS, "nodeSelectorTerms")))
PLACEMENT_WORD = f"(?<!session)(?<!session[-_])({_NAMES}|taints|affinity_(required|preferred))"
_PLACEMENT_KEY = re.compile(rf"{PLACEMENT_WORD}($|[.\[])|node\.selector\.", re.IGNORECASE)
# The same, in YAML or JSON that is held as text, in a JSON patch's path, or in Helm's --set notation.
_PLACEMENT_TEXT = re.compile(
    rf"""^[^#\n]*?({PLACEMENT_WORD}\\?["']?(\s*[:=](?!\s*(\[\]|\{{\}}|""|null))|\[\d)|/spec/(\S*/)?{PLACEMENT_WORD})""",
    re.IGNORECASE | re.MULTILINE,
)
_ANYWHERE = re.compile(PLACEMENT_WORD, re.IGNORECASE)
_PARAMETER = re.compile(r"[\w.-]*\b(tolerations\[\d|nodeSelector\.|affinity\.)", re.IGNORECASE)


# The same few fields in YAML, TOML, HCL, a flag or a program. An empty value, or a switch, sets nothing.
_NOTHING = r"""\s*(\[\s*\]|\{\s*\}|""|''|["']?(null|none|true|false)\b|=)"""
_SETTING = re.compile(
    r"(node[-_.]?selector|toleration|node[-_]?affinity)s?"
    rf"""(\\?["']?\s*\+?[:=](?!{_NOTHING})|\]|\[\d| +\{{(?!\s*\}})|(?<=selector)\.[\w./\\-]+["']?[ =:])""",
    re.IGNORECASE,
)

# Any word can be a key in these, and none of them places a pod.
_FREE_FORM = re.compile(
    r".*([lL]abels|[aA]nnotations)|env|envVars|extraEnv|sparkConf|hadoopConf|rayStartParams|parameters|withItems"
)


def placement_field_in(item: Json) -> tuple[str, Location] | None:
    """Return the first key of an object that holds a placement field, and where that is."""
    # A controller writes these two parts, or they only name the object.
    body = (key for key in item if key not in ("status", "metadata"))
    return next(filter(None, (_placement_field(item, key) for key in body)), None)


def _placement_field(parent: Any, key: Any, name: str = "") -> tuple[str, Location] | None:
    value = parent[key]
    name = key if isinstance(key, str) else name
    if value and isinstance(key, str) and _PLACEMENT_KEY.search(key):
        return key, place(parent, key)
    if isinstance(value, str):
        return (name, place(parent, key)) if _is_placement_text(value) else None
    if not isinstance(value, dict | list):
        return None
    keys = value if isinstance(value, dict) else range(len(value))
    return next(filter(None, (_placement_field(value, inner, name) for inner in keys)), None)


def _is_placement_text(text: str) -> bool:
    # The first search is only there to be quick on large files.
    return bool(_ANYWHERE.search(text) and (_PLACEMENT_TEXT.search(text) or _PARAMETER.match(text)))


def is_placement_key(key: str) -> bool:
    return _PLACEMENT_KEY.search(key) is not None


def speaks_of_placement(text: str) -> bool:
    return _ANYWHERE.search(text) is not None


def fields_in(value: Any, *, in_text: bool = False) -> Iterator[tuple[Json, str]]:
    """Yield the parent and the key of each placement field that is set, even if its name has a slip.

    With `in_text`, a text that holds such a field, as YAML or JSON, counts as one.
    """
    if isinstance(value, list):
        for item in value:
            yield from fields_in(item, in_text=in_text)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if (inner and _names_a_field(key)) or (
                in_text and isinstance(inner, str) and _is_placement_text(inner)
            ):
                yield value, key
            elif isinstance(inner, dict | list) and not _FREE_FORM.fullmatch(key):
                yield from fields_in(inner, in_text=in_text)


def holds_placement(value: Any) -> bool:
    return any(fields_in(value))


@lru_cache(maxsize=4096)
def _names_a_field(key: str) -> bool:
    if key.isupper():  # an environment variable, such as NODE_NAME
        return False
    return is_placement_key(key) or bool(get_close_matches(key, POD_FIELDS + AFFINITY_FIELDS, 1, 0.88))


def places_pods(text: str) -> re.Match[str] | None:
    """Return where a text in any language sets a field that chooses a pod's nodes. Comments do not count."""
    return first_outside_comments(_SETTING, text)


def first_outside_comments(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """Return the first match that is neither in a comment nor in a command that only reads."""
    for match in pattern.finditer(text):
        start = text.rfind("\n", 0, match.start()) + 1
        is_comment = re.search(r"(^|\s)(#|//)|^\s*/?\*", text[start : match.start()])
        if not is_comment and not shell.only_reads(text, match.start()):
            return match
    return None

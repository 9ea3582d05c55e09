"""Decides whether a placeholder that is left in a chart's values could change where pods go.

One that the chart only copies shows in its output, where it is judged by its field. One that the chart tests
leaves no trace there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from placeproof.files.variables import PLACEHOLDER
from placeproof.gitops.helm.chart import Chart
from placeproof.model.placement import is_placement_key, placement_field_in
from placeproof.model.template import Unfilled
from placeproof.model.unread import holds_governing_object, holds_limits

_CREDENTIAL = re.compile(r"password|passwd|token|secret|credential|(api|access|private|license)_?key", re.I)
_TESTS = r"\b(if|eq|ne|lt|le|gt|ge|ternary|has|hasPrefix|hasSuffix|contains|semverCompare|empty)\b"
_COMPARISONS = re.compile(r"\b(eq|ne|has|hasKey|hasPrefix|hasSuffix|contains|regexMatch|index|get|pluck)\b")
# Anything but a test for emptiness: a comparison, a conversion, or a variable that carries the value on.
_WEIGHS = (
    r"\b(eq|ne|[lg][te]|has\w*|contains|regex\w+|semver\w*|index|get|pluck|int\w*|len|kindIs|typeIs)\b|:?="
)
_ACTION = re.compile(r"\{\{.*?\}\}", re.DOTALL)


def deciding(chart: Chart, left: list[Unfilled], output: str) -> Iterator[Unfilled]:
    """Yield the unknown values that the chart may act on."""
    templates = "\n".join(chart.templates.values())
    conditions = _conditions(chart)
    for entry in left:
        # A key that is not known may be any key, such as "tolerations".
        is_key = entry.text in entry.path and PLACEHOLDER.fullmatch(entry.text)
        if is_key and (entry.text == entry.path[0] or entry.text not in output):
            yield entry
            continue
        if any(map(is_placement_key, entry.path)):
            if entry.text not in output:
                yield entry
            continue
        if entry.path and not _CREDENTIAL.search(entry.path[-1]) and _is_compared(chart, entry.path):
            yield entry
            continue
        is_whole = not entry.name or PLACEHOLDER.fullmatch(entry.text)
        if not is_whole or not entry.path or _CREDENTIAL.search(entry.path[-1]):
            continue
        key = rf"[.\"]{re.escape(entry.path[-1])}\b"
        is_tested = re.search(key, conditions) or any(
            re.search(_TESTS, action) for action in _ACTION.findall(templates) if re.search(key, action)
        )
        if is_tested or (entry.text not in output and re.search(key, templates)):
            yield entry


def is_only_tried_for_truth(chart: Chart, entry: Unfilled, output: str) -> bool:
    """Return whether a chart at most asks if a value is empty, so that two renders show all it can do."""
    if not entry.name or not entry.path or any(map(is_placement_key, entry.path)):
        return False
    if entry.text in entry.path or not PLACEHOLDER.fullmatch(entry.text) or _is_compared(chart, entry.path):
        return False
    key = rf"[.\"]{re.escape(entry.path[-1])}\b"
    actions = [
        own for text in chart.templates.values() for own in _ACTION.findall(text) if re.search(key, own)
    ]
    if re.search(key, _conditions(chart)) or any(re.search(_WEIGHS, action) for action in actions):
        return False
    return entry.text in output or all(re.match(r"\{\{-?\s*(else )?if\b", action) for action in actions)


def _conditions(chart: Chart) -> str:
    about = b"\n".join(content for name, content in chart.files.items() if name.endswith("Chart.yaml"))
    return "\n".join(re.findall(r"condition:.*", about.decode(errors="replace")))


def _is_compared(chart: Chart, path: tuple[str, ...]) -> bool:
    """Return whether a template that bears on placement compares a value, by key or through a variable."""
    # A subchart sees its values without the keys that lead to it.
    endings = [re.escape(".".join(path[start:])) for start in range(len(path))]
    outer = [re.escape(".".join(path[start:end])) for end in range(len(path)) for start in range(end)]
    in_outer = rf"\b(range|with)\s[^{{}}]*?\.Values\.(?:{'|'.join(outer)})\b(?!\.)"
    by_key = rf"\.Values\.(?:{'|'.join(endings)})\b(?!\.)"
    for text in chart.templates.values():
        if outer and re.search(in_outer, text) and _bears_on_placement(text):
            own_key = rf"[.\"]{re.escape(path[-1])}\b"
            if any(
                re.search(own_key, action) and _COMPARISONS.search(action) for action in _ACTION.findall(text)
            ):
                return True
        if re.search(by_key, text) and _bears_on_placement(text):
            variables = re.findall(rf"(\$\w+)\s*:?=[^{{}}]*?{by_key}", text)
            variables += re.findall(rf"(\$\w+)\s*,\s*\$\w+\s*:=[^{{}}]*?{by_key}", text)
            # Inside a `range` or a `with`, the value is the dot.
            dot = (
                [r"(?<![\w)$])\.(?![A-Z])"] if re.search(rf"\b(range|with)\s[^{{}}]*?{by_key}", text) else []
            )
            use = re.compile("|".join([by_key, *dot, *(rf"{re.escape(name)}\b" for name in variables)]))
            if any(use.search(action) and _COMPARISONS.search(action) for action in _ACTION.findall(text)):
                return True
    return False


def _bears_on_placement(template: str) -> bool:
    if ".Files" in template or holds_governing_object(template) or holds_limits(template):
        return True
    return placement_field_in({"text": template}) is not None

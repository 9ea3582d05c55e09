"""Decides whether a placeholder that is left in a chart's values could change where pods go.

One that the chart only copies shows in its output, where it is judged by its field. One that the chart tests
leaves no trace there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from placeproof.read.variables import PLACEHOLDER
from placeproof.render import placeholders
from placeproof.render.layers.helm.chart import Chart
from placeproof.render.placeholders import Left

_CREDENTIAL = re.compile(r"password|passwd|token|secret|credential|(api|access|private|license)_?key", re.I)
_TESTS = r"\b(if|eq|ne|lt|le|gt|ge|ternary|has|hasPrefix|hasSuffix|contains|semverCompare|empty)\b"


def deciding(chart: Chart, left: list[Left], output: str) -> Iterator[Left]:
    """Yield the unknown values that the chart may act on."""
    templates = "\n".join(chart.templates.values())
    about = b"\n".join(content for name, content in chart.files.items() if name.endswith("Chart.yaml"))
    conditions = "\n".join(re.findall(r"condition:.*", about.decode(errors="replace")))
    for entry in left:
        # A key that is not known may be any key, such as "tolerations".
        is_key = entry.text in entry.path and PLACEHOLDER.fullmatch(entry.text)
        if is_key and (entry.text == entry.path[0] or entry.text not in output):
            yield entry
            continue
        if any(map(placeholders.is_placement_key, entry.path)):
            if entry.text not in output:
                yield entry
            continue
        is_whole = not entry.name or PLACEHOLDER.fullmatch(entry.text)
        if not is_whole or not entry.path or _CREDENTIAL.search(entry.path[-1]):
            continue
        key = rf"[.\"]{re.escape(entry.path[-1])}\b"
        is_tested = re.search(key, conditions) or any(
            re.search(_TESTS, action)
            for action in re.findall(r"\{\{.*?\}\}", templates)
            if re.search(key, action)
        )
        if is_tested or (entry.text not in output and re.search(key, templates)):
            yield entry

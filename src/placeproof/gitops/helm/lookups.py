"""A chart may ask the cluster for an object with `lookup`. With no cluster, Helm never finds one."""

from __future__ import annotations

import re

from placeproof.gitops.helm.chart import Chart

# Charts look Secrets up to keep their passwords, which do not bear on placement.
_LOOKUP = re.compile(r'(?<=[\s({])lookup(?=\s+"[\w./]+"\s+"(?!Secret")\w+"\s)')


def answered(chart: Chart) -> Chart | None:
    """Return a chart whose lookups each find something, or None if it has no lookup."""
    # `dict` takes the same four arguments, and gives a map that is not empty.
    changed = {
        name: _LOOKUP.sub("dict", text).encode()
        for name, text in chart.templates.items()
        if _LOOKUP.search(text)
    }
    return chart.with_files(changed) if changed else None


def may_shape_pods(chart: Chart) -> bool:
    """Return whether a template that makes pods has a lookup of its own."""
    return any("containers:" in text and _LOOKUP.search(text) for text in chart.templates.values())

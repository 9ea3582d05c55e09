"""Evaluates Go templates with Sprig's functions, by way of a small chart."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from placeproof.errors import Invalid
from placeproof.gitops import programs

_CHART = b"{apiVersion: v2, name: evaluate, version: 1.0.0}"
_TEMPLATE = b"""
{{- $results := list }}
{{- range (.Files.Get "jobs.json" | fromJson).jobs }}
{{- $results = append $results (tpl .text .data) }}
{{- end }}
results: {{ toJson $results }}
"""


def evaluate(jobs: Sequence[tuple[str, Any]], helpers: str = "") -> list[str]:
    """Return what each template gives for its data. Raise Invalid, in Helm's words, if one fails."""
    if not jobs:
        return []
    inputs = {
        "chart/Chart.yaml": _CHART,
        "chart/jobs.json": json.dumps(
            {"jobs": [{"text": text, "data": data} for text, data in jobs]}
        ).encode(),
        "chart/templates/results.yaml": _TEMPLATE,
        "chart/templates/_helpers.tpl": helpers.encode(),
    }
    done = programs.run(programs.HELM, ["template", "./chart"], inputs)
    if done.status:
        lines = [line for line in done.complaint.splitlines() if line and "--debug" not in line]
        raise Invalid(" ".join(lines).rpartition("template: gotpl:")[2].removeprefix("Error: "))
    results: list[str] = json.loads(done.stdout.decode().partition("results: ")[2])
    return results

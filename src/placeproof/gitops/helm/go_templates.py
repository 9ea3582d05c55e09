"""Evaluates Go templates with Sprig's functions, by way of a small chart."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from placeproof import tools
from placeproof.errors import Invalid
from placeproof.gitops import programs

_CHART = b"{apiVersion: v2, name: evaluate, version: 1.0.0}"
_UP_TO_PLACE = r'.*evaluate/templates/\w+\.\w+[\d:")]*:? '  # our own files mean nothing to the user
_TEMPLATE = """
{{- $results := list }}
{{- range (.Files.Get "jobs.json" | fromJson).jobs }}
{{- $results = append $results (include .template .data) }}
{{- end }}
results: {{ toJson $results }}
"""


def evaluate(jobs: Sequence[tuple[str, Any]], helpers: str = "") -> list[str]:
    """Return what each template gives for its data. Raise Invalid, in Helm's words, if one fails."""
    if not jobs:
        return []
    # Each text is a template of its own, since `tpl` would erase the <no value> of a missing key.
    texts = dict.fromkeys(text for text, _ in jobs)
    names = {text: f"templates/_{number}.tpl" for number, text in enumerate(texts)}
    calls = [{"template": f"evaluate/{names[text]}", "data": data} for text, data in jobs]
    chart = {
        "jobs.json": json.dumps({"jobs": calls}),
        "templates/results.yaml": _TEMPLATE,
        "templates/_helpers.tpl": helpers,
    }
    try:
        results: list[str] = results_of(chart | {name: text for text, name in names.items()})
    except Invalid as error:
        raise Invalid(re.sub(_UP_TO_PLACE, "", error.cause)) from None
    return results


def results_of(chart: Mapping[str, str]) -> Any:
    """Return the JSON that a chart prints after `results: `. Raise Invalid with all that Helm says."""
    inputs = {f"chart/{name}": text.encode() for name, text in chart.items()}
    done = programs.run(programs.HELM, ["template", "./chart"], inputs | {"chart/Chart.yaml": _CHART})
    if done.status:
        raise Invalid(" ".join(complaint_lines(done)))
    return json.loads(done.stdout.decode().partition("results: ")[2])


def complaint_lines(done: tools.Completed) -> list[str]:
    """Return why Helm failed, without its advice to use a flag that the user cannot give."""
    lines = done.complaint.splitlines()
    return [line.removeprefix("Error: ") for line in lines if line and "--debug" not in line]

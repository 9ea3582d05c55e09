"""From Helm values to the sections of Flyte's configuration that a chart would write."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

from placeproof.data import Json, Map, copy, dig, mapping, place
from placeproof.errors import Location, input_error
from placeproof.model.notes import Note, warning
from placeproof.render.sources.flyte.schema import PLACEMENT_KEYS


@dataclass(frozen=True)
class Chart:
    """Where a chart keeps things, as dotted paths. Of several, the last wins."""

    name: str
    marks: tuple[str, ...]  # keys that tell its values from the other charts'
    k8s: tuple[str, ...]
    ray: tuple[str, ...]
    resources: str
    unseen: tuple[str, ...] = ()  # keys that bring in configuration from outside the values
    k8s_defaults: Json = field(default_factory=dict)
    resource_defaults: Json = field(default_factory=dict)


_SMALL = {"default-cpus": "100m", "default-memory": "100Mi"}
UNION = Chart(
    "Union's dataplane chart",
    marks=("config", "leaseworker", "clusterName", "orgName", "global.CLUSTER_NAME", "global.ORG_NAME"),
    k8s=("config.k8s.plugins.k8s", "config.copilot.plugins.k8s", "leaseworker.plugins.k8s"),
    ray=("config.k8s.plugins.ray", "leaseworker.task_logs.plugins.ray", "executor.task_logs.plugins.ray"),
    resources="config.task_resource_defaults.task_resources",
    k8s_defaults=_SMALL | {"default-pod-template-name": "task-template"},
    resource_defaults={
        "defaults": {"cpu": "100m", "memory": "500Mi"},
        "limits": {"cpu": 4096, "memory": "2Ti", "gpu": 256},
    },
)
CORE = Chart(
    "the flyte-core chart",
    marks=("configmap", "flyteadmin"),
    k8s=("configmap.copilot.plugins.k8s", "configmap.core.plugins.k8s", "configmap.k8s.plugins.k8s"),
    ray=("configmap.core.plugins.ray", "configmap.enabled_plugins.plugins.ray", "configmap.k8s.plugins.ray"),
    resources="configmap.task_resource_defaults.task_resources",
    k8s_defaults=_SMALL,
    resource_defaults={
        "defaults": {"cpu": "100m", "memory": "500Mi"},
        "limits": {"cpu": 2, "memory": "1Gi", "gpu": 1},
    },
)
BINARY = Chart(
    "the flyte-binary chart",
    marks=("configuration",),
    k8s=("configuration.inline.plugins.k8s",),
    ray=("configuration.inline.plugins.ray",),
    resources="configuration.inline.task_resources",
    unseen=tuple(
        f"configuration.{key}"
        for key in (
            *("inlineConfigMap", "inlineSecretRef", "extraInlineConfigMapRefs", "extraInlineSecretRefs"),
            *("externalConfigMap", "externalSecretRef"),
        )
    ),
)
BARE = Chart("Flyte", ("plugins", "task_resources"), ("plugins.k8s",), ("plugins.ray",), "task_resources")
_SUBCHARTS = ("dataplane", "flyte", "flyte-core", "flyte-binary")


class Sections(NamedTuple):
    chart: Chart
    k8s: Json
    ray: Json
    resources: Json


def sections(files: list[Json], notes: list[Note]) -> Sections:
    values: Json = reduce(overlay, files, Map())
    values = next((values[name] for name in _SUBCHARTS if _charts(values.get(name))), values)
    if (
        not _charts(values)
        and "plugins" not in values
        and any(key.lower() in PLACEMENT_KEYS for key in values)
    ):
        values = {"plugins": {"k8s": values}}
    chart = _chart(values, notes)
    notes += _unread(values, chart, "")
    for path in chart.unseen:
        if _get(values, path):
            notes.append(
                warning(
                    "unseen-config",
                    f"{path} adds configuration that these values do not show",
                    _at(values, path),
                )
            )
    if chart is UNION and _get(values, path := "config.k8s.plugins.ray.submissionMode"):
        notes.append(
            warning(
                "unseen-config",
                "submissionMode is taken as set, but the dataplane chart 2026.8.3 does "
                "not hand config.k8s.plugins.ray to its leaseworker; check that your RayJobs have this mode",
                _at(values, path),
            )
        )
    return Sections(
        chart,
        _section(values, chart.k8s, chart.k8s_defaults, chart),
        _section(values, chart.ray, {}, chart),
        _section(values, (chart.resources,), chart.resource_defaults, chart),
    )


def overlay(base: Json, new: Json) -> Map:
    """Helm's merge: maps merge, and anything else replaces, null too. It shares the inputs' parts."""
    result = Map(at=place(new) if any(place(new)) else place(base))
    for source in (base, new):
        for key, value in source.items():
            old = result.get(key)
            result[key] = overlay(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
            result.places[key] = place(source, key)
    return result


def _charts(values: Any) -> list[Chart]:
    return [chart for chart in (CORE, BINARY, UNION) if any(_get(values, mark) for mark in chart.marks)]


def _chart(values: Json, notes: list[Note]) -> Chart:
    charts = _charts(values)
    used = [(chart, path) for chart in charts for path in (*chart.k8s, chart.resources) if _get(values, path)]
    for chart, path in used:
        if chart is not used[0][0]:
            cause = f"{path} is for {chart.name}, but {used[0][1]} is for {used[0][0].name}"
            raise input_error(_at(values, path), cause, "Give the values of one chart only.")
    if used or charts:
        return used[0][0] if used else charts[0]
    if values and not any(mark in values for mark in BARE.marks):
        notes.append(
            Note(
                "default-config",
                "these values have no plugins.k8s block, so Flyte's defaults apply",
                place(values),
            )
        )
    return BARE


def _section(values: Json, paths: tuple[str, ...], defaults: Json, chart: Chart) -> Json:
    result: Json = copy(defaults, at=Location(note=f"default of {chart.name}"))
    for path in paths:
        steps, parent = path.split("."), values
        for step in steps:
            value = parent.get(step, {})
            if value is None:
                # Null deletes the chart's own defaults, where they live under it.
                result = Map() if path in (UNION.k8s[0], CORE.k8s[-1], chart.resources) else result
                break
            if not isinstance(value, dict):
                cause = f"{step}: expected a map, as {chart.name} reads {path}"
                raise input_error(place(parent, step), cause, "Write it as key: value lines.")
            parent = value
        else:
            result = overlay(result, parent)
    return result


def _unread(value: Any, chart: Chart, path: str) -> Iterator[Note]:
    """Placement settings that look as if they count, and do not."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            if isinstance(item, str) and _holds_pod_template(item):
                yield _pod_template_note(place(value, index))
            yield from _unread(item, chart, path)
    if not isinstance(value, dict) or path in chart.k8s:
        return
    for key, item in value.items():
        if key in PLACEMENT_KEYS and item:
            home = UNION.k8s[0] if chart is UNION else chart.k8s[-1]
            yield Note(
                "ignored-setting",
                f"{key} is ignored under {path or 'the top level'}; move it to {home}",
                place(value, key),
            )
        elif isinstance(item, str) and _holds_pod_template(f"kind: {item}" if key == "kind" else item):
            yield _pod_template_note(place(value, key))
        else:
            yield from _unread(item, chart, f"{path}.{key}" if path else key)


def _holds_pod_template(text: str) -> bool:
    return re.search(r"^ *kind: PodTemplate\b", text, re.MULTILINE) is not None


def _pod_template_note(at: Location) -> Note:
    return warning(
        "unread-template", "a PodTemplate inside values is not read; give it under podTemplates", at
    )


def _get(values: Any, path: str) -> Any:
    return dig(values, *path.split("."))


def _at(values: Json, path: str) -> Location:
    *parents, key = path.split(".")
    return place(mapping(values, *parents), key)

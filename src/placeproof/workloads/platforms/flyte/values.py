"""From Helm values to the sections of Flyte's configuration that a chart would write."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from placeproof.data import Json, Map, copy, mapping, place
from placeproof.errors import Location, input_error
from placeproof.gitops.helm_values import overlay
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt, Ledger, Note, Remark
from placeproof.workloads.platforms.flyte import charts
from placeproof.workloads.platforms.flyte.charts import BARE, CORE, FlyteChart
from placeproof.workloads.platforms.flyte.schema import PLACEMENT_KEYS
from placeproof.workloads.platforms.flyte.version import Version

__all__ = ["CORE", "Sections", "entries", "origin", "sections"]

_SUBCHARTS = ("dataplane", "flyte", "flyte-core", "flyte-binary")


class Sections(NamedTuple):
    """What a chart hands to the component that builds pods. Which one that is depends on the version."""

    chart: FlyteChart
    values: Json  # the user's files, merged

    def plugin(self, name: str, version: Version) -> Json:
        return self._merged(charts.plugin_paths(self.chart, name, self.values, version))

    def task_resources(self, version: Version) -> Json:
        return self._merged(charts.resource_paths(self.chart, version))

    def _merged(self, paths: list[str]) -> Json:
        values = overlay(_defaults(self.chart), self.values)
        return reduce(overlay, (_block(values, path, self.chart) for path in paths), Map())


def sections(files: list[Json], ledger: Ledger) -> Sections:
    """Merge the files of values, and recognise their chart."""
    values = _without_wrapping(reduce(overlay, files, Map()))
    chart = _chart_of(values)
    if chart is BARE and values and not any(mark in values for mark in BARE.marks):
        ledger.add(_unknown_chart(values))
    return Sections(chart, values)


def entries(value: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Yield every entry below a value, as its parent's path, its parent, and its key or index."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield path, value, index
            yield from entries(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield path, value, key
            yield from entries(item, f"{path}.{key}" if path else key)


def origin(values: Json, path: str) -> Location:
    """Return where the key at a dotted path is written."""
    *parents, key = path.split(".")
    return place(mapping(values, *parents), key)


def _without_wrapping(values: Json) -> Json:
    """Take a subchart's values out of an umbrella chart's, and put a lone plugins.k8s block in its place."""
    for name in _SUBCHARTS:
        if charts.recognise(values.get(name)):
            return mapping(values, name)
    if charts.recognise(values) or "plugins" in values:
        return values
    if any(key.lower() in PLACEMENT_KEYS for key in values):
        return {"plugins": {"k8s": values}}
    return values


def _chart_of(values: Json) -> FlyteChart:
    """Return the chart that the values are for. Its settings count for more than its other keys."""
    candidates = charts.recognise(values)
    in_use = [(chart, path) for chart in candidates for path in _setting_paths(chart, values)]
    if not in_use:
        return candidates[0] if candidates else BARE
    first_chart, first_path = in_use[0]
    for chart, path in in_use:
        if chart is not first_chart:
            cause = f"{path} is for {chart.name}, but {first_path} is for {first_chart.name}"
            raise input_error(origin(values, path), cause, "Give the values of one chart only.")
    return first_chart


def _setting_paths(chart: FlyteChart, values: Json) -> list[str]:
    """Return the chart's own paths that hold settings for either line of Flyte."""
    paths = [chart.resources]
    for version in (Version(1, 0, 0), Version(2, 0, 0)):
        paths += charts.plugin_paths(chart, "k8s", values, version)
    return [path for path in paths if path.startswith(chart.marks) and charts.get(values, path)]


def _defaults(chart: FlyteChart) -> Json:
    defaults = Map()
    for path, value in chart.defaults.items():
        for key in reversed(path.split(".")):
            value = {key: value}
        defaults = overlay(defaults, copy(value, at=Location(note=f"default of {chart.name}")))
    return defaults


def _unknown_chart(values: Json) -> Remark:
    fix = "Give the values of Union's dataplane, flyte-core or flyte-binary, with no key around them."
    for path, parent, key in entries(values):
        if key in PLACEMENT_KEYS and parent[key]:
            cause = f"{key} is under {path}, and no chart that placeproof knows keeps it there"
            return Doubt(Code.UNKNOWN_CHART, cause, place(parent, key), fix)
    cause = "these values have no plugins.k8s block, so Flyte's defaults apply"
    return Note(Code.DEFAULT_CONFIG, cause, place(values), fix)


def _block(values: Json, path: str, chart: FlyteChart) -> Json:
    """Return the map at a path, or an empty one."""
    parent = values
    for step in path.split("."):
        value: Any = parent.get(step)
        if value is None:
            return {}
        if not isinstance(value, dict):
            cause = f"{step}: expected a map, as {chart.name} reads {path}"
            raise input_error(place(parent, step), cause, "Write it as key: value lines.")
        parent = value
    return parent

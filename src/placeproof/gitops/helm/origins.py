"""Origins for Helm's output: the chart's template, or the line of the values that plainly gave it."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from placeproof.data import Json, Map, Seq, copy, fingerprint, place, plain
from placeproof.errors import Location
from placeproof.gitops.helm.chart import Chart
from placeproof.gitops.helm_values import overlay
from placeproof.model.placement import STRUCTURED


class Origins:
    def __init__(self, chart: Chart, values: list[Any]) -> None:
        self._chart = chart
        self._subchart_folders = {subchart.name: folder for folder, subchart in chart.subcharts().items()}
        merged = chart.defaults
        for document in values:
            if isinstance(document, dict):
                merged = overlay(merged, document)
        self._maps: dict[str, list[Json]] = defaultdict(list)
        self._entries: dict[str, list[Location]] = defaultdict(list)
        self._index(merged)

    def template(self, source: str) -> Location:
        """Return the template that a `# Source:` comment names. It starts with the chart's name."""
        parts = source.split("/")[1:]
        if parts[:1] == ["charts"] and len(parts) > 1:
            parts[1] = self._subchart_folders.get(parts[1], parts[1])
        path = self._chart.on_disk.get("/".join(parts))
        return Location(str(path)) if path else Location(str(self._chart.path), note=source)

    def trace(self, document: Any, template: Location) -> Any:
        """Return a rendered document with its origins."""
        return self._traced(copy(plain(document), at=template), "", is_placement=False)

    def _traced(self, value: Any, key: str, *, is_placement: bool) -> Any:
        if isinstance(value, Seq):
            value[:] = [self._traced(item, key, is_placement=is_placement) for item in value]
            value.places = {index: place(item) for index, item in enumerate(value) if isinstance(item, Map)}
        if not isinstance(value, Map):
            return value
        same = self._maps.get(fingerprint(value), []) if is_placement else []
        # A value that is in two places could have come from either, so the template stays its origin.
        if len(same) == 1:
            return copy(same[0])
        for name, item in value.items():
            value[name] = self._traced(item, name, is_placement=is_placement or name in STRUCTURED)
            lines = self._entries.get(fingerprint([name, item]), []) if key == "nodeSelector" else []
            if len(lines) == 1:
                value.places[name] = lines[0]
        return value

    def _index(self, value: Any) -> None:
        if isinstance(value, list):
            for item in value:
                self._index(item)
        elif isinstance(value, dict) and value:
            self._maps[fingerprint(value)].append(value)
            for key, item in value.items():
                self._index(item)
                if isinstance(item, str):
                    self._entries[fingerprint([key, item])].append(place(value, key))

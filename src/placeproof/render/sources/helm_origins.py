"""Origins for Helm's output: the chart's template, or the line of the values that plainly gave it."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from placeproof.data import Json, Map, Seq, copy, fingerprint, place, plain, put
from placeproof.errors import InputError, Location
from placeproof.read import documents

_PLACEMENT = ("tolerations", "affinity", "nodeSelector", "topologySpreadConstraints")


class Origins:
    def __init__(self, chart: Path, values: list[Any]) -> None:
        self._chart = chart
        defaults: list[Any] = []
        with suppress(InputError):  # an archive, or a chart with no values
            defaults = documents.load(chart / "values.yaml")
        live = Map()
        for document in (*defaults, *values):
            if isinstance(document, dict):
                _overlay(live, document)
        self._maps: dict[str, list[Json]] = defaultdict(list)
        self._entries: dict[str, list[Location]] = defaultdict(list)
        self._index(live)

    def template(self, source: str) -> Location:
        """From a `# Source:` comment, which starts with the chart's name."""
        path = self._chart / source.partition("/")[2]
        return Location(str(path)) if path.is_file() else Location(str(self._chart), note=source)

    def trace(self, document: Any, template: Location) -> Any:
        return self._traced(copy(plain(document), at=template), "", placing=False)

    def _traced(self, value: Any, key: str, *, placing: bool) -> Any:
        if isinstance(value, list):
            value[:] = [self._traced(item, key, placing=placing) for item in value]
            if isinstance(value, Seq):
                value.places = {
                    index: place(item) for index, item in enumerate(value) if isinstance(item, Map)
                }
        elif isinstance(value, Map):
            # A value that is in two places could have come from either, so the template stays its origin.
            if placing and len(same := self._maps.get(fingerprint(value), [])) == 1:
                return copy(same[0])
            for name, item in value.items():
                value[name] = self._traced(item, name, placing=placing or name in _PLACEMENT)
                if (
                    key == "nodeSelector"
                    and len(lines := self._entries.get(fingerprint([name, item]), [])) == 1
                ):
                    value.places[name] = lines[0]
        return value

    def _index(self, value: Any) -> None:
        if isinstance(value, dict) and value:
            self._maps[fingerprint(value)].append(value)
            for key, item in value.items():
                if isinstance(item, str):
                    self._entries[fingerprint([key, item])].append(place(value, key))
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                self._index(item)


def _overlay(base: Json, new: Json) -> None:
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict) and base[key]:
            _overlay(base[key], value)
        else:
            put(base, new, key)

"""The author of a Polyaxon operation."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from placeproof.data import Json, Map, Seq, as_list, fingerprint, mapping, place
from placeproof.files import objects
from placeproof.model.choices import Choice, Combination
from placeproof.workloads.choices.author import SourceAuthor, changed
from placeproof.workloads.choices.offer import COMMON, Offer
from placeproof.workloads.platforms.polyaxon import compose

_LISTS = ("presets", "savedPresets")


class _Preset(NamedTuple):
    name: str
    entry: Any  # as a workload names it: a file, or the preset itself
    document: Json


class PolyaxonAuthor(SourceAuthor):
    keys = (*COMMON, "presets")

    @property
    def _source(self) -> Json:
        return mapping(self.variant.spec.raw, "polyaxon")

    @cached_property
    def _presets(self) -> dict[str, list[_Preset]]:
        return {key: list(self._presets_under(key)) for key in _LISTS}

    def _presets_under(self, key: str) -> Iterator[_Preset]:
        entries = as_list(self._source, key)
        for index, entry in enumerate(entries):
            documents = objects.inputs(Map({key: Seq([entry], place(entries, index))}), key)
            for document in documents:
                name = document.get("name") or (
                    Path(place(document).file).stem if isinstance(entry, str) else ""
                )
                yield _Preset(
                    str(name or f"#{index + 1}"), entry if len(documents) == 1 else document, document
                )

    def configuration(self) -> str:
        documents = [preset.document for presets in self._presets.values() for preset in presets]
        return fingerprint([documents, [pod.manifest["spec"] for pod in self.written]])

    def values(self, key: str, offer: Offer, shape: Combination) -> Iterable[Choice]:
        if key == "runtimeClassName":  # a Polyaxonfile has nowhere to write it
            return []
        return self._stacks() if key == "presets" else offer.values(key)

    def _stacks(self) -> Iterator[Choice]:
        """Yield every selection of the presets in every order. Saved presets apply after the others."""
        # Polyaxon itself applies the saved presets that the operation names.
        [operation] = objects.inputs(self._source, "operation")
        named = compose.compile_run(compose.resolve(operation), [], []).settings.get("presets") or []
        mark = "saved " if self._presets["presets"] else ""
        for given in _orders(self._presets["presets"]):
            for saved in _orders(self._presets["savedPresets"]):
                if [preset.name for preset in saved if preset.name in named] == named:
                    names = [preset.name for preset in given] + [mark + preset.name for preset in saved]
                    yield Choice("presets", (given, saved), short=f"[{', '.join(names)}]", size=len(names))

    def edited(self, choices: Combination) -> Json:
        source = self._source
        own: Json = {}
        for choice in choices:
            if choice.key == "presets":
                for key, presets in zip(_LISTS, choice.value, strict=True):
                    entries = Seq((preset.entry for preset in presets), place(self._source, key))
                    source = changed(source, [key], entries or None)
            elif choice.key == "namespace":
                own = changed(own, ["namespace"], choice.value)
            elif choice.key == "gpu":
                own = changed(own, ["runPatch", "container", "resources", "limits"], choice.value)
            else:
                own = changed(own, ["runPatch", "environment", choice.key], choice.value)
        if own:
            source = changed(source, ["operation"], self._operation_with(own))
        return changed(self.variant.spec.raw, ["polyaxon"], source)

    def _operation_with(self, own: Json) -> Json:
        """Return an operation that builds on the written one, and patches it."""
        [written] = as_list(self._source, "operation")
        base = {"pathRef": written} if isinstance(written, str) else {"component": written}
        operation: Json = self.marked({"kind": "operation", **base, **own})
        return operation


def _orders(presets: list[_Preset]) -> Iterator[tuple[_Preset, ...]]:
    for count in range(len(presets) + 1):
        yield from itertools.permutations(presets, count)

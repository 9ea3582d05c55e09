"""A Kustomization's `postBuild`: the variables that it has, and their substitution in each object."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from placeproof.data import Json, Map, Seq, copy, mapping, maps, place, plain, text_at
from placeproof.errors import InputError, Location, listed
from placeproof.files import documents, placeholders, variables
from placeproof.gitops.flux import envsubst, references
from placeproof.gitops.layer import Layer
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution

_SWITCH = "kustomize.toolkit.fluxcd.io/substitute"
# Flux substitutes in an object's YAML. A text of this form has no quotes there, so it can turn into any type.
_UNQUOTED = re.compile(r"""(?![-?:](\s|$)|[\s,\[\]{}#&*!|>'"%@`])((?!:\s|\s#).)*(?<![\s:])""")


class Variables:
    """What is known of a Kustomization's variables. The workload's `variables` supply the rest."""

    def __init__(self, layer: Layer) -> None:
        self._given = layer.context.variables
        self._values: dict[str, str | None] = {}
        self.missing: list[Json] = []  # references to objects that are not in the repository
        self.overridable: set[str] = set()  # set by an object that comes before one that is missing
        post_build = mapping(layer.item, "spec", "postBuild")
        for reference in maps(post_build, "substituteFrom"):
            entries = references.read(layer, reference).entries
            if entries is None:
                self.missing.append(reference)
                self.overridable |= self._values.keys()
            else:
                self._set(entries)
        inline = mapping(post_build, "substitute")
        self._set({name: text_at(inline, name) for name in inline})
        always = text_at(post_build, "substituteStrategy") == "Always"
        self.is_active = bool(self._values or self.missing or self._given or always)

    def _set(self, entries: dict[str, Any]) -> None:
        self._values |= entries
        self.overridable -= entries.keys()

    def lookup(self, name: str) -> str | None:
        value = self._values.get(name)
        if name in self._given and (value is None or name in self.overridable):
            return variables.as_text(self._given, name)
        if value is None and (name in self._values or self.missing):
            raise envsubst.UnknownExpansion
        return None if value is None else value.replace("\n", "")


def substituted(layer: Layer, items: list[Json]) -> list[Json]:
    """Return objects with their placeholders filled. One whose value is not known is left in place."""
    known = Variables(layer)
    if not known.is_active:
        return items
    _warn_of_overrides(layer, known, items)
    return [item if _is_disabled(item) else _filled(item, known.lookup, place(item)) for item in items]


def _is_disabled(item: Json) -> bool:
    return any(text_at(item, "metadata", part, _SWITCH) == "disabled" for part in ("labels", "annotations"))


def _warn_of_overrides(layer: Layer, known: Variables, items: list[Json]) -> None:
    doubtful = known.overridable - layer.context.variables.keys()
    left = placeholders.left_in(items) if doubtful else ()
    names = sorted({entry.name for entry in left if placeholders.bears_on_placement(entry.path)} & doubtful)
    if names:
        reference = known.missing[-1]
        text = (
            f"the {text_at(reference, 'kind')} {text_at(reference, 'name')!r} is not in the repository,"
            f" and is taken not to override {listed(names)}"
        )
        layer.ledger.add(
            Caution(Code.MISSING_OVERRIDE, text, place(reference), references.supply_line(reference))
        )


def _filled(value: Any, lookup: envsubst.Lookup, at: Location) -> Any:
    if isinstance(value, dict):
        result = Map(at=place(value))
        for key, inner in value.items():
            name = envsubst.substitute(key, lookup)
            result[name] = _filled(inner, lookup, place(value, key))
            result.places[name] = place(value, key)
        return result
    if isinstance(value, list):
        items = Seq((_filled(inner, lookup, place(value, index)) for index, inner in enumerate(value)), at)
        items.places = dict(getattr(value, "places", {}))
        return items
    if not isinstance(value, str) or "$" not in value:
        return value
    text = envsubst.substitute(value, lookup)
    if text != value and _UNQUOTED.fullmatch(value):
        with suppress(InputError):
            return copy(plain(documents.parse(f"value: {text}", "")[0]["value"]), at=at)
    return text

"""Gatekeeper's Assign, AssignMetadata and ModifySet."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from placeproof.admission import matching
from placeproof.admission.gatekeeper import paths
from placeproof.admission.request import AdmissionPolicy
from placeproof.data import Json, dig, mapping, maps, plain
from placeproof.errors import Invalid
from placeproof.model import podspec
from placeproof.model.labels import selects
from placeproof.model.objects import group_of, namespace_of

_MATCH_KEYS = {
    *("source", "kinds", "scope", "namespaces", "excludedNamespaces"),
    *("labelSelector", "namespaceSelector", "name"),
}


@dataclass(frozen=True, eq=False)
class Mutator(AdmissionPolicy):
    @property
    def spec(self) -> Json:
        return mapping(self.body, "spec")

    @cached_property
    def obstacle(self) -> str:
        """Return a clause that says why it cannot be applied, or nothing if it can."""
        if dig(self.spec, "parameters", "assign", "externalData"):
            return "calls an external data provider, so it is not run"
        try:
            self._check()
        except Invalid as error:
            return f"is not valid: {error.cause}"
        return ""

    def could_match(self, item: Json, namespace_labels: Json) -> bool:
        match = mapping(self.spec, "match")
        namespace = namespace_of(item)
        excluded = matching.texts(match, "excludedNamespaces")
        return (
            self._applies_to(item)
            and _has_kind(match, item)
            and match.get("scope") != "Cluster"
            and match.get("source") != "Generated"  # that is for expansion, which changes no real object
            and matching.fits_any(matching.texts(match, "namespaces"), namespace)
            and not (excluded and matching.fits_any(excluded, namespace))
            and selects(mapping(match, "namespaceSelector"), namespace_labels)
        )

    def selects(self, item: Json) -> bool:
        """Return whether an object's own labels and name match."""
        match = mapping(self.spec, "match")
        pattern = str(match.get("name") or "*")
        is_named = fnmatchcase(str(item["metadata"].get("name") or ""), pattern)
        # Most pods have no name yet, only the start of one. Only a pattern with an open end fits that.
        if pattern.endswith("*") and fnmatchcase(str(item["metadata"].get("generateName") or ""), pattern):
            is_named = True
        return is_named and selects(mapping(match, "labelSelector"), podspec.labels(item))

    def applied(self, item: Json) -> Json:
        return paths.PathWriter(self._path, self._tests, self._new_value(item)).write(item)

    @cached_property
    def schema(self) -> dict[tuple[str, ...], str]:
        """Return what it takes each field on its path to be, by the kind and the steps that lead there."""
        if self.obstacle:
            return {}
        steps = [f"[{step.key}]" if isinstance(step, paths.KeyedStep) else step for step in self._path]
        types = [step if step.startswith("[") else "map" for step in steps[1:]]
        if self.body["kind"] == "ModifySet":
            types.append("set")
        schema = {}
        for entry in maps(self.spec, "applyTo"):
            for kind in itertools.product(
                *(matching.texts(entry, key) for key in ("groups", "versions", "kinds"))
            ):
                for depth, name in enumerate(types, start=1):
                    schema[*kind, *steps[:depth]] = name
        return schema

    @cached_property
    def _path(self) -> paths.Path:
        return paths.parse(str(self.spec.get("location", "")))

    @cached_property
    def _tests(self) -> dict[int, bool]:
        if self.body["kind"] == "AssignMetadata":
            return {len(self._path) - 1: False}  # it never changes a label or an annotation that is there
        tests = {}
        for test in maps(self.spec, "parameters", "pathTests"):
            start = paths.parse(str(test.get("subPath", "")))
            if start != self._path[: len(start)] or test.get("condition") not in (
                "MustExist",
                "MustNotExist",
            ):
                raise Invalid("a pathTest needs MustExist or MustNotExist, and the start of the location")
            tests[len(start) - 1] = test["condition"] == "MustExist"
        return tests

    def _new_value(self, item: Json) -> Callable[[Any], Any]:
        parameters = mapping(self.spec, "parameters")
        if self.body["kind"] == "ModifySet":
            values = parameters["values"]["fromList"]
            change = _pruned if parameters.get("operation") == "prune" else _merged
            return lambda old: change(old, values)
        field = dig(parameters, "assign", "fromMetadata", "field")
        value = item["metadata"].get(field, "") if field else parameters["assign"]["value"]
        return lambda _: value

    def _applies_to(self, item: Json) -> bool:
        if self.body["kind"] == "AssignMetadata" or not self.spec.get("applyTo"):
            return True  # one that lacks applyTo is reported as not valid
        own = {
            "groups": group_of(item),
            "versions": item["apiVersion"].rpartition("/")[2],
            "kinds": item["kind"],
        }
        return any(
            all(word in matching.texts(entry, key) for key, word in own.items())
            and {"CREATE", "*"} & set(matching.texts(entry, "operations") or ["*"])
            for entry in maps(self.spec, "applyTo")
        )

    def _check(self) -> None:
        kind = self.body["kind"]
        parameters = mapping(self.spec, "parameters")
        last = self._path[-1]
        unknown = (self.spec.keys() - {"applyTo", "match", "location", "parameters"}) | (
            mapping(self.spec, "match").keys() - _MATCH_KEYS
        )
        if unknown:
            raise Invalid(f"it has the unknown key {min(unknown)}")
        if (self._path[0] == "metadata") != (kind == "AssignMetadata"):
            raise Invalid("metadata is for AssignMetadata, and for no other kind")
        if kind == "AssignMetadata":
            if len(self._path) != 3 or self._path[1] not in ("labels", "annotations"):
                raise Invalid("its location must be one label or one annotation")
            if not isinstance(mapping(parameters, "assign").get("value", ""), str):
                raise Invalid("its value must be text")
        elif not self.spec.get("applyTo"):
            raise Invalid("it has no applyTo")
        if kind == "ModifySet":
            if not isinstance(dig(parameters, "values", "fromList"), list) or isinstance(
                last, paths.KeyedStep
            ):
                raise Invalid("it needs values.fromList, and the location of a whole list")
            if parameters.get("operation") not in (None, "merge", "prune"):
                raise Invalid("its operation must be merge or prune")
        elif not {"value", "fromMetadata"} & mapping(parameters, "assign").keys():
            raise Invalid("it has no assign.value")
        elif isinstance(last, paths.KeyedStep) and (
            last.value is None or dig(parameters, "assign", "value", last.key) != last.value
        ):
            raise Invalid("its value must have the key by which the location picks an entry")
        _ = self._tests


def of(item: Json) -> Mutator:
    return Mutator(item, plain(item))


def rivals(mutators: Sequence[Mutator]) -> dict[Mutator, Mutator]:
    """Return each mutator whose schema conflicts with another's, and that other one."""
    found = {}
    for one, other in itertools.permutations(mutators, 2):
        if any(other.schema.get(field, name) != name for field, name in one.schema.items()):
            found[one] = other
    return found


def _has_kind(match: Json, item: Json) -> bool:
    return not match.get("kinds") or any(
        matching.fits_any(matching.texts(entry, "kinds"), item["kind"])
        and matching.fits_any(matching.texts(entry, "apiGroups"), group_of(item))
        for entry in maps(match, "kinds")
    )


def _merged(old: Any, values: list[Any]) -> list[Any]:
    merged = list(_as_set(old))
    for value in values:
        if value not in merged:
            merged.append(value)
    return merged


def _pruned(old: Any, values: list[Any]) -> list[Any] | None:
    return None if old is None else [value for value in _as_set(old) if value not in values]


def _as_set(old: Any) -> list[Any]:
    if not isinstance(old, list | None):
        raise paths.Mismatch("the location is not a list")
    return old or []

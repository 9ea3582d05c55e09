"""Puts one Helmfile together from its parts, its bases and the values of its environment."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from placeproof.data import (
    Json,
    Map,
    as_list,
    joined,
    leaves,
    mapping,
    maps,
    place,
    put,
    spelling,
    text_at,
    texts_at,
)
from placeproof.errors import InputError, Location, input_error, shown
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.helmfile import keys, templates, unknowns
from placeproof.gitops.helmfile.reader import Reader, Text
from placeproof.gitops.helmfile.templates import Template
from placeproof.gitops.helmfile.unknowns import Undecided, Unknown
from placeproof.gitops.layer import NotInRepository

DEFAULT = "default"
# An escaped template, or one that hides in a comment so that the file stays YAML.
_ONLY_IN_TEMPLATES = re.compile(r"""\{\{-?\s*[`"']|# *\{\{-?\s*(if|range|with)\b""")
_PARTS = "\n---\n"


@dataclass(frozen=True)
class Environment:
    name: str
    values: Json = field(default_factory=dict)
    defaults: Json = field(default_factory=dict)
    context: str = ""
    scripted: Json = field(default_factory=dict, compare=False)  # from the command line, which outranks all

    def under(self, other: Environment | None) -> Environment:
        if other is None:
            return self
        values = merged_values(self.values, other.values)
        defaults = merged_values(self.defaults, other.defaults)
        return Environment(
            self.name, values, defaults, self.context or other.context, self.scripted or other.scripted
        )

    @cached_property
    def for_templates(self) -> Json:
        values = merged_values(merged_values(self.defaults, self.values), self.scripted)
        own = {
            "Name": self.name,
            "Values": merged_values(self.values, self.scripted),
            "Defaults": self.defaults,
            "KubeContext": self.context,
        }
        return {"Environment": own, "Values": values, "StateValues": values, "Namespace": ""}


@dataclass(frozen=True)
class State:
    path: Path
    written: Json  # all of its parts and bases as one map
    environment: Environment

    @property
    def folder(self) -> Path:
        return self.path.parent


class Loader:
    """Loads one file. Its templates may branch on unknowns, so it may give several states."""

    def __init__(self, reader: Reader, path: Path, start: Environment, given: Environment | None) -> None:
        """`given` holds the values that the file above gives it. They replace its own."""
        self.deciding: list[Unknown] = []
        self.environments: dict[str, bool] = {}  # the names that have been seen, and whether each has values
        self._reader = reader
        self._path = path
        self._start = start
        self._given = given
        self._picks: list[int] = []  # which output to take of each template that has several
        self._counts: list[int] = []

    def states(self, at: Location) -> list[State | None]:
        """None stands for a file that Helmfile passes over, since it lacks the environment."""
        states = []
        waiting: list[list[int]] = [[]]
        while waiting:
            self._picks = waiting.pop()
            self._counts = []
            states.append(self._state(at))
            for position in range(len(self._picks), len(self._counts)):
                before = self._picks + [0] * (position - len(self._picks))
                waiting += ([*before, pick] for pick in range(1, self._counts[position]))
            if len(states) + len(waiting) > templates.MOST_CASES:
                raise Undecided("this Helmfile", self.deciding)
        return states

    def _state(self, at: Location) -> State | None:
        written: Json = Map()
        environment = self._start
        for written, environment in self._parts(self._path, self._start, at, ()):
            if written.get("environments") and environment.name not in (DEFAULT, *written["environments"]):
                return None
        has_values = self._given or self._start != Environment(environment.name)
        if not (written.get("environments") or has_values or environment.name == DEFAULT):
            return None
        return State(self._path, written, environment)

    def _parts(
        self, path: Path, environment: Environment, at: Location, outer: tuple[Path, ...]
    ) -> Iterator[tuple[Json, Environment]]:
        """Yield what a file says after each of its parts. A part sees the values of those above it."""
        if path in outer:
            raise input_error(at, f"{shown(path)} is a base of itself", "Remove one of the links.")
        whole: Json = Map(at=Location(str(path), 1))
        line = 1
        content = self._reader.text(path, at)
        self._reader.layer.intake.warn_if_blank(path, content)
        for text in content.split(_PARTS):
            environment = environment.under(self._given)
            start = Location(str(path), line)
            line += text.count("\n") + 2
            is_old = path.suffix != ".gotmpl" and self._is_template(text, start)
            part = self._with_bases(self._part(text, start, environment, is_old), environment, (*outer, path))
            after = self._environment(part, environment).under(self._given)
            if is_old and after != environment:  # it then saw its own values too
                part = self._with_bases(self._part(text, start, after, is_old), environment, (*outer, path))
            environment = after
            whole = layered(whole, part, appends=False)
            yield whole, environment

    def _with_bases(self, own: Json, environment: Environment, outer: tuple[Path, ...]) -> Json:
        part: Json = Map()
        for reference, at in texts_at(own, "bases"):
            for base in self._reader.named(self._path.parent, reference, at):
                *_, (written, _) = self._parts(base, environment, at, outer)
                part = layered(part, written)
        part = layered(part, own)
        for name, own in mapping(part, "environments").items():
            has_values = bool(as_list(own or {}, "values") or as_list(own or {}, "secrets"))
            self.environments[name] = self.environments.get(name) or has_values
        return part

    def _is_template(self, text: str, at: Location) -> bool:
        """Return whether a part of a .yaml file needs to be a template, as all were before version 1."""
        if "{{" not in text:
            return False
        try:
            loaded = self._reader.maps(Text.as_written(text, at), is_helmfile=True)
        except InputError:
            return True
        for document in loaded:
            for release in (*maps(document, "releases"), *mapping(document, "templates").values()):
                for key in keys.TEMPLATED.intersection(release if isinstance(release, dict) else ()):
                    is_mixed = key in ("values", "secrets")
                    release[key] = maps(release, key) if is_mixed else None
        return "{{" in str(loaded) or _ONLY_IN_TEMPLATES.search(text) is not None

    def _part(self, text: str, at: Location, environment: Environment, is_old: bool) -> Json:
        plain = Text.as_written(text, at)
        template = Template(text, at, self._path.parent, environment.for_templates)
        try:
            loaded = self._reader.maps(
                self._output(template) if is_old or at.file.endswith(".gotmpl") else plain, is_helmfile=True
            )
        except InputError as error:
            if not is_old:
                raise
            # Its braces may be meant for a chart.
            try:
                loaded = self._reader.maps(plain, is_helmfile=True)
            except InputError:
                raise error from None
        part: Json = Map()
        for document in loaded:
            _check(document)
            part = layered(part, document)
        return part

    def _output(self, template: Template) -> Text:
        templates.evaluate([template], self._reader)
        outputs = template.outputs()
        if len(outputs) == 1:
            return outputs[0]
        self.deciding += template.deciding
        position = len(self._counts)
        self._counts.append(len(outputs))
        return outputs[self._picks[position] if position < len(self._picks) else 0]

    def _environment(self, part: Json, before: Environment) -> Environment:
        own = mapping(part, "environments", before.name)
        handler = text_at(own, "missingFileHandler")
        values = self._values(own, "values", before, handler)
        secrets = self._values(own, "secrets", before, handler or text_at(part, "missingFileHandler"))
        defaults = self._values(part, "values", before)
        new = before.under(
            Environment(before.name, overlay(values, secrets), {}, text_at(own, "kubeContext"))
        )
        return replace(new, defaults=overlay(new.defaults, defaults))

    def given_values(self, entry: Json, empty: Environment) -> Json:
        """Return the values for a nested file. They are read once, so they may not branch on an unknown."""
        before = len(self.deciding)
        values = self._values(entry, "values", empty)
        if self.deciding[before:]:
            raise Undecided("a nested Helmfile", self.deciding[before:])
        return values

    def _values(self, parent: Json, key: str, seen: Environment, handler: str = "") -> Json:
        """Return the files and maps of a list as one map. Its templates see the environment `seen`."""
        result: Json = Map()
        is_fallback = key == "values" and parent.get("mergeStrategy") == "fallback"
        entries = as_list(parent, key)
        for index, entry in enumerate(entries):
            at = place(entries, index)
            named = (
                self._reader.named(self._path.parent, entry, at, handler) if isinstance(entry, str) else []
            )
            for source in named if isinstance(entry, str) else [entry]:
                known = Environment(seen.name, result).under(seen) if is_fallback else seen
                for values in self._values_in(source, at, known, are_secrets=key == "secrets"):
                    keep_words(values)
                    unknowns.require_known_under(*((values, result) if is_fallback else (result, values)))
                    result = merged_values(values, result) if is_fallback else overlay(result, values)
        return result

    def _values_in(self, source: Any, at: Location, seen: Environment, *, are_secrets: bool) -> list[Json]:
        if isinstance(source, dict):
            return [source]
        if not isinstance(source, Path):
            raise input_error(at, "expected a path or a map", "Name a file of values.")
        if source.suffix == ".hcl":
            cause = f"placeproof does not read the values in {shown(source)}, since they are HCL"
            raise NotInRepository(cause, at, "Give the output of `helmfile template` as a manifest.")
        start = Location(str(source), 1)
        text = Text.as_written(self._reader.text(source, at), start)
        if are_secrets:
            return self._reader.secrets(text)
        if source.suffix == ".gotmpl":
            text = self._output(Template(text.content, start, source.parent, seen.for_templates))
        return self._reader.maps(text)[:1]


def _check(document: Json) -> None:
    keys.check(document, keys.STATE)
    for name, environment in mapping(document, "environments").items():
        keys.check(environment, keys.ENVIRONMENT, name, place(document["environments"], name))


def layered(base: Json, new: Json, *, appends: bool = True) -> Json:
    """Merge two parts of a Helmfile, or a release and its template. What is empty or false sets nothing."""
    result = Map(at=place(new) if any(place(new)) else place(base))
    for key in base:
        put(result, base, key)
    for key, value in new.items():
        old = base.get(key)
        if old and not value:
            continue
        put(result, new, key)
        if isinstance(old, list) and isinstance(value, list) and appends:
            is_fallback = (
                key == "values" and new.get("mergeStrategy", base.get("mergeStrategy")) == "fallback"
            )
            result[key] = joined(value, old) if is_fallback else joined(old, value)
        elif isinstance(old, dict) and isinstance(value, dict):
            result[key] = Map(old | value) if key == "templates" else layered(old, value, appends=appends)
    return result


def merged_values(base: Any, new: Any) -> Any:
    """Merge the values of two parts. Null replaces nothing, and a list with a null is merged by position."""
    if isinstance(base, dict) and isinstance(new, dict):
        return base | {key: merged_values(base.get(key), value) for key, value in new.items()}
    if isinstance(base, list) and isinstance(new, list) and None in new:
        return [*map(merged_values, base, new), *base[len(new) :], *new[len(base) :]]
    unknowns.require_known_under(base, new)
    return base if new is None else new


def keep_words(values: Json) -> None:
    """Helmfile reads YAML 1.2, in which yes, no, on and off are text. So `if` takes `no` for true."""
    for _, parent, key in leaves(values):
        is_switch = isinstance(parent, dict) and isinstance(parent[key], bool)
        if is_switch and not re.fullmatch("(?i)true|false", spelling(parent, key)):
            parent[key] = spelling(parent, key)

"""The values, secrets, parameters and patches of one release."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

from placeproof.data import Json, as_list, copy, maps, place, text_at
from placeproof.errors import InputError, Location, input_error, shown
from placeproof.files import documents
from placeproof.gitops import helm
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.helmfile import templates, unknowns
from placeproof.gitops.helmfile.reader import Reader, Text, edited
from placeproof.gitops.helmfile.releases import Release
from placeproof.gitops.helmfile.state import keep_words, merged_values
from placeproof.gitops.helmfile.templates import Template
from placeproof.gitops.helmfile.unknowns import Undecided
from placeproof.gitops.layer import NotInRepository

PATCHES = ("jsonPatches", "strategicMergePatches", "transformers")
_VALUES = ("valuesTemplate", "values", "secrets")  # the later wins


class Given(NamedTuple):
    """One file or map of values, in one of its forms."""

    for_helm: helm.Values
    documents: list[Json]  # with their unknowns as words
    are_secrets: bool


class Inputs:
    """They are found first, so that the templates of all releases can be evaluated together."""

    def __init__(self, release: Release, reader: Reader) -> None:
        self.release = release
        self.reader = reader
        self._sources: dict[str, list[Json | Text | Template]] = {}
        self._error: Exception | None = None
        if release.error:
            return
        for key in (*_VALUES, *PATCHES):
            self._sources[key] = []
            entries = as_list(release.written, key)
            for index, entry in enumerate(entries):
                try:
                    self._sources[key] += self._found(key, entry, place(entries, index))
                except (InputError, NotInRepository) as error:
                    self._error = self._error or error

    @property
    def templates(self) -> list[Template]:
        """Those of its values. Those of its patches see the values, so they come later."""
        sources = (own for key in _VALUES for own in self._sources.get(key, ()))
        return [own for own in sources if isinstance(own, Template)]

    def _found(self, key: str, entry: Any, at: Location) -> Iterator[Json | Text | Template]:
        written = self.release.written
        if isinstance(entry, dict):
            yield entry
            return
        if not isinstance(entry, str):
            raise input_error(at, f"{key}: expected a path or a map", "Name a file.")
        reference = entry if key in PATCHES else text_at(written, "valuesPathPrefix") + entry
        handler = text_at(written, "missingFileHandler")
        for path in self.reader.named(self.release.state.folder, reference, at, handler):
            text = self.reader.text(path, at)
            self.reader.layer.intake.warn_if_blank(path, text)
            if path.suffix == ".gotmpl":
                yield Template(text, Location(str(path), 1), path.parent, self.release.for_templates())
            else:
                yield Text.as_written(text, Location(str(path), 1))

    def choices(self) -> list[list[Given]]:
        """Return, for each file or map of values in turn, each form that it may have."""
        if self._error:
            raise self._error
        choices = []
        for key in _VALUES:
            for source in self._sources[key]:
                forms = source.outputs() if isinstance(source, Template) else [source]
                choices.append([self._values(form, are_secrets=key == "secrets") for form in forms])
        return choices

    def _values(self, source: Json | Text, *, are_secrets: bool) -> Given:
        if isinstance(source, dict):
            source = copy(source)
            keep_words(source)
            return Given(helm.Values.of_map(self._for_helm(source)), [source], are_secrets)
        try:
            loaded = self.reader.secrets(source) if are_secrets else self.reader.maps(source)
        except InputError:
            if are_secrets or unknowns.START in source.content or "ref+" in source.content:
                raise
            # Whether the file is valid is for Helm to say.
            return Given(helm.Values(shown(source.file), source.content, []), [], are_secrets)
        plain = list(map(self._for_helm, loaded))
        text = "---\n".join(map(documents.dump, plain))
        return Given(helm.Values(shown(source.file), text, plain), loaded, are_secrets)

    def _for_helm(self, value: Any) -> Any:
        given = self.reader.variables
        return edited(value, lambda text: unknowns.as_placeholders(unknowns.without_references(text, given)))

    def patches(self, key: str, values: Sequence[Given]) -> list[Json]:
        sources = [
            self._with_values(own, values) if isinstance(own, Template) else own for own in self._sources[key]
        ]
        templates.evaluate([own for own in sources if isinstance(own, Template)], self.reader)
        patches = []
        for source in sources:
            forms = source.outputs() if isinstance(source, Template) else [source]
            if isinstance(source, Template) and len(forms) > 1:
                raise Undecided("this patch", source.deciding)
            patches += [forms[0]] if isinstance(forms[0], dict) else self.reader.maps(forms[0])
        for patch in patches:
            unknowns.require_known(patch, "this patch", place(patch))
        return patches

    def _with_values(self, patch: Template, values: Sequence[Given]) -> Template:
        """Return a patch's template, whose .Values has the release's values over those of the environment."""
        merged = patch.data["Values"]
        for given in values:
            if not given.are_secrets:
                merged = reduce(merged_values, given.documents[:1], merged)
        data = patch.data | {"Values": merged, "StateValues": merged}
        return Template(patch.text, patch.at, patch.folder, data)

    def flags(self) -> Iterator[str]:
        written = self.release.written
        for key, flag in (("setTemplate", "--set"), ("set", "--set"), ("setString", "--set-string")):
            for entry in maps(written, key):
                yield from self._parameter(flag, entry)
        for entry in maps(written, "env"):
            value = unknowns.value_of(text_at(entry, "value"), self.reader.variables)
            yield f"--set={self._escaped(text_at(entry, 'name'))}={self._escaped(value)}"

    def _parameter(self, flag: str, entry: Json) -> Iterator[str]:
        unknowns.require_known(text_at(entry, "name"), "the name of this parameter", place(entry))
        name = self._escaped(text_at(entry, "name"))
        if text_at(entry, "value"):
            yield f"{flag}={name}={self._escaped(text_at(entry, 'value'))}"
        elif text_at(entry, "file"):
            at = place(entry, "file")
            for path in self.reader.named(self.release.state.folder, text_at(entry, "file"), at):
                yield f"--set-literal={name}={self.reader.text(path, at)}"
        elif entry.get("values"):
            items = (self._escaped(text_at({"item": item}, "item")) for item in entry["values"])
            yield f"{flag}={name}={{{','.join(items)}}}"

    def _escaped(self, text: str) -> str:
        return unknowns.as_placeholders(re.sub(r"[{},]", r"\\\g<0>", text))


def for_helm(values: Sequence[Given]) -> list[helm.Values]:
    merged: Json = {}
    for given in values:
        for document in given.documents:
            unknowns.require_known_under(merged, document)
            merged = overlay(merged, document)
    return [given.for_helm for given in values]

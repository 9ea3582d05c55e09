"""An Application's Helm source."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from placeproof.data import Json, mapping, maps, place, text_at, texts_at
from placeproof.errors import InputError, Location, input_error, suggest
from placeproof.files import documents, files
from placeproof.gitops import downloads, globs, helm, repository, revisions
from placeproof.gitops.argocd import sources
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.tree import Tree

_FLAGS = {"skipSchemaValidation": "--skip-schema-validation", "skipTests": "--skip-tests"}


def render(layer: Layer, source: Json, chart: helm.Chart, folder: Path | None) -> list[Json]:
    """Return the objects of a chart. `folder` is None for one that is not in the repository."""
    settings = mapping(source, "helm")
    at = place(source)
    named = _Files(layer, source, chart, folder)
    name = text_at(settings, "releaseName") or text_at(layer.item, "metadata", "name")
    namespace = text_at(settings, "namespace") or text_at(layer.item, "spec", "destination", "namespace")
    release = helm.Release(
        chart=chart,
        name=layer.require_filled(name, at),
        namespace=layer.require_filled(namespace, at),
        values=[*named.value_files(settings), *_inline_values(settings)],
        flags=[
            *_parameters(layer, source, named),
            *(flag for key, flag in _FLAGS.items() if settings.get(key)),
        ],
        api_versions=[version for version, _ in texts_at(settings, "apiVersions")],
        has_all_apis="apiVersions" in settings,
        kubernetes=text_at(settings, "kubeVersion"),
        at=at,
    )
    return helm.render(layer, release)


def _inline_values(settings: Json) -> list[helm.Values]:
    """`valuesObject` replaces `values`. The two are not merged."""
    if settings.get("valuesObject") is not None:
        return [helm.Values.of_map(mapping(settings, "valuesObject"))]
    if isinstance(settings.get("values"), dict):
        fix = "Write `values: |` with the text below it, or write valuesObject."
        raise input_error(place(settings, "values"), "values: Argo CD expects text here, not a map", fix)
    if not isinstance(settings.get("values"), str):
        return []
    try:
        loaded = documents.embedded(settings, "values")
    except InputError:  # whether the text is valid is for Helm to say
        loaded = []
    return [helm.Values(str(place(settings, "values")), settings["values"], loaded)]


def _parameters(layer: Layer, source: Json, named: _Files) -> Iterator[str]:
    for parameter in maps(source, "helm", "parameters"):
        value = sources.with_environment(text_at(parameter, "value"), layer.item, source)
        if not (value.startswith("{") and value.endswith("}")):
            value = re.sub(r"(?<!\\),", r"\\,", value)
        flag = "--set-string" if parameter.get("forceString") else "--set"
        yield f"{flag}={text_at(parameter, 'name')}={value}"
    for parameter in maps(source, "helm", "fileParameters"):
        for values in named.read(text_at(parameter, "path"), place(parameter, "path"), is_optional=False):
            yield f"--set-literal={text_at(parameter, 'name')}={values.text}"


class _Files:
    """The files that a Helm source names: in its chart, in this repository, or in another source."""

    def __init__(self, layer: Layer, source: Json, chart: helm.Chart, folder: Path | None) -> None:
        self._layer = layer
        self._source = source
        self._chart = chart
        self._folder = folder

    def value_files(self, settings: Json) -> list[helm.Values]:
        """A file counts once. One that is named keeps its own place, even if a glob matches it too."""
        is_optional = bool(settings.get("ignoreMissingValueFiles"))
        references = texts_at(settings, "valueFiles")
        matches = [
            (reference, self.read(reference, at, is_optional=is_optional)) for reference, at in references
        ]
        named = {values.name for reference, given in matches for values in given if "*" not in reference}
        ordered: dict[str, helm.Values] = {}
        for reference, given in matches:
            for values in given:
                if "*" not in reference or values.name not in named:
                    ordered.setdefault(values.name, values)
        return list(ordered.values())

    def read(self, reference: str, at: Location, *, is_optional: bool) -> list[helm.Values]:
        layer = self._layer
        if "://" in reference:
            address = downloads.public(reference)
            cause = f"{layer.title} takes values from {address}, which is not in the repository"
            raise NotInRepository(cause, at, "Keep the values in the repository.")
        if not reference.startswith("$") or reference.startswith(("${", "$ARGOCD_")):
            reference = self._filled(reference, at)
            given = (
                self._in_repository(layer.repository, reference, self._folder, at)
                if self._folder
                else self._in_chart(reference)
            )
        else:
            given = self._in_other_source(reference, at, is_optional=is_optional)
        if not given and not is_optional:
            fix = "Correct the path, which is relative to the chart, or add ignoreMissingValueFiles: true."
            raise input_error(at, f"the values file {reference} does not exist", fix)
        return given

    def _filled(self, reference: str, at: Location) -> str:
        return self._layer.require_filled(
            sources.with_environment(reference, self._layer.item, self._source), at
        )

    def _in_other_source(self, reference: str, at: Location, *, is_optional: bool) -> list[helm.Values]:
        layer = self._layer
        name, _, inside = reference.removeprefix("$").partition("/")
        by_name = {text_at(source, "ref"): source for source in sources.of(layer.item) if "ref" in source}
        if name not in by_name:
            raise input_error(at, f"no source has the ref {name!r}", suggest(name, by_name))
        address = text_at(by_name[name], "repoURL")
        inside = self._filled(inside, at)
        pin = revisions.of_argo(by_name[name])
        tree = revisions.tree_for(layer, pin)
        given = self._in_repository(tree, inside, tree.root, at)
        if given:
            repository.take_for_this(layer, address, at, pin)
        elif not is_optional or not self._is_this_repository(name, address, inside):
            cause = (
                f"{layer.title} takes values from {inside} of {downloads.public(address)}, which is not here"
            )
            raise NotInRepository(
                cause, at, "Correct the path. If that is this repository, set the policy's root."
            )
        return given

    def _is_this_repository(self, name: str, address: str, inside: str) -> bool:
        """An optional file that is not here is truly missing only if its source is this repository."""
        layer = self._layer
        references = [reference for reference, _ in texts_at(self._source, "helm", "valueFiles")]
        paths = [reference.partition("/")[2] for reference in references if reference.startswith(f"${name}/")]
        uses = [(address, path) for path in (*paths, inside.partition("/")[0])]
        return repository.is_this(
            address, sources.shown_to_be_this(layer) | repository.shown_to_be_this(layer, uses)
        )

    def _in_repository(
        self, tree: Tree, reference: str, folder: Path | None, at: Location
    ) -> list[helm.Values]:
        assert folder
        path = (
            tree.from_root(reference, at)
            if reference.startswith("/")
            else tree.resolve(folder, reference, at)
        )
        paths = [path] if tree.is_file(path) else []
        if globs.has_magic(reference) and not paths:
            start = next(filter(tree.is_folder, path.parents))
            pattern = path.relative_to(start).as_posix()
            below = tree.files_below(start)
            paths = [file for file in below if globs.matches(pattern, file.relative_to(start).as_posix())]
        given = []
        for file in paths:
            tree.check(file, at)
            text = self._layer.intake.text(file, at)
            self._layer.intake.warn_if_blank(file, text)
            given.append(helm.Values.of_text(text, file))
        return given

    def _in_chart(self, reference: str) -> list[helm.Values]:
        pattern = Path(os.path.normpath(reference.lstrip("/"))).as_posix()
        names = sorted(name for name in self._chart.files if globs.matches(pattern, name))
        paths = [self._chart.on_disk.get(name, self._chart.path / name) for name in names]
        texts = [files.decode(self._chart.files[name], name) for name in names]
        return [helm.Values.of_text(text, path) for text, path in zip(texts, paths, strict=True)]

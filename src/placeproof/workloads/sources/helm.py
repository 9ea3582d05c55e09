"""A Helm chart: a folder, an archive, or one that is published."""

from __future__ import annotations

import re
from collections.abc import Iterator

from placeproof.data import Json, as_list, copy, place, text_at, texts_at
from placeproof.errors import Location, input_error, shown
from placeproof.files import files, variables
from placeproof.gitops import helm, namespaces
from placeproof.gitops.context import Context
from placeproof.gitops.helm import store
from placeproof.gitops.layer import Layer
from placeproof.gitops.tree import Tree

_CONTENT = re.compile(r"^[ \t]*(?!---\s*$)[^#\s]", re.MULTILINE)  # a line that is no comment


def objects(context: Context) -> list[Json]:
    source = variables.fill(context.variant.spec.raw["helm"], context.variables)
    at = place(source, "chart")
    if not source.get("chart"):
        raise input_error(at, "helm: 'chart' is missing", "Name a chart's folder or archive.")
    item = {"apiVersion": "helm.sh/v2", "kind": "Chart", "metadata": {"name": source["chart"]}}
    layer = Layer(copy(item, at=at), context)
    with layer.recording():
        values = list(_values(source, layer))
        chart = _chart(source, layer)
        # A new folder can change a discovered workload's name, and must not change the names of its pods.
        name = chart.name if context.variant.is_discovered else context.variant.workload
        release = helm.Release(
            chart=chart,
            name=re.sub("[^a-z0-9]+", "-", name.lower())[:53].strip("-") or "release",
            namespace=source.get("namespace") or "default",
            values=values,
            api_versions=[name for name, _ in texts_at(source, "apiVersions")],
            has_all_apis="apiVersions" in source,
            asks_server=True,
            at=at,
        )
        layer.objects = helm.render(layer, release)
        namespaces.default_to(release.namespace, layer.objects)
    layer.report()
    context.deployed_by |= layer.remarks
    return layer.objects


def _chart(source: Json, layer: Layer) -> helm.Chart:
    at = place(source, "chart")
    wanted = helm.Published(source["chart"], text_at(source, "version"), text_at(source, "repository"), at)
    wanted = wanted.parted()
    if wanted.repository and not wanted.has_address:
        fix = "Give its address, which starts with https:// or oci://. Your `helm repo` names are not read."
        raise input_error(place(source, "repository"), "repository: this is not an address", fix)
    path = files.beside(wanted.name, at)
    if not wanted.repository and Tree().exists(path):
        return _at_version(helm.load(layer, Tree(), path, at), wanted, place(source, "version"))
    if wanted.repository or wanted.version or helm.given_charts(layer, wanted.name):
        return helm.find(layer, wanted)
    fix = (
        "Paths are relative to the file that names them."
        " For a published chart, add repository and version, or `helm pull` it first."
    )
    raise input_error(at, f"the chart {shown(path)} does not exist", fix)


def _at_version(chart: helm.Chart, wanted: helm.Published, at: Location) -> helm.Chart:
    if not store.satisfies(chart.version, wanted):
        cause = f"version: {shown(chart.path)} is the version {chart.version}, and not {wanted.version}"
        raise input_error(at, cause, "Correct the version, or add the repository to fetch that one from.")
    return chart


def _values(source: Json, layer: Layer) -> Iterator[helm.Values]:
    entries = as_list(source, "values")
    for index, entry in enumerate(entries):
        at = place(entries, index)
        if isinstance(entry, dict):
            yield helm.Values.of_map(entry)
        elif isinstance(entry, str) and entry:
            for path in files.expand(entry, at):
                text = layer.intake.text(path, at)
                if not _CONTENT.search(text):
                    layer.intake.empty(path, entry, at)
                yield helm.Values.of_text(text, path)
        else:
            raise input_error(at, "values: expected a path or a map", "Name a values file.")

"""Has the real Kustomize inflate `helmCharts`, from a staged chart that stands in for the user's.

Kustomize decides a release's name, namespace and values, but its output no longer says which template made
an object. So it builds twice. First the stand-in reports what Helm was given, and the user's chart is
rendered with that as any other, with origins and doubts. Then the stand-in prints those objects, and
Kustomize treats them as a chart's. No staged entry names a repository, so nothing is ever pulled.
"""

from __future__ import annotations

import base64
import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from placeproof.data import Json, Map, mapping, maps, place, text_at, texts_at
from placeproof.errors import Location, input_error, suggest
from placeproof.files import documents, placeholders
from placeproof.gitops import helm
from placeproof.gitops.kustomize import fields
from placeproof.gitops.layer import NotInRepository
from placeproof.model.codes import Code

if TYPE_CHECKING:
    from placeproof.gitops.kustomize.stage import Staging

_HOME = "placeproof-charts"
_FLAGS = {"skipHooks": "--no-hooks", "skipTests": "--skip-tests", "includeCRDs": "--include-crds"}
# Kustomize 5.8 gives a chart's objects this annotation, and then keeps `namespace` off them.
_OF_A_CHART = "internal.config.kubernetes.io/helm-generated"
# One base may be inflated several times, so a report needs a name that no other has.
_STAND_IN = b"""
{{- range $name, $_ := .Files.Glob (print "releases/" (sha256sum .Release.Namespace) "/*") }}
---
{{ $.Files.Get $name }}
{{- end }}
{{- if not (.Files.Glob "releases/**") }}
apiVersion: placeproof/v1
kind: Report
metadata: {name: report-{{ randAlpha 20 | lower }}}
chart: {{ .Chart.Name }}
release: {{ quote .Release.Name }}
namespace: {{ quote .Release.Namespace }}
values: {{ toYaml .Values | b64enc }}
{{- end }}
"""


@dataclass
class Inflation:
    """One entry of `helmCharts`."""

    entry: Json
    chart: helm.Chart
    stand_in: Path  # its folder
    values_files: list[Path] = field(default_factory=list)
    written_values: list[Any] = field(default_factory=list)  # for origins, the strongest last


def add(stage: Staging, folder: Path, kustomization: Json) -> None:
    """Point each of a kustomization's `helmCharts` at a stand-in."""
    if "helmChartInflationGenerator" in kustomization:
        cause = "placeproof does not read helmChartInflationGenerator, which Kustomize has deprecated"
        raise NotInRepository(cause, place(kustomization, "helmChartInflationGenerator"), "Use helmCharts.")
    entries = maps(kustomization, "helmCharts")
    if entries != (kustomization.get("helmCharts") or []):
        at = place(kustomization, "helmCharts")
        raise input_error(at, "helmCharts: expected a list of maps", "Start each with '- name: '.")
    home = text_at(kustomization, "helmGlobals", "chartHome") or "charts"
    kustomization["helmGlobals"] = {"chartHome": _HOME}  # its configHome could hold Helm plugins
    kustomization["helmCharts"] = []
    for entry in entries:
        _check(entry)
        try:
            kustomization["helmCharts"].append(
                _staged(stage, folder, entry, _chart(stage, folder, home, entry))
            )
        except NotInRepository as error:
            stage.leave_out(error.doubt)


def _check(entry: Json) -> None:
    for key in entry:
        if key not in fields.OF_A_CHART:
            raise input_error(
                place(entry, key), f"helmCharts has no field {key!r}", suggest(key, fields.OF_A_CHART)
            )
    if not text_at(entry, "name"):
        raise input_error(place(entry), "this entry of helmCharts names no chart", "Add name.")
    # Kustomize puts it on Helm's command line as it is.
    if text_at(entry, "releaseName").startswith("-"):
        cause = "releaseName: Helm would take this for a flag"
        raise input_error(place(entry, "releaseName"), cause, "Start it with a letter.")


def _chart(stage: Staging, folder: Path, home: str, entry: Json) -> helm.Chart:
    """Return the chart from the one place where Kustomize looks, or else the one that it would pull."""
    at = place(entry)
    wanted = helm.Published(text_at(entry, "name"), text_at(entry, "version"), text_at(entry, "repo"), at)
    if wanted.repository and wanted.version:
        home = f"{home}/{wanted.name}-{wanted.version}"
    path = stage.tree.resolve(folder, f"{home}/{wanted.name}", at)
    if stage.tree.is_folder(path):
        return helm.load(stage.layer, stage.tree, path, at)
    return helm.find(stage.layer, wanted)


def _staged(stage: Staging, folder: Path, entry: Json, chart: helm.Chart) -> Json:
    """Stage a stand-in and the values files. Return the entry as Kustomize is to see it."""
    name = f"chart-{len(stage.charts)}"
    inflation = Inflation(entry, chart, folder / _HOME / name)

    # Helm splits a path at its commas, so the values get plain names.
    def staged_values(reference: str, at: Location) -> str:
        staged = f"{_HOME}/{name}-values-{len(inflation.values_files)}.yaml"
        path = stage.add_file(folder, reference, at)
        values = helm.Values.of_text(stage.text(path), stage.tree.on_disk(path))
        # A placeholder may stand for a whole part of a file, which is then not YAML yet.
        if not any(isinstance(document, dict) for document in values.documents):
            for left in placeholders.left_in([values.text]):
                stage.layer.require_filled(f"${{{left.name}}}", Location(str(stage.tree.on_disk(path)), 1))
        stage.add_content(folder / staged, values.text.encode())
        inflation.values_files.append(path)
        inflation.written_values += values.documents
        return staged

    staged: Json = {"name": name, "valuesFile": f"{_HOME}/{name}-defaults.yaml"}
    for key in ("releaseName", "namespace", "nameTemplate"):
        # A template of a name could read the environment, or look up a host.
        if "{{" in text_at(entry, key):
            text = f"{key} holds a template, which is not evaluated, so the chart is rendered without it"
            stage.layer.assume(Code.TEMPLATED_VALUE, text, place(entry, key), "Write the name out.")
        elif text_at(entry, key):
            staged[key] = stage.layer.require_filled(text_at(entry, key), place(entry, key))
    staged |= {key: entry[key] for key in ("valuesInline", "valuesMerge") if key in entry}
    stage.add_content(folder / staged["valuesFile"], chart.files.get("values.yaml", b"{}"))
    if reference := text_at(entry, "valuesFile"):
        staged["valuesFile"] = staged_values(reference, place(entry, "valuesFile"))
    position = 0 if entry.get("valuesMerge") == "merge" else len(inflation.written_values)
    inflation.written_values.insert(position, mapping(entry, "valuesInline"))
    more = fields.paths_under(entry, "additionalValuesFiles")
    staged["additionalValuesFiles"] = [staged_values(reference, at) for reference, at in more]
    stage.add_content(
        inflation.stand_in / "Chart.yaml", f"{{apiVersion: v2, name: {name}, version: 1.0.0}}".encode()
    )
    stage.add_content(inflation.stand_in / "templates" / "all.yaml", _STAND_IN)
    stage.charts.append(inflation)
    return Map(staged, place(entry))


def only_charts(stage: Staging) -> dict[Path, Json]:
    """Return the kustomizations with only what leads to their charts. A patch would miss its object."""
    result = {}
    for folder, kustomization in stage.kustomizations.items():
        # `kind` tells a component from an overlay, and a release inherits `namespace`.
        # With `buildMetadata`, Kustomize accepts a kustomization in which nothing else is left.
        keys = ("apiVersion", "kind", "namespace", "components", "helmGlobals", "helmCharts", "buildMetadata")
        result[folder] = {key: kustomization[key] for key in keys if key in kustomization}
        inner = [
            name
            for name in kustomization["resources"]
            if Path(os.path.normpath(folder / name)) in stage.kustomizations
        ]
        result[folder]["resources"] = inner
    return result


def as_before_5_8(stage: Staging) -> dict[Path, Json]:
    """Return the kustomizations with a first patch, after which `namespace` moves their charts' objects."""
    unmarked = {"kind": "Any", "metadata": {"name": "any", "annotations": {_OF_A_CHART: "false"}}}
    patch = {"target": {"annotationSelector": _OF_A_CHART}, "patch": documents.dump(unmarked)}
    return {
        folder: {**kustomization, "patches": [patch, *maps(kustomization, "patches")]}
        for folder, kustomization in stage.kustomizations.items()
    }


def render(stage: Staging, reports: list[Json]) -> None:
    """Render each release that the first build has reported, and stage its objects for the second."""
    for inflation in stage.charts:
        # Only the namespace can differ among the releases of one entry.
        own = {
            report["namespace"]: report for report in reports if report["chart"] == inflation.stand_in.name
        }
        # Any file under releases/ stops the stand-in's report. This one does so if the chart gives no object.
        stage.add_content(inflation.stand_in / "releases" / "rendered", b"")
        for namespace in sorted(own):
            items = helm.render(stage.layer, _release(stage, inflation, own[namespace]))
            stage.is_incomplete |= not items and stage.layer.has_doubts
            stage.rendered += items
            # A namespace is any text so far, so it cannot name a folder.
            folder = inflation.stand_in / "releases" / hashlib.sha256(namespace.encode()).hexdigest()
            for number, item in enumerate(items):
                stage.add_content(folder / f"{number:06}.yaml", documents.dump(item).encode())


def _release(stage: Staging, inflation: Inflation, report: Json) -> helm.Release:
    entry = inflation.entry
    from_argo = stage.argo_settings
    api_versions = texts_at(entry, "apiVersions") or texts_at(from_argo, "apiVersions")
    merged = base64.b64decode(report["values"]).decode() + "\n"
    return helm.Release(
        chart=inflation.chart,
        name=report["release"],
        namespace=report["namespace"],
        values=[helm.Values(str(place(entry)), merged, inflation.written_values)],
        flags=[flag for key, flag in _FLAGS.items() if entry.get(key)],
        api_versions=[name for name, _ in api_versions],
        has_all_apis="apiVersions" in entry or "apiVersions" in (from_argo or {}),
        kubernetes=text_at(entry, "kubeVersion") or text_at(from_argo, "kubeVersion"),
        may_lack_flags=from_argo is None,
        at=place(entry),
    )

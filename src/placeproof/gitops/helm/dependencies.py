"""Adds the subcharts that a chart depends on, as `helm dependency build` would."""

from __future__ import annotations

import json
from pathlib import Path

from placeproof import limits
from placeproof.data import Json, maps, place, text_at
from placeproof.errors import input_error, shown
from placeproof.gitops.helm import store
from placeproof.gitops.helm.chart import Chart, load
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.tree import Tree
from placeproof.model.codes import Code
from placeproof.model.remarks import Remark

# A subchart that cannot be found gets a stand-in, whose one object shows whether the values switch it on.
STAND_IN_KIND = "PlaceproofMissingChart"


def completed(layer: Layer, chart: Chart, missing: list[Remark], outer: tuple[Path, ...] = ()) -> Chart:
    """Return a chart with all of its subcharts. For each stand-in, `missing` gets the reason."""
    present = {subchart.name: subchart for subchart in chart.subcharts().values()}
    added = set()
    for dependency in _declared(chart):
        wanted = _locked(chart, dependency)
        if wanted.name in present:
            _doubt_if_outdated(layer, present[wanted.name], wanted)
        elif (wanted.name, wanted.version) not in added:
            added.add((wanted.name, wanted.version))
            try:
                subchart = _subchart(layer, chart, wanted, missing, (*outer, chart.path))
            except NotInRepository as error:
                missing.append(error.doubt)
                subchart = _stand_in(wanted, len(missing) - 1)
            chart = chart.with_subchart(f"dependency-{len(added)}", subchart)
    return chart


def _declared(chart: Chart) -> list[Json]:
    return maps(chart.document("Chart.yaml"), "dependencies") or maps(
        chart.document("requirements.yaml"), "dependencies"
    )


def _locked(chart: Chart, dependency: Json) -> store.Published:
    """Return a dependency, at the version in the chart's lock file if that is still in its range."""
    name, version, repository = (text_at(dependency, key) for key in ("name", "version", "repository"))
    wanted = store.Published(name, version, repository, place(dependency))
    if wanted.is_pinned:
        return wanted
    for entry in maps(chart.document("Chart.lock") or chart.document("requirements.lock"), "dependencies"):
        if text_at(entry, "name") == name and store.satisfies(text_at(entry, "version"), wanted):
            return wanted._replace(version=text_at(entry, "version"))
    return wanted


def _subchart(
    layer: Layer, chart: Chart, wanted: store.Published, missing: list[Remark], outer: tuple[Path, ...]
) -> Chart:
    if not wanted.repository.startswith("file://"):
        subchart = store.find(layer, wanted)
    else:
        is_confined = layer.item["kind"] in ("HelmRelease", "Application") and layer.repository.holds(
            chart.path
        )
        tree = layer.repository if is_confined else Tree()
        path = tree.resolve(chart.path, wanted.repository.removeprefix("file://"), wanted.at)
        subchart = load(layer, tree, path, wanted.at) if tree.exists(path) else store.find(layer, wanted)
    if subchart.path in outer:
        circle = " needs ".join(map(shown, [*outer[outer.index(subchart.path) :], subchart.path]))
        raise input_error(
            wanted.at, f"these charts form a cycle: {circle}", "Remove one of the dependencies."
        )
    if len(outer) >= limits.LAYER_DEPTH:
        cause = f"charts are nested past the limit of {limits.LAYER_DEPTH} layers"
        raise input_error(wanted.at, cause, "Depend on this one from higher up.")
    return completed(layer, subchart, missing, outer)


def _stand_in(wanted: store.Published, number: int) -> Chart:
    # Helm applies a dependency's alias and condition only to a subchart whose version is in its range.
    version = wanted.version if wanted.is_pinned else _lowest_in(wanted.version)
    about = {"apiVersion": "v2", "name": wanted.name, "version": version}
    marker = {"apiVersion": "v1", "kind": STAND_IN_KIND, "number": number}
    contents = {
        "Chart.yaml": json.dumps(about).encode(),
        "templates/missing.yaml": json.dumps(marker).encode(),
    }
    return Chart(Path(wanted.name), contents)


def _lowest_in(version_range: str) -> str:
    first = version_range.strip().lstrip("^~>=v ").replace(",", " ").partition(" ")[0].partition("-")[0]
    numbers = [part if part.isdigit() else "0" for part in first.split(".")]
    return ".".join([*numbers, "0", "0"][:3])


def _doubt_if_outdated(layer: Layer, present: Chart, wanted: store.Published) -> None:
    if wanted.is_pinned and not store.satisfies(present.version, wanted):
        text = f"this names {wanted}, but the copy in charts/ is {present.version}, and Helm renders that"
        fix = "Run `helm dependency update`, or remove the copy."
        layer.assume(Code.OUTDATED_SUBCHART, text, wanted.at, fix)

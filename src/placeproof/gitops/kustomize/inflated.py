"""The resources of a kustomization that are not files: Helm charts, and remote bases."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from placeproof.data import Json, copy, mapping, maps, place, plain, text_at, texts_at
from placeproof.errors import Fetch, Location
from placeproof.files import documents, files, objects
from placeproof.gitops import downloads, helm, namespaces, programs
from placeproof.gitops.helm import Values
from placeproof.gitops.layer import NotInRepository

if TYPE_CHECKING:
    from placeproof.gitops.kustomize.stage import Staging


def charts(stage: Staging, folder: Path, kustomization: Json) -> list[str]:
    """Render a kustomization's `helmCharts`, and return the names of their output as resources."""
    if "helmChartInflationGenerator" in kustomization:
        cause = "placeproof does not read helmChartInflationGenerator, which Kustomize has deprecated"
        raise NotInRepository(cause, place(kustomization, "helmChartInflationGenerator"), "Use helmCharts.")
    home = text_at(kustomization, "helmGlobals", "chartHome") or "charts"
    names = []
    for entry in maps(kustomization, "helmCharts"):
        try:
            names.append(stage.add_objects(folder, _chart_objects(stage, folder, home, entry)))
        except NotInRepository as error:
            stage.layer.record(error.doubt)
            stage.is_incomplete = True
    kustomization.pop("helmCharts", None)
    kustomization.pop("helmGlobals", None)
    return names


def _chart_objects(stage: Staging, folder: Path, home: str, entry: Json) -> list[Json]:

    layer = stage.layer
    at = place(entry)
    wanted = helm.Published(text_at(entry, "name"), text_at(entry, "version"), text_at(entry, "repo"), at)
    # Kustomize looks for a chart in these places before it pulls one.
    names = [f"{wanted.name}-{wanted.version}/{wanted.name}", wanted.name]
    local = [stage.tree.resolve(folder, f"{home}/{name}", at) for name in names]
    present = next(filter(stage.tree.is_folder, local), None)
    chart = helm.load(layer, stage.tree, present, at) if present else helm.find(layer, wanted)
    flags = {"skipHooks": "--no-hooks", "skipTests": "--skip-tests"}
    release = helm.Release(
        chart=chart,
        name=text_at(entry, "releaseName") or "release-name",
        namespace=text_at(entry, "namespace"),
        values=_values(stage, folder, entry, chart.defaults),
        flags=[flag for key, flag in flags.items() if entry.get(key)],
        api_versions=[name for name, _ in texts_at(entry, "apiVersions")],
        kubernetes=text_at(entry, "kubeVersion"),
        at=at,
    )
    items = helm.render(layer, release)
    namespaces.default_to(release.namespace, items)
    return items


def _values(stage: Staging, folder: Path, entry: Json, defaults: Json) -> list[Values]:

    def in_file(reference: str, at: Location) -> Values:
        path = stage.add_file(folder, reference, at)
        return Values.of_text(stage.text(path), stage.tree.on_disk(path))

    own = text_at(entry, "valuesFile")
    given = [in_file(own, place(entry, "valuesFile"))] if own else []
    inline = Values.of_map(mapping(entry, "valuesInline"))
    order = text_at(entry, "valuesMerge") if entry.get("valuesInline") else ""
    if order == "replace":
        given = [inline]
    elif order == "merge":
        given = [inline, *(given or [Values.of_map(defaults)])]
    else:
        given.append(inline)
    return [*given, *(in_file(reference, at) for reference, at in texts_at(entry, "additionalValuesFiles"))]


def remote(stage: Staging, folder: Path, address: str, at: Location, *, is_component: bool) -> Path:
    """Stage the objects of a remote base from the cache. With --fetch, Kustomize builds it first."""
    layer = stage.layer
    public = downloads.public(layer.require_filled(address, at))
    cause = f"this kustomization includes {public}, which is not in the repository"
    if is_component or address.lower().startswith("file:"):
        raise NotInRepository(cause, at, "Copy it into the repository, and name the copy.")

    def fetch() -> bytes:
        with tempfile.TemporaryDirectory(prefix="placeproof-fetch-") as scratch:
            Path(scratch, "kustomization.yaml").write_text(json.dumps({"resources": [address]}))
            done = programs.run_in(Path(scratch), programs.KUSTOMIZE, ["build", "."], online=True)
        if done.status:
            raise downloads.FetchFailed(done.complaint)
        return done.stdout

    path = downloads.cached(layer, downloads.Wanted(public, "base.yaml", at, may_change=True), fetch)
    if path is None:
        raise NotInRepository(cause, at, Fetch("Run once with --fetch, or copy it into the repository."))
    loaded = documents.parse(files.read_text(path), "")
    items = objects.flatten(copy(plain(loaded), at=at._replace(note=public)), at)
    return folder / stage.add_objects(folder, items)

"""Finds what a release names as its chart, and renders that. It may be a folder of manifests."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from placeproof.data import Json, Map, Seq, copy, dig, maps, place, text_at, texts_at
from placeproof.errors import Location, input_error, shown
from placeproof.files import documents, files, folders
from placeproof.gitops import helm, kustomize, namespaces
from placeproof.gitops.helm import store
from placeproof.gitops.helmfile import unknowns
from placeproof.gitops.helmfile.reader import is_remote
from placeproof.gitops.helmfile.releases import Release
from placeproof.gitops.helmfile.values import PATCHES, Given, Inputs, for_helm
from placeproof.gitops.kustomize.stage import Staging
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.tree import Artifact


def find(release: Release, layer: Layer) -> helm.Chart | Path:
    """Return a chart, or a folder that is none."""
    reference = text_at(release.written, "chart")
    at = place(release.written, "chart")
    unknowns.require_known(reference, f"the chart of {layer.title}", at)
    tree = layer.repository
    if not is_remote(reference):
        path = tree.resolve(release.state.folder, reference, at)
        if tree.is_folder(path) and not tree.is_file(path / folders.CHART):
            return path
        if tree.exists(path):
            layer.charts.append(helm.load(layer, tree, path, at))
            return layer.charts[-1]
        if reference.startswith((".", "/")) or "/" not in reference:
            fix = "Paths start from the Helmfile's folder. A published chart is REPOSITORY/NAME."
            raise input_error(at, f"the chart {shown(path)} does not exist", fix)
    layer.charts.append(helm.find(layer, _published(release, layer, reference, at)))
    return layer.charts[-1]


def _published(release: Release, layer: Layer, reference: str, at: Location) -> helm.Published:
    version = unknowns.as_placeholders(text_at(release.written, "version"))
    plain_http = _is_set(release, "plainHttp")
    prefix, _, name = reference.partition("/")
    address = ""
    for repository in maps(release.state.written, "repositories"):
        if text_at(repository, "name") == prefix:
            address = unknowns.as_placeholders(text_at(repository, "url"))
            if repository.get("oci") is True:
                address = f"oci://{address.removeprefix('oci://')}"
            plain_http = plain_http or repository.get("plainHttp") is True
    if reference.startswith("oci://") or address.startswith("oci://"):
        name = f"{address.rstrip('/')}/{name}" if address else reference
    elif is_remote(reference):
        name = Path(reference.partition("?")[0]).name.removesuffix(".tgz")
    wanted = helm.Published(name, version, address, at, plain_http).parted()
    return wanted._replace(version=_locked(release, layer, wanted.name, wanted.repository) or wanted.version)


def _locked(release: Release, layer: Layer, name: str, address: str) -> str:
    """Return the version in the file that `helmfile deps` writes, if the release leaves it open."""
    state = release.state
    at = place(state.written, "lockFilePath")
    usual = state.path.name.removesuffix(".gotmpl").removesuffix(".yaml").removesuffix(".yml") + ".lock"
    path = layer.repository.resolve(state.folder, text_at(state.written, "lockFilePath") or usual, at)
    wanted = helm.Published(name, text_at(release.written, "version"), address, at)
    if wanted.is_pinned or not files.is_file(path):
        return ""
    for entry in maps(next(iter(layer.intake.documents(path, at)), None), "dependencies"):
        if text_at(entry, "name") == name and store.satisfies(text_at(entry, "version"), wanted):
            return text_at(entry, "version")
    return ""


def _is_set(release: Release, key: str) -> bool:
    return release.written.get(key, dig(release.state.written, "helmDefaults", key)) is True


def objects(inputs: Inputs, chart: helm.Chart | Path, values: Sequence[Given]) -> list[Json]:
    layer = inputs.reader.layer
    release = inputs.release
    written = release.written
    at = place(written)
    for key in ("name", "namespace", "apiVersions", "kubeVersion"):
        unknowns.require_known(written.get(key), f"the {key} of {layer.title}", place(written, key))
    namespace = text_at(written, "namespace") or "default"
    flags = list(inputs.flags())
    if isinstance(chart, Path):
        if flags or any(any(own.documents) for own in values):
            cause = f"{layer.title} gives values to a folder that is no chart, and those are not followed"
            raise NotInRepository(cause, at, "Write their effect into the folder's files.")
        items = _of_folder(layer, chart, place(written, "chart"))
    else:
        wanted = helm.Release(
            chart=chart,
            name=release.name,
            namespace=namespace,
            values=for_helm(values),
            flags=[
                *flags,
                *(["--skip-schema-validation"] if _is_set(release, "skipSchemaValidation") else []),
            ],
            api_versions=[name for name, _ in texts_at(written, "apiVersions")],
            has_all_apis=bool(written.get("apiVersions")),
            asks_server=True,
            at=at,
        )
        items = helm.render(layer, wanted)
    items = _patched(inputs, values, items)
    namespaces.default_to(namespace, items)
    return items


def _of_folder(layer: Layer, folder: Path, at: Location) -> list[Json]:
    if not layer.repository.kustomization_in(folder):
        for path in files.expand(str(folder), at):
            layer.repository.check(path, at)
        return [copy(item) for item in layer.intake.objects_at(str(folder), at)]
    stage = Staging(layer, layer.repository)
    return kustomize.build(stage, stage.add_folder(folder, at))


def _patched(inputs: Inputs, values: Sequence[Given], items: list[Json]) -> list[Json]:
    """Return a release's objects after its patches and transformers, which Kustomize applies."""
    given = {key: inputs.patches(key, values) for key in PATCHES}
    if not items or not any(given.values()):
        return items
    stage = Staging(inputs.reader.layer, Artifact({}))
    generated = Map(at=place(inputs.release.written))
    patches = Seq(at=generated.at)
    for patch in given["jsonPatches"]:
        entry = {"target": patch.get("target"), "patch": json.dumps(patch.get("patch"))}
        patches.append(copy(entry, at=place(patch)))
    patches += (
        copy({"patch": json.dumps(patch)}, at=place(patch)) for patch in given["strategicMergePatches"]
    )
    generated["patches"] = patches
    generated["transformers"] = Seq(map(documents.dump, given["transformers"]), generated.at)
    stage.add_kustomization(Artifact.ROOT, generated)
    generated["resources"] = [stage.add_objects(Artifact.ROOT, items)]
    return kustomize.build(stage, Artifact.ROOT)

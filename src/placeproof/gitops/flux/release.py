"""Follows Flux's HelmRelease, as helm-controller installs and upgrades it."""

from __future__ import annotations

import hashlib
from pathlib import Path

from placeproof.data import Json, Map, mapping, maps, place, text_at, texts_at
from placeproof.errors import input_error
from placeproof.files import placeholders
from placeproof.gitops import helm, kustomize, namespaces
from placeproof.gitops.flux import kustomization, release_values, sources
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.kustomize.stage import Staging
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.tree import Artifact, Tree

_LONGEST_NAME = 53
# Each action of a HelmRelease, with its word in the events of Helm's hooks.
_ACTIONS = {"install": "install", "upgrade": "upgrade", "rollback": "rollback", "uninstall": "delete"}


def follow(layer: Layer) -> None:
    spec = mapping(layer.item, "spec")
    own_namespace = text_at(layer.item, "metadata", "namespace")
    namespace = text_at(spec, "targetNamespace") or own_namespace or "default"
    possible_values = release_values.possible_values(layer)
    chart = _chart(layer, spec)
    if not layer.lacks_values:
        _render(layer, chart, namespace, possible_values)
        return
    layer.charts.append(chart)  # its templates show what it could have deployed
    _render(layer, chart, namespace, possible_values)
    layer.objects = [
        item for item in layer.objects if layer.counts_if_unsure(item, "lacks some of its values")
    ]


def _render(layer: Layer, chart: helm.Chart, namespace: str, possible_values: list[Json]) -> None:
    spec = mapping(layer.item, "spec")
    flags = [] if mapping(spec, "test").get("enable") else ["--skip-tests"]
    if mapping(spec, "install").get("disableSchemaValidation"):
        flags.append("--skip-schema-validation")
    for values in possible_values:
        release = helm.Release(
            chart=chart,
            name=layer.require_filled(_release_name(layer.item), place(layer.item)),
            namespace=layer.require_filled(namespace, place(layer.item)),
            values=[helm.Values.of_map(values)],
            flags=flags,
            asks_server=True,
            disabled_hooks=_disabled_hooks(spec),
            at=place(layer.item),
        )
        items = _post_rendered(layer, helm.render(layer, release))
        namespaces.default_to(namespace, items)
        namespaces.add_common_metadata(mapping(spec, "commonMetadata"), items)
        _add_new(layer, items, "inline-values")


def _disabled_hooks(spec: Json) -> frozenset[str]:
    """Return the events that `disableHooks` switches off."""
    disabled = set()
    for action, word in _ACTIONS.items():
        if mapping(spec, action).get("disableHooks"):
            disabled |= {f"pre-{word}", f"post-{word}"}
    return frozenset(disabled)


def _add_new(layer: Layer, items: list[Json], remark: str) -> None:
    """Add the objects of one possible render, but for those that an earlier one places alike."""
    known = set(map(placeholders.placement_key, layer.objects))
    added = [item for item in items if placeholders.placement_key(item) not in known]
    if layer.objects:
        layer.remarks |= {id(item): remark for item in added}
    layer.objects += added


def _release_name(item: Json) -> str:
    parts = [text_at(item, "spec", "targetNamespace"), text_at(item, "metadata", "name")]
    name = text_at(item, "spec", "releaseName") or "-".join(filter(None, parts))
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def _chart(layer: Layer, spec: Json) -> helm.Chart:
    reference = mapping(spec, "chartRef")
    if not reference:
        return _from_template(layer, mapping(spec, "chart", "spec"), layer.item)
    at = place(reference)
    if text_at(reference, "kind") == "ExternalArtifact":
        tree, top = sources.locate(layer, reference, "", at)
        folders = [path.parent for path in tree.files_below(top) if path.name == "Chart.yaml"]
        return helm.load(layer, tree, min(folders, key=lambda folder: len(folder.parts), default=top), at)
    source = sources.referred_to(layer, reference, layer.item)
    if source is None:
        return helm.find(layer, helm.Published(text_at(reference, "name"), "", "", at))
    if source["kind"] == "HelmChart":
        return _from_template(layer, mapping(source, "spec"), source)
    repository, _, name = text_at(source, "spec", "url").rstrip("/").rpartition("/")
    pin = mapping(source, "spec", "ref")
    version = text_at(pin, "digest") or text_at(pin, "semver") or text_at(pin, "tag") or "latest"
    tag_filter = text_at(pin, "semverFilter") if version == text_at(pin, "semver") else ""
    plain_http = bool(mapping(source, "spec").get("insecure"))
    return helm.find(layer, helm.Published(name, version, repository, at, plain_http, tag_filter))


def _from_template(layer: Layer, wanted: Json, owner: Json) -> helm.Chart:
    """Return the chart that a HelmChart's spec describes."""
    name = text_at(wanted, "chart")
    if not name:
        fix = "Add spec.chart.spec.chart or spec.chartRef. If this is a patch, name its overlay."
        raise input_error(place(owner), f"{layer.title} names no chart", fix)
    at = place(wanted, "chart")
    wanted = kustomization.without_removed(layer, wanted, {"valuesFile": "valuesFiles"}, owner)
    reference = mapping(wanted, "sourceRef")
    if text_at(reference, "kind") == "HelmRepository":
        source = mapping(sources.referred_to(layer, reference, owner), "spec")
        published = helm.Published(
            name, text_at(wanted, "version"), text_at(source, "url"), at, bool(source.get("insecure"))
        )
        return _with_values_files(layer, helm.find(layer, published), wanted, None)
    try:
        tree, path = sources.locate(layer, reference, name, at)
    except NotInRepository:
        published = helm.Published(Path(name).name, "", "", at)
        return _with_values_files(layer, helm.find(layer, published), wanted, None)
    return _with_values_files(layer, helm.load(layer, tree, path, at), wanted, tree)


def _with_values_files(layer: Layer, chart: helm.Chart, wanted: Json, tree: Tree | None) -> helm.Chart:
    """Return a chart whose own values are replaced by `valuesFiles`. With no tree, they are in it."""
    references = [*texts_at(wanted, "valuesFile"), *texts_at(wanted, "valuesFiles")]
    merged: Json = Map()
    for reference, at in references:
        name = Path(reference).as_posix()
        path = tree.from_root(reference, at) if tree else None
        if tree and path and tree.is_file(path):
            loaded = layer.intake.documents(tree.on_disk(path), at)
            merged = overlay(merged, mapping(next(iter(loaded), None)))
        elif not tree and name in chart.files:
            merged = overlay(merged, chart.document(name))
        elif not wanted.get("ignoreMissingValuesFiles"):
            fix = "For a git source it is relative to the repository, and otherwise to the chart."
            raise input_error(at, f"the values file {reference} does not exist", fix)
    return chart.with_defaults(merged) if merged else chart


def _post_rendered(layer: Layer, items: list[Json]) -> list[Json]:
    """Return a release's objects after its post-renderers.

    Helm 4 gives them the hooks too, and Helm 3 does not.
    So unless the release says which, a hook is judged both ways.
    """
    renderers = [mapping(renderer, "kustomize") for renderer in maps(layer.item, "spec", "postRenderers")]
    if not items or not any(renderers):
        return items
    strategy = text_at(layer.item, "spec", "postRenderStrategy")
    unpatched = [item for item in items if helm.hooks_of(item) and strategy in ("", "nohooks")]
    given = [item for item in items if not helm.hooks_of(item) or strategy != "nohooks"]
    patched: list[Json] = []
    for batch in _without_namesakes(given):
        for renderer in filter(None, renderers):
            batch = _kustomized(layer, renderer, batch, is_whole=not patched)
        patched += batch
    known = set(map(placeholders.placement_key, patched))
    differing = [item for item in unpatched if placeholders.placement_key(item) not in known]
    layer.remarks |= {id(item): "unpatched-hook" for item in differing}
    return [*patched, *differing]


def _without_namesakes(items: list[Json]) -> list[list[Json]]:
    """Split objects into batches that Kustomize accepts. An install and an upgrade may share a name."""
    batches: list[dict[tuple[str, ...], Json]] = []
    for item in items:
        name = (item["kind"], text_at(item, "metadata", "namespace"), text_at(item, "metadata", "name"))
        batch = next((batch for batch in batches if name not in batch), None)
        if batch is None:
            batches.append({name: item})
        else:
            batch[name] = item
    return [list(batch.values()) for batch in batches]


def _kustomized(layer: Layer, renderer: Json, items: list[Json], *, is_whole: bool) -> list[Json]:
    stage = Staging(layer, Artifact({}))
    folder = Artifact.ROOT
    generated = Map(at=place(renderer))
    kustomization.add_patches(layer, generated, renderer)
    stage.add_kustomization(folder, generated)
    generated["resources"] = [stage.add_objects(folder, items)]
    return kustomize.build(stage, folder, warns=is_whole)

"""Follows Argo CD's Application, as its repository server renders it."""

from __future__ import annotations

import re
from pathlib import Path

from placeproof.data import Json, Map, copy, mapping, maps, place, put, text_at, texts_at
from placeproof.errors import Location, input_error, listed, shown
from placeproof.files import files, objects
from placeproof.gitops import globs, helm, kustomize, namespaces
from placeproof.gitops.argocd import charts, jsonnet, sources
from placeproof.gitops.kustomize import fields
from placeproof.gitops.kustomize.stage import Staging
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.model.objects import group_of

_TOOLS = ("plugin", "helm", "kustomize", "directory")
# Argo CD drops a `kustomize` block that sets only these.
_KUSTOMIZE_SWITCHES = (
    "forceCommonLabels",
    "forceCommonAnnotations",
    "commonAnnotationsEnvsubst",
    "labelWithoutSelector",
    "labelIncludeTemplates",
)
# Hooks that run in every sync, and those that may run. Unlike Helm, Argo CD minds their case.
_SYNC_HOOKS = {"PreSync", "Sync", "PostSync"}
_ARGO_HOOKS = {*_SYNC_HOOKS, "SyncFail", "PreDelete", "PostDelete"}
_HELM_SYNC_HOOKS = {"pre-install", "post-install", "pre-upgrade", "post-upgrade"}
_HELM_HOOKS = {*_HELM_SYNC_HOOKS, "pre-delete", "post-delete"}
_SKIP_MARK = "+argocd:skip-file-rendering"
_IMAGE = re.compile(r"((?P<name>[^=]+)=)?(?P<newName>.+?)(:(?P<newTag>[^:/@]+))?(@(?P<digest>.+))?")


def follow(layer: Layer) -> None:
    if not sources.of(layer.item):
        raise input_error(
            place(layer.item), f"{layer.title} has no source", "Add spec.source or spec.sources."
        )
    namespace = text_at(layer.item, "spec", "destination", "namespace")
    deployed: dict[tuple[object, ...], Json] = {}
    for source in sources.of(layer.item):
        with layer.recording():
            items = _rendered(layer, _without_empty_blocks(source))
            namespaces.default_to(namespace, items)
            # Of two objects with one name, Argo CD applies the later.
            deployed |= {_identity(item): item for item in items if _counts(layer, item)}
    layer.objects += [*_managed_namespace(layer.item, namespace), *deployed.values()]


def _rendered(layer: Layer, source: Json) -> list[Json]:
    at = place(source, "path")
    if "plugin" not in source and text_at(source, "chart"):
        wanted = sources.published(source)
        return charts.render(layer, source, helm.find(layer, wanted), None)
    if text_at(source, "ref") and not text_at(source, "path"):
        return []  # it only offers values files to the other sources
    if "plugin" in source:
        raise _plugin(layer, source)
    if text_at(source, "repoURL").startswith("oci://") and text_at(source, "path") in ("", "."):
        return charts.render(layer, source, helm.find(layer, sources.published(source)), None)
    try:
        folder = sources.locate(layer, source)
    except NotInRepository:
        # A chart in another git repository may be among the policy's charts, under its folder's name.
        name = Path(text_at(source, "path") or text_at(source, "repoURL")).name.removesuffix(".git")
        if not helm.given_charts(layer, name):
            raise
        return charts.render(layer, source, helm.find(layer, helm.Published(name, "", "", at)), None)
    if not layer.repository.is_folder(folder):
        raise input_error(at, f"{shown(folder)} is a file, and Argo CD deploys a folder", "Name its folder.")
    source = _overridden(layer, source, folder)
    tool = _tool(layer, source, folder)
    if tool == "plugin":
        raise _plugin(layer, source)
    if tool == "helm":
        return charts.render(layer, source, helm.load(layer, layer.repository, folder, at), folder)
    if tool == "kustomize":
        return _build_overlay(layer, mapping(source, "kustomize"), folder, at)
    return _read_directory(layer, source, folder, at)


def _without_empty_blocks(source: Json) -> Json:
    """Return a source as Argo CD stores it. A tool's block that holds only defaults chooses no tool."""
    source = copy(source)
    for tool in _TOOLS:
        settings = dict(mapping(source, tool))
        if "jsonnet" in settings:
            settings["jsonnet"] = any(mapping(settings, "jsonnet").values())
        is_set = any(value for key, value in settings.items() if key not in _KUSTOMIZE_SWITCHES)
        # Even an empty map counts in these two places.
        if tool == "plugin":
            is_set = source.get(tool) is not None
        if not is_set and settings.get("valuesObject") is None:
            source.pop(tool, None)
    return source


def _tool(layer: Layer, source: Json, folder: Path) -> str:
    named = [tool for tool in _TOOLS if source.get(tool) is not None]
    if len(named) > 1:
        cause = f"this source has settings for {listed(named)}, and Argo CD refuses more than one tool"
        raise input_error(place(source, named[1]), cause, "Keep one of them.")
    if named:
        return named[0]
    if layer.repository.kustomization_in(folder):
        return "kustomize"
    return "helm" if layer.repository.is_file(folder / "Chart.yaml") else "directory"


def _plugin(layer: Layer, source: Json) -> NotInRepository:
    name = text_at(source, "plugin", "name")
    plugin = f"the plugin {name!r}" if name else "a plugin"
    cause = f"{layer.title} is rendered by {plugin}, and placeproof never runs one"
    return NotInRepository(cause, place(source, "plugin"), "Give the plugin's output as a workload.")


def _overridden(layer: Layer, source: Json, folder: Path) -> Json:
    """Return a source with the overrides that its folder holds."""
    name = text_at(layer.item, "metadata", "name")
    for path in (folder / ".argocd-source.yaml", folder / f".argocd-source-{name}.yaml"):
        if layer.repository.is_file(path):
            layer.repository.check(path, place(source))
            for document in layer.intake.documents(path, place(source)):
                source = merge_patched(source, mapping(document))
    return source


def merge_patched(base: Json, patch: Json) -> Json:
    """Return a map after a JSON merge patch: maps merge, null removes, and anything else replaces."""
    result = copy(base) if base else Map(at=place(patch))
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = merge_patched(mapping(base, key), value)
        else:
            put(result, patch, key)
    return result


def _identity(item: Json) -> tuple[object, ...]:
    name = text_at(item, "metadata", "name") or id(item)
    return (group_of(item), item["kind"], text_at(item, "metadata", "namespace"), name)


def _counts(layer: Layer, item: Json) -> bool:
    """Return whether to judge an object. Argo CD never runs some hooks, such as a test's or a rollback's."""
    annotations = mapping(item, "metadata", "annotations")
    is_helm_hook = annotations.get("helm.sh/hook", "crd-install") != "crd-install"
    if not is_helm_hook and "argocd.argoproj.io/hook" not in annotations:
        return True
    own = helm.hooks_of(item, "argocd.argoproj.io/hook")
    events = own & _ARGO_HOOKS
    if not events and "Skip" not in own:
        events = helm.hooks_of(item) & _HELM_HOOKS
    if not events:
        return False
    is_deleted = "HookSucceeded" in helm.hooks_of(item, "argocd.argoproj.io/hook-delete-policy")
    is_deleted |= "hook-succeeded" in helm.hooks_of(item, "helm.sh/hook-delete-policy")
    if events & (_SYNC_HOOKS | _HELM_SYNC_HOOKS) and not is_deleted:
        return True
    return layer.counts_if_unsure(item, "is a hook that a sync does not leave in place")


def _managed_namespace(application: Json, name: str) -> list[Json]:
    """Return the Namespace that Argo CD creates, if it has metadata that admission may act on."""
    policy = mapping(application, "spec", "syncPolicy")
    metadata = copy(mapping(policy, "managedNamespaceMetadata"))
    if not name or not metadata or "CreateNamespace=true" not in str(policy.get("syncOptions")):
        return []
    metadata["name"] = name
    return [Map({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}, place(metadata))]


def _read_directory(layer: Layer, source: Json, folder: Path, at: Location) -> list[Json]:
    """Return the objects in a folder's files. Without `recurse`, Argo CD does not look below it."""
    settings = mapping(source, "directory")
    tree = layer.repository
    paths = (
        tree.files_below(folder)
        if settings.get("recurse")
        else sorted(filter(tree.is_file, folder.iterdir()))
    )
    items: list[Json] = []
    for path in paths:
        if _is_chosen(settings, path.relative_to(folder)) and not layer.intake.skips(path):
            with layer.recording(), layer.intake.reading(path):
                tree.check(path, at)
                items += _objects_in(layer, source, folder, path, at)
    return items


def _is_chosen(settings: Json, path: Path) -> bool:
    def matches(key: str) -> bool:
        return globs.matches(text_at(settings, key), path.as_posix(), star_crosses_folders=True)

    is_manifest = path.suffix in (*files.SUFFIXES, files.JSONNET) or bool(
        settings.get("disableExtensionFilter")
    )
    is_included = not text_at(settings, "include") or matches("include")
    return (
        is_manifest and is_included and not matches("exclude") and not path.name.startswith(".argocd-source")
    )


def _objects_in(layer: Layer, source: Json, folder: Path, path: Path, at: Location) -> list[Json]:
    if _SKIP_MARK in layer.intake.text(path, at):
        return []
    if path.suffix == files.JSONNET:
        return jsonnet.objects_in(layer, source, folder, path)
    loaded = layer.intake.manifests(path, at)
    if loaded and objects.are_stray(loaded):
        layer.intake.pass_over(path)
        return []
    # Argo CD applies a kustomization's file as it does any other, and does not build it.
    items = objects.flatten(copy(loaded), Location(str(path), 1))
    return [item for item in items if not item["apiVersion"].startswith("kustomize.config.k8s.io/")]


def _build_overlay(layer: Layer, settings: Json, folder: Path, at: Location) -> list[Json]:
    """An Application's Kustomize source. Argo CD edits the kustomization, and then builds it."""

    def edit(kustomization: Json) -> None:
        for key in ("namePrefix", "nameSuffix", "namespace"):
            if text_at(settings, key):
                kustomization[key] = text_at(settings, key)
        for image, _ in texts_at(settings, "images"):
            _replace(kustomization, "images", _image(image))
        for replica in maps(settings, "replicas"):
            count = text_at(replica, "count")
            _replace(
                kustomization, "replicas", {**replica, "count": int(count) if count.isdigit() else count}
            )
        _add_labels(layer, kustomization, settings)
        annotations = mapping(kustomization, "commonAnnotations") | mapping(settings, "commonAnnotations")
        if annotations:
            kustomization["commonAnnotations"] = annotations
        fields.append(kustomization, "patches", settings.get("patches") or [])
        fields.add_components(kustomization, settings, layer.repository, folder)

    stage = Staging(layer, layer.repository)
    stage.argo_settings = settings
    return kustomize.build(stage, stage.add_folder(folder, at, edit))


def _image(text: str) -> Json:
    """Return the entry of `images` for a text such as old=new:tag."""
    match = _IMAGE.fullmatch(text)
    parts = {key: value for key, value in match.groupdict().items() if value} if match else {}
    return {"name": parts.get("newName"), **parts}


def _replace(kustomization: Json, key: str, entry: Json) -> None:
    others = [own for own in maps(kustomization, key) if own.get("name") != entry.get("name")]
    kustomization[key] = [*others, entry]


def _add_labels(layer: Layer, kustomization: Json, settings: Json) -> None:
    given = mapping(settings, "commonLabels")
    labels = {key: sources.with_environment(text_at(given, key), layer.item, {}) for key in given}
    if not labels:
        return
    if settings.get("labelWithoutSelector"):
        entry = {"pairs": labels, "includeTemplates": bool(settings.get("labelIncludeTemplates"))}
        fields.append(kustomization, "labels", [entry])
    else:
        kustomization["commonLabels"] = mapping(kustomization, "commonLabels") | labels

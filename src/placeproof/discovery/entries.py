"""Finds the entry points of workloads: what is deployed, and is not part of something else."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from placeproof import gitops
from placeproof.data import Json, dig, mapping, maps, place
from placeproof.discovery import places
from placeproof.discovery.rendering import EntryPoint, RenderedEntry, Renderer
from placeproof.discovery.survey import Survey, source_of_values
from placeproof.errors import InputError
from placeproof.files import documents, files, folders
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import group_of, namespace_of
from placeproof.model.remarks import Doubt, Remark
from placeproof.model.unread import not_judged

_VALUES = re.compile(r"values[-._](?!schema\.).+\.ya?ml|.+[-._]values\.ya?ml")
_BASE_VALUES = ("values.yaml", "values.yml", "common.values.yaml", "values-common.yaml", "values.common.yaml")


def find(survey: Survey, renderer: Renderer) -> tuple[list[RenderedEntry], list[Remark]]:
    """Return each entry point rendered, and the files that are neither one nor part of one."""
    roots = _outermost(
        [*_kustomizations(survey), *_charts(survey), *_gitops_roots(survey, renderer.request.folder)],
        renderer,
    )
    included = {path for root in roots for path in root.included}
    overlays = {path.parent for path in survey.kustomizations}
    loose = {}
    left_out = [record for path, record in survey.broken.items() if path not in included]
    for path, items in survey.manifests.items():
        if path in included:
            continue
        if path.parent in overlays:
            left_out += _unlisted(items)
        else:
            loose[path] = items
    rest = renderer.render(
        [*_loose(loose), *_platforms(survey), *_presets(survey), *_released_platforms(roots)]
    )
    return _named([*roots, *rest], renderer), left_out


def _kustomizations(survey: Survey) -> Iterator[EntryPoint]:
    for path in survey.kustomizations:
        if dig(_first_document(path), "kind") != "Component":  # it only patches what includes it
            yield EntryPoint("kustomize", path.parent, (path,))


def _charts(survey: Survey) -> Iterator[EntryPoint]:
    """Yield a chart once for each of its environments' values, or else with its own."""
    for chart in survey.charts:
        if dig(_first_document(chart / folders.CHART), "type") == "library":
            continue
        own = sorted(path for path in chart.iterdir() if _VALUES.fullmatch(path.name) and files.is_file(path))
        yield from (EntryPoint("helm", path, (path,), chart=chart) for path in own)
        if not own:
            yield EntryPoint("helm", chart, (), chart=chart)


def _first_document(path: Path) -> object:
    """Return a file's first document. If the file is broken, rendering it will say so."""
    try:
        return next(iter(documents.load(path)), None)
    except InputError:
        return None


def _gitops_roots(survey: Survey, top: Path) -> Iterator[EntryPoint]:
    """Yield each Argo CD file, and each folder of Flux objects, which refer to their neighbours."""
    overlays = {path.parent for path in survey.kustomizations}
    flux_folders = set()
    synced = set()  # a cluster applies all that is under a folder of Flux's Kustomizations
    for path, items in survey.manifests.items():
        followed = list(filter(gitops.module_of, items))
        if not followed or path.parent in overlays:
            continue
        if all(group_of(item) == "argoproj.io" for item in followed):
            yield EntryPoint("manifest", path, (path,), hints=tuple(map(_destination, followed)))
        else:
            flux_folders.add(path.parent)
            if any(item["kind"] == "Kustomization" for item in followed):
                synced.add(path.parent)
    synced = {folder for folder in synced if folder != top and folder.name not in places.HOLDS_ALTERNATIVES}
    for folder in sorted(folder for folder in flux_folders if synced.isdisjoint(folder.parents)):
        is_whole = folder in synced
        own = (
            path
            for path in survey.manifests
            if path.parent == folder or (is_whole and folder in path.parents)
        )
        yield EntryPoint("manifest", folder, tuple(own), is_whole=is_whole)


def _destination(application: Json) -> str:
    """Return the words by which an Application says where it deploys."""
    spec = mapping(application, "spec")
    sources = (mapping(spec, "source"), *maps(spec, "sources"))
    words = [dig(spec, "destination", "name"), *(source.get("path") for source in sources)]
    return "/".join(str(word) for word in words if word)


def _outermost(entries: Sequence[EntryPoint], renderer: Renderer) -> list[RenderedEntry]:
    """Render some entries, and leave out those that another includes, such as a base under its overlay."""
    kept: list[RenderedEntry] = []
    included: set[Path] = set()
    # An overlay reads more files than its base does, so it comes first. Charts include no other entry.
    charts = [entry for entry in entries if entry.chart]
    results = renderer.render([entry for entry in entries if not entry.chart])
    for result in sorted(results, key=lambda result: -len(result.included)):
        entry = result.entry
        own = tuple(path for path in entry.files if path not in included)
        if not own:
            continue
        if own != entry.files:
            [result] = renderer.render([replace(entry, files=own, is_whole=False)])
        kept.append(result)
        included |= result.included
    deployed_charts = {entry.chart for entry in charts if entry.chart in included and entry.chart}
    rendered = renderer.render([entry for entry in charts if entry.chart not in deployed_charts])
    for result in rendered:
        others = (other for other in rendered if other.entry.chart != result.entry.chart)
        if not any(result.entry.chart in other.included for other in others):  # as a file:// dependency is
            kept.append(result)
    return kept


def _unlisted(items: Iterable[Json]) -> Iterator[Remark]:
    for item in items:
        if classify(item) in (Role.MAKES_PODS, Role.EXPANDS, Role.MAKES_NODES, Role.CHANGES_PODS):
            cause = "this file lies beside a kustomization, and no overlay that was built includes it"
            fix = "If it is deployed, add it to the kustomization's resources."
            yield not_judged(item, Doubt(Code.NOT_JUDGED, cause, place(item), fix))


def _loose(manifests: dict[Path, list[Json]]) -> Iterator[EntryPoint]:
    """Yield the manifests of each folder together, since a pod may need a claim in the next file."""
    groups: dict[object, list[Path]] = {}
    copies = Counter((path.parent, key) for path, items in manifests.items() for key in _pod_makers(items))
    for path, items in manifests.items():
        is_alternative = any(copies[path.parent, key] > 1 for key in _pod_makers(items))
        makes_nodes = any(classify(item) is Role.MAKES_NODES for item in items)
        if is_alternative or makes_nodes:
            groups[path] = [path]
        else:
            groups.setdefault((path.parent, places.environments(Path(path.stem))), []).append(path)
    per_folder = Counter(paths[0].parent for paths in groups.values())
    for paths in groups.values():
        folder = paths[0].parent
        is_main = len(paths) > 1 and not places.environments(Path(paths[0].stem))
        path = folder if per_folder[folder] == 1 or is_main else paths[0]
        yield EntryPoint("manifest", path, tuple(paths), is_whole=_are_all_of(folder, paths))


def _are_all_of(folder: Path, paths: list[Path]) -> bool:
    """Say whether naming a folder would give just these files. A policy then covers new files too."""
    if any(map(files.is_folder, folder.iterdir())):
        return False
    return files.expand(str(folder)) == paths


def _pod_makers(items: Iterable[Json]) -> set[tuple[str, str, str]]:
    makers = (item for item in items if classify(item) is Role.MAKES_PODS)
    return {(item["kind"], namespace_of(item), str(dig(item, "metadata", "name"))) for item in makers}


def _platforms(survey: Survey) -> Iterator[EntryPoint]:
    """Yield the values of Flyte, Union and JupyterHub. An environment's file goes on top of values.yaml."""
    for path, (source, _) in survey.values.items():
        siblings = [other for other in survey.values if other.parent == path.parent and other != path]
        siblings = [other for other in siblings if survey.values[other][0] == source]
        if path.name not in _BASE_VALUES:
            stack = (*(other for other in siblings if other.name in _BASE_VALUES), path)
        elif all(other.name in _BASE_VALUES for other in siblings):
            stack = (path,)
        else:
            continue
        yield EntryPoint(source, path, stack, values=tuple(survey.values[file][1] for file in stack))


def _presets(survey: Survey) -> Iterator[EntryPoint]:
    """Yield each folder of Polyaxon's presets."""
    for folder in dict.fromkeys(path.parent for path in survey.presets):
        yield EntryPoint("polyaxon", folder, tuple(path for path in survey.presets if path.parent == folder))


def _released_platforms(roots: Iterable[RenderedEntry]) -> Iterator[EntryPoint]:
    """Yield the Flyte and JupyterHub values in HelmReleases and Applications whose charts are not at hand."""
    for root in roots:
        items = {id(own.left_out.content): own.left_out.content for own in root.remarks if own.left_out}
        for item in filter(None, items.values()):
            sources = (mapping(item, "spec", "source"), *maps(item, "spec", "sources"))
            blocks = (
                mapping(item, "spec", "values"),
                *(mapping(one, "helm", "valuesObject") for one in sources),
            )
            for values in blocks:
                source = source_of_values(values)
                if source and not dig(item, "spec", "valuesFrom"):
                    yield EntryPoint(source, root.entry.path, (), values=(values,), hints=root.entry.hints)


def _named(results: Sequence[RenderedEntry], renderer: Renderer) -> list[RenderedEntry]:
    """Name each entry by the shortest end of its path that no other has."""
    ordered = sorted(results, key=lambda result: result.entry.path)
    parts = [_name_parts(result.entry, renderer.request.folder) for result in ordered]
    endings = Counter(whole[start:] for whole in parts for start in range(len(whole)))
    taken: Counter[str] = Counter()
    entries = []
    for result, whole in zip(ordered, parts, strict=True):
        shortest_first = (whole[start:] for start in reversed(range(len(whole))))
        unique = (end for end in shortest_first if endings[end] == 1 and end[0] not in places.GENERIC)
        name = "/".join(next(unique, whole))
        taken[name] += 1
        entries.append(replace(result.entry, name=name if taken[name] == 1 else f"{name}-{taken[name]}"))
    return [renderer.renamed(result, entry) for result, entry in zip(ordered, entries, strict=True)]


def _name_parts(entry: EntryPoint, folder: Path) -> tuple[str, ...]:
    path = entry.path.with_suffix("") if files.is_file(entry.path) else entry.path
    parts = path.relative_to(folder).parts
    if entry.source in ("flyte", "jupyterhub"):
        return (*parts, entry.source)
    return parts or ("top",)

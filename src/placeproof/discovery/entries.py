"""Finds the entry points of workloads: what is deployed, and is not part of something else."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from placeproof import gitops
from placeproof.data import Json, dig, leaves, mapping, maps, place, text_at
from placeproof.discovery import helmfiles, places, reading
from placeproof.discovery.deployments import VariableSet
from placeproof.discovery.reading import EntryPoint, ReadEntry
from placeproof.discovery.request import Request
from placeproof.discovery.site import within
from placeproof.discovery.survey import Survey, source_of_values
from placeproof.discovery.terraform import Stack
from placeproof.errors import InputError
from placeproof.files import documents, files, folders
from placeproof.files.intake import Intake
from placeproof.gitops.helm_values import overlay
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import group_of, namespace_of
from placeproof.model.remarks import Doubt, Remark, assumed, doubts_in
from placeproof.model.traits import BUDGET
from placeproof.model.unread import ignoring, not_judged
from placeproof.policy.variants import Variant

_VALUES = re.compile(r"values[-._](?!schema\.).+\.ya?ml|.+[-._]values\.ya?ml")
_TRIALS = {"local", "test", "ci", "kind", "minikube", "nonprod", "example", "sample", "demo", "minimal"}
_BASE_VALUES = ("values.yaml", "values.yml", "common.values.yaml", "values-common.yaml", "values.common.yaml")


class _Included:
    """The files that are part of an entry, and so are none themselves."""

    def __init__(self, replaced: set[Path], bases: set[Path], folder: Path) -> None:
        self._replaced = replaced
        self._bases = bases
        self._folder = folder
        self._includers: dict[Path, list[EntryPoint]] = {}

    def add(self, result: ReadEntry) -> None:
        for path in result.included:
            self._includers.setdefault(path, []).append(result.entry)

    def __contains__(self, path: Path) -> bool:
        """What a test or another stage builds on is deployed as it is, too."""
        if path in self._replaced:
            return True
        return any(self._is_part_of(entry, path) for entry in self._includers.get(path, ()))

    def _is_part_of(self, entry: EntryPoint, path: Path) -> bool:
        includer = within(entry.path, self._folder)
        home = within(path, self._folder).parent
        if places.aside_folder(includer) not in (None, places.aside_folder(home)):
            return False
        if entry.keys and files.is_file(path / folders.CHART):
            # A trial's release does not show how its chart is deployed.
            words = places.words(includer / entry.label) - places.words(within(path, self._folder))
            if words & {*_TRIALS, "dev", "development"} and "production" not in places.stages(words):
                return False
        depth = places.shared_depth(includer, home)
        theirs = places.stages(places.words(Path(*includer.parts[depth:])))
        ours = places.own_stages(home, depth, self._folder)
        if self._bases.isdisjoint((path, *path.parents)) and "production" not in ours:
            return True  # Flux or Argo CD may deploy several stages to one cluster
        in_both = places.words(Path(includer.name)) & places.words(Path(home.name))
        is_sibling = includer.parent == home.parent and ours and not places.stages(in_both)
        return not (is_sibling or places.differ(theirs, ours))


def find(survey: Survey, stacks: Sequence[Stack], request: Request) -> tuple[list[ReadEntry], list[Remark]]:
    """Return each entry point read, and the files that are neither one nor part of one."""
    listed = reading.read(list(_listed(request)), request)
    replaced = set(request.named_files).union(*(result.included for result in listed))
    candidates = [*_kustomizations(survey), *_charts(survey), *_gitops_roots(survey, request.folder)]
    included = _Included(replaced, set(_bases(survey)), request.folder)
    deploying = [*helmfiles.entry_points(survey, request), *_terraform(stacks, request)]
    deployers = _deployers(deploying, included, request)
    roots, left_out = _outermost(candidates, included, request)
    roots += deployers
    overlays = {path.parent for path in survey.kustomizations}
    loose = {}
    left_out += [record for path, record in survey.broken.items() if path not in included]
    for path, items in survey.manifests.items():
        if path in included:
            continue
        if path.parent in overlays:
            left_out += () if any(path in root.included for root in roots) else _unlisted(items, request)
        else:
            loose[path] = items
    platforms = [
        entry for entry in (*_platforms(survey), *_presets(survey)) if entry.files[-1] not in replaced
    ]
    rest = reading.read([*_loose(loose), *platforms, *_released_platforms(roots)], request)
    return [*listed, *_named([*roots, *rest], request)], left_out


def _listed(request: Request) -> Iterator[EntryPoint]:
    """Yield the workloads that the policy lists. The first path that one names says where it runs."""
    by_name: dict[str, list[Variant]] = {}
    for variant in request.listed:
        by_name.setdefault(variant.workload, []).append(variant)
    for name, own in by_name.items():
        texts = (parent[key] for _, parent, key in leaves([own[0].spec.raw[own[0].source]]))
        paths = (files.beside(text, own[0].at) for text in texts if isinstance(text, str) and text)
        inside = (path for path in paths if path.is_relative_to(request.folder) and os.path.lexists(path))
        yield EntryPoint(own[0].source, next(inside, request.folder), (), name=name, listed=tuple(own))


def _terraform(stacks: Sequence[Stack], request: Request) -> Iterator[EntryPoint]:
    """Yield each stack that deploys something. If the policy's cluster has read a root, that says how."""
    stated = {Path(root) for cluster in request.clusters for root in cluster.terraform_roots}
    as_stated = (replace(own, variables=VariableSet()) if own.path in stated else own for own in stacks)
    for stack in dict.fromkeys(own for own in as_stated if own.deploys):
        keys: Json = {"terraform": str(stack.path)}
        if stack.variables.files:
            keys["variables"] = list(map(str, stack.variables.files))
        hints = (stack.label,) if stack.label else ()
        label = stack.variables.name
        yield EntryPoint("terraform", stack.path, (), keys=keys, label=label, hints=hints, stack=stack)


def _kustomizations(survey: Survey) -> Iterator[EntryPoint]:
    for path in survey.kustomizations:
        if dig(_first_document(path), "kind") != "Component":  # it only patches what includes it
            yield EntryPoint("kustomize", path.parent, (path,))


def _bases(survey: Survey) -> Iterator[Path]:
    """Yield the files and folders that a kustomization builds on, outside its own folder."""
    for path in survey.kustomizations:
        for key in ("resources", "bases"):
            for _, parent, index in leaves([dig(_first_document(path), key)]):
                base = Path(os.path.normpath(path.parent / str(parent[index])))
                if not base.is_relative_to(path.parent):
                    yield base


def _charts(survey: Survey) -> Iterator[EntryPoint]:
    """Yield a chart for each environment's values, and with its own unless production has a file."""
    for chart in survey.charts:
        if dig(_first_document(chart / folders.CHART), "type") == "library":
            continue
        own = sorted(path for path in chart.iterdir() if _VALUES.fullmatch(path.name) and files.is_file(path))
        yield from (EntryPoint("helm", path, (path,), chart=chart) for path in own)
        words = [places.words(Path(path.name)) for path in own]
        if not any("production" in places.stages(one) for one in words):
            are_trials = all(places.stages(one) or one & _TRIALS for one in words)
            yield EntryPoint("helm", chart, (), chart=chart, has_other_values=not are_trials)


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
            yield EntryPoint(
                "manifest", path, (path,), hints=tuple(map(_destination, followed)), is_gitops=True
            )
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
        yield EntryPoint("manifest", folder, tuple(own), is_whole=is_whole, is_gitops=True)


def _destination(application: Json) -> str:
    """Return the words by which an Application says where it deploys."""
    spec = mapping(application, "spec")
    sources = (mapping(spec, "source"), *maps(spec, "sources"))
    words = [dig(spec, "destination", "name"), *(source.get("path") for source in sources)]
    return "/".join(str(word) for word in words if word)


def _deployers(entries: Iterable[EntryPoint], included: _Included, request: Request) -> list[ReadEntry]:
    """Read what Helmfile and Terraform deploy, and leave out those that another of them includes."""
    results = reading.read([entry for entry in entries if entry.path not in included], request)
    kept: list[ReadEntry] = []
    for result in sorted(results, key=lambda result: -len(result.included)):
        path = result.entry.path
        is_sibling = any(other.entry.path == path for other in kept)
        if path not in included or is_sibling or _has_own_environment(result.entry, results):
            kept.append(result)
            included.add(result)
    return kept


def _has_own_environment(entry: EntryPoint, results: Sequence[ReadEntry]) -> bool:
    """Say whether a nested Helmfile is for an environment that no file above it has."""
    if entry.source != "helmfile" or entry.label in ("", "default"):
        return False
    above = (own.entry for own in results if own.entry.path != entry.path and entry.path in own.included)
    return all(other.label != entry.label for other in above)


def _outermost(
    entries: Sequence[EntryPoint], included: _Included, request: Request
) -> tuple[list[ReadEntry], list[Remark]]:
    """Read some entries, and leave out those that another includes, such as a base under its overlay."""
    kept: list[ReadEntry] = []
    # An overlay reads more files than its base does, so it comes first. Charts include no other entry.
    charts = [entry for entry in entries if entry.chart]
    results = reading.read([entry for entry in entries if not entry.chart], request)
    for result in sorted(results, key=lambda result: -len(result.included)):
        entry = result.entry
        own = tuple(path for path in entry.files if path not in included)
        if not own:
            continue
        if own != entry.files:
            [result] = reading.read([replace(entry, files=own, is_whole=False)], request)
        kept.append(result)
        included.add(result)
    of_charts = reading.read([entry for entry in charts if entry.path not in included], request)
    doubts = []
    for result in of_charts:
        others = (other for other in of_charts if other.entry.chart != result.entry.chart)
        if any(result.entry.chart in other.included for other in others):
            continue  # it is a file:// dependency
        if doubt := _unused_defaults(result):
            doubts.append(doubt)
        else:
            kept.append(result)
            included.add(result)
    return kept, doubts


def _unused_defaults(result: ReadEntry) -> Remark | None:
    """A chart's own values may never be deployed. So they make no cluster, and they need not render."""
    if not result.entry.has_other_values:
        return None
    if result.node_makers:
        what = "makes pools"
    elif not result.items and _is_broken(result):
        what = "does not render"
    else:
        return None
    cause = f"this chart {what} with only its own values, so it is judged only with each file beside them"
    fix = "If it is deployed without such a file, put the values that it then gets in values-prod.yaml."
    return replace(assumed(Code.UNUSED_DEFAULTS, cause, result.entry.at, fix), about=what)


def _is_broken(result: ReadEntry) -> bool:
    remarks = (remark for context in result.contexts for remark in context.ledger)
    return not result.contexts or bool(doubts_in(remarks))


def _unlisted(items: Iterable[Json], request: Request) -> Iterator[Remark]:
    for item in Intake(request.setting.ignore).kept(items):
        roles = (Role.MAKES_PODS, Role.EXPANDS, Role.MAKES_NODES, Role.CHANGES_PODS)
        if classify(item) in roles or item["kind"] == BUDGET:
            cause = "this file lies beside a kustomization, and no overlay that was built includes it"
            fix = ignoring(item, "If it is deployed, add it to the kustomization's resources.")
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
    return files.expand(str(folder), with_jsonnet=True) == paths


def _pod_makers(items: Iterable[Json]) -> set[tuple[str, str, str]]:
    makers = (item for item in items if classify(item) is Role.MAKES_PODS)
    return {(item["kind"], namespace_of(item), str(dig(item, "metadata", "name"))) for item in makers}


def _platforms(survey: Survey) -> Iterator[EntryPoint]:
    """Yield the values of Flyte, Union and JupyterHub. An environment's file goes on top of values.yaml."""
    conditions = _conditions(survey) if survey.values else {}
    for path, (source, _) in survey.values.items():
        siblings = [other for other in survey.values if other.parent == path.parent and other != path]
        siblings = [other for other in siblings if survey.values[other][0] == source]
        if path.name not in _BASE_VALUES:
            stack = (*(other for other in siblings if other.name in _BASE_VALUES), path)
        elif all(other.name in _BASE_VALUES for other in siblings):
            stack = (path,)
        else:
            continue
        values = tuple(survey.values[file][1] for file in stack)
        if not _is_switched_off(source, values, conditions):
            yield EntryPoint(source, path, stack, values=values)


def _conditions(survey: Survey) -> dict[str, list[str]]:
    """Return, for the name of each subchart, its condition in each chart that has it."""
    conditions: dict[str, list[str]] = {}
    for chart in survey.charts:
        for dependency in maps(_first_document(chart / folders.CHART), "dependencies"):
            name = text_at(dependency, "alias") or text_at(dependency, "name")
            conditions.setdefault(name, []).append(text_at(dependency, "condition"))
    return conditions


def _is_switched_off(source: str, stack: Sequence[Json], conditions: dict[str, list[str]]) -> bool:
    """Say whether some values are those of a subchart, and themselves keep that from being installed."""
    values = reduce(overlay, stack)

    def is_false(condition: str) -> bool:
        # Helm goes by the first of a condition's paths that holds true or false.
        flags = (dig(values, *path.strip().split(".")) for path in condition.split(","))
        return next((flag for flag in flags if isinstance(flag, bool)), None) is False

    off = [name for name in values if name in conditions and all(map(is_false, conditions[name]))]
    return bool(off) and source_of_values({key: values[key] for key in values if key not in off}) != source


def _presets(survey: Survey) -> Iterator[EntryPoint]:
    """Yield each folder of Polyaxon's presets."""
    for folder in dict.fromkeys(path.parent for path in survey.presets):
        yield EntryPoint("polyaxon", folder, tuple(path for path in survey.presets if path.parent == folder))


def _released_platforms(roots: Iterable[ReadEntry]) -> Iterator[EntryPoint]:
    """Yield the Flyte and JupyterHub values in HelmReleases and Applications whose charts are not at hand."""
    for root in roots:
        left_out = (remark.left_out for context in root.contexts for remark in context.ledger)
        items = {id(own.content): own.content for own in left_out if own}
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


def _named(results: Sequence[ReadEntry], request: Request) -> list[ReadEntry]:
    """Name each entry by the shortest end of its path that no other has."""
    ordered = sorted(results, key=lambda result: result.entry.path)
    # A Helmfile's environments, or a root's sets of variables, are alternatives. So they are one workload.
    groups: dict[object, list[ReadEntry]] = {}
    for result in ordered:
        key = result.entry.path if result.entry.keys else result
        groups.setdefault(key, []).append(result)
    parts = [_name_parts(group[0].entry, request.folder) for group in groups.values()]
    endings = Counter(whole[start:] for whole in parts for start in range(len(whole)))
    taken = Counter({variant.workload for variant in request.listed})
    for group, whole in zip(groups.values(), parts, strict=True):
        shortest_first = (whole[start:] for start in reversed(range(len(whole))))
        unique = (end for end in shortest_first if endings[end] == 1 and end[0] not in places.GENERIC)
        name = "/".join(next(unique, whole))
        taken[name] += 1
        for result in group:
            result.entry = replace(result.entry, name=name if taken[name] == 1 else f"{name}-{taken[name]}")
    return ordered


def _name_parts(entry: EntryPoint, folder: Path) -> tuple[str, ...]:
    path = entry.path.with_suffix("") if files.is_file(entry.path) else entry.path
    parts = path.relative_to(folder).parts
    if entry.source in ("flyte", "jupyterhub"):
        return (*parts, entry.source)
    if entry.source == "helmfile" and parts:
        return (*parts[:-1], parts[-1].removesuffix(".yaml"))
    return parts or ("top",)

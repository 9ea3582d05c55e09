"""Finds the clusters of a repository."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from placeproof import progress
from placeproof.data import Json, as_list, copy, dig, place
from placeproof.discovery import left_out, places, terraform
from placeproof.discovery.rendering import RenderedEntry
from placeproof.discovery.request import Request
from placeproof.discovery.site import AddedPools, Site, nearest, within
from placeproof.discovery.survey import Survey
from placeproof.engine.loading import read_cluster
from placeproof.errors import InputError, Location, shown
from placeproof.files import documents, files
from placeproof.files.ignore import Ignore
from placeproof.model.cluster import Cluster
from placeproof.model.remarks import LeftOut, Remark
from placeproof.tools.parallel import side_by_side

_CLOUDS_OF_KINDS = {"ComputeClass": {"gke"}, "NodePool": {"eks", "aks"}, "Provisioner": {"eks"}}


def find(
    survey: Survey, results: Sequence[RenderedEntry], request: Request, ignore: Ignore
) -> tuple[list[Site], list[Remark]]:
    """Return the repository's sites, or those that --cluster names, and the clusters that cannot be read."""
    not_judged: list[Remark] = []
    roots, pool_roots = terraform.roots(survey.terraform)
    discovered = [*roots, *_cluster_files(survey)]
    named = [path for _, path in request.clusters]
    is_overridden = any(scope == request.folder for scope, _ in request.clusters)
    if is_overridden and not set(named) & set(discovered):
        discovered = []
        pool_roots = []
    paths = list(dict.fromkeys([*named, *discovered, *pool_roots]))
    if paths:
        progress.say("reading the clusters")
    loaded = side_by_side(lambda path: _read(path, request, ignore), paths, "reading clusters")
    bases = {}
    for path, cluster in zip(paths, loaded, strict=True):
        if isinstance(cluster, Cluster):
            bases[path] = cluster
        elif path in named:
            raise cluster
        elif not is_overridden:
            not_judged += (
                replace(left_out.of_problem(problem, path), left_out=LeftOut("Cluster"))
                for problem in cluster.problems[:3]
            )
    added = [*_of_entries(results)]
    added += (_of_root(path, bases[path]) for path in pool_roots if path in bases)
    sites = _with_added(
        [Site(path, bases[path]) for path in discovered if path in bases], added, request.folder
    )
    for scope, path in request.clusters:
        if not any(site.path == path and site.base for site in sites):
            sites.append(Site(path, bases[path], is_discovered=False))
        for site in sites:
            if site.path == path and site.base:
                site.scopes.append(scope)
    chosen = [site for site in sites if site.scopes or not is_overridden]
    for site in chosen:
        site.name = site.name or shown_path(site.path, request.folder)
        if any(other.name == site.name for other in chosen[: chosen.index(site)]):
            site.name += f" ({chosen.index(site) + 1})"
    return chosen, not_judged


def shown_path(path: Path, folder: Path) -> str:
    return "." if path == folder else shown(path)


def document(nodes: Sequence[object], request: Request, **more: object) -> Json:
    """Return a Cluster with these `nodes`."""
    keys = {"nodes": nodes, "variables": dict(request.variables), **more}
    return {key: value for key, value in keys.items() if value}


def is_cluster_file(path: Path) -> bool:
    """Say whether a file is in our own format, which another Cluster cannot name under `nodes`."""
    first = None
    if files.is_file(path) and path.suffix.lower() in files.SUFFIXES:
        with suppress(InputError):
            first = next(iter(documents.load(path)), None)
    return isinstance(first, dict) and (
        ("apiVersion" not in first and bool({"pools", "nodes"} & first.keys()))
        or (str(first.get("apiVersion")).startswith("placeproof/") and first.get("kind") == "Cluster")
    )


def _read(path: Path, request: Request, ignore: Ignore) -> Cluster | InputError:
    entry: object = shown(path)
    if request.variables and not is_cluster_file(path):
        entry = copy(document([str(path)], request), at=Location(str(path)))
    try:
        return read_cluster(entry, ignore=ignore)
    except InputError as error:
        return error


def _cluster_files(survey: Survey) -> list[Path]:
    """Return the files that describe a cluster, but for those that a Cluster file names."""
    named: list[Path] = []
    for path in (path for path, format_ in survey.clusters.items() if format_ == "cluster"):
        raw = documents.load(path)[0]
        named += (
            files.beside(entry, place(raw)) for entry in as_list(raw, "nodes") if isinstance(entry, str)
        )
    paths = [path for path in survey.clusters if not any(map(path.is_relative_to, named))]
    # A kind config is nearly always for tests, so it counts only if there is nothing else.
    real = [path for path in paths if survey.clusters[path] != "kind"]
    return real if real or survey.terraform else paths


def _of_entries(results: Sequence[RenderedEntry]) -> Iterator[AddedPools]:
    for result in results:
        items = [item for item in result.node_makers if item["kind"] in _CLOUDS_OF_KINDS]
        if items:
            names = frozenset(str(dig(item, "metadata", "name")) for item in items)
            clouds = frozenset().union(*(_CLOUDS_OF_KINDS[item["kind"]] for item in items))
            yield AddedPools(result.entry.path, names, clouds, result)


def _of_root(path: Path, cluster: Cluster) -> AddedPools:
    return AddedPools(path, frozenset(cluster.pools), frozenset([cluster.provider]))


def _with_added(bases: list[Site], added: list[AddedPools], folder: Path) -> list[Site]:
    """Give the added pools to the nearest clusters. For pools that are alternatives, a site is copied."""
    by_base: dict[Site | None, list[AddedPools]] = {base: [] for base in bases}
    for pools in added:
        suitable = [base for base in bases if _suits(pools, base, folder)]
        for site in nearest(pools.path.relative_to(folder), suitable, folder):
            by_base[site].append(pools)
        if not suitable:
            by_base.setdefault(None, []).append(pools)
    sites = []
    for base, own in by_base.items():
        groups = _compatible_groups(own, folder)
        own_parts = [
            [pools for pools in group if not all(pools in other for other in groups)] for group in groups
        ]
        for group, distinctive in zip(groups, own_parts, strict=True):
            path = _common_path([pools.path for pools in distinctive or group]) if group else folder
            if any(
                path == _common_path([pools.path for pools in other])
                for other in own_parts
                if other != distinctive
            ):
                path = distinctive[0].path  # their folder does not tell the groups apart
            if not base:
                sites.append(Site(path, added=group))
            elif len(groups) == 1:
                sites.append(Site(base.path, base.base, group))
            else:
                name = f"{shown_path(base.path, folder)} with {shown_path(path, folder)}"
                sites.append(Site(base.path, base.base, group, name=name))
    return sites


def _suits(pools: AddedPools, base: Site, folder: Path) -> bool:
    assert base.base
    if base.base.provider not in ("none", *pools.clouds):
        return False
    return not places.are_alternatives(pools.path.relative_to(folder), within(base.path, folder))


def _compatible_groups(added: list[AddedPools], folder: Path) -> list[list[AddedPools]]:
    """Split pools into groups that fit one cluster. Those that clash with nothing are in every group."""

    def clash(one: AddedPools, other: AddedPools) -> bool:
        if one is other:
            return False
        if one.names & other.names or one.clouds.isdisjoint(other.clouds):
            return True
        return places.are_alternatives(one.path.relative_to(folder), other.path.relative_to(folder))

    common = [pools for pools in added if not any(clash(pools, other) for other in added)]
    groups: list[list[AddedPools]] = []
    for pools in (pools for pools in added if pools not in common):
        fitting = [group for group in groups if not any(clash(pools, other) for other in group)]
        if fitting:
            max(fitting, key=lambda group: places.shared_depth(pools.path, group[-1].path)).append(pools)
        else:
            groups.append([pools])
    return [[*group, *common] for group in groups] or [common]


def _common_path(paths: Sequence[Path]) -> Path:
    depth = min(places.shared_depth(paths[0], path) for path in paths)
    return Path(*paths[0].parts[:depth])

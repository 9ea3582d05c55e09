"""Finds the clusters of a repository."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from placeproof import progress
from placeproof.data import as_list, dig, fingerprint, mapping, place
from placeproof.discovery import assembling, places, walk
from placeproof.discovery import survey as surveying
from placeproof.discovery.reading import ReadEntry
from placeproof.discovery.request import Request
from placeproof.discovery.site import AddedPools, Site, nearest, within
from placeproof.discovery.survey import Survey
from placeproof.discovery.terraform import Sources, Stack
from placeproof.errors import Location, input_error, shown
from placeproof.files import files, unread
from placeproof.files.ignore import Ignore
from placeproof.pools.sources import documents_in
from placeproof.tools.parallel import side_by_side

CLOUDS_OF_KINDS = {"ComputeClass": {"gke"}, "NodePool": {"eks", "aks"}, "Provisioner": {"eks"}}


def find(
    survey: Survey, stacks: Sequence[Stack], results: Sequence[ReadEntry], request: Request
) -> list[Site]:
    """Return the repository's sites, with those that the policy names."""
    sites = [
        Site(Path(own.at.file), own, name=own.name, cluster=own, scopes=[request.folder], is_discovered=False)
        for own in request.clusters
    ]
    sites = sites or _discovered(survey, stacks, results, request)
    written = mapping(request.written.raw, "clusters")
    for key in written:
        scope = files.beside(key, place(written, key))
        if not os.path.lexists(scope):
            fix = "Name a folder or a file of workloads, relative to this file."
            raise input_error(place(written, key), f"{shown(scope)} does not exist", fix)
        entries = as_list(written, key)
        if not entries:
            raise input_error(place(written, key), f"{key}: this is empty", "Name its cluster.")
        for index, entry in enumerate(entries):
            for site in _named(entry, place(entries, index), sites, request):
                site.scopes.append(scope)
    for position, site in enumerate(sites):
        if any(other.name == site.name for other in sites[:position]):
            site.name += f" ({position + 1})"
        site.cluster = site.cluster and replace(site.cluster, name=site.name)
    return sites


def has_pools(folder: Path) -> bool:
    """Say whether a folder describes a cluster or a pool. It only searches, and renders nothing."""
    paths = walk.walk(folder, Ignore()).files
    found = surveying.survey(paths, {})
    kinds = {item["kind"] for items in found.manifests.values() for item in items}
    templates = (path for path in paths if "templates" in path.parts and path.suffix in files.SUFFIXES)
    kinds.update(
        kind for path in templates for kind in re.findall(r"(?m)^kind: *(\w+)", unread.text_of(path))
    )
    is_real = any(format_ != "kind" for format_ in found.clusters.values())
    is_real = is_real or any(own.creates_cluster or own.adds_pools for own in Sources(paths, {}).stacks())
    return is_real or not kinds.isdisjoint(CLOUDS_OF_KINDS)


def _named(entry: object, at: Location, sites: list[Site], request: Request) -> list[Site]:
    """Return the sites that an entry of `discover.clusters` stands for. A new one is added to `sites`."""
    path = files.beside(entry, at) if isinstance(entry, str) else Path(at.file)
    known = [site for site in sites if isinstance(entry, str) and entry == site.name]
    known = known or [site for site in sites if isinstance(entry, str) and site.path == path]
    if not any(site.cluster for site in known):
        cluster = request.read_cluster(entry, at, request.setting.ignore)
        name = request.shown(path) if isinstance(entry, str) else cluster.name
        known = [Site(path, cluster, name=name, cluster=cluster, is_discovered=False)]
        sites += known
    return known


def _discovered(
    survey: Survey, stacks: Sequence[Stack], results: Sequence[ReadEntry], request: Request
) -> list[Site]:
    roots = [stack for stack in stacks if stack.creates_cluster]
    pool_roots = [stack for stack in stacks if stack.adds_pools]
    paths: list[Path | Stack] = [*roots, *_cluster_files(survey, request), *pool_roots]
    if paths:
        progress.say("reading the clusters")
    bases = side_by_side(
        lambda path: assembling.base_of(path, request, survey.dump_parts), paths, "reading clusters"
    )
    added = [*_of_entries([own for own in results if own.entry.stack not in paths])]
    # With a wrong guess at its variables, a root has no node or refuses a value. So it is not run that way.
    readable = {site.path for site in bases if site.base}
    wrong = [site for site in bases if site.is_guess and site.path in readable and len(site.doubts) == 1]
    bases = [site for site in bases if site not in wrong]
    whole = [site for site in bases if site.stack not in pool_roots]
    # A root that cannot be read may add to any cloud.
    for site in (site for site in bases if site not in whole):
        names = frozenset(site.base.pools if site.base else ())
        added.append(
            AddedPools(
                site.path / site.label,
                names,
                frozenset([site.base.provider] if site.base else places.CLOUDS.values()),
                root=site,
            )
        )
    added += _more_node_groups(
        [site for site in whole if survey.clusters.get(site.path) == "eksctl"], request
    )
    parts = [pools.root for pools in added]
    sites = _with_added([site for site in whole if site not in parts], added, request)
    assembled = side_by_side(lambda site: assembling.assembled(site, request), sites, "reading clusters")
    return [site for own in assembled for site in own]


def _cluster_files(survey: Survey, request: Request) -> list[Path]:
    """Return the files that describe a cluster, but for those that a Cluster file names."""
    named: list[Path] = []
    for path in (path for path, format_ in survey.clusters.items() if format_ == "cluster"):
        raw = documents_in(path, request.variables, request.folder)[0]
        named += (
            files.beside(entry, place(raw)) for entry in as_list(raw, "nodes") if isinstance(entry, str)
        )
    paths = [path for path in survey.clusters if not any(map(path.is_relative_to, named))]
    # A kind config is nearly always for tests, so it counts only if there is nothing else.
    real = [path for path in paths if survey.clusters[path] != "kind"]
    return real if real or survey.terraform else paths


def _more_node_groups(sites: Sequence[Site], request: Request) -> Iterator[AddedPools]:
    """Yield the eksctl files that only add node groups to the cluster of another file."""
    firsts: dict[str, list[Site]] = {}
    for site in sorted(sites, key=lambda site: len(site.path.parts)):
        if not site.base:
            continue
        config = documents_in(site.path, request.variables, request.folder)[0]
        cluster = fingerprint([dig(config, "metadata", key) for key in ("name", "region")])
        # A placeholder may be filled otherwise in another folder.
        namesakes = firsts.setdefault(cluster + (str(site.path.parent) if "$" in cluster else ""), [])
        names = frozenset(site.base.pools)
        path = within(site.path, request.folder)
        for first in namesakes:
            assert first.base
            if names.isdisjoint(first.base.pools) and not _are_apart(
                path, within(first.path, request.folder)
            ):
                yield AddedPools(site.path, names, frozenset(["eks"]), root=site, owner=first)
                break
        else:
            namesakes.append(site)


def _of_entries(results: Sequence[ReadEntry]) -> Iterator[AddedPools]:
    for result in results:
        items = [item for item in result.node_makers if item["kind"] in CLOUDS_OF_KINDS]
        if items:
            names = frozenset(str(dig(item, "metadata", "name")) for item in items)
            clouds = frozenset().union(*(CLOUDS_OF_KINDS[item["kind"]] for item in items))
            yield AddedPools(result.entry.path / result.entry.label, names, clouds, result)


def _with_added(bases: list[Site], added: list[AddedPools], request: Request) -> list[Site]:
    """Give the added pools to the nearest clusters. For pools that are alternatives, a site is copied."""
    folder = request.folder
    by_base: dict[Site | None, list[AddedPools]] = {base: [] for base in bases}
    for pools in added:
        suitable = [pools.owner] if pools.owner else [base for base in bases if _suits(pools, base, folder)]
        # A cluster that may not exist takes no pools away from those that do.
        real = [site for site in suitable if not site.is_guess]
        path = pools.path.relative_to(folder)
        guessed = [site for site in nearest(path, suitable, folder) if site.is_guess]
        for site in (*nearest(path, real, folder), *guessed):
            by_base[site].append(pools)
        if not real:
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
                sites.append(Site(path, added=group, name=request.shown(path)))
            else:
                name = base.name if len(groups) == 1 else f"{base.name} with {request.shown(path)}"
                sites.append(replace(base, added=group, name=name, scopes=[], doubts=list(base.doubts)))
    return sites


def _suits(pools: AddedPools, base: Site, folder: Path) -> bool:
    if base.base and base.base.provider not in ("none", *pools.clouds):
        return False
    return not _are_apart(pools.path.relative_to(folder), within(base.path, folder) / base.label)


def _are_apart(one: Path, other: Path) -> bool:
    return places.aside_folder(one) != places.aside_folder(other) or places.are_alternatives(one, other)


def _compatible_groups(added: list[AddedPools], folder: Path) -> list[list[AddedPools]]:
    """Split pools into groups that fit one cluster. Those that clash with nothing are in every group."""

    def clash(one: AddedPools, other: AddedPools) -> bool:
        if one is other:
            return False
        ours, theirs = one.stack, other.stack
        if ours and theirs and ours.path == theirs.path and (ours.is_guess or theirs.is_guess):
            return True
        if one.names & other.names or one.clouds.isdisjoint(other.clouds):
            return True
        return _are_apart(one.path.relative_to(folder), other.path.relative_to(folder))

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

"""Reads the cluster of a site. A part that cannot be read is a doubt, and the rest is judged."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from placeproof.data import Json, Map, copy
from placeproof.discovery import left_out
from placeproof.discovery.request import Request
from placeproof.discovery.site import Site
from placeproof.discovery.terraform import Stack
from placeproof.errors import InputError, Location
from placeproof.files import files
from placeproof.files.ignore import Ignore
from placeproof.model.cluster import Cluster
from placeproof.model.remarks import Doubt, Effect, LeftOut
from placeproof.policy.base import validate
from placeproof.policy.ignore import IgnoreEntry
from placeproof.pools.reading import CLUSTER
from placeproof.pools.sources import documents_in, is_cluster_file

_MOST_PROBLEMS = 3
_JUDGED_APART = "it is judged as a cluster of its own"


def base_of(source: Path | Stack, request: Request, dump_parts: Mapping[Path, Sequence[Path]]) -> Site:
    """Return the site that a run of Terraform or a file describes on its own."""
    stack, path = (source, source.path) if isinstance(source, Stack) else (None, source)
    site = Site(path, name=request.shown(path), stack=stack, more=dump_parts.get(path, ()))
    if stack and stack.variables.name:
        site.name += f" ({stack.variables.name})"
    try:
        site.base = _read([site.part, *site.more], path, request)
    except InputError as error:
        site.doubts = _doubts(error, path)
    return site


def assembled(site: Site, request: Request) -> list[Site]:
    """Return a site with its cluster. There are several if its code creates several clusters."""
    roots = [pools.root for pools in site.added if pools.root]
    site.doubts += (doubt for root in roots for doubt in root.doubts)
    parts: list[Path | Json] = [site.part, *site.more] if site.base else []
    parts += (root.part for root in roots if root.base)
    if site.base and len(parts) == 1 + len(site.more):
        site.cluster = site.base
    elif not site.base:
        # The pools of entries come with their workloads, but a cluster cannot be read without a node.
        parts += (item for pools in site.added if pools.result for item in pools.result.node_makers)
    while parts and not site.cluster:
        try:
            site.cluster = _read(parts, site.path, request)
        except InputError as error:
            culprits = left_out.culprits([part for part in parts if isinstance(part, dict)], error.problems)
            if not culprits:  # an entry's workload reports its own
                site.doubts += _doubts(error, site.path)
            parts = [part for part in parts if id(part) not in culprits] if culprits else parts[:-1]
    if site.cluster and len(site.cluster.taken_as_one) > 1:
        return [_one_of_several(site, name, parts, request) for name in site.cluster.taken_as_one]
    return [site]


def _one_of_several(site: Site, name: str, parts: Sequence[Path | Json], request: Request) -> Site:
    assert site.cluster
    others = (other for other in site.cluster.taken_as_one if other != name)
    entries = [
        validate(IgnoreEntry, {"kind": CLUSTER, "name": own, "because": _JUDGED_APART}) for own in others
    ]
    site = replace(site, name=f"{site.name} ({name})", own_name=name, scopes=[], doubts=list(site.doubts))
    try:
        cluster = _read(parts, site.path, request, Ignore(entries, request.setting.ignore))
    except InputError as error:
        return replace(site, base=None, cluster=None, doubts=_doubts(error, site.path))
    remarks = tuple(own for own in cluster.remarks if not (own.left_out and own.left_out.kind == CLUSTER))
    cluster = replace(cluster, remarks=remarks)
    return replace(site, base=cluster, cluster=cluster)


def _read(
    parts: Sequence[Path | Json], path: Path, request: Request, ignore: Ignore | None = None
) -> Cluster:
    nodes = [str(part) if isinstance(part, Path) else part for part in parts]
    entry: object = (
        os.path.relpath(parts[0], Path(request.at.file).parent) if isinstance(parts[0], Path) else nodes[0]
    )
    if isinstance(parts[0], Path) and _is_cluster_file(parts[0], request):
        entry = _with_more_nodes(parts[0], nodes[1:], request) if nodes[1:] else entry
    elif len(parts) > 1 or request.written.variables or not isinstance(entry, str):
        entry = request.with_variables({"nodes": nodes}, Location(str(path)))
    cluster = request.read_cluster(entry, request.at, ignore or request.setting.ignore)
    return replace(cluster, at=Location(str(path), 1)) if cluster.at == request.at else cluster


def _is_cluster_file(path: Path, request: Request) -> bool:
    """Say whether a file is in our own format, which another Cluster cannot name under `nodes`."""
    if not files.is_file(path) or path.suffix.lower() not in (*files.SUFFIXES, files.JSONNET):
        return False
    return any(map(is_cluster_file, documents_in(path, request.variables, request.folder)))


def _with_more_nodes(path: Path, nodes: list[str | Json], request: Request) -> Map:
    written: Map = copy(documents_in(path, request.variables, request.folder)[0])
    own = written.get("nodes") or []
    written["nodes"] = copy(own if isinstance(own, list) else [own], at=written.at)
    written["nodes"] += nodes
    return written


def _doubts(error: InputError, path: Path) -> list[Doubt]:
    doubts = (left_out.of_problem(problem, path) for problem in error.problems[:_MOST_PROBLEMS])
    return [replace(doubt, left_out=LeftOut("Cluster"), could=Effect.ADD_NODES) for doubt in doubts]

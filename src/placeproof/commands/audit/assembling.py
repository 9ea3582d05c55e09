"""Builds a site's cluster, with the objects that its entries share, and its pods."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from placeproof.data import Json, Map, copy, dig, fingerprint, place
from placeproof.discovery import left_out, sites
from placeproof.discovery.rendering import RenderedEntry, Renderer
from placeproof.discovery.request import Request
from placeproof.discovery.site import Site
from placeproof.discovery.survey import Survey
from placeproof.engine import Engine
from placeproof.engine.loading import read_cluster
from placeproof.engine.world import setting_for
from placeproof.errors import InputError, Location, Problem
from placeproof.files import documents
from placeproof.files.variables import PLACEHOLDER
from placeproof.gitops.context import Setting
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Cluster
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Contribution
from placeproof.model.remarks import Remark
from placeproof.workloads import loose_context, render_loose

# A pod in one folder may name one of these from another.
_SHARED_KINDS = (
    *("PriorityClass", "RuntimeClass", "StorageClass", "CSIDriver", "DeviceClass", "Namespace"),
    *("LimitRange", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"),
)
_AUDIT = Location(note="audit")
_PROBE = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "probe"},
    "spec": {"containers": [{"name": "main", "image": "none"}]},
}


@dataclass
class Assembly:
    """The parts of a site's Cluster. Each is a path, or an object that an entry gave."""

    nodes: list[Path | Json]
    objects: list[Json]
    not_judged: list[Remark] = field(default_factory=list)


def parts_of(site: Site, survey: Survey) -> Assembly:
    nodes: list[Path | Json] = [site.path] if site.base else []
    # Terraform, or a dump, may have the repository's NodePools already.
    known = {spec.name for spec in site.base.open_pools} if site.base else set()
    for pools in site.added:
        if pools.result:
            makers = pools.result.node_makers
            nodes += (item for item in makers if dig(item, "metadata", "name") not in known)
        else:
            nodes.append(pools.path)
    shared = (item for result in site.entries for item in _shared(result, survey))
    return Assembly(nodes, _unambiguous(shared))


def _shared(result: RenderedEntry, survey: Survey) -> Iterator[Json]:
    for own in result.contributions:
        yield from (item for item in own.objects if item["kind"] in _SHARED_KINDS)
        yield from own.mutators
    for path in sorted(result.included & survey.manifests.keys()):
        for item in survey.manifests[path]:
            if classify(item) is Role.REFERRED_TO and item["kind"].endswith(("Runtime", "PodTemplate")):
                yield item


def _unambiguous(items: Iterable[Json]) -> list[Json]:
    """Leave out the objects with a placeholder in their name, and those on which two entries differ."""
    versions: dict[tuple[str, str, str], dict[str, Json]] = {}
    for item in items:
        name = str(dig(item, "metadata", "name"))
        if not PLACEHOLDER.search(name + namespace_of(item)):
            versions.setdefault((item["kind"], namespace_of(item), name), {})[fingerprint(item)] = item
    return [item for alike in versions.values() if len(alike) == 1 for item in alike.values()]


def cluster_of(
    engine: Engine, site: Site, parts: Assembly, request: Request, renderer: Renderer
) -> Cluster | None:
    """Return a site's cluster. A part that is refused is recorded and taken out, and the rest is judged."""
    while parts.nodes:
        try:
            cluster = _read(site, parts, request, renderer)
            if parts.objects and any(result.pods for result in site.entries):
                probe = render_loose([copy(_PROBE, at=_AUDIT)], loose_context(Setting(), None, _AUDIT)).pods
                engine.reaches(engine.prepare(cluster, probe).at_rest, probe)
        except InputError as error:
            parts.not_judged += (left_out.of_problem(problem, site.path) for problem in error.problems)
            if not _drop_culprits(parts, error.problems):
                break
        else:
            return cluster
    return None


def _read(site: Site, parts: Assembly, request: Request, renderer: Renderer) -> Cluster:
    if site.base and parts.nodes == [site.path] and not parts.objects:
        return replace(site.base, name=site.name)
    at = Location(str(site.path))
    nodes = [str(part) if isinstance(part, Path) else part for part in parts.nodes]
    written = Map(sites.document(nodes, request, objects=parts.objects), at)
    if site.base and sites.is_cluster_file(site.path):
        written = merged_with_file(site.path, nodes[1:], parts.objects)
    cluster = read_cluster(written, at, ignore=renderer.setting.ignore, options=renderer.setting.options)
    return replace(cluster, name=site.name)


def merged_with_file(path: Path, nodes: list[str | Json], objects: list[Json]) -> Map:
    """Return a Cluster file's content, with more nodes and objects."""
    written: Map = copy(documents.load(path)[0])
    for key, more in (("nodes", nodes), ("objects", objects)):
        if more:
            own = written.get(key) or []
            entries = copy(own if isinstance(own, list) else [own], at=place(written))
            entries += more
            written[key] = entries
    return written


def _drop_culprits(parts: Assembly, problems: Iterable[Problem]) -> bool:
    """Take out the parts that some problems point at. Return whether there was any."""
    count = len(parts.nodes) + len(parts.objects)
    for problem in problems:
        items = [part for part in (*parts.nodes, *parts.objects) if isinstance(part, dict)]
        above = [
            item
            for item in items
            if place(item).file == problem.at.file and place(item).line <= problem.at.line
        ]
        culprit: Path | Json | None = max(above, key=lambda item: place(item).line, default=None)
        if culprit is None:
            roots = [part for part in parts.nodes[1:] if isinstance(part, Path)]
            culprit = next((root for root in roots if Path(problem.at.file).is_relative_to(root)), None)
        parts.nodes = [part for part in parts.nodes if part is not culprit]
        parts.objects = [part for part in parts.objects if part is not culprit]
    return len(parts.nodes) + len(parts.objects) < count


def rendered_for(cluster: Cluster, result: RenderedEntry, renderer: Renderer) -> RenderedEntry:
    """Render an entry again, if it can come out differently now that its cluster is known."""
    own = setting_for(cluster, renderer.setting.options)
    has_chart = any(path.name == "Chart.yaml" or path.suffix == ".tgz" for path in result.included)
    may_differ = (
        result.entry.source == "flyte"
        or (has_chart and own.server != renderer.setting.server)
        or (bool(cluster.others) and bool(result.remarks))
    )
    if not may_differ:
        return result
    setting = replace(
        renderer.setting,
        kubernetes=own.kubernetes,
        other_minors=own.other_minors,
        provider=own.provider,
        cluster_objects=own.cluster_objects,
    )
    return renderer.one(result.entry, setting, cluster)


def contributions_of(site: Site, parts: Assembly) -> list[Contribution]:
    """Return what a site's entries bring, without the objects that the cluster now holds for all of them.

    Nothing says that the entries of a repository are all deployed together, so each keeps the rest to itself.
    """
    shared = {fingerprint(item) for item in parts.objects}
    contributions = []
    for result in site.entries:
        is_added = any(pools.result and pools.result.entry is result.entry for pools in site.added)
        for own in result.contributions:
            scope = replace(own.scope, is_isolated=True)
            own = replace(
                own,
                scope=scope,
                remarks=[replace(note, scope=scope) for note in own.remarks if note.left_out],
            )
            objects = [item for item in own.objects if own.pods and fingerprint(item) not in shared]
            mutators = [item for item in own.mutators if own.pods and fingerprint(item) not in shared]
            makers = own.node_makers if own.pods and not is_added else ()
            contributions.append(replace(own, objects=objects, mutators=mutators, node_makers=makers))
    return contributions

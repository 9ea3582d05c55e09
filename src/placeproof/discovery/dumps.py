"""The dumps of real clusters in a folder, whose pods an audit judges too."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from placeproof.discovery import reading
from placeproof.discovery.pairing import RUNS_THERE, Pairing
from placeproof.discovery.places import shared_depth
from placeproof.discovery.reading import EntryPoint, ReadEntry
from placeproof.discovery.request import Request
from placeproof.discovery.site import Site
from placeproof.discovery.survey import Survey
from placeproof.errors import InputError, Location
from placeproof.files import documents, objects
from placeproof.model import podspec
from placeproof.model.objects import is_dumped, name_of


def join(survey: Survey, request: Request) -> None:
    """Give each dump of nodes the files with its pods, and the other dumped files that lie among those."""
    dumps = [path for path, format_ in survey.clusters.items() if format_ == "dump" and not request.clusters]
    dumped = {path: items for path, items in survey.manifests.items() if items and all(map(is_dumped, items))}
    nodes = {dump: _node_names(dump) for dump in dumps} if dumped else {}
    for path, items in dumped.items():
        hosts = {podspec.node_name(item) for item in items if item["kind"] == "Pod"}
        # Of several dumps, the one with most of the pods' nodes wins, and then the nearest.
        ranks = {dump: (len(hosts & names), shared_depth(path, dump)) for dump, names in nodes.items()}
        best = max(ranks, key=ranks.__getitem__, default=None)
        if best and ranks[best][0]:
            survey.dump_parts.setdefault(best, []).append(path)
    taken = {path for parts in survey.dump_parts.values() for path in parts}
    for dump, parts in survey.dump_parts.items():
        # Only a file of pods is no longer a manifest. A CronJob may have no pod now, and a budget may be
        # another cluster's too.
        for path in parts:
            if all(item["kind"] == "Pod" for item in dumped[path]):
                del survey.manifests[path]
        if not any(other != dump and other.is_relative_to(dump.parent) for other in survey.dump_parts):
            beside = {path.parent for path in parts}
            near = (path for path in dumped if path.is_relative_to(dump.parent) or path.parent in beside)
            parts += [path for path in near if path not in taken]


def _node_names(dump: Path) -> set[str]:
    """A file that cannot be read has none here. Its cluster's reader says why."""
    with suppress(InputError):
        items = objects.flatten(documents.load(dump), Location(str(dump)))
        return {name_of(item) for item in items if item["kind"] == "Node"}
    return set()


def running_on(
    sites: Sequence[Site], others: Sequence[ReadEntry], request: Request
) -> dict[ReadEntry, Pairing]:
    """Return a workload for the pods in each cluster's own files."""
    by_files: dict[tuple[Path, ...], list[Site]] = {}
    for site in sites:
        if site.cluster and site.cluster.has_dumped_pods:
            files = tuple(map(Path, site.cluster.dump_files))
            by_files.setdefault(files, []).append(site)
    taken = {result.entry.name for result in others}
    pairings = {}
    for files, own in by_files.items():
        name = "running"
        while name in taken:
            name = f"{own[0].path.stem}/{name}"
        taken.add(name)
        entry = EntryPoint("running", files[0], files, name=name)
        pairings[reading.read_one(entry, request, request.setting)] = Pairing(own, RUNS_THERE, is_sure=True)
    return pairings

"""The dumps of real clusters in a folder, whose pods an audit judges too."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from placeproof.data import Json
from placeproof.discovery import reading
from placeproof.discovery.pairing import RUNS_THERE, Pairing
from placeproof.discovery.reading import EntryPoint, ReadEntry
from placeproof.discovery.request import Request
from placeproof.discovery.site import Site
from placeproof.discovery.survey import Survey
from placeproof.model import podspec
from placeproof.model.classify import Role, classify
from placeproof.model.objects import is_dumped


def join(survey: Survey, request: Request) -> None:
    """Give each dump of nodes the dumped files beside it and below it, if its pods are among those."""
    dumps = [path for path, format_ in survey.clusters.items() if format_ == "dump"]
    for dump in dumps if not request.clusters else ():
        if any(other != dump and other.is_relative_to(dump.parent) for other in dumps):
            continue  # nothing says which of them the files belong to
        near = (path for path in survey.manifests if path.is_relative_to(dump.parent))
        parts = [path for path in near if all(map(is_dumped, survey.manifests[path]))]
        items = (item for path in parts for item in survey.manifests[path])
        if any(item["kind"] == "Pod" and podspec.node_name(item) for item in items):
            survey.dump_parts[dump] = parts
            # A controller that has no pod now, such as a CronJob, is still judged by its template.
            for path in parts:
                if not any(map(_is_workload, survey.manifests[path])):
                    del survey.manifests[path]


def _is_workload(item: Json) -> bool:
    return item["kind"] != "Pod" and classify(item) in (Role.MAKES_PODS, Role.EXPANDS)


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

"""Runs an audit: finds clusters and workloads, pairs them, asks the scheduler, and checks the answers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from placeproof import progress
from placeproof.commands.audit import asking, assembling, checks
from placeproof.commands.audit.assembling import Assembly
from placeproof.commands.audit.checks.inquiry import Inquiry
from placeproof.commands.audit.model import Audit, AuditedCluster, AuditFinding
from placeproof.data import Json, copy
from placeproof.discovery import entries, left_out, pairing, sites, survey, walk
from placeproof.discovery.rendering import Renderer
from placeproof.discovery.request import Request
from placeproof.discovery.site import Site
from placeproof.engine import Engine
from placeproof.engine.world import setting_for
from placeproof.errors import InputError, Location, counted, shown
from placeproof.files.ignore import Ignore
from placeproof.files.repository_root import git_top
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.pod import pods_in
from placeproof.model.remarks import Note, Remark, distinct, doubts_in
from placeproof.policy.base import validate
from placeproof.policy.ignore import IgnoreEntry


@dataclass(frozen=True)
class JudgedSite:
    """One site, with all that `--write` needs of it."""

    site: Site
    parts: Assembly
    inquiry: Inquiry
    set_aside: Sequence[Remark]  # the pods and volumes that were read, and got no verdict
    findings: list[AuditFinding] = field(default_factory=list)
    possible: list[AuditFinding] = field(default_factory=list)


def run(engine: Engine, request: Request) -> tuple[Audit, list[JudgedSite]]:
    """Audit a folder. Messages name files from the working directory, so make the folder that first."""
    folder = request.folder
    ignore = _ignore(request)
    listing = walk.walk(folder, ignore)
    progress.say(f"looking through {counted(len(listing.files), 'file')}")
    surveyed = survey.survey(listing.files, request.variables)
    surveyed.manifests = _without_named_clusters(surveyed.manifests, request)
    setting = setting_for(Cluster(name=""), engine.options)
    renderer = Renderer(request, replace(setting, root=git_top(folder) or folder, ignore=ignore))
    results, not_judged = entries.find(surveyed, renderer)
    all_sites, unreadable = sites.find(surveyed, results, request, ignore)
    not_judged += [*listing.not_judged, *unreadable, *pairing.pair(results, all_sites, folder)]
    paired = {id(result) for site in all_sites for result in site.entries}
    for result in results:
        if id(result) not in paired:
            not_judged += _hiding(result.remarks)
    judged: list[JudgedSite] = []
    for site in all_sites:
        outcome, left = _judge(engine, site, surveyed, request, renderer)
        judged += filter(None, [outcome])
        not_judged += left
        if outcome:  # at once, while the control plane still holds this cluster
            outcome.findings.extend(checks.run(outcome.inquiry))
            outcome.possible.extend(checks.possible(outcome.inquiry))
    taken = surveyed.taken.union(
        *(map(str, result.included) for result in results),
        *(one.inquiry.view.cluster.files_read for one in judged),
    )
    not_judged = [own for own in not_judged if own.code is not Code.UNREAD_FILE or own.at.file not in taken]
    not_judged += left_out.unread_files(listing.files, taken, folder, ignore)
    findings = _merged(_without_strays([finding for one in judged for finding in one.findings], judged))
    audit = Audit(
        folder=folder,
        root=git_top(folder) or folder,
        clusters=[_described(one, request) for one in judged],
        findings=findings,
        possible=_merged(finding for one in judged for finding in one.possible),
        not_judged=_distinct(not_judged),
        ignored=[shown(path) for path in listing.ignored],
        notes=distinct([*ignore.unmatched(), *_notes(judged)]),
    )
    return audit, judged


def _without_named_clusters(manifests: dict[Path, list[Json]], request: Request) -> dict[Path, list[Json]]:
    """Leave out the files that --cluster names, but for those that make pods too."""
    named = [path for _, path in request.clusters]
    return {
        path: items
        for path, items in manifests.items()
        if not any(map(path.is_relative_to, named))
        or any(classify(item) is not Role.MAKES_NODES for item in items)
    }


def _ignore(request: Request) -> Ignore:
    # A glob starts from the file that holds it, so these are given a place in the audited folder.
    at = Location(str(request.folder / "--ignore"))
    entries = ({"file": request.pattern(glob), "because": "--ignore names it"} for glob in request.ignore)
    return Ignore([validate(IgnoreEntry, copy(entry, at=at)) for entry in entries])


def _judge(
    engine: Engine, site: Site, surveyed: survey.Survey, request: Request, renderer: Renderer
) -> tuple[JudgedSite | None, list[Remark]]:
    parts = assembling.parts_of(site, surveyed)
    cluster = assembling.cluster_of(engine, site, parts, request, renderer)
    not_judged = parts.not_judged
    if cluster:
        site.entries = [assembling.rendered_for(cluster, result, renderer) for result in site.entries]
    contributions = assembling.contributions_of(site, parts)
    of_entries = _hiding(remark for own in contributions for remark in own.remarks)
    view = None
    try:
        if cluster:
            view, refused = asking.ask(engine, site.name, cluster, contributions)
    except InputError as error:
        not_judged += (left_out.of_problem(problem, site.path) for problem in error.problems)
    if not view:
        reason = f"its cluster, {site.name}, cannot be read"
        not_judged += (left_out.of_pod(pod, reason, left_out.GIVE_CLUSTER) for pod in pods_in(contributions))
        return None, [*not_judged, *of_entries]
    left = _hiding(remark for remark in view.cluster.remarks if remark.left_out)
    hiding = doubts_in([*(remark for remark in left if remark.scope), *refused])
    inquiry = Inquiry(
        engine,
        view,
        tasks=frozenset(_task_ids(site)),
        pairing_doubts={
            pod.id: f"{result.entry.name} may not run on this cluster: {site.reasons[result.entry.name]}"
            for result in site.entries
            if result.entry.name in site.unsure
            for pod in result.pods
        },
        pool_doubts=list(_pool_doubts(site, not_judged)),
        pod_doubts=[f"{counted(len(hiding), 'object')} of this cluster could not be judged"]
        if hiding
        else [],
    )
    return JudgedSite(site, parts, inquiry, refused), [*not_judged, *left, *refused]


def _task_ids(site: Site) -> Iterator[str]:
    for result in site.entries:
        if result.entry.source == "flyte":
            yield from (pod.id for pod in result.pods)


def _pool_doubts(site: Site, refused_parts: Sequence[Remark]) -> Iterator[str]:
    if not site.base:
        yield "the repository describes only pools that are added to a cluster, which has others too"
    if refused_parts:
        yield f"part of this cluster could not be read, at {refused_parts[0].at}"


def _hiding(remarks: Iterable[Remark]) -> list[Remark]:
    """Leave out what cannot hide a pod, such as a stray file or what is ignored."""
    return [remark for remark in remarks if not isinstance(remark, Note)]


def _distinct(records: Iterable[Remark]) -> list[Remark]:
    """Keep one record of what several clusters or overlays share."""
    unique = {(record.left_out, record.at, left_out.step_for(record)): record for record in records}
    return sorted(unique.values(), key=lambda record: record.at[:2])


def _without_strays(findings: Sequence[AuditFinding], judged: Sequence[JudgedSite]) -> Iterator[AuditFinding]:
    """Leave out that a pod is Pending on a cluster, if it may well be meant for another on which it runs."""
    running = {pod.id for one in judged for pod, reach in one.inquiry.view.judged if reach.likely}
    unsure = {one.site.name: one.inquiry.pairing_doubts for one in judged}
    for finding in findings:
        ids = [pod.id for pod in finding.pods]
        is_stray = all(pod_id in running and pod_id in unsure[finding.cluster] for pod_id in ids)
        if finding.check != "pending" or not is_stray:
            yield finding


def _merged(findings: Iterable[AuditFinding]) -> list[AuditFinding]:
    """Join the findings that one line causes on several clusters. The surest of them speaks for all."""
    merged: list[AuditFinding] = []
    positions: dict[object, int] = {}
    for finding in sorted(findings, key=lambda finding: finding.rank):
        affected = [pod.id for pod in finding.pods] or finding.pools
        position = positions.setdefault((finding.check, finding.at, finding.change, *affected), len(merged))
        if position == len(merged) or merged[position].cluster == finding.cluster:
            merged.append(finding)
        else:
            first = merged[position]
            pools = list(dict.fromkeys([*first.pools, *finding.pools]))
            merged[position] = replace(first, pools=pools, also_on=[*first.also_on, finding.cluster])
    return merged


def _described(judged: JudgedSite, request: Request) -> AuditedCluster:
    site = judged.site
    with_pods = (result.entry for result in site.entries if result.pods)
    paired = {sites.shown_path(entry.path, request.folder): site.reasons[entry.name] for entry in with_pods}
    return AuditedCluster(name=site.name, file=site.path, view=judged.inquiry.view, paired=paired)


def _notes(judged: Sequence[JudgedSite]) -> Iterator[Remark]:
    for one in judged:
        view = one.inquiry.view
        if view.reaches:
            yield from (
                note for note in view.cluster.remarks if not (note.left_out or isinstance(note, Note))
            )
        for pod, _ in view.judged:
            yield from (note for note in pod.notes if not isinstance(note, Note))
        for result in one.site.entries:
            if result.entry.source == "flyte" and result.pods:
                text = "sample tasks and Ray jobs stand for your own, on the newest version of Flyte"
                yield Note(Code.SAMPLE_TASKS, text, Location(str(result.entry.path)))

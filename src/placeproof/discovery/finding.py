"""Finds all that a folder holds, and gives each cluster its workloads."""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from placeproof import progress
from placeproof.discovery import callers, dumps, entries, left_out, pairing, places, sites, survey, walk
from placeproof.discovery.deploying import Deployer
from placeproof.discovery.pairing import Pairing
from placeproof.discovery.reading import ReadEntry
from placeproof.discovery.request import Request
from placeproof.discovery.site import Site, within
from placeproof.discovery.terraform import Sources
from placeproof.errors import Location, counted, input_error
from placeproof.files import variables
from placeproof.files.intake import Intake
from placeproof.files.repository_root import git_top
from placeproof.files.unread import creates_cluster, text_of
from placeproof.gitops.context import Setting
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.pod import Contribution
from placeproof.model.remarks import A_FILE, Doubt, Effect, Remark, Scope, assumed, doubts_in
from placeproof.model.unread import unreadable
from placeproof.policy.policy import STATE_CLUSTER
from placeproof.terraform import UNIT, inputs, tofu, unloaded


@dataclass(frozen=True, kw_only=True)
class FoundCluster:
    """A cluster with all that is taken to run on it."""

    path: Path
    cluster: Cluster
    contributions: Sequence[Contribution]
    setting: Setting
    reasons: Mapping[str, str]  # why each entry point is taken to run here, by its path
    maybe_unused: Mapping[str, str]  # why a workload may never be deployed, by its name
    is_partial: bool  # the folder holds only pools that are added to it
    remarks: Sequence[Remark]  # about the files near it that were not read
    dumps: Mapping[str, Sequence[Path]]  # the files of each workload of running pods that was added


@tofu.remembering()
def find(request: Request) -> tuple[list[FoundCluster], list[Remark]]:
    """Return the clusters, and remarks about what is on none of them."""
    folder = request.folder
    listing = walk.Listing()
    if request.searches:
        listing = walk.walk(folder, request.setting.ignore)
        progress.say(f"looking through {counted(len(listing.files), 'file')}")
    surveyed = survey.survey(listing.files, request.variables)
    taken = surveyed.taken
    if request.with_running:
        dumps.join(surveyed, request)
    _leave_out_clusters_files(surveyed, request.clusters)
    intake = Intake(request.setting.ignore)
    sources = Sources([*listing.files, *_more_variables(listing.files, intake, request)], request.variables)
    stacks = sources.stacks(variables.files_of(request.written.raw), intake.skips)
    results, unread = entries.find(surveyed, stacks, request)
    all_sites = sites.find(surveyed, stacks, results, request)
    for site in all_sites:
        taken |= site.cluster.files_read if site.cluster else set()
    taken.update(str(path) for result in results for path in result.included)
    taken.update(map(str, request.named_files))
    unread += [*listing.not_judged, *left_out.unread_files(listing.files, taken, request)]
    unread += callers.unread_code(sources, stacks, request)
    scripts = [Path(own.at.file) for own in doubts_in(unread) if _creates_cluster(own)]
    names = {path.name.partition(".")[0] for path in listing.files if path.name.endswith(inputs.SUFFIXES)}
    signs = pairing.Signs(scripts, names)
    pairings = {result: pairing.of_entry(result, all_sites, signs, folder) for result in results}
    if request.with_running:
        pairings |= dumps.running_on(all_sites, results, request)
    strays = [remark for result, own in pairings.items() for remark in _without_cluster(result, own)]
    strays += (doubt for site in all_sites if not site.cluster for doubt in _only_pods(site.doubts))
    near: dict[Site, list[Remark]] = {site: list(site.doubts) for site in all_sites}
    real = [site for site in all_sites if not site.is_guess]
    for remark in _scoped(unread, request):
        path = Path(remark.at.file)
        own = pairing.of_path(path, real, folder).sites
        of_all = pairing.of_path(path, all_sites, folder).sites if real != all_sites else own
        for site in (*own, *(site for site in of_all if site.is_guess)):
            near[site].append(remark)
        if not own or not all(site.cluster for site in own):
            strays += _only_pods([remark])
    for site, doubt in _pools_with_no_cluster(all_sites, pairings, request):
        near[site].append(doubt)
    deployer = Deployer(request)
    found = []
    for site in all_sites:
        if site.cluster:
            paired = {result: here for result, own in pairings.items() if (here := own.on(site))}
            contributions, setting = deployer.on(site, paired)
            with_pods = {own.scope.workload for own in contributions if own.pods}
            found.append(
                FoundCluster(
                    path=site.path,
                    cluster=site.cluster,
                    contributions=contributions,
                    setting=setting,
                    reasons=_reasons(paired, with_pods, request),
                    maybe_unused=dict(_maybe_unused(list(paired), folder)),
                    is_partial=site.base is None,
                    remarks=near[site],
                    dumps={
                        own.entry.name: own.entry.files for own in paired if own.entry.source == "running"
                    },
                )
            )
    return found, list(_scoped(strays, request))


def _more_variables(listed: Collection[Path], intake: Intake, request: Request) -> list[Path]:
    """Return the files of variables outside the search, which a root's reader takes to be in sets too."""
    if not request.searches:
        return []
    near = Path(os.path.commonpath([request.folder, Path(request.at.file).parent]))
    top = git_top(request.folder) or (near if near.parent != near else request.folder)
    paths = set(unloaded.files_of_values(top, request.folder)).difference(listed)
    return sorted(path for path in paths if path.name != UNIT and not intake.skips(path))


def _leave_out_clusters_files(surveyed: survey.Survey, clusters: Sequence[Cluster]) -> None:
    """What a stated cluster has read is no workload, unless it makes pods."""
    read = frozenset[str]().union(*(cluster.files_read for cluster in clusters))
    for path, items in list(surveyed.manifests.items()):
        if str(path) in read and all(classify(item) not in (Role.MAKES_PODS, Role.EXPANDS) for item in items):
            del surveyed.manifests[path]


def _pools_with_no_cluster(
    all_sites: Sequence[Site], pairings: Mapping[ReadEntry, Pairing], request: Request
) -> Iterator[tuple[Site, Doubt]]:
    """Pools that joined no cluster may belong to a stated one, or to any if no pod is for them alone."""
    for orphan in (site for site in all_sites if site.added and not site.base):
        is_used = any(own.sites == [orphan] and _may_make_pods(result) for result, own in pairings.items())
        unstated = [pools for pools in orphan.added if not pairing.stated(pools.path, all_sites)]
        for site, pools in itertools.product(all_sites, unstated):
            is_open = site.base and site.base.provider in ("none", *pools.clouds)
            paths = (within(pools.path, request.folder), within(site.path, request.folder))
            if is_open and not (is_used and site.is_discovered) and not places.are_alternatives(*paths):
                cause = f"nothing shows whether these pools are part of {site.name}"
                at = pools.result.entry.at if pools.result else Location(str(pools.path))
                yield site, assumed(Code.UNKNOWN_CLUSTER, cause, at, STATE_CLUSTER, could=Effect.ADD_NODES)


def _creates_cluster(doubt: Doubt) -> bool:
    is_of_pools = doubt.code is Code.UNREAD_FILE and Effect.ADD_NODES in doubt.could
    return is_of_pools and creates_cluster(text_of(Path(doubt.at.file)))


def _maybe_unused(results: Sequence[ReadEntry], folder: Path) -> Iterator[tuple[str, str]]:
    has_gitops = any(result.entry.is_gitops for result in results)
    for result in results:
        path = within(result.entry.path, folder)
        if places.aside_folder(path):
            yield result.entry.name, "it lies among tests or in a manual"
        elif has_gitops and "base" in path.parts and not result.entry.is_gitops:
            yield result.entry.name, "it is a base that neither Flux nor Argo CD reaches"
        elif result.entry.has_other_values:
            yield result.entry.name, "its chart may be installed only with one of its other values files"


def _reasons(paired: Mapping[ReadEntry, Pairing], with_pods: set[str], request: Request) -> dict[str, str]:
    reasons = {}
    for result, own in paired.items():
        name = result.entry.name
        if name in with_pods or f"{name}/task" in with_pods:
            reasons[request.shown(result.entry.path)] = own.reason
    return reasons


def _without_cluster(result: ReadEntry, own: Pairing) -> Iterator[Remark]:
    """Yield a doubt for an entry that may make pods, if it has no cluster or one that cannot be read."""
    entry = result.entry
    scope = Scope(entry.name, is_isolated=True, is_discovered=True)
    if entry.listed and not any(site.cluster for site in own.sites):
        raise input_error(entry.listed[0].at, f"the workload {entry.name!r} has no cluster", STATE_CLUSTER)
    if not entry.listed:
        doubts = (left_out.of_problem(problem, entry.path) for problem in result.problems.found)
        yield from (replace(doubt, scope=scope, could=Effect.ADD_PODS) for doubt in doubts)
    unread = [site.name for site in (*own.sites, *own.guessed) if not site.cluster]
    is_guess = entry.stack and entry.stack.is_guess
    if ((own.guessed if is_guess else own.sites) and not unread) or not _may_make_pods(result):
        return
    cause = f"the workload {entry.name} is not judged, since {own.reason}"
    if unread:
        cause = f"the workload {entry.name} is not judged on {unread[0]}, which cannot be read"
    doubt = assumed(
        Code.UNKNOWN_CLUSTER,
        cause,
        Location(str(entry.path)),
        STATE_CLUSTER,
        could=Effect.ADD_PODS,
    )
    yield replace(doubt, left_out=A_FILE, scope=scope)


def _may_make_pods(result: ReadEntry) -> bool:
    if result.entry.source in ("flyte", "jupyterhub", "polyaxon"):
        return True
    if any(context.problems.found or doubts_in(context.ledger) for context in result.contexts):
        return True
    unread = doubts_in(filter(None, map(unreadable, result.items)))
    return any(Effect.ADD_PODS in doubt.could for doubt in unread)


def _only_pods(remarks: Iterable[Remark]) -> Iterator[Remark]:
    """What is on no known cluster changes none of them. But its own pods could break a rule."""
    for remark in remarks:
        yield replace(remark, could=Effect.ADD_PODS) if isinstance(remark, Doubt) else remark


def _scoped(remarks: Iterable[Remark], request: Request) -> Iterator[Remark]:
    """Give each remark a workload of its own, named for its file."""
    for remark in remarks:
        scope = Scope(request.shown(Path(remark.at.file)), is_discovered=True)
        yield remark if remark.scope else replace(remark, scope=scope)

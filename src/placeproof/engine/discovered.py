"""The worlds of a policy with `discover`. They are built as any other, but no one object can stop them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from placeproof.data import Json, copy, fingerprint
from placeproof.discovery import finding, left_out
from placeproof.discovery.finding import FoundCluster
from placeproof.discovery.request import Request
from placeproof.engine import loading, world
from placeproof.engine.loading import Policy
from placeproof.engine.world import World
from placeproof.errors import InputError, Location, Problem, input_error, or_ignore, shown
from placeproof.files import documents, files, placeholders
from placeproof.files.repository_root import git_top
from placeproof.gitops.context import setting_for
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code, Sort
from placeproof.model.pod import Contribution, Pod
from placeproof.model.remarks import Effect, LeftOut, Remark, Scope, doubts_in, settled
from placeproof.model.unread import not_judged, sets_defaults
from placeproof.options import DEFAULTS, Options
from placeproof.policy.base import API_VERSION
from placeproof.rules.pods import PodList, unknown_keys

_CONFIRMED_BY_FILE = (
    Code.BROKEN,
    Code.MISSING_PART,
    Code.MISSING_VALUES,
    Code.UNFILLED_OBJECT,
    Code.UNKNOWN_CLUSTER,
)


@dataclass(frozen=True)
class Discovered:
    at: Location
    found: Sequence[tuple[FoundCluster, World]]
    strays: Sequence[Remark]  # about what is on no cluster. Each world has these too

    def required(self) -> list[World]:
        """Return the worlds, or raise an InputError if there is none."""
        if not self.found:
            fix = "Name one under cluster, such as the output of `kubectl get nodes -o yaml`."
            unread = [own.problem for own in doubts_in(self.strays) if own.left_out == LeftOut("Cluster")]
            raise InputError(
                Problem(self.at, "discover: no cluster was found that can be read", fix), *unread
            )
        return [own for _, own in self.found]


def policy_for(folder: Path, keys: Json | None = None, options: Options = DEFAULTS) -> Policy:
    """Return the policy that a command takes for a folder that has none. Its paths start from the folder."""
    path = folder / "(no policy)"
    document = {"apiVersion": API_VERSION, "kind": "Policy", "discover": {"path": "."}, **(keys or {})}
    return loading.policy_from(copy(document, at=Location(str(path))), path, options=options)


def worlds_of(
    policy: Policy, options: Options, *, with_running: bool = False, searches: bool = True
) -> Discovered:
    """With `with_running`, the pods in a cluster's dump are a workload beside those that are found."""
    request = replace(_request(policy, options), with_running=with_running, searches=searches)
    found, strays = finding.find(request)
    built = []
    for own in found:
        try:
            built.append((own, *_built(own, policy)))
        except InputError as error:
            if policy.clusters or policy.variants:  # what the policy itself names must be right
                raise
            scope = Scope(own.cluster.name, is_discovered=True)
            doubts = (left_out.of_problem(problem, own.path) for problem in error.problems)
            strays += (
                replace(one, left_out=LeftOut("Cluster"), scope=scope, could=Effect.ADD_PODS)
                for one in doubts
            )
    worlds = []
    for own, made, contributions in built:
        remarks = (_with_ignore_line(one, policy) for one in (*made.cluster.remarks, *own.remarks, *strays))
        cluster = replace(made.cluster, is_discovered=True, remarks=()).noting(remarks)
        made = replace(
            made, cluster=cluster, pods=PodList(_with_stand_ins_doubted(pod, cluster) for pod in made.pods)
        )
        worlds.append((own, world.for_rules(made, policy, contributions, own.setting)))
    return Discovered(policy.file.at("discover"), worlds, settled(strays, policy.ignore.confirmations))


def _with_ignore_line(remark: Remark, policy: Policy) -> Remark:
    """Let a doubt be confirmed by its file, where to ignore its object would hide more than the doubt.

    An ignored overlay loses its readable parts, and an ignored template stays unread once it is filled.
    """
    owner = remark.left_out
    if owner and remark.code.sort is Sort.DOUBT and remark.at.file:
        if owner.kind in ("Chart", "Kustomization"):
            remark = replace(
                remark, code=Code.BROKEN if remark.code is Code.NOT_JUDGED else Code.MISSING_PART
            )
        elif remark.code is Code.UNKNOWN_VALUE:
            remark = replace(remark, code=Code.UNFILLED_OBJECT)
    if owner and owner.kind == "Chart":  # its name is its whole path
        remark = replace(remark, left_out=replace(owner, name=Path(owner.name).name))
    if remark.code not in _CONFIRMED_BY_FILE:
        return remark
    keys = {"doubt": remark.code.value, "file": os.path.relpath(remark.at.file, policy.path.parent)}
    if owner and remark.code is Code.UNFILLED_OBJECT:
        keys["name"] = owner.name
    line = f"If it does not matter, say why: ignore: [{documents.dump(keys, flow=True)[:-1]}, because: …}}]"
    return replace(remark, fix=or_ignore(remark.fix, line))


def _request(policy: Policy, options: Options) -> Request:
    file = policy.file
    at = file.at("discover")
    folder = files.beside(file.discover.path, at)
    if not files.is_folder(folder):
        raise input_error(
            at, f"discover: {shown(folder)} is not a folder", "Name one, relative to this file."
        )
    root = None if file.root else git_top(folder) or _top_of(folder, policy.path.parent)
    setting = replace(setting_for(Cluster(name=""), options), policy=file, ignore=policy.ignore, root=root)
    return Request(
        written=file.discover,
        at=at,
        folder=folder,
        setting=setting,
        read_cluster=lambda entry, at, ignore: loading.read_cluster(
            entry, at, ignore=ignore, options=options, policy=file
        ),
        clusters=policy.clusters,
        listed=policy.variants,
        named_files=frozenset(map(Path, policy.named_files(["workloads", "defaults"]))),
    )


def _top_of(folder: Path, of_policy: Path) -> Path:
    """Outside git, a policy beside its folder, or above it, marks the top of the repository."""
    return of_policy if folder.is_relative_to(of_policy) else folder


def _built(found: FoundCluster, policy: Policy) -> tuple[World, Sequence[Contribution]]:
    """Build a world. A discovered pool or node class that is refused becomes a doubt."""
    contributions = found.contributions
    while True:
        try:
            return world.build(found.cluster, contributions, policy), contributions
        except InputError as error:
            makers = [item for own in contributions if own.scope.is_discovered for item in own.node_makers]
            culprits = left_out.culprits(makers, error.problems)
            if not culprits:
                raise
            contributions = [_without(own, culprits) for own in contributions]


def _without(own: Contribution, culprits: dict[int, Problem]) -> Contribution:
    remarks = list(own.remarks)
    for item in own.node_makers:
        if id(item) in culprits:
            remarks.append(
                replace(not_judged(item, left_out.of_problem(culprits[id(item)], Path())), scope=own.scope)
            )
    return replace(
        own, node_makers=[item for item in own.node_makers if id(item) not in culprits], remarks=remarks
    )


def _with_stand_ins_doubted(pod: Pod, cluster: Cluster) -> Pod:
    """A namespace or a label that is not known matters if something on the cluster goes by it."""
    keys = unknown_keys(pod) - {"name"}
    if not keys:
        return pod
    gives_gpus = "/gpu" in fingerprint([item for item in cluster.all_objects if item["kind"] == "LimitRange"])
    could = Effect.KEEP_OFF if "namespace" in keys and cluster.all_objects else Effect(0)
    by_namespace = cluster.all_mutators or gives_gpus or any(map(sets_defaults, cluster.all_objects))
    if (
        cluster.diversions
        or ("namespace" in keys and by_namespace)
        or any(key in cluster.mutators_text for key in keys)
    ):
        could = Effect.MOVE
    left = [entry for entry in pod.template.unfilled if entry.path[-1] in keys]
    doubt = replace(placeholders.missing_values(pod.id, left, pod.template.at, "discover"), could=could)
    return replace(pod, notes=(*pod.notes, doubt)) if could else pod

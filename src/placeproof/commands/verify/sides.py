"""Reads the two sides: the real cluster, and what placeproof makes of the repository."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from placeproof.data import Json, fingerprint
from placeproof.engine import discovered, loading, world
from placeproof.engine.loading import Policy
from placeproof.engine.world import World
from placeproof.errors import Location, Problems, input_error, listed, shown, suggest
from placeproof.files import files, search
from placeproof.files.ignore import Ignore
from placeproof.files.intake import Intake
from placeproof.model.cluster import CORDON, Cluster, Node
from placeproof.model.codes import Code
from placeproof.model.guess import ANY_DEVICE, SizeGuess
from placeproof.model.objects import is_dumped, name_of
from placeproof.model.remarks import Ledger, Note, Remark, doubts_in
from placeproof.model.template import Template
from placeproof.options import Options
from placeproof.policy.base import validate
from placeproof.policy.ignore import IgnoreEntry
from placeproof.pools import karpenter
from placeproof.workloads import running

_SNAPSHOT = Location(note="--snapshot")
_CLUSTER = Location(note="--cluster")
_TAKE_ONE = "Take one with: placeproof snapshot --context NAME -o FILE"


@dataclass(frozen=True)
class Real:
    nodes: Sequence[Node]  # at rest
    pods: Sequence[Template]
    classes: Sequence[Json]
    remarks: Sequence[Remark]


@dataclass(frozen=True, kw_only=True)
class Picture:
    name: str
    worlds: Sequence[World]  # one for each policy that has the cluster
    clusters: Sequence[Cluster]  # theirs, unless the snapshot only stands in for a cluster
    ignores: Sequence[Ignore]
    folder: Path  # of the first policy
    remarks: Sequence[Remark]

    def path_to(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder)).as_posix()


def real(snapshot: Path, options: Options) -> Real:
    if not os.path.exists(snapshot):  # noqa: PTH110 (pathlib raises on names that are too long)
        raise input_error(_SNAPSHOT, f"{shown(snapshot)} does not exist", _TAKE_ONE)
    items = list(running.objects_at(str(snapshot), _SNAPSHOT, Intake()))
    cluster = loading.read_cluster(str(snapshot), options=options)
    if not any(item["kind"] == "Node" for item in items):
        raise input_error(_SNAPSHOT, f"{shown(snapshot)} holds no Node", _TAKE_ONE)
    remarks: list[Remark] = [own for own in doubts_in(cluster.remarks) if own.code is Code.PARTIAL_SNAPSHOT]
    ledger = Ledger()
    pods = running.templates(items, (), ledger)
    remarks += doubts_in(ledger)
    if not any(item["kind"] == "Pod" and is_dumped(item) for item in items) and not pods:
        remarks.append(Note(Code.NO_PODS, "the snapshot holds no pod, so only its nodes are compared"))
    stand_ins = pods[0].running.classes if pods and pods[0].running else ()
    dumped = (item for item in cluster.objects if item["kind"] in ("PriorityClass", "RuntimeClass"))
    classes = {(item["kind"], name_of(item)): item for item in (*stand_ins, *dumped)}
    nodes = [_once_started(node) for node in cluster.nodes if not node.spec]
    return Real(nodes, pods, list(classes.values()), remarks)


def _once_started(node: Node) -> Node:
    """A node that is starting, or is down, may not offer its devices yet."""
    is_new = karpenter.NAME in node.labels and "karpenter.sh/initialized" not in node.labels
    is_unready = any(node.is_passing(taint) and taint != CORDON for taint in node.hard_taints)
    return replace(node.at_rest(), size_guesses={ANY_DEVICE: SizeGuess()} if is_new or is_unready else {})


def picture(paths: Sequence[Path], snapshot: Path, name: str | None, options: Options) -> Picture:
    problems = Problems()
    pairs: list[tuple[Policy, World]] = []
    without_pools: list[World] = []
    for written in _policies(paths, options):
        policy = _without_snapshot(written, snapshot)
        with problems.gather():
            worlds = _worlds(policy, options)
            if not worlds:  # its pods can be compared all the same
                cluster = loading.read_cluster(str(snapshot), options=options)
                worlds = world.of_policy(replace(policy, clusters=(cluster,)), options)
                without_pools += worlds
            pairs += ((policy, own) for own in worlds)
    problems.check()
    chosen = _chosen(pairs, name)
    remarks = (own for _, made in chosen for own in doubts_in(made.cluster.remarks) if own.left_out)
    return Picture(
        name=chosen[0][1].cluster.name,
        worlds=[made.with_ranges() for _, made in chosen],
        clusters=[made.cluster for _, made in chosen if not any(made is other for other in without_pools)],
        ignores=[policy.ignore for policy, _ in chosen],
        folder=chosen[0][0].path.parent,
        remarks=[*search.left_out(paths), *remarks],
    )


def _policies(paths: Sequence[Path], options: Options) -> list[Policy]:
    if all(map(files.is_folder, paths)) and not search.under(paths, search.skipped_folders(paths)):
        return [discovered.policy_for(path, options=options) for path in paths]
    problems = Problems()
    policies = []
    for path in search.policies(paths):
        with problems.gather():
            policies.append(loading.load_policy(path, options))
    problems.check()
    return policies


def _without_snapshot(policy: Policy, snapshot: Path) -> Policy:
    """The snapshot may lie in the folder that is searched, where it would be found and agree with itself."""
    entry = validate(IgnoreEntry, {"file": str(snapshot), "because": "it is the snapshot"})
    return replace(policy, ignore=Ignore([entry], policy.ignore)) if policy.file.discover else policy


def _worlds(policy: Policy, options: Options) -> list[World]:
    if not policy.file.discover:
        return world.of_policy(policy, options)
    return [own for _, own in discovered.worlds_of(policy, options).found]


def _chosen(pairs: Sequence[tuple[Policy, World]], name: str | None) -> list[tuple[Policy, World]]:
    """Return the worlds of one cluster. Policies in other folders name one file in other ways."""
    by_name: dict[str, list[tuple[Policy, World]]] = {}
    inline: dict[str, str] = {}
    for policy, made in pairs:
        own = _name_of(made.cluster, policy)
        if made.cluster.name == "inline":  # policies may each spell out the same cluster
            own = inline.setdefault(fingerprint(policy.file.raw.get("cluster")), own)
        by_name.setdefault(own, []).append((policy, made))
    if name is None and len(by_name) > 1:
        cause = f"there are {len(by_name):,} clusters, and the snapshot is of one"
        raise input_error(Location(), cause, f"Pick it with --cluster: {listed(by_name, most=20)}")
    if name is None:
        return list(pairs)
    wanted = os.path.normpath(name)
    found = [key for key in by_name if key == wanted]
    found = found or [
        key
        for key, members in by_name.items()
        if any(wanted == os.path.normpath(made.cluster.name) for _, made in members)
    ]
    if len(found) != 1:
        cause = f"{'several clusters are' if found else 'no cluster is'} called {name!r}"
        raise input_error(_CLUSTER, cause, suggest(name, found or by_name))
    return by_name[found[0]]


def _name_of(cluster: Cluster, policy: Policy) -> str:
    """Return a cluster's name, with its path starting from the working directory."""
    start = (
        files.beside(policy.file.discover.path, policy.at)
        if cluster.is_discovered and not policy.clusters
        else policy.path.parent
    )
    path, space, rest = cluster.name.partition(" (")
    if os.path.lexists(start / path) or glob.has_magic(path):
        return shown(os.path.normpath(start / path)) + space + rest
    return f"{cluster.name} of {shown(policy.path)}" if cluster.name.startswith("inline") else cluster.name

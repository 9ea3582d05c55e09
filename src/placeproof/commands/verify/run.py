"""Runs `verify`: reads both sides, compares their nodes and pods, and asks the scheduler about the rest."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from placeproof import progress
from placeproof.commands.verify import matching, pods, pools, sides
from placeproof.commands.verify.model import KINDS, Difference, Mismatch, Verification
from placeproof.commands.verify.sides import Picture, Real
from placeproof.commands.verify.uses import Uses
from placeproof.data import Json
from placeproof.engine import Engine
from placeproof.engine.reach import Reach
from placeproof.errors import counted, listed, shown
from placeproof.files import documents
from placeproof.model import podspec
from placeproof.model.cluster import Cluster
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.pod import Pod
from placeproof.model.remarks import Effect, doubts_in, settled
from placeproof.model.template import Template
from placeproof.workloads.running import as_object

# What decides where a pod may go. Other checks depend on the pods around it, which come and go.
_LASTING_CHECKS = {
    "taint": "its taints",
    "affinity": "its labels",
    "resources": "its size",
    "volumes": "its volumes",
}
# What deploys a chart is often known by the name of the release.
_OF_RELEASES = ("HelmRelease", "Application", "helm_release")


class _Judged(NamedTuple):
    """A pod of the repository, put to the real nodes."""

    pod: Pod
    reach: Reach | None  # None if it cannot be judged
    is_diverted: bool  # a Fargate profile takes it

    @property
    def forms(self) -> Sequence[Json]:
        return (self.reach and self.reach.forms) or [self.pod.manifest]


@dataclass
class _PodResults:
    agreeing: int = 0
    of_cloud: int = 0
    ignored: int = 0
    unknown: list[Template] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)


def run(engine: Engine, paths: Sequence[Path], snapshot: Path, name: str | None) -> Verification:
    real = sides.real(snapshot, engine.options)
    picture = sides.picture(paths, snapshot, name, engine.options)
    everything = [pod for world in picture.worlds for pod in world.pods]
    matcher = matching.Matcher(everything, real.pods)
    candidates = [matcher.candidates(running) for running in real.pods]
    judged = _ask(engine, picture, real, {id(pod) for own in candidates for pod in own})
    users = [form for own in judged.values() for form in own.forms]
    users += (running.pod for running in real.pods if not matching.is_of_cloud(running))
    node_sets = (node_set for world in picture.worlds for node_set in world.all_node_sets)
    uses = Uses(users, node_sets, (pod.manifest for pod in everything if pod.choices))
    of_nodes = pools.check(real.nodes, picture.clusters, uses)
    of_pods = _PodResults()
    sizes = pods.Sizes(real.nodes)
    for running, own in zip(real.pods, candidates, strict=True):
        if own:
            _check_pod(engine, running, [judged[id(pod)] for pod in own], sizes, of_nodes.agreeing, of_pods)
        elif _is_ignored(running, picture):  # no entry hides a pod that some policy judges
            of_pods.ignored += running.replicas
        elif matching.is_of_cloud(running):
            of_pods.of_cloud += running.replicas
        else:
            of_pods.unknown.append(running)
    differences = [*of_nodes.differences, *of_pods.differences, *_unknown(of_pods.unknown, snapshot, picture)]
    of_snapshot = settled(real.remarks, [own for ignore in picture.ignores for own in ignore.confirmations])
    return Verification(
        cluster=picture.name,
        snapshot=shown(snapshot),
        agreeing_nodes=len(of_nodes.agreeing),
        agreeing_pods=of_pods.agreeing,
        cloud_pods=of_pods.of_cloud,
        ignored_pods=of_pods.ignored,
        differences=sorted(differences, key=lambda difference: KINDS.index(difference.kind)),
        settled=of_nodes.settled,
        lacks_pods=any(Effect.ADD_PODS in own.could for own in doubts_in(of_snapshot)),
        notes=[*of_snapshot, *picture.remarks],
    )


def _ask(engine: Engine, picture: Picture, real: Real, wanted: set[int]) -> dict[int, _Judged]:
    """Put the repository's pods, with its objects and policies, to the real nodes. Each goes by its id()."""
    judged = {}
    for world in picture.worlds:
        own = [pod for pod in world.pods if not pod.choices or id(pod) in wanted]
        if own:
            progress.say(f"asking about {counted(len(own), 'pod')} on the real nodes")
        for pod, answer in zip(own, engine.reach_of_each(_on(real, world.cluster), own), strict=True):
            is_diverted = any(diversion.takes(pod.manifest) for diversion in world.cluster.diversions)
            judged[id(pod)] = _Judged(pod, answer if isinstance(answer, Reach) else None, is_diverted)
    return judged


def _on(real: Real, cluster: Cluster) -> Cluster:
    """Return the repository's cluster with the real nodes, and with the classes that something else made."""
    given = {(item["kind"], name_of(item)) for item in cluster.all_objects}
    objects = (
        *cluster.objects,
        *(item for item in real.classes if (item["kind"], name_of(item)) not in given),
    )
    empty = replace(cluster, spare=(), hinted=(), open_pools=(), running=(), pending=())
    return replace(empty, nodes=tuple(real.nodes), objects=objects).at_rest


def _is_ignored(running: Template, picture: Picture) -> bool:
    release = podspec.labels(running.pod).get("app.kubernetes.io/instance")
    # Flux puts the target namespace before the name of a release.
    names = {release, release.removeprefix(f"{namespace_of(running.pod)}-")} if release else ()
    owners = [as_object(running, owner) for owner in matching.owners_of(running)]
    releases = [as_object(running, owner) for owner in itertools.product(_OF_RELEASES, names)]
    # An entry with a name is about that object, whichever file of the repository holds it.
    return any(
        any(map(ignore.of_running, owners)) or any(map(ignore.of_name, (*owners, *releases)))
        for ignore in picture.ignores
    )


def _title(running: Template) -> str:
    role = "" if running.role == "main" else f"/{running.role}"
    return f"{namespace_of(running.pod)}/{running.name}{role}"


def _check_pod(
    engine: Engine,
    running: Template,
    candidates: Sequence[_Judged],
    sizes: pods.Sizes,
    agreeing_nodes: set[str],
    results: _PodResults,
) -> None:
    assert running.running
    if pods.is_on_fargate(running) and any(own.is_diverted for own in candidates):
        results.agreeing += running.replicas  # it has a node of its own, whatever its fields say
        return
    compared = [
        (own, pods.compare(running, own.pod, form, sizes)) for own in candidates for form in own.forms
    ]
    closest, mismatches = min(compared, key=lambda pair: len(pair[1]))
    if mismatches:
        results.differences.append(_differing(running, closest.pod, mismatches))
        return
    # A node that differs explains whatever runs on it.
    hosts = agreeing_nodes.intersection(running.running.node_names)
    alike = (own for own, mismatches in compared if not mismatches)
    barred = min((_barred(engine, own, hosts) for own in alike), key=len)
    for why, names in _grouped(barred).items():
        message = f"the {running.kind} {_title(running)} runs on {listed(names, most=3)}, and {why}"
        results.differences.append(
            Difference("misplaced", [_title(running), *names], closest.pod.template.at, message)
        )
    results.agreeing += sum(name not in barred for name in running.running.node_names)


def _differing(running: Template, pod: Pod, mismatches: Sequence[Mismatch]) -> Difference:
    texts = "; ".join(text for text, _ in mismatches)
    message = f"for {counted(running.replicas, 'pod')} of the {running.kind} {_title(running)}, {texts}"
    return Difference("pod-differs", [_title(running), pod.id], mismatches[0].at, message)


def _barred(engine: Engine, judged: _Judged, hosts: set[str]) -> dict[str, str]:
    """Return, for each node that a pod runs on and could not go to, why that is."""
    reach = judged.reach
    if not reach or hosts <= reach.likely or reach.outcome == "gated":
        return {}
    if not reach.is_scheduled:
        why = (
            f"the repository's pod is refused: {reach.message}"
            if reach.message
            else "the repository pins it elsewhere"
        )
        return dict.fromkeys(sorted(hosts - reach.likely), why)
    [reach] = engine.reaches(reach.cluster, [judged.pod], checks=list(_LASTING_CHECKS))
    barred = {}
    for name in sorted(hosts - reach.likely):
        failed = [
            words for check, words in _LASTING_CHECKS.items() if name not in (reach.checks or {})[check]
        ]
        if failed:
            barred[name] = f"the scheduler would keep it off such a node, for {' and '.join(failed)}"
    return barred


def _grouped(barred: dict[str, str]) -> dict[str, list[str]]:
    by_reason = defaultdict(list)
    for name, why in barred.items():
        by_reason[why].append(name)
    return by_reason


def _unknown(unknown: Sequence[Template], snapshot: Path, picture: Picture) -> Iterator[Difference]:
    by_owner: dict[tuple[str, str, str], list[Template]] = defaultdict(list)
    for running in unknown:
        by_owner[running.kind, namespace_of(running.pod), running.name].append(running)
    line = documents.dump({"running": {"running": picture.path_to(snapshot)}}, flow=True)
    for (kind, namespace, name), own in by_owner.items():
        count = counted(sum(running.replicas for running in own), "pod")
        message = (
            f"the cluster has {count} of the {kind} {namespace}/{name},"
            f" and nothing in the repository gives that."
            f" To judge it, commit the snapshot and add to a policy: workloads: {line}"
        )
        yield Difference("unknown-pod", [f"{namespace}/{name}"], own[0].at, message)

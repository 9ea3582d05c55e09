"""The questions behind `explain`. They are ordered so that a large cluster changes little between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from placeproof.data import Json, copy
from placeproof.engine import Engine, views
from placeproof.engine.inputs import Inputs, paired, pods_from
from placeproof.engine.verdicts import without_itself
from placeproof.errors import Location, counted, input_error
from placeproof.explain import assemble, pod_names, scores
from placeproof.explain.capacity import Room, full_name
from placeproof.explain.model import Explanation, Fallback
from placeproof.explain.subject import Subject
from placeproof.model.cluster import Cluster
from placeproof.model.objects import is_dumped, name_of
from placeproof.model.pod import Pod, Workloads
from placeproof.model.podspec import node_name
from placeproof.read.nodes import read_cluster

# What keeps a pod from the scheduler, by outcome.
_DETOURS = {"bypassed": "nodeName", "gated": "schedulingGates"}
_MOST_DUMPED = 50


def narrowed(given: Inputs, patterns: Sequence[str]) -> Inputs:
    """The pods that `--pod` names, by id, variant or workload."""

    def names(pod: Pod) -> list[str]:
        return [pod.id, pod.id.partition("/")[0], pod.template.name, pod.workload]

    return replace(given, pods=pod_names.named(patterns, given.pods, names, "here")) if patterns else given


def from_dump(name: str, patterns: Sequence[str], judge_as: str | None = None) -> Inputs:
    """A snapshot's own pods: those named, else the pending ones."""
    cluster = read_cluster(name)
    dumped = (*cluster.pending, *cluster.running)
    if not (dumped if patterns else cluster.pending):
        fix = "Name a running one with --pod NAMESPACE/NAME." if dumped else "Give manifests with -f FILE."
        raise input_error(
            Location(note="--cluster"), f"{name} has no {'pending ' if dumped else ''}pod to explain", fix
        )
    found = (
        pod_names.named(patterns, dumped, lambda pod: (full_name(pod), name_of(pod)), f"of {name}")
        if patterns
        else cluster.pending
    )
    if len(found) > _MOST_DUMPED:
        cause = f"that is {counted(len(found), 'pod')}, over the limit of {_MOST_DUMPED}"
        raise input_error(Location(note="--pod"), cause, f"Name fewer, as in --pod {full_name(found[0])}.")
    pods = [_afresh(item, judge_as) for item in found]
    return paired(cluster, Workloads(pods))


def of_inputs(engine: Engine, given: Inputs) -> list[Explanation]:
    view = views.of_inputs(engine, given, "")
    cluster = replace(view.cluster, unread=(*view.cluster.unread, *(gap.unread for gap in given.gaps)))
    return explain(engine, cluster, given.pods)


def explain(engine: Engine, cluster: Cluster, pods: Sequence[Pod]) -> list[Explanation]:
    verdicts = engine.verdicts(cluster, pods, checks=True, scores=True)
    detours = [_DETOURS.get(verdict.outcome, "") for verdict in verdicts]
    asked = [_without(pod) if key else pod for pod, key in zip(pods, detours, strict=True)]
    answers = engine.verdicts(cluster, asked, checks=True) if any(detours) else verdicts
    started = replace(cluster, nodes=(*cluster.nodes, *cluster.spare), spare=())
    grown = engine.verdicts(started, asked, checks=True) if cluster.spare else None
    room, homes = Room(cluster.running), {full_name(pod): node_name(pod) for pod in cluster.running}
    found = []
    for index, pod in enumerate(pods):
        seen = without_itself(cluster, pod)
        subject = Subject(asked[index], answers[index], room if seen is cluster else Room(seen.running))
        explained = assemble.explanation(pod, verdicts[index], subject, grown[index] if grown else None)
        home = "" if seen is cluster else homes[full_name(pod.manifest)]
        found.append(replace(explained, runs_on=home, without=detours[index]))
    return _with_fallbacks(engine, cluster, found)


def _with_fallbacks(engine: Engine, cluster: Cluster, found: list[Explanation]) -> list[Explanation]:
    picking: dict[str, list[int]] = defaultdict(list)
    for index, each in enumerate(found):
        if each.pick:
            home = cluster.by_name[each.runs_on].pool if each.runs_on else ""
            picking[home if home in each.pick.pools else each.pick.pools[0]].append(index)
    for pool, indexes in picking.items():
        # The pool's nodes are really deleted. Its pods stay behind as records: the scheduler counts only
        # pods on nodes that exist, and deleting thousands would take longer than all the rest.
        rest = replace(cluster, nodes=tuple(node for node in cluster.nodes if node.pool != pool), spare=())
        pods = [found[index].pod for index in indexes]
        verdicts = engine.verdicts(rest, pods, scores=True) if rest.nodes else [None] * len(pods)
        for index, verdict in zip(indexes, verdicts, strict=True):
            fallback = Fallback(pool, verdict, scores.pick(verdict) if verdict else None)
            found[index] = replace(found[index], fallback=fallback)
    return found


def _afresh(item: Json, judge_as: str | None) -> Pod:
    if not is_dumped(item):  # the mark of a dumped pod, which a hand-made dump may lack
        item = copy(item)
        item["metadata"]["uid"] = "dumped"
    [pod] = pods_from([item], judge_as)
    return replace(pod, id=full_name(item))


def _without(pod: Pod) -> Pod:
    manifest = copy(pod.manifest)
    for key in _DETOURS.values():
        manifest["spec"].pop(key, None)
    return replace(pod, template=replace(pod.template, pod=manifest))

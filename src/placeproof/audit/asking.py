"""Asks the scheduler about a site's pods, and sets aside those whose answer would say nothing of production."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby

from placeproof import progress
from placeproof.audit import left_out
from placeproof.audit.model import NotJudged
from placeproof.engine import Engine
from placeproof.engine.inputs import Inputs
from placeproof.errors import InputError, counted
from placeproof.judge.view import View
from placeproof.model.cluster import Cluster
from placeproof.model.nodesets import NodeSet
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict

_SETS = [NodeSet("name", name) for name in ("spot", "onDemand", "accelerator")]
# What a script or a template engine fills in before the object is applied.
_UNFILLED = re.compile(
    r"\$[{(A-Z]|\{\{|\\?\"<[\w -]+>|\\u003c[\w -]+\\u003e|\"[^\"]*\b[A-Z]+_[A-Z_]+[^\"]*\""
)


def ask(engine: Engine, name: str, given: Inputs) -> tuple[View, list[NotJudged]]:
    """Return a view with a verdict for each pod that can be judged, and a record of each other pod."""
    not_judged: list[NotJudged] = []
    pods = list(given.pods)
    if pods:
        progress.say(f"asking about {counted(len(pods), 'pod')} on {name}")
    pods = [pod for pod in pods if _is_for_kube_scheduler(pod, not_judged)]
    cluster = _prepared(engine, given.cluster, pods, not_judged).at_rest
    view = View(name, cluster, pods, {}, given.gaps)
    meter = progress.Meter("asking the scheduler", len(pods))
    for _, alike in groupby(sorted(pods, key=_batch), key=_batch):
        batch = list(alike)
        _ask(engine, view, batch, not_judged)
        meter.advance(len(batch))
    return view, not_judged


def _batch(pod: Pod) -> str:
    """Pods with objects of their own are asked about together, since the cluster must be changed for them."""
    return pod.workload if pod.objects or pod.mutators else ""


def _is_for_kube_scheduler(pod: Pod, not_judged: list[NotJudged]) -> bool:
    try:
        pod.check_scheduler()
    except InputError as error:
        _record(pod, error, not_judged)
        return False
    return True


def _prepared(engine: Engine, cluster: Cluster, pods: list[Pod], not_judged: list[NotJudged]) -> Cluster:
    """Prepare a cluster. The pods that cannot even be admitted are taken out of `pods`."""
    try:
        return engine.prepare(cluster, pods, _SETS)
    except InputError:
        pods[:] = _admissible(engine, cluster, pods, not_judged)
        return engine.prepare(cluster, pods, _SETS)


def _admissible(
    engine: Engine, cluster: Cluster, pods: Sequence[Pod], not_judged: list[NotJudged]
) -> list[Pod]:
    try:
        engine.prepare(cluster, pods)
    except InputError as error:
        if len(pods) == 1:
            _record(pods[0], error, not_judged)
            return []
        half = len(pods) // 2
        return [
            pod
            for part in (pods[:half], pods[half:])
            for pod in _admissible(engine, cluster, part, not_judged)
        ]
    return list(pods)


def _ask(engine: Engine, view: View, pods: Sequence[Pod], not_judged: list[NotJudged]) -> None:
    try:
        verdicts = dict(zip((pod.id for pod in pods), engine.verdicts(view.cluster, pods), strict=True))
        # The checks say why a pod is kept off nodes.
        refused = [pod for pod in pods if not verdicts[pod.id].nodes or pod.template.kind == "DaemonSet"]
        detailed = engine.verdicts(view.cluster, refused, checks=True)
    except InputError as error:
        if len(pods) == 1:
            _record(pods[0], error, not_judged)
        else:
            half = len(pods) // 2
            _ask(engine, view, pods[:half], not_judged)
            _ask(engine, view, pods[half:], not_judged)
        return
    verdicts.update(zip((pod.id for pod in refused), detailed, strict=True))
    for pod in pods:
        excuse = _excuse(verdicts[pod.id])
        if excuse:
            not_judged.append(left_out.of_pod(pod, f"{pod.id} {excuse[0]}", excuse[1]))
        else:
            view.verdicts[pod.id] = verdicts[pod.id]


def _record(pod: Pod, error: InputError, not_judged: list[NotJudged]) -> None:
    _, cause, fix = error.problems[0]
    not_judged.append(left_out.of_pod(pod, cause, fix))


def _excuse(verdict: Verdict) -> tuple[str, str] | None:
    """Return a reason and a step, if a pod is refused only for what an audit cannot see."""
    if verdict.outcome == "rejected" and _UNFILLED.search(verdict.message):
        return f"holds a placeholder: {verdict.message}", "Fill it in, as your deployment does."
    if verdict.outcome == "gated":
        return "is held by a scheduling gate", "Audit a copy without the gate."
    if verdict.outcome != "unschedulable" or not verdict.checks:
        return None
    lasting = frozenset.intersection(*(verdict.checks[check] for check in ("taint", "affinity", "resources")))
    if not lasting:
        return None
    if lasting.isdisjoint(verdict.checks["podAffinity"]):
        return (
            "needs another pod beside it, and pods are judged one by one",
            "Test it in a policy's scenario.",
        )
    if "unbound immediate" in verdict.message or lasting.isdisjoint(verdict.checks["devices"]):
        step = "Add its StorageClass, volume or devices to the folder that you audit."
        return f"needs storage or devices that the repository does not describe: {verdict.message}", step
    return None

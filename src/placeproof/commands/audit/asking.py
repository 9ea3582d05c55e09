"""Asks the scheduler about a site's pods, and sets aside the answers that say nothing of production."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from placeproof import progress
from placeproof.data import Json, copy, mapping, place
from placeproof.discovery import left_out
from placeproof.discovery.request import NotJudged
from placeproof.engine import Engine
from placeproof.engine.inputs import Inputs
from placeproof.errors import InputError, counted
from placeproof.model import podspec, queues
from placeproof.model.cluster import Cluster
from placeproof.model.nodesets import NodeSet
from placeproof.model.objects import name_of
from placeproof.model.pod import Pod
from placeproof.model.unread import Unread
from placeproof.model.verdict import Verdict
from placeproof.rules.view import View

_SETS = [NodeSet("name", name) for name in ("spot", "onDemand", "accelerator")]
# What a script or a template engine fills in before the object is applied.
_UNFILLED = re.compile(
    r"\$[{(A-Z]|\{\{|\\?\"<[\w -]+>|\\u003c[\w -]+\\u003e|\"[^\"]*\b[A-Z]+_[A-Z_]+[^\"]*\""
)
# Without one of these, a pod that needs it is not judged, and the others are as they were.
_NEEDED_BY_NAME = ("PersistentVolume", "PersistentVolumeClaim", "ResourceClaim", "PodDisruptionBudget")
Question = Callable[[Sequence[Pod]], object]


def ask(engine: Engine, name: str, given: Inputs) -> tuple[View, list[NotJudged]]:
    """Return a view with a verdict for each pod that can be judged, and a record of each other pod."""
    not_judged: list[NotJudged] = []
    if given.pods:
        progress.say(f"asking about {counted(len(given.pods), 'pod')} on {name}")
    pods = _with_needed_objects([pod for pod in given.pods if _is_for_kube_scheduler(pod, not_judged)])
    pods = list(map(_without_unfilled_account, pods))
    cluster = given.cluster
    if not cluster.can_be_asked:
        pods = _in_batches(
            "admitting pods", lambda batch: engine.prepare(given.cluster, batch), pods, not_judged
        )
        cluster = engine.prepare(cluster, pods, _SETS)
    cluster = cluster.at_rest
    verdicts: dict[str, Verdict] = {}
    pods = _in_batches(
        "asking about pods",
        lambda batch: verdicts.update(_verdicts(engine, cluster, batch)),
        pods,
        not_judged,
    )
    for pod in pods:
        doubts = [note for note in verdicts[pod.id].notes if note.severity == "unproven"]
        foreign = [note for note in doubts if note.code == queues.OTHER_SCHEDULER]
        excuse = _excuse(verdicts[pod.id])
        not_judged += (left_out.of_unread(Unread(note=note)) for note in doubts if not foreign)
        if foreign:
            not_judged.append(left_out.of_pod(pod, foreign[0].text, foreign[0].fix))
            del verdicts[pod.id]
        elif excuse:
            not_judged.append(left_out.of_pod(pod, f"{pod.id} {excuse[0]}", excuse[1]))
            del verdicts[pod.id]
    return View(name, cluster, pods, {}, given.gaps, verdicts=verdicts), not_judged


def _is_for_kube_scheduler(pod: Pod, not_judged: list[NotJudged]) -> bool:
    try:
        pod.check_scheduler()
    except InputError as error:
        _record(pod, error, not_judged)
        return False
    return True


def _with_needed_objects(pods: Sequence[Pod]) -> list[Pod]:
    """Take a folder's volumes from the pods that use none. Waiting for a claim to bind is slow."""
    lighter: dict[int, tuple[Json, ...]] = {}
    result = []
    for pod in pods:
        is_ephemeral = any("ephemeral" in volume for volume in podspec.volumes(pod.manifest))
        if not (podspec.claim_names(pod.manifest) or pod.template.claims or is_ephemeral):
            objects = tuple(item for item in pod.objects if not item["kind"].startswith("PersistentVolume"))
            pod = replace(pod, objects=lighter.setdefault(id(pod.objects), objects))
        result.append(pod)
    return result


def _without_unfilled_account(pod: Pod) -> Pod:
    """Drop a service account's name that a script fills in, since it does not place the pod."""
    spec = mapping(pod.manifest, "spec")
    if not re.search(r"[A-Z$]", str(spec.get("serviceAccountName") or "")):
        return pod
    manifest = copy(pod.manifest)
    del manifest["spec"]["serviceAccountName"]
    return replace(pod, template=replace(pod.template, pod=manifest))


def _verdicts(engine: Engine, cluster: Cluster, pods: Sequence[Pod]) -> dict[str, Verdict]:
    verdicts = dict(zip((pod.id for pod in pods), engine.verdicts(cluster, pods), strict=True))
    # The checks say why a pod is kept off nodes.
    refused = [pod for pod in pods if not verdicts[pod.id].nodes or pod.template.kind == "DaemonSet"]
    detailed = engine.verdicts(cluster, refused, checks=True)
    return verdicts | dict(zip((pod.id for pod in refused), detailed, strict=True))


def _in_batches(what: str, question: Question, pods: Sequence[Pod], not_judged: list[NotJudged]) -> list[Pod]:
    """Put a question about some pods, and return those that it could be answered for, in their order."""
    batches: dict[object, list[Pod]] = {}
    for pod in pods:
        # Pods with objects of their own go together, since the cluster must be changed for them.
        key = (pod.workload, len(pod.objects)) if pod.objects or pod.mutators else None
        batches.setdefault(key, []).append(pod)
    meter = progress.Meter(what, len(pods))
    answered: dict[str, Pod] = {}
    for batch in batches.values():
        answered |= {pod.id: pod for pod in _answered(question, batch, not_judged)}
        meter.advance(len(batch))
    return [answered[pod.id] for pod in pods if pod.id in answered]


def _answered(question: Question, pods: list[Pod], not_judged: list[NotJudged]) -> list[Pod]:
    """Return the pods that a question is answered for. A volume that is refused costs only its own pods."""
    try:
        question(pods)
    except InputError as error:
        problem = error.problems[0]
        own = (*pods[0].objects, *pods[0].mutators)
        culprit = next((item for item in own if place(item)[:2] == problem.at[:2]), None)
        if culprit and culprit["kind"] in _NEEDED_BY_NAME:
            record = left_out.of_problem(problem, Path())
            not_judged.append(replace(record, kind=culprit["kind"], name=name_of(culprit)))
            objects = tuple(item for item in pods[0].objects if item is not culprit)
            return _answered(question, [replace(pod, objects=objects) for pod in pods], not_judged)
        if culprit or len(pods) == 1:
            for pod in pods:
                _record(pod, error, not_judged)
            return []
        half = len(pods) // 2
        return [pod for part in (pods[:half], pods[half:]) for pod in _answered(question, part, not_judged)]
    return pods


def _record(pod: Pod, error: InputError, not_judged: list[NotJudged]) -> None:
    _, cause, fix = error.problems[0]
    not_judged.append(left_out.of_pod(pod, cause, fix))


def _excuse(verdict: Verdict) -> tuple[str, str] | None:
    """Return a reason and a step, if a pod is refused only for what an audit cannot see."""
    if verdict.outcome == "rejected" and _UNFILLED.search(verdict.message):
        return (
            f"holds a placeholder: {verdict.message.partition(': a ')[0]}",
            "Fill it in, as your deployment does.",
        )
    if verdict.outcome == "rejected" and re.search(r"\.(image|containers): Required value", verdict.message):
        return "has no image, so it is taken for a template or a patch", "If it is deployed so, add an image."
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

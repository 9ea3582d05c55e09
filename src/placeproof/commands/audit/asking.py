"""Asks the scheduler about a site's pods, and sets aside the answers that say nothing of production."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from placeproof import progress
from placeproof.data import copy, mapping
from placeproof.discovery import left_out
from placeproof.engine import Engine, views
from placeproof.engine.reach import Reach
from placeproof.engine.views import View
from placeproof.engine.world import build
from placeproof.errors import counted
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.nodesets import NodeSet
from placeproof.model.pod import Contribution, Pod, pods_in
from placeproof.model.remarks import Remark, doubts_in

_SETS = [NodeSet("name", name) for name in ("spot", "onDemand", "accelerator")]
# What a script or a template engine fills in before the object is applied.
_UNFILLED = re.compile(
    r"\$[{(A-Z]|\{\{|\\?\"<[\w -]+>|\\u003c[\w -]+\\u003e|\"[^\"]*\b[A-Z]+_[A-Z_]+[^\"]*\""
)


def ask(
    engine: Engine, name: str, cluster: Cluster, contributions: Sequence[Contribution]
) -> tuple[View, list[Remark]]:
    """Return a view with each pod that can be judged, and a doubt for each other pod."""
    not_judged: list[Remark] = []
    contributions = [
        replace(own, pods=list(map(_without_unfilled_account, own.pods))) for own in contributions
    ]
    if pods := pods_in(contributions):
        progress.say(f"asking about {counted(len(pods), 'pod')} on {name}")
    world = replace(build(cluster, contributions), all_node_sets=_SETS, at_rest=True)
    view = views.of_world(engine, world, name)
    errors = view.ask(engine, list(view.by_id))
    for pod_id, error in errors.items():
        not_judged.append(left_out.of_pod(view.by_id[pod_id], error.problems[0].cause, error.problems[0].fix))
    # The checks say why a pod is kept off nodes.
    view.ask(
        engine,
        [pod.id for pod, reach in view.judged if not reach.likely or pod.template.kind == "DaemonSet"],
        checks=True,
    )
    for pod, reach in view.judged:
        doubts = doubts_in(reach.notes)
        foreign = next((doubt for doubt in doubts if doubt.code is Code.OTHER_SCHEDULER), None)
        excuse = _excuse(reach)
        if foreign:
            not_judged.append(left_out.of_pod(pod, foreign.text, foreign.fix))
        else:
            not_judged += doubts
            if not pod.template.source:  # an object's lost fields are reported with the object
                not_judged += (doubt for doubt in doubts_in(pod.notes) if doubt.code is Code.LOST_FIELD)
            not_judged += [left_out.of_pod(pod, f"{pod.id} {excuse[0]}", excuse[1])] if excuse else []
        if foreign or excuse:
            del view.reaches[pod.id]
    return view, not_judged


def _without_unfilled_account(pod: Pod) -> Pod:
    """Drop a service account's name that a script fills in, since it does not place the pod."""
    spec = mapping(pod.manifest, "spec")
    if not re.search(r"[A-Z$]", str(spec.get("serviceAccountName") or "")):
        return pod
    manifest = copy(pod.manifest)
    del manifest["spec"]["serviceAccountName"]
    return pod.with_manifest(manifest)


def _excuse(reach: Reach) -> tuple[str, str] | None:
    """Return a reason and a step, if a pod is refused only for what an audit cannot see."""
    if reach.outcome == "rejected" and _UNFILLED.search(reach.message):
        return (
            f"holds a placeholder: {reach.message.partition(': a ')[0]}",
            "Fill it in, as your deployment does.",
        )
    if reach.outcome == "rejected" and re.search(r"\.(image|containers): Required value", reach.message):
        return "has no image, so it is taken for a template or a patch", "If it is deployed so, add an image."
    if reach.outcome == "gated":
        return "is held by a scheduling gate", "Audit a copy without the gate."
    if reach.outcome != "unschedulable" or not reach.checks:
        return None
    lasting = frozenset.intersection(*(reach.checks[check] for check in ("taint", "affinity", "resources")))
    if not lasting:
        return None
    if lasting.isdisjoint(reach.checks["podAffinity"]):
        return (
            "needs another pod beside it, and pods are judged one by one",
            "Test it in a policy's scenario.",
        )
    if "unbound immediate" in reach.message or lasting.isdisjoint(reach.checks["devices"]):
        step = "Add its StorageClass, volume or devices to the folder that you audit."
        return f"needs storage or devices that the repository does not describe: {reach.message}", step
    return None

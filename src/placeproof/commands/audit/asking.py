"""Asks the scheduler about a cluster's pods, and sets aside the answers that say nothing of production."""

from __future__ import annotations

from dataclasses import replace

from placeproof import progress
from placeproof.engine import Engine, views
from placeproof.engine.reach import Reach
from placeproof.engine.views import View
from placeproof.engine.world import World
from placeproof.errors import Fix, counted
from placeproof.files import placeholders, stand_ins
from placeproof.model.codes import Code
from placeproof.model.nodesets import NodeSet
from placeproof.model.pod import Pod
from placeproof.model.remarks import Doubt, Effect, LeftOut, doubts_in

_SETS = [NodeSet("name", name) for name in ("spot", "onDemand", "accelerator")]


def ask(engine: Engine, world: World) -> tuple[View, list[Doubt]]:
    """Return a view with each pod that can be judged, and a doubt for each pod or object that cannot."""
    name = world.cluster.name
    if world.pods:
        progress.say(f"asking about {counted(len(world.pods), 'pod')} on {name}")
    view = views.of_world(engine, replace(world, all_node_sets=_SETS), name)
    not_judged = []
    for pod_id, error in view.ask(engine, list(view.by_id)).items():
        not_judged.append(_of_pod(view.by_id[pod_id], error.problems[0].cause, error.problems[0].fix))
    # The checks say why a pod is kept off nodes.
    wanted = [pod.id for pod, reach in view.judged if not reach.likely or pod.template.kind == "DaemonSet"]
    view.ask(engine, wanted, checks=True)
    for pod, reach in view.judged:
        not_judged += (doubt for doubt in doubts_in(reach.notes) if doubt.left_out)
        if not pod.template.source:  # an object's lost fields are reported with the object
            not_judged += (doubt for doubt in doubts_in(pod.notes) if doubt.code is Code.LOST_FIELD)
        if excuse := _excuse(pod, reach):
            not_judged.append(_of_pod(pod, *excuse))
            del view.reaches[pod.id]
    return view, not_judged


def _of_pod(pod: Pod, reason: str, fix: Fix) -> Doubt:
    template = pod.template
    owner = LeftOut(template.kind, template.name)
    return Doubt(Code.NOT_JUDGED, reason, template.at, fix, left_out=owner, could=Effect.ADD_PODS)


def _excuse(pod: Pod, reach: Reach) -> tuple[str, Fix] | None:
    """Return a reason and a step, if a pod is stuck only for what an audit cannot see."""
    if reach.outcome == "rejected" and (unfilled := stand_ins.behind(reach.message, pod.template)):
        doubt = placeholders.missing_values(pod.id, unfilled, pod.template.at)
        return f"{doubt.text}, and is refused as it is: {reach.message}", doubt.fix
    if reach.outcome == "rejected" and pod.template.running and reach.admitted is None:
        return f"{pod.id} runs, and cannot be made again here: {reach.message}", "Give its manifest."
    if reach.outcome == "gated":
        return f"{pod.id} is held by a scheduling gate or a queue", "Audit a copy without the gate."
    if reach.outcome != "unschedulable" or not reach.checks:
        return None
    lasting = frozenset.intersection(*(reach.checks[check] for check in ("taint", "affinity", "resources")))
    if not lasting:
        return None
    if lasting.isdisjoint(reach.checks["podAffinity"]):
        reason = f"{pod.id} needs another pod beside it, and pods are judged one by one"
        return reason, "Test it in a policy's scenario."
    if "unbound immediate" in reach.message or lasting.isdisjoint(reach.checks["devices"]):
        reason = f"{pod.id} needs storage or devices that the repository does not describe: {reach.message}"
        return reason, "Add its StorageClass, volume or devices to the folder that you audit."
    return None

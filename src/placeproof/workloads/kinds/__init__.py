"""The kinds of object that make pods.

A kind is a module here with `render(item, context) -> Rendered`, and a row in KINDS.
"""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module

from placeproof.data import Json
from placeproof.gitops.context import Context
from placeproof.model.objects import group_of
from placeproof.model.remarks import Doubt
from placeproof.model.template import Rendered
from placeproof.workloads.kinds import launchers, pod_defaults

# Each row is an API group, its kinds, and the module that renders them. A module is imported on first use.
KINDS = (
    ("", ("Pod", "ReplicationController"), "builtin"),
    ("apps", ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "builtin"),
    ("batch", ("Job", "CronJob"), "builtin"),
    # A forgotten group is for the API server to refuse.
    ("", ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob"), "builtin"),
    ("ray.io", ("RayJob", "RayCluster", "RayService", "RayCronJob"), "kuberay"),
    ("kubeflow.org", ("PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob", "MPIJob"), "training"),
    ("jobset.x-k8s.io", ("JobSet",), "jobset"),
    ("trainer.kubeflow.org", ("TrainJob",), "trainjob"),
    ("leaderworkerset.x-k8s.io", ("LeaderWorkerSet",), "leader_worker_set"),
    ("sparkoperator.k8s.io", ("SparkApplication", "ScheduledSparkApplication"), "spark"),
    ("kubernetes.dask.org", ("DaskCluster", "DaskJob", "DaskWorkerGroup"), "dask"),
    ("kubeflow.org", ("Notebook",), "notebook"),
    ("argoproj.io", ("Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow"), "argo"),
    ("serving.kserve.io", ("InferenceService",), "kserve"),
)
_MODULES = {(group, kind): module for group, kinds, module in KINDS for kind in kinds}
assert len(_MODULES) == sum(len(kinds) for _, kinds, _ in KINDS), "a kind has two rows"


def is_modelled(item: Json) -> bool:
    return (group_of(item), item["kind"]) in _MODULES


def render(item: Json, context: Context) -> Rendered | None:
    """Return the pods of an object, or None if its kind has no row."""
    module = _MODULES.get((group_of(item), item["kind"]))
    if module is None:
        users = launchers.hub_users(item, context)
        return users and _with_own_notes(users)
    rendered = _with_own_notes(import_module(f"{__name__}.{module}").render(item, context))
    for step in (launchers.with_warning, launchers.without_user_scheduler, pod_defaults.apply):
        rendered.templates = [step(template, context) for template in rendered.templates]
    return rendered


def _with_own_notes(rendered: Rendered) -> Rendered:
    """Move what is unproven to the object's pods, so that those of other objects stay provable."""
    own_notes = [
        note
        for note in rendered.notes
        if isinstance(note, Doubt) and not note.left_out and rendered.templates
    ]
    rendered.notes = [note for note in rendered.notes if note not in own_notes]
    rendered.templates = [
        replace(template, notes=(*template.notes, *own_notes)) for template in rendered.templates
    ]
    return rendered

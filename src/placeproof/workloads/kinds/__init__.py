"""The kinds of object that make pods.

A kind is a module here with `render(item, context) -> Rendered`, and a row in KINDS.
It writes its remarks to `context.account`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

from placeproof.data import Json
from placeproof.gitops.context import Context
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.objects import group_of
from placeproof.model.remarks import Effect, doubts_in
from placeproof.model.template import Rendered
from placeproof.model.unread import not_judged
from placeproof.workloads.kinds import custom, launchers, pod_defaults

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
    """Return the pods of an object, or None if nothing says that it has any."""
    return accounted(context, lambda: _render(item, context), item)


def _render(item: Json, context: Context) -> Rendered | None:
    module = _MODULES.get((group_of(item), item["kind"]))
    if module is None and (users := launchers.hub_users(item, context)):
        return users
    context.account.draws_on(item)
    if module is None:
        return custom.render(item, context)
    rendered: Rendered = import_module(f"{__name__}.{module}").render(item, context)
    for step in (launchers.with_doubt, launchers.without_user_scheduler, pod_defaults.apply):
        rendered.templates = [step(template, context) for template in rendered.templates]
    return rendered


def accounted(
    context: Context, make: Callable[[], Rendered | None], item: Json | None = None
) -> Rendered | None:
    """Run a renderer with an account of its own, and check that it dropped no placement field.

    Its doubts go to its own pods, so that those of other objects stay provable.
    """
    outer = context.account
    context.account = account = Account()
    try:
        rendered = make()
    finally:
        context.account = outer
    if rendered is None or (not rendered.templates and doubts_in(account)):
        outer.add(*account)
        return rendered
    account.settle([template.pod for template in rendered.templates])
    own = [doubt for doubt in doubts_in(account) if not doubt.left_out]
    for doubt in own:
        # The field may belong to a pod that nothing here knows of.
        if item and doubt.code is Code.LOST_FIELD and Effect.ADD_PODS in doubt.could:
            outer.add(not_judged(item, replace(doubt, could=Effect.ADD_PODS)))
    outer.add(*(remark for remark in account if remark not in own))
    if own:
        rendered.templates = [replace(each, notes=(*each.notes, *own)) for each in rendered.templates]
    return rendered

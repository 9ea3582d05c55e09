"""Pods that start others which no manifest holds: a Flyte's tasks, a hub's users, and Spark's own."""

from __future__ import annotations

import re
from dataclasses import replace
from importlib import import_module

from placeproof.data import Json, copy, dig, leaves, mapping, maps
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.remarks import Effect, Remark, assumed
from placeproof.model.template import Rendered, Template

_HUB_RELEASE = "placeproof.workloads.platforms.jupyterhub.release"  # it is imported on first use
# These match a container's image, command and arguments.
_FLYTE = re.compile(
    r"flytepropeller|flyte-binary|unionoperator.* (leaseworker|executor|executorv2|propeller)\b"
)
_SPARK = re.compile(r"spark-(submit|shell|sql)\b.*k8s://", re.DOTALL)
_HUB = re.compile(r"jupyterhub/k8s-hub|jupyterhub --config")


def hub_users(item: Json, context: Context) -> Rendered | None:
    """Return the pods of a hub's users, if the object is the Secret that holds the hub's values."""
    if not _may_hold_values(item):
        return None
    rendered: Rendered | None = import_module(_HUB_RELEASE).render(item, context)
    return rendered


def with_doubt(template: Template, context: Context) -> Template:
    """Return the template, with a doubt if its pod starts others that are not judged."""
    note = _unjudged(template, context)
    return replace(template, notes=(*template.notes, note)) if note else template


def without_user_scheduler(template: Template, context: Context) -> Template:
    """Give a hub's placeholder pod to kube-scheduler, which is what the hub's user scheduler runs."""
    name = dig(template.pod, "spec", "schedulerName")
    if not str(name).endswith("user-scheduler"):
        return template
    release = import_module(_HUB_RELEASE)
    if name not in [release.plain_scheduler(secret, context) for secret in _candidates(context)]:
        return template
    context.account.gives_way(template.pod["spec"], "schedulerName")
    pod = copy(template.pod)
    del pod["spec"]["schedulerName"]
    return replace(template, pod=pod)


def _unjudged(template: Template, context: Context) -> Remark | None:
    programs = "\n".join(map(_program, maps(template.pod, "spec", "containers")))
    if _SPARK.search(programs):
        cause = f"the {template.kind} {template.name!r} has Spark start pods, and those are not judged"
        fix = "Give a dump of those pods, and ignore this."
        return assumed(Code.UNJUDGED_PODS, cause, template.at, fix, could=Effect.ADD_PODS)
    if template.kind != "Deployment":
        return None
    # Flyte's webhook runs from the same image, and starts no pod.
    if _FLYTE.search(programs) and " webhook" not in programs and not _policy_has("flyte", context):
        cause = f"the Deployment {template.name!r} starts Flyte's task pods, and those are not judged"
        fix = "Add a workload for them: tasks: {flyte: {version: …, values: [the chart's values]}}"
        return assumed(Code.UNJUDGED_PODS, cause, template.at, fix, could=Effect.ADD_PODS)
    if _HUB.search(programs) and not (_policy_has("jupyterhub", context) or _has_hub_values(context)):
        cause = f"the Deployment {template.name!r} starts the pods of a hub's users, and those are not judged"
        fix = "Add a workload for them: users: {jupyterhub: {values: [the chart's values]}}"
        return assumed(Code.UNJUDGED_PODS, cause, template.at, fix, could=Effect.ADD_PODS)
    return None


def _program(container: Json) -> str:
    parts = [container.get(key) for key in ("image", "command", "args")]
    return " ".join(str(parent[key]) for _, parent, key in leaves(parts))


def _policy_has(source: str, context: Context) -> bool:
    policy = context.setting.policy
    workloads = mapping(policy.raw if policy else {}, "workloads")
    parts = list(workloads.values())
    for workload in workloads.values():
        for axis in mapping(workload, "matrix").values():
            parts += mapping(axis).values()
    return any(source in mapping(part) for part in parts)


def _may_hold_values(item: Json) -> bool:
    return item["kind"] == "Secret" and dig(item, "data", "values.yaml") is not None


def _candidates(context: Context) -> list[Json]:
    return list(filter(_may_hold_values, context.all_of("", "Secret")))


def _has_hub_values(context: Context) -> bool:
    return any(import_module(_HUB_RELEASE).values_in(secret) for secret in _candidates(context))

"""Pods as Kubernetes' own controllers make them."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import Json, copy, mapping, maps, place
from placeproof.errors import Location
from placeproof.model.objects import is_dumped, name_of, namespace_of
from placeproof.model.replicas import most_replicas, service_selector
from placeproof.model.template import Rendered, Template, child, count, items, pod_from
from placeproof.render.context import Context

_DAEMON_TOLERATES = {
    "not-ready": "NoExecute",
    "unreachable": "NoExecute",
    "disk-pressure": "NoSchedule",
    "memory-pressure": "NoSchedule",
    "pid-pressure": "NoSchedule",
    "unschedulable": "NoSchedule",
}
# Filled in by the cluster that a pod was dumped from; admission refuses them or would disagree.
_SET_BY_CLUSTER = ("nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers")


def render(item: Json, context: Context) -> Rendered:
    [template] = templates(item)
    autoscalers = [
        *context.all_of("autoscaling", "HorizontalPodAutoscaler"),
        *context.all_of("keda.sh", "ScaledObject"),
    ]
    template = replace(
        template,
        most_replicas=most_replicas(item, autoscalers),
        service_selector=service_selector(template.pod, context.all_of("", "Service")),
    )
    return Rendered([template])


def templates(item: Json) -> list[Template]:
    kind, name = item["kind"], name_of(item)
    if kind == "Pod":
        return [Template(pod=_bare_pod(item), kind=kind, name=name, at=place(item))]
    spec = mapping(item, "spec", "jobTemplate", "spec") if kind == "CronJob" else mapping(item, "spec")
    pod = pod_from(spec.get("template"), item, place(spec, "template") if spec else place(item))
    # A count that the API server will refuse is its to report, through the owner.
    key = "parallelism" if kind in ("Job", "CronJob") else "replicas"
    replicas = count(spec, key, 1) if type(spec.get(key)) is int and spec[key] >= 0 else 1
    if type(spec.get("completions")) is int:
        replicas = max(0, min(replicas, spec["completions"]))
    for label, value in _controller_labels(kind, name, spec).items():
        child(pod["metadata"], "labels").setdefault(label, value)
    if kind == "DaemonSet":
        _add_daemon_tolerations(pod["spec"])
    claims = tuple(maps(spec, "volumeClaimTemplates"))
    return [
        Template(pod=pod, kind=kind, name=name, replicas=replicas, at=place(item), owner=item, claims=claims)
    ]


def _bare_pod(item: Json) -> Json:
    pod = copy(item)
    pod.pop("status", None)
    child(pod, "metadata").update(name=name_of(item), namespace=namespace_of(item))
    if is_dumped(item):
        for key in _SET_BY_CLUSTER:
            child(pod, "spec").pop(key, None)
    return pod


def _controller_labels(kind: str, name: str, spec: Json) -> dict[str, str]:
    """Pod affinity and spread can select on these."""
    if kind == "Deployment":
        return {"pod-template-hash": "placeproof"}
    if kind in ("Job", "CronJob") and not spec.get("manualSelector"):
        return {"job-name": name, "batch.kubernetes.io/job-name": name}
    return {"controller-revision-hash": "placeproof"} if kind in ("StatefulSet", "DaemonSet") else {}


def _add_daemon_tolerations(spec: Json) -> None:
    wanted = _DAEMON_TOLERATES | ({"network-unavailable": "NoSchedule"} if spec.get("hostNetwork") else {})
    tolerations = items(spec, "tolerations")
    for name, effect in wanted.items():
        added = {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": effect}
        # The controller overwrites a matching toleration, and so drops its tolerationSeconds.
        tolerations[:] = [own for own in tolerations if any(own.get(key) != added[key] for key in added)]
        tolerations.append(copy(added, at=Location(note="DaemonSet controller")))

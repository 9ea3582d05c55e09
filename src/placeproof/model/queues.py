"""Pods that are meant for another scheduler, or wait in a queue that may change them."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import Json, copy, dig, mapping
from placeproof.model.template import Template

_DEFAULT = "default-scheduler"
# Labels and annotations whose value names a queue.
_QUEUE_KEYS = {
    "kueue.x-k8s.io/queue-name": "Kueue",
    "volcano.sh/queue-name": "Volcano",
    "scheduling.volcano.sh/queue-name": "Volcano",
    "yunikorn.apache.org/queue": "YuniKorn",
    "kai.scheduler/queue": "KAI",
    "runai/queue": "KAI",
}
# Any other label, annotation or scheduling gate that starts so belongs to that system.
_PREFIXES = {
    "kueue.x-k8s.io/": "Kueue",
    "volcano.sh/": "Volcano",
    "scheduling.volcano.sh/": "Volcano",
    "scheduling.k8s.io/group-name": "Volcano",
    "yunikorn.apache.org/": "YuniKorn",
    "kai.scheduler/": "KAI",
    "scheduling.x-k8s.io/pod-group": "the coscheduling plugin",
    "ray.io/gang-scheduling-enabled": "KubeRay's batch scheduler",
}
_OPT_OUT = "yunikorn.apache.org/ignore-application"


def foreign_scheduler(template: Template) -> str | None:
    """What places this pod, as a phrase, unless kube-scheduler does so alone."""
    spec = mapping(template.pod, "spec")
    # A name that is not text is for the API server to refuse.
    if isinstance(name := spec.get("schedulerName"), str) and name not in ("", _DEFAULT):
        return f"the scheduler {name!r}"
    gates = (f"{system} (by the gate {gate})" for gate in _gates(spec) if (system := _system(gate)))
    return _marked(template.pod) or template.queue or next(gates, None)


def queue_of(owner: Json) -> str | None:
    """The same phrase, from the marks on an object that makes pods."""
    if marked := _marked(owner) or _marked(mapping(owner, "spec", "jobTemplate")):
        return marked
    if queue := dig(owner, "spec", "runPolicy", "schedulingPolicy", "queue"):
        return f"the Volcano queue {queue!r}"
    if "kueue" in str(dig(owner, "spec", "managedBy") or dig(owner, "spec", "runPolicy", "managedBy")):
        return "Kueue (by managedBy)"
    if str(owner.get("apiVersion")).startswith("batch.volcano.sh/"):
        return "the scheduler 'volcano'"
    name = dig(owner, "spec", "schedulerName")
    return f"the scheduler {name!r}" if name and name != _DEFAULT else None


def owned_by(owner: Json, templates: list[Template]) -> list[Template]:
    """The templates, with their owner's marks."""
    queue = queue_of(owner)
    return [replace(each, queue=each.queue or queue) for each in templates] if queue else templates


def as_default_scheduler(pod: Json) -> Json:
    """A copy for `judgeAs`: kube-scheduler's own, and not held back by those systems' gates."""
    result = copy(pod)
    spec = mapping(result, "spec")
    if isinstance(spec.get("schedulerName"), str):
        del spec["schedulerName"]
    if any(map(_system, _gates(spec))):
        pairs = zip(spec["schedulingGates"], _gates(spec), strict=True)
        if kept := [gate for gate, name in pairs if not _system(name)]:
            spec["schedulingGates"] = kept
        else:
            del spec["schedulingGates"]
    return result


def _marked(item: Json) -> str | None:
    marks = mapping(item, "metadata", "annotations") | mapping(item, "metadata", "labels")
    for key, system in _QUEUE_KEYS.items():
        if marks.get(key):
            return f"the {system} queue {marks[key]!r}"
    if (name := marks.get("ray.io/scheduler-name")) and name != _DEFAULT:
        return f"the scheduler {name!r}"
    if "applicationId" in marks and "queue" in marks:  # YuniKorn's older, unprefixed labels
        return f"the YuniKorn queue {marks['queue']!r}"
    return next((f"{_system(key)} (by {key})" for key in marks if key != _OPT_OUT and _system(key)), None)


def _system(key: str) -> str | None:
    return next((system for prefix, system in _PREFIXES.items() if key.startswith(prefix)), None)


def _gates(spec: Json) -> list[str]:
    gates = spec.get("schedulingGates")
    return [str(dig(gate, "name")) for gate in gates] if isinstance(gates, list) else []

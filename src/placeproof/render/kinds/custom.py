"""Kinds that have no renderer: read through `templatePaths`, skipped, or refused."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from placeproof.data import Json, Map, dig, fingerprint, place
from placeproof.errors import Location, input_error
from placeproof.model.objects import group_of, name_of
from placeproof.model.template import Template, pod_from

# Their controllers build pods from fields of their own, so even a template in one is not the pod.
_HIDDEN_PODS = {
    "trainer.kubeflow.org": ("TrainJob",),
    "sparkoperator.k8s.io": ("SparkApplication", "ScheduledSparkApplication", "SparkConnect"),
    "spark.apache.org": ("SparkApplication", "SparkCluster"),
    "argoproj.io": ("Workflow", "CronWorkflow"),
    "serving.kserve.io": ("InferenceService", "LLMInferenceService"),
    "flink.apache.org": ("FlinkDeployment",),
    "tekton.dev": ("PipelineRun", "TaskRun"),
}
_PLACEMENT = re.compile("toleration|nodeSelector|affinity|schedulerName|nodeName|topologySpread", re.I)
_DUMP = "Give a dump of the real pods instead (kubectl get pod NAME -o yaml), and leave this object out."


def refuse_unmodelled(item: Json) -> None:
    """Skipping one of these would hide a pod, or a change to one."""
    kind, group = item["kind"], group_of(item)
    if kind in _HIDDEN_PODS.get(group, ()):
        raise input_error(
            place(item, "kind"), f"the kind {kind} makes pods in a way that is not modelled", _DUMP
        )
    if kind.startswith("MutatingAdmissionPolicy") or _mutates_placement(item):
        raise input_error(
            place(item, "kind"), f"this {kind} can change where pods go, and is not applied", _DUMP
        )


def _mutates_placement(item: Json) -> bool:
    group, spec = group_of(item), fingerprint(item.get("spec"))
    kyverno = group.endswith("kyverno.io") and ('"mutate"' in spec or '"mutations"' in spec)
    return (kyverno or group == "mutations.gatekeeper.sh") and _PLACEMENT.search(spec) is not None


def templates(item: Json, paths: Mapping[str, str]) -> list[Template]:
    """The pods at those of the paths that this object has. It may hold no other."""
    found, named = [], set()
    for role, path in paths.items():
        parent, value = _follow(item, path)
        if value is None:
            continue
        at = place(value) if any(place(value)) else place(item)
        template = Map({"spec": value}, at) if dig(value, "containers") is not None else value
        pod = pod_from(template, item, at, suffix="" if role == "main" else role)
        named.add(id(template["spec"]))
        replicas = parent["replicas"] if type(dig(parent, "replicas")) is int else 1
        name = name_of(item)
        found.append(
            Template(pod=pod, kind=item["kind"], name=name, role=role, replicas=max(replicas, 0), at=at)
        )
    if missed := [(steps, spec) for steps, spec in _pod_specs(item, ()) if id(spec) not in named]:
        raise _not_named(item, missed[0][0], place(missed[0][1], "containers"), partly=bool(found))
    return found


def _follow(item: Json, path: str) -> tuple[Any, Any]:
    """The value at a dotted path, and its parent. An item of a list goes by its index or its name."""
    parent: Any = None
    value: Any = item
    for step in re.findall(r"[^.\[\]]+", path):
        parent = value
        if isinstance(parent, list):
            matches = (each for index, each in enumerate(parent) if step in (str(index), dig(each, "name")))
            value = next(matches, None)
        else:
            value = dig(parent, step)
    return parent, value


def _pod_specs(value: Any, steps: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Json]]:
    if isinstance(dig(value, "containers"), list):
        yield steps, value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            # A controller's copy of its template in `status` makes no pod.
            if steps or key != "status":
                yield from _pod_specs(inner, (*steps, str(key)))


def _not_named(item: Json, steps: tuple[str, ...], at: Location, *, partly: bool) -> Exception:
    path = ".".join(steps[:-1] if steps[1:] and steps[-1] == "spec" else steps)
    subject = f"the kind {item['kind']} ({item['apiVersion']})"
    if partly:
        cause = f"{subject} holds another pod template, which templatePaths does not name"
        return input_error(at, cause, f"Add a role for {path}.")
    fix = f"Check its kind and apiVersion, or add this to its workload: templatePaths: {{main: {path}}}"
    return input_error(at, f"{subject} holds a pod template, and is not modelled", fix)

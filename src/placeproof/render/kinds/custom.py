"""Kinds that have no renderer of their own, read through a workload's `templatePaths`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from placeproof.data import Json, Map, dig, place
from placeproof.errors import Location, Problems
from placeproof.model.classify import Role, classify
from placeproof.model.notes import Note, unproven
from placeproof.model.objects import group_of, name_of
from placeproof.model.template import Rendered, Template, pod_from
from placeproof.model.unread import not_judged
from placeproof.render import kinds
from placeproof.render.context import Context
from placeproof.render.kinds import named_roles

# Their controllers build pods from fields of their own, so even a template in one is not the pod.
_BUILD_PODS = {
    ("sparkoperator.k8s.io", "SparkConnect"),
    *(("spark.apache.org", kind) for kind in ("SparkApplication", "SparkCluster")),
    ("serving.kserve.io", "LLMInferenceService"),
    ("flink.apache.org", "FlinkDeployment"),
    *(("tekton.dev", kind) for kind in ("PipelineRun", "TaskRun")),
}


def render(item: Json, context: Context) -> Rendered | None:
    """Return an object's pods at the workload's `templatePaths`, or None if it holds no pod."""
    if (group_of(item), item["kind"]) in _BUILD_PODS:
        return None
    found, unnamed = _templates(item, context.variant.spec.template_paths)
    if not unnamed:
        return Rendered(found) if found else None
    steps, spec = unnamed[0]
    if not found and classify(item) not in (Role.UNKNOWN, Role.MAKES_PODS):
        return None
    note = _not_named(item, steps, place(spec, "containers"), partly=bool(found))
    return Rendered(found, unread=[not_judged(item, note)])


def check_paths_are_used(items: Sequence[Json], context: Context) -> None:
    problems = Problems()
    for role, path in context.variant.spec.template_paths.items():
        if all(_takes_no_paths(item) or _follow(item, path)[1] is None for item in items):
            cause = f"templatePaths: no custom resource of this workload has {path!r}"
            fix = (
                "Write the keys that lead to a pod template, as in spec.template. A modelled kind needs none."
            )
            problems.add(place(context.variant.spec.raw.get("templatePaths"), role), cause, fix)
    problems.check()


def _takes_no_paths(item: Json) -> bool:
    return kinds.is_modelled(item) and item["kind"] not in named_roles.KINDS


def _templates(
    item: Json, paths: Mapping[str, str]
) -> tuple[list[Template], list[tuple[tuple[str, ...], Json]]]:
    """Return the pods at the paths, and the pod specs that no path names."""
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
    return found, [(steps, spec) for steps, spec in _pod_specs(item, ()) if id(spec) not in named]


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


def _not_named(item: Json, steps: tuple[str, ...], at: Location, *, partly: bool) -> Note:
    path = ".".join(steps[:-1] if steps[1:] and steps[-1] == "spec" else steps)
    subject = f"the kind {item['kind']} ({item['apiVersion']})"
    if partly:
        cause = f"{subject} holds another pod template, which templatePaths does not name"
        return unproven("unread-object", cause, at, f"Add a role for {path}.")
    fix = f"Check its kind and apiVersion, or add this to its workload: templatePaths: {{main: {path}}}"
    return unproven("unread-object", f"{subject} holds a pod template, and is not modelled", at, fix)

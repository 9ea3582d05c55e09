"""Pods as Flyte and Union build them from their Helm values."""

from __future__ import annotations

from placeproof.data import Json, copy, mapping, maps, merge
from placeproof.read import objects
from placeproof.read.workloads import Variant
from placeproof.render import kuberay
from placeproof.render.pod import Rendered, Template, pod_from


def render(variant: Variant) -> Rendered:
    source = variant.spec.raw["flyte"]
    values: Json = {}
    for each in objects.inputs(source, "values"):
        values = merge(values, each)
    config, task = mapping(values, "config", "k8s", "plugins", "k8s"), mapping(source, "task")
    names = {"cpu": "cpu", "memory": "memory", "gpu": "nvidia.com/gpu"}
    sizes = {name: str(task[key]) for key, name in names.items() if key in task}
    container = {"name": "primary", "image": "flyte", "resources": {"requests": sizes, "limits": sizes}}
    tolerations = [t for each in maps(config, "resource-tolerations") for n in sizes for t in maps(each, n)]
    tolerations = copy(tolerations, note="resource-tolerations")
    if variant.spec.interruptible:
        tolerations += copy(maps(config, "interruptible-tolerations"), note="interruptible-tolerations")
    defaults = copy(maps(config, "default-tolerations"), note="default-tolerations")
    spec: Json = {"containers": [container], "tolerations": tolerations + defaults}
    key = f"{'' if variant.spec.interruptible else 'non-'}interruptible-node-selector-requirement"
    if config.get(key):
        terms = copy([{"matchExpressions": [config[key]]}], at=config[key].at, note=key)
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        spec["affinity"] = {"nodeAffinity": required}
    owner = {"kind": "RayJob" if "ray" in task else "Pod", "metadata": {"name": variant.workload}}
    if "ray" not in task:
        pod = pod_from(copy({"spec": spec}, at=variant.at), owner, variant.at)
        return Rendered([Template(pod=pod, kind="Pod", name=variant.workload, at=variant.at)])
    groups = [
        {"groupName": name, "replicas": (group or {}).get("replicas", 1), "template": {"spec": spec}}
        for name, group in mapping(task, "ray", "workers").items()
    ]
    submitter = {"containers": [kuberay.submitter_container("flyte")], "tolerations": defaults}
    job = {
        "rayClusterSpec": {"headGroupSpec": {"template": {"spec": spec}}, "workerGroupSpecs": groups},
        "submitterPodTemplate": {"spec": submitter},
    }
    return Rendered(kuberay.templates(copy(owner | {"spec": job}, at=variant.at)))

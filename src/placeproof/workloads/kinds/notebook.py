"""The pod of a Kubeflow Notebook, with the PodDefaults that select it."""

from __future__ import annotations

from placeproof.data import Json, Map, copy, place
from placeproof.errors import Location
from placeproof.gitops.context import Context
from placeproof.model.objects import name_of
from placeproof.model.template import Rendered, Template, pod_from
from placeproof.workloads.kinds import fields
from placeproof.workloads.kinds.paths import role_at

_CONTROLLER = Location(note="notebook controller")


def render(item: Json, context: Context) -> Rendered:
    context.account.advice = "Move it to spec.template.spec."
    name = name_of(item)
    spec = fields.required(item, "spec")
    template = fields.required(spec, "template")
    at = place(spec, "template")
    # The template's own metadata is dropped: the pod gets the Notebook's.
    pod = pod_from(Map({"spec": template.get("spec")}, at), item, at)
    fields.add_metadata(pod, "labels", {"statefulset": name, "notebook-name": name})
    fields.add_metadata(pod, "labels", fields.map_at(item, "metadata", "labels"))
    annotations = fields.map_at(item, "metadata", "annotations")
    for key in annotations:
        if "kubectl" not in key and "notebook" not in key:
            fields.add_metadata(pod, "annotations", {key: annotations[key]})
    if pod["spec"].get("securityContext") is None:
        pod["spec"]["securityContext"] = copy({"fsGroup": 100}, at=_CONTROLLER)
    for container in fields.maps_at(pod["spec"], "containers")[:1]:
        if container.get("ports") is None:
            container["ports"] = copy([{"name": "notebook-port", "containerPort": 8888}], at=_CONTROLLER)
    notebook = Template(
        pod=pod,
        kind=item["kind"],
        name=name,
        role=role_at("spec.template", "main", context),
        replicas=0 if "kubeflow-resource-stopped" in annotations else 1,
        at=place(item),
    )
    return Rendered([notebook])

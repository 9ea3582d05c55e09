"""The objects that a `resource` template creates. They may have pods of their own."""

from __future__ import annotations

from placeproof.data import Json, dig, place
from placeproof.errors import InputError
from placeproof.model.classify import Role, classify
from placeproof.model.objects import namespace_of, pod_template_in
from placeproof.model.placement import POD_FIELDS, holds_placement
from placeproof.model.shapes import child
from placeproof.workloads.kinds import fields
from placeproof.workloads.kinds.argo import variables
from placeproof.workloads.kinds.argo.calls import TemplateCall
from placeproof.workloads.kinds.argo.workflow import Workflow


def pod_makers(run: Workflow, call: TemplateCall) -> list[Json]:
    """Return the template's object if that makes pods. What cannot be known gets a note."""
    resource = fields.map_at(call.template, "resource")
    action = variables.fill_text(fields.text_at(resource, "action"), call.variables)
    if action in ("get", "delete"):
        return []
    at = place(resource, "manifest")
    subject = f"the object that {call.name!r} creates"
    if resource.get("manifestFrom"):
        run.ledger.add(variables.unknown(subject, place(resource, "manifestFrom")))
        return []
    text = variables.fill_text(fields.text_at(resource, "manifest"), call.variables)
    if action == "patch":
        if any(key in text for key in POD_FIELDS):
            run.ledger.add(fields.not_modelled(f"{call.name!r} patches another object's placement", at))
        return []
    try:
        item = variables.parse_map(text, at, "manifest")
    except InputError:
        if variables.UNKNOWN not in text:
            raise
        item = {}
    if not isinstance(item.get("kind"), str) or variables.UNKNOWN in item["kind"]:
        run.ledger.add(variables.unknown(subject, at))
        return []
    item.setdefault("apiVersion", "v1")
    if not _may_make_pods(item):
        return []
    if dig(item, "metadata", "namespace") in (None, variables.UNKNOWN):
        child(item, "metadata")["namespace"] = namespace_of(run.item)
    return [item]


def _may_make_pods(item: Json) -> bool:
    role = classify(item)
    if role is Role.UNKNOWN:
        return pod_template_in(item) is not None or holds_placement(item) or "items" in item
    return role in (Role.MAKES_PODS, Role.EXPANDS)

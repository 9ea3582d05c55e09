"""The policies and queues that a snapshot holds. They are programs, so their specs are kept whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from placeproof.data import Json, dig, mapping, maps
from placeproof.model import mutator_kinds
from placeproof.model.allow import each, fields, pairs, scalars, selector
from placeproof.model.objects import Kind, group_of, name_of, namespace_of

_SERVER = "admissionregistration.k8s.io"
_WEBHOOKS = "MutatingWebhookConfiguration"
_NAMESPACED = ("Policy", "PolicyException", "LocalQueue", "Config")
_PLURALS = {
    "Assign": "assign",
    "AssignMetadata": "assignmetadata",
    "ModifySet": "modifyset",
    "AssignImage": "assignimage",
    "WorkloadPriorityClass": "workloadpriorityclasses",
}
# A rule that calls out is never run, and these are where its credentials would be.
_CALL_SECRETS = ("service", "data", "imageRegistryCredentials")
_ANNOTATIONS = fields("pod-policies.kyverno.io/autogen-controllers")
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_rules = each(fields(apiGroups=scalars, operations=scalars, resources=scalars))
_webhook = fields(
    "name",
    "reinvocationPolicy",
    namespaceSelector=selector,
    objectSelector=selector,
    matchConditions=each(fields("name", "expression")),
    rules=_rules,
)


def _kind(group: str, name: str) -> Kind:
    plural = _PLURALS.get(name) or f"{name.lower()}s".replace("ys", "ies")
    return Kind(group, plural, name in _NAMESPACED or name.startswith("Namespaced"))


_NAMES = {
    **{
        group: names
        for group, names in mutator_kinds.APPLIED.items()
        if group not in ("", "config.kueue.x-k8s.io")
    },
    _SERVER: (
        *mutator_kinds.APPLIED[_SERVER],
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
        _WEBHOOKS,
    ),
}
# By group and kind, in the order of the file.
KINDS = {(group, name): _kind(group, name) for group, names in _NAMES.items() for name in names}


def key_of(item: Json) -> tuple[str, str]:
    return group_of(item), item["kind"]


def scrubbed(item: Json) -> Json | None:
    """Return a policy or a queue without what its cluster wrote on it, or None if it is left out."""
    metadata: Json = {"name": name_of(item)}
    if KINDS[key_of(item)].namespaced:
        metadata["namespace"] = namespace_of(item)
    head = {"apiVersion": item["apiVersion"], "kind": item["kind"], "metadata": metadata}
    if item["kind"] == _WEBHOOKS:
        return _webhooks(item, head)
    if _is_left_out(item):
        return None
    annotations = _ANNOTATIONS(dig(item, "metadata", "annotations"))
    if item["kind"] == "ValidatingAdmissionPolicy" and dig(item, "spec", "paramKind"):
        annotations = {mutator_kinds.LISTED: "true"}
    priority = {
        key: value for key, value in (pairs(dig(item, "metadata", "labels")) or {}).items() if "polex" in key
    }
    metadata |= {key: value for key, value in (("annotations", annotations), ("labels", priority)) if value}
    if item["kind"] == "WorkloadPriorityClass":
        return {**head, **fields("value")(item)}
    return {**head, "spec": _without_credentials(mapping(item, "spec"))}


def config_map(item: Json) -> Json:
    """Return all of a ConfigMap that a policy can be expected to read."""
    metadata: Json = {"name": name_of(item), "namespace": namespace_of(item)}
    for key in ("labels", "annotations"):
        marks = pairs(dig(item, "metadata", key)) or {}
        marks.pop(_LAST_APPLIED, None)
        if marks:
            metadata[key] = marks
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": metadata,
        "data": pairs(item.get("data")) or {},
    }


def warnings(items: Iterable[Json]) -> Iterator[str]:
    """Yield a warning for each saved object that could change pods, and that cannot be applied."""
    saved = (item for item in items if item["kind"] == _WEBHOOKS or group_of(item) != _SERVER)
    for record in mutator_kinds.unapplied([item for item in saved if key_of(item) in KINDS]):
        yield record.text


def _is_left_out(item: Json) -> bool:
    # Kyverno writes the server's own policies for some of its own, and those are saved already.
    if (
        dig(item, "metadata", "labels", "app.kubernetes.io/managed-by") == "kyverno"
        and group_of(item) == _SERVER
    ):
        return True
    if item["kind"] != "ValidatingAdmissionPolicy":
        return False
    rules = maps(item, "spec", "matchConstraints", "resourceRules")
    return not any(map(mutator_kinds.covers_workloads, rules))


def _webhooks(item: Json, head: Json) -> Json | None:
    """Keep only the names of the webhooks that see pods, and which pods those are."""
    names = mutator_kinds.webhooks_on_pods(item)
    if not names:
        return None
    chosen = (webhook for webhook in maps(item, "webhooks") if webhook.get("name") in names)
    return {
        **head,
        "webhooks": [_webhook(webhook) for webhook in chosen],
    }


def _without_credentials(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [_without_credentials(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    hidden = _CALL_SECRETS if key in ("apiCall", "imageRegistry") else ()
    return {name: _without_credentials(inner, name) for name, inner in value.items() if name not in hidden}

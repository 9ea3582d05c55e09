"""Turns the blocks of a resource such as kubernetes_deployment into the object that it creates.

The provider's names follow the API's, so Kubernetes' own client says what each field is called and holds.
"""

from __future__ import annotations

import re
from typing import Any

from placeproof.data import Json, Map, Seq, place
from placeproof.files.unknown import Unknown
from placeproof.model.api_types import LIST, as_text, as_texts

# By a resource's type, without its start and its version.
_KINDS = {
    "pod": "v1 Pod",
    "replication_controller": "v1 ReplicationController",
    "deployment": "apps/v1 Deployment",
    "stateful_set": "apps/v1 StatefulSet",
    "daemon_set": "apps/v1 DaemonSet",
    "daemonset": "apps/v1 DaemonSet",
    "job": "batch/v1 Job",
    "cron_job": "batch/v1 CronJob",
    "config_map": "v1 ConfigMap",
    "namespace": "v1 Namespace",
    "limit_range": "v1 LimitRange",
    "resource_quota": "v1 ResourceQuota",
    "persistent_volume": "v1 PersistentVolume",
    "persistent_volume_claim": "v1 PersistentVolumeClaim",
    "pod_disruption_budget": "policy/v1 PodDisruptionBudget",
    "priority_class": "scheduling.k8s.io/v1 PriorityClass",
    "runtime_class": "node.k8s.io/v1 RuntimeClass",
    "storage_class": "storage.k8s.io/v1 StorageClass",
    "csi_driver": "storage.k8s.io/v1 CSIDriver",
    "mutating_webhook_configuration": "admissionregistration.k8s.io/v1 MutatingWebhookConfiguration",
    "validating_admission_policy": "admissionregistration.k8s.io/v1 ValidatingAdmissionPolicy",
}
# The provider's own names, where they are not the API's or the singular of it.
_RENAMED = {
    "strategy": "update_strategy",
    "storage_provisioner": "provisioner",
    "local_object_reference": "secret_ref",
    "data_disk_uri": "disk_uri",
    "endpoints_name": "endpoints",
    "ceph_monitors": "monitors",
    "rados_user": "user",
    "rbd_image": "image",
    "rbd_pool": "pool",
}
_ONLY_OF_THE_PROVIDER = re.compile(r"wait_.*|id|timeouts|target_state|generation|resource_version|uid")
_DEFAULTS: dict[str, Json] = {
    "V1TopologySpreadConstraint": {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"},
    "V1ObjectFieldSelector": {"apiVersion": "v1"},
}
# A pod is placed alike without these, and a placeholder cannot stand for a list.
_CAN_BE_LEFT_OUT = ("env", "envFrom", "args", "command", "volumeMounts", "imagePullSecrets")
# In a plan, any other number that is 0 is one that was not set.
_MAY_BE_ZERO = ("replicas", "parallelism", "value", "tolerationSeconds", "maxUnavailable", "minAvailable")
# A plan shows these as unknown if they are not set.
COMPUTED = frozenset(
    {
        *("completion_mode", "default_request", "hostname", "image_pull_policy", "image_pull_secrets"),
        *("limits", "name", "node_name", "persistent_volume_claim_retention_policy", "pod_management_policy"),
        *("readiness_gate", "replicas", "requests", "resources", "restart_policy", "revision_history_limit"),
        *("rolling_update", "scheduler_name", "selector", "service_account_name", "storage_class_name"),
        *("strategy", "termination_message_policy", "volume_mode", "volume_name", "labels", "mode"),
        *("manual_selector", "update_strategy", "fs_type", "kind", "claim_ref", "namespace", "version"),
    }
)


def kind_of(resource_type: str) -> str:
    """Return the kind that a resource creates, or "" if it is not one of those that are read."""
    return _row(resource_type).partition(" ")[2]


def _row(resource_type: str) -> str:
    named = re.fullmatch(r"kubernetes_(\w+?)(_v\d\w*)?", resource_type)
    return _KINDS.get(named[1], "") if named else ""


def as_object(resource_type: str, values: Map) -> Json:
    """Return the object of a resource. A value that is not known stays an Unknown."""
    api_version, kind = _row(resource_type).split()
    item = _model(values, f"V1{kind}")
    item |= {"apiVersion": api_version, "kind": kind}
    return item


def _model(values: Json, model_name: str) -> Map:
    from kubernetes.client import models  # it is slow to import

    model = getattr(models, model_name)
    fields = {name.replace("_", ""): name for name in model.attribute_map}
    result = Map(_DEFAULTS.get(model_name, {}), place(values))
    for name, value in values.items():
        if value in (None, "", [], {}) or (_ONLY_OF_THE_PROVIDER.fullmatch(name) and "Meta" in model_name):
            continue
        if name == "persistent_volume_source" and isinstance(value[0] if value else None, dict):
            result |= _model(value[0], model_name)
            continue
        field = _field(name, fields)
        if not field and _ONLY_OF_THE_PROVIDER.fullmatch(name):
            continue
        # A name that the API lacks is kept, so that the API server says so.
        key = model.attribute_map[field] if field else name
        converted = _converted(value, model.openapi_types[field], key) if field else value
        if key in _CAN_BE_LEFT_OUT:
            converted = _without_unknown_parts(converted)
        if converted is not None and (converted != 0 or converted is False or key in _MAY_BE_ZERO):
            result[key] = converted
            result.places[key] = place(values, name)
    if model_name == "V1JobSpec" and isinstance(pod := result.get("template"), dict):
        spec = pod.get("spec")
        if isinstance(spec, dict):
            spec.setdefault("restartPolicy", "Never")
    return result


def _field(name: str, fields: dict[str, str]) -> str | None:
    plurals = (f"{name}s", f"{name}es", re.sub("y$", "ies", name))
    spellings = (own.replace("_", "") for own in (name, *plurals, _RENAMED.get(name, name)))
    return next((fields[spelling] for spelling in spellings if spelling in fields), None)


def _converted(value: Any, wanted: str, key: str) -> Any:
    """Return a value as the type that the API has. Terraform converts between text and numbers by itself."""
    if value is None or isinstance(value, Unknown):
        return value
    if inner := LIST.fullmatch(wanted):
        items = value if isinstance(value, list) else [value]
        result = Seq((_converted(item, inner[1], key) for item in items), place(value))
        result.places = getattr(value, "places", {})
        return result
    if isinstance(value, list):  # a block that may be there once
        return _converted(value[0], wanted, key) if value else None
    if isinstance(value, dict):
        return as_texts(value) if wanted.lower().startswith("dict") else _model_or_as_is(value, wanted)
    text = as_text(value)
    if wanted == "bool":
        return {"true": True, "false": False}.get(text, value)
    if wanted != "str" and re.fullmatch(r"-?\d{1,18}", text):
        is_octal = key in ("mode", "defaultMode") and re.fullmatch("[0-7]+", text)
        return int(text, 8 if is_octal else 10)
    return text


def _model_or_as_is(value: Json, wanted: str) -> Json:
    return _model(value, wanted) if re.search(r"V\d", wanted) else value


def _without_unknown_parts(value: Any) -> Any:
    if not isinstance(value, list):
        return None
    return Seq((item for item in value if not isinstance(item, Unknown)), place(value))

"""What the Spark operator's webhook adds to a pod that Spark has built."""

from __future__ import annotations

import re

from placeproof.data import Json, joined, place
from placeproof.errors import listed
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.objects import namespace_of
from placeproof.model.remarks import Caution, Ledger, Note
from placeproof.model.shapes import child, count
from placeproof.workloads.kinds import fields

_PLACING = ("nodeSelector", "affinity", "tolerations", "priorityClassName", "schedulerName", "gpu")
FIELDS = (
    *_PLACING,
    *("memoryLimit", "sidecars", "initContainers", "hostNetwork", "volumeMounts"),
    *("podSecurityContext", "securityContext"),
)
_LOCAL_DIRECTORY = "spark-local-dir-"


def apply(pod: Json, container: Json, application: Json, role: str, context: Context, ledger: Ledger) -> None:
    """Change a pod as the webhook would, if it is on."""
    own = fields.map_at(application, role)
    operator = context.variant.spec.spark_operator
    namespace = namespace_of(pod)
    watched = operator.job_namespaces if operator else None
    is_watched = not watched or "" in watched or namespace in watched
    is_stated = operator is not None and operator.webhook is not None
    is_off = operator is not None and operator.webhook is False
    # These volumes are passed as Spark's settings, and so need no webhook.
    _add_volumes(pod["spec"], application, own, only_local=is_off or not is_watched)
    used = [key for key in _PLACING if own.get(key)]
    at = place(own, used[0]) if used else place(application)
    if not is_watched:
        cause = f"the Spark operator does not watch the namespace {namespace}, so its webhook changes no pod"
        ledger.add(Caution(Code.NO_WEBHOOK, cause, at, "Add the namespace to sparkOperator.jobNamespaces."))
        return
    if is_off:
        cause = f"the Spark operator's webhook is off, so the {role} does not get its {listed(used)}"
        if used:
            ledger.add(Note(Code.NO_WEBHOOK, cause, at))
        return
    _place(pod["spec"], application, own)
    _equip(pod["spec"], container, own)
    if is_stated or not used:
        return
    cause = f"the {role} gets its {listed(used)} from the Spark operator's webhook, which is taken to be on"
    ledger.add(
        Caution(Code.ASSUMED_WEBHOOK, cause, at, "Say so in the workload: sparkOperator: {webhook: true}")
    )


def _place(spec: Json, application: Json, own: Json) -> None:
    fields.put_all(spec, own, ["affinity"])
    if own.get("tolerations"):
        spec["tolerations"] = joined(fields.maps_at(spec, "tolerations"), fields.maps_at(own, "tolerations"))
    if own.get("nodeSelector"):
        fields.put_all(child(spec, "nodeSelector"), fields.map_at(own, "nodeSelector"))
    fields.put_all(spec, own, [key for key in ("priorityClassName", "schedulerName") if own.get(key)])
    if application.get("batchScheduler"):
        fields.put_as(spec, "schedulerName", application, "batchScheduler")


def _equip(spec: Json, container: Json, own: Json) -> None:
    limits = container["resources"]["limits"]
    gpu = fields.map_at(own, "gpu")
    if fields.text_at(gpu, "name") and count(gpu, "quantity", 0):
        fields.put_as(limits, fields.text_at(gpu, "name"), gpu, "quantity")
    if fields.text_at(own, "memoryLimit"):
        fields.put_as(limits, "memory", own, "memoryLimit")
        limits["memory"] = _as_quantity(fields.text_at(own, "memoryLimit"))
    fields.add_named(spec, "containers", fields.maps_at(own, "sidecars"))
    fields.add_named(spec, "initContainers", fields.maps_at(own, "initContainers"))
    fields.put_all(container, own, ["securityContext"])
    if own.get("podSecurityContext") is not None:
        fields.put_as(spec, "securityContext", own, "podSecurityContext")
    if fields.flag_at(own, "hostNetwork"):
        fields.put_all(spec, own, ["hostNetwork"])
    for key, suffix in (("configMaps", "vol"), ("secrets", "volume")):
        names = [f"{entry.get('name')}-{suffix}" for entry in fields.maps_at(own, key)]
        fields.add_operator_volumes(spec, names)


def _add_volumes(spec: Json, application: Json, own: Json, *, only_local: bool) -> None:
    mounted = [fields.text_at(mount, "name") for mount in fields.maps_at(own, "volumeMounts")]
    for volume in fields.maps_at(application, "volumes"):
        name = fields.text_at(volume, "name")
        if name in mounted and (name.startswith(_LOCAL_DIRECTORY) or not only_local):
            spec["volumes"] = [other for other in spec["volumes"] if other.get("name") != name]
            fields.add_named(spec, "volumes", [volume])


def _as_quantity(java_size: str) -> str:
    """Turn a size such as 4g into 4Gi."""
    match = re.fullmatch(r"([0-9]+)([kmgtp])b?", java_size.lower())
    return f"{match[1]}{match[2].upper()}i" if match else java_size

"""A driver or an executor as Spark builds it, and then as the operator's webhook changes it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

from placeproof.data import Json, Map, copy, joined, place
from placeproof.errors import Location, input_error, listed
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.objects import namespace_of
from placeproof.model.remarks import Caution, Effect, Ledger, Note, assumed
from placeproof.model.shapes import child, count, items
from placeproof.workloads.kinds import fields, references

_SPARK = Location(note="Spark default")
_OPERATOR_IMAGE = (
    r"spark-operator([-/](controller|webhook))?(-(fips|rhel\d+|ubi\d*|amd64|arm64))*([:@][^/]*)?$"
)
_LEAST_OVERHEAD = 384  # MiB
_SIZE = re.compile(r"([0-9]{1,18})(b|([kmgtp])b?)?")
_PORTS = {"driver": (7078, 7079, 4040), "executor": (7079,)}
_VOLUME_KEY = re.compile(r"(\w+)\.([^.]+)\.(?:options|mount)\.(\w+)")
_PLACING = ("nodeSelector", "affinity", "tolerations", "priorityClassName", "schedulerName", "gpu")
WEBHOOK_FIELDS = (
    *_PLACING,
    *("memoryLimit", "sidecars", "initContainers", "hostNetwork", "volumeMounts"),
    *("podSecurityContext", "securityContext"),
)
_LOCAL_DIRECTORY = "spark-local-dir-"


def configure(pod: Json, role: str, conf: Json, language: str) -> Json:
    """Change a pod that was made from the role's template, as Spark does. Return its Spark container."""
    spec = pod["spec"]
    prefix = f"spark.kubernetes.{role}"
    container = _spark_container(spec, role)
    container["image"] = conf.get(f"{prefix}.container.image") or container.get("image") or "spark"
    _set_resources(container, role, conf, language)
    for selector_prefix in ("spark.kubernetes.node.selector.", f"{prefix}.node.selector."):
        for key, label in _below(conf, selector_prefix):
            fields.put_as(child(spec, "nodeSelector"), label, conf, key)
    for key in ("spark.kubernetes.scheduler.name", f"{prefix}.scheduler.name"):
        if key in conf:
            fields.put_as(spec, "schedulerName", conf, key)
    for part in ("label", "annotation"):
        for key, name in _below(conf, f"{prefix}.{part}."):
            fields.put_as(child(pod["metadata"], f"{part}s"), name, conf, key)
    spec["restartPolicy"] = "Never"
    fields.add_named(spec, "volumes", _volumes(conf, f"{prefix}.volumes."))
    fields.add_named(spec, "volumes", [{"name": "spark-local-dir-1", "emptyDir": {}}])
    return container


def open_ports(container: Json, role: str) -> None:
    """Add Spark's ports. On the host's network each is a host port, which the scheduler counts."""
    ports = items(container, "ports")
    taken = [port.get("containerPort") for port in ports]
    ports += [copy({"containerPort": port}, at=_SPARK) for port in _PORTS[role] if port not in taken]


def is_on(conf: Json, key: str) -> bool:
    return str(conf.get(key)).strip().lower() == "true"


def whole_number(conf: Json, key: str, default: int) -> int:
    if key not in conf:
        return default
    if not re.fullmatch(r"[0-9]{1,10}", conf[key].strip()):
        raise input_error(place(conf, key), f"{key}: cannot be {conf[key]!r}", "Write a whole number.")
    return int(conf[key])


def _below(conf: Json, prefix: str) -> list[tuple[str, str]]:
    """Return each key that starts with a prefix, and the rest of that key."""
    return [(key, key.removeprefix(prefix)) for key in conf if key.startswith(prefix)]


def _spark_container(spec: Json, role: str) -> Json:
    """Return the container of the usual name. If there is none, Spark takes the first."""
    name = f"spark-kubernetes-{role}"
    containers = items(spec, "containers")
    if not containers:
        containers.append(Map(at=_SPARK))
    container = next((own for own in containers if own.get("name") == name), containers[0])
    container["name"] = container.get("name") or name
    return container


def _set_resources(container: Json, role: str, conf: Json, language: str) -> None:
    resources = child(container, "resources")
    requests = child(resources, "requests")
    limits = child(resources, "limits")
    requests["cpu"] = "1"
    for key in (f"spark.{role}.cores", f"spark.kubernetes.{role}.request.cores"):
        if key in conf:
            fields.put_as(requests, "cpu", conf, key)
    if f"spark.kubernetes.{role}.limit.cores" in conf:
        fields.put_as(limits, "cpu", conf, f"spark.kubernetes.{role}.limit.cores")
    memory = f"{_total_memory(conf, role, language)}Mi"
    for side in (requests, limits):
        side["memory"] = memory
        if isinstance(side, Map):
            side.places["memory"] = place(conf, f"spark.{role}.memory")
    for key, rest in _below(conf, f"spark.{role}.resource."):
        if rest.endswith(".amount"):
            _add_device(limits, conf, key, rest.removesuffix(".amount"))


def _add_device(limits: Json, conf: Json, amount_key: str, device: str) -> None:
    vendor_key = amount_key.removesuffix("amount") + "vendor"
    if vendor_key not in conf:
        cause = f"Spark refuses {amount_key} without a vendor"
        raise input_error(place(conf, amount_key), cause, f"Add {vendor_key}, such as nvidia.com.")
    fields.put_as(limits, f"{conf[vendor_key]}/{device}", conf, amount_key)


def _total_memory(conf: Json, role: str, language: str) -> int:
    """Return the pod's memory in MiB: the heap, and all that Spark adds to it."""
    heap = _mebibytes(conf, f"spark.{role}.memory", 1024)
    least = _mebibytes(conf, f"spark.{role}.minMemoryOverhead", _LEAST_OVERHEAD)
    overhead = max(int(_overhead_factor(conf, role, language) * heap), least)
    total = heap + _mebibytes(conf, f"spark.{role}.memoryOverhead", overhead)
    if role == "executor" and language == "Python":
        total += _mebibytes(conf, "spark.executor.pyspark.memory", 0)
    if role == "executor" and is_on(conf, "spark.memory.offHeap.enabled"):
        total += _mebibytes(conf, "spark.memory.offHeap.size", 0, bare_unit=1)
    return total


def _overhead_factor(conf: Json, role: str, language: str) -> Decimal:
    for key in (f"spark.{role}.memoryOverheadFactor", "spark.kubernetes.memoryOverheadFactor"):
        if key not in conf:
            continue
        if not re.fullmatch(r"[0-9]{1,6}\.?[0-9]*|\.[0-9]+", conf[key].strip()):
            cause = f"{key}: cannot be {conf[key]!r}"
            raise input_error(place(conf, key), cause, 'Write a fraction such as "0.2".')
        return Decimal(conf[key].strip())
    return Decimal("0.4" if language in ("Python", "R") else "0.1")


def _mebibytes(conf: Json, key: str, default: int, bare_unit: int = 2**20) -> int:
    if key not in conf:
        return default
    match = _SIZE.fullmatch(conf[key].strip().lower())
    if match is None:
        cause = f"Spark cannot read the size {conf[key]!r} in {key}"
        raise input_error(place(conf, key), cause, "Write a whole number with a unit, such as 512m or 4g.")
    number, suffix, letter = match.groups()
    unit = bare_unit
    if suffix:
        unit = 1024 ** "bkmgtp".index(letter or "b")
    return int(number) * unit // 2**20


def _volumes(conf: Json, prefix: str) -> list[Json]:
    """Return the volumes of keys such as persistentVolumeClaim.NAME.options.claimName."""
    options_by_volume: dict[tuple[str, str], Map] = {}
    for key, rest in _below(conf, prefix):
        match = _VOLUME_KEY.fullmatch(rest)
        if match is None:
            continue
        options = options_by_volume.setdefault((match[1], match[2]), Map(at=place(conf, key)))
        if ".options." in rest:
            options[match[3]] = conf[key]
    return [_volume(kind, name, options) for (kind, name), options in options_by_volume.items()]


def _volume(kind: str, name: str, options: Map) -> Json:
    if kind != "persistentVolumeClaim":
        return Map({"name": name, kind: options}, options.at)
    if options.get("claimName") != "OnDemand":
        return Map({"name": name, kind: {"claimName": options.get("claimName")}}, options.at)
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": options.get("storageClass"),
        "resources": {"requests": {"storage": options.get("sizeLimit")}},
    }
    return fields.claimed_volume(name, claim, options.at)


def apply_webhook(
    pod: Json, container: Json, application: Json, role: str, context: Context, ledger: Ledger
) -> None:
    """Change a pod as the webhook would, if it is on."""
    own = fields.map_at(application, role)
    has_webhook, watched = _operator_settings(context)
    namespace = namespace_of(pod)
    is_watched = not watched or "" in watched or namespace in watched
    is_stated = has_webhook is not None
    is_off = has_webhook is False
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
            ledger.add(Note(Code.IGNORED_SETTING, cause, at))
        return
    _place(pod["spec"], application, own)
    _equip(pod["spec"], container, own)
    if is_stated or not used:
        return
    cause = f"the {role} gets its {listed(used)} from the Spark operator's webhook, which is taken to be on"
    ledger.add(
        Note(Code.ASSUMED_WEBHOOK, cause, at, "Say so in the workload: sparkOperator: {webhook: true}")
    )


def add_default_scheduler(pod: Json, context: Context) -> None:
    """The operator hands an application that names no batch scheduler to its default one."""
    for flags in references.operator_flags(context, _OPERATOR_IMAGE):
        if flags.is_on("enable-batch-scheduler") and (name := flags.text("default-batch-scheduler")):
            pod["spec"].setdefault("schedulerName", name)


def _operator_settings(context: Context) -> tuple[bool | None, Sequence[str]]:
    """Return whether the webhook is on, if that is known, and the namespaces that the operator watches.

    What the workload says comes first, and then the operator's own Deployments, if those are given.
    """
    has_webhook = None
    watched: list[str] = []
    stated = context.variant.spec.spark_operator
    for flags in references.operator_flags(context, _OPERATOR_IMAGE):
        # Version 2 runs the webhook as a program of its own. In version 1 it is a flag, and off by default.
        has_webhook = has_webhook or "webhook start" in flags.line or flags.is_on("enable-webhook")
        for names in (*flags.values("namespaces"), *flags.values("namespace")):
            watched += names.split(",")
        if flags.values("namespace-selector"):  # it adds namespaces by their labels, so any may be watched
            watched.append("")
        selector = flags.text("webhook-namespace-selector")
        if selector and not (stated and stated.webhook is not None):
            cause = f"the Spark operator's webhook is taken to see this namespace, by its selector {selector}"
            fix = "Say whether it does: sparkOperator: {webhook: true}"
            context.account.add(
                assumed(Code.UNSEEN_CONFIG, cause, context.variant.at, fix, could=Effect.MOVE)
            )
    if stated is None:
        return has_webhook, watched
    return has_webhook if stated.webhook is None else stated.webhook, stated.job_namespaces or watched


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

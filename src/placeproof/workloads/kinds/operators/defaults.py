"""What a shipped operator does to its object that no path can say, such as merging two templates.

Each function changes a copy of the object, so that the paths in `shipped` then find the right values.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from placeproof.data import Json, Map, copy, dig, mapping, place, put
from placeproof.errors import Location
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.objects import name_of
from placeproof.model.placement import POD_FIELDS
from placeproof.model.podspec import REQUIRED
from placeproof.model.remarks import Doubt, Effect, assumed
from placeproof.model.shapes import child, items
from placeproof.model.unread import not_judged
from placeproof.workloads.kinds import fields, references

_OPERATOR = Location(note="the operator's default")
_STRIMZI = "kafka.strimzi.io"
_KAFKA_LABEL = "strimzi.io/cluster"
_GPU = "nvidia.com/gpu"


def _postgres(item: Json, context: Context) -> None:
    """Keep the instances apart, if that is required. By default it is only preferred."""
    spec = child(item, "spec")
    context.account.gives_way(
        spec, "postgresql"
    )  # its nodeLabelsAntiAffinity chooses among replicas, and places none
    labels = {"cnpg.io/cluster": name_of(item)}
    child(child(spec, "inheritedMetadata"), "labels").update(labels)
    affinity = child(spec, "affinity")
    at = place(affinity, "podAntiAffinityType")
    context.account.gives_way(affinity, "enablePodAntiAffinity", "podAntiAffinityType", "topologyKey")
    is_enabled = affinity.get("enablePodAntiAffinity", True)
    is_required = affinity.get("podAntiAffinityType") == "required"
    topology_key = affinity.get("topologyKey") or "kubernetes.io/hostname"
    if is_enabled and is_required:
        term = {"labelSelector": {"matchLabels": labels}, "topologyKey": topology_key}
        items(child(affinity, "additionalPodAntiAffinity"), REQUIRED).append(copy(term, at=at))


def _kafka(item: Json, context: Context) -> None:
    kafka = child(child(item, "spec"), "kafka")
    pools = [
        pool
        for pool in references.visible_to(context, _STRIMZI, "KafkaNodePool", item)
        if dig(pool, "metadata", "labels", _KAFKA_LABEL) == name_of(item)
    ]
    if pools:
        context.account.gives_way(mapping(kafka, "template", "pod"), *POD_FIELDS)
        item["spec"].pop("kafka")  # each pool reads its defaults from the original
        return
    if kafka.get("replicas") is None:
        cause = f"the brokers of the Kafka {name_of(item)!r} come from KafkaNodePools, and none is given"
        doubt = Doubt(Code.UNREAD_OBJECT, cause, place(item), "Add them to the workload's manifests.")
        context.account.add(not_judged(item, doubt))
        context.account.gives_way(item["spec"], "kafka")
        return
    _require_rack(kafka, kafka)


def _kafka_pool(item: Json, context: Context) -> None:
    """Give a pool the pod template of its Kafka, unless it has one. The two are never merged."""
    spec = child(item, "spec")
    name = fields.text_at(fields.map_at(item, "metadata", "labels"), _KAFKA_LABEL)
    owner = references.find(context, _STRIMZI, "Kafka", name, item)
    if owner is None:
        context.account.add(
            not_judged(item, references.missing(context, _STRIMZI, "Kafka", name, place(item)))
        )
        return
    context.account.hands_over(owner)  # it has an account of its own
    kafka = fields.map_at(owner, "spec", "kafka")
    if dig(spec, "template", "pod") is None:
        context.account.draws_on(mapping(kafka, "template", "pod"))
        fields.put_all(child(spec, "template"), fields.map_at(kafka, "template"), ["pod"])
    if spec.get("resources") is None:
        fields.put_all(spec, kafka, ["resources"])
    if "broker" in str(spec.get("roles")):
        _require_rack(spec, kafka)


def _kafka_client(item: Json, context: Context) -> None:
    _require_rack(child(item, "spec"), item["spec"])


def _require_rack(part: Json, rack_owner: Json) -> None:
    """Require a node that has the rack's label, in each alternative of a part's node affinity."""
    rack = fields.map_at(rack_owner, "rack")
    if not rack.get("topologyKey"):
        return
    parent = part
    for key in ("template", "pod", "affinity", "nodeAffinity", REQUIRED):
        parent = child(parent, key)
    terms = items(parent, "nodeSelectorTerms")
    if not terms:
        terms.append(Map(at=place(rack)))
    for term in terms:
        requirement = {"key": rack["topologyKey"], "operator": "Exists"}
        items(term, "matchExpressions").append(copy(requirement, at=place(rack)))


def _elasticsearch(item: Json, context: Context) -> None:
    for node_set in fields.maps_at(child(item, "spec"), "nodeSets"):
        context.account.gives_way(
            node_set, "config"
        )  # Elasticsearch's own settings, which often speak of node names
        if node_set.get("zoneAwareness") is not None:
            _not_modelled(item, "zoneAwareness places pods", place(node_set, "zoneAwareness"), context)


def _flink(item: Json, context: Context) -> None:
    spec = child(item, "spec")
    common = fields.map_at(spec, "podTemplate")
    settings = child(spec, "flinkConfiguration")
    for key in ("jobManager", "taskManager"):
        role = child(spec, key)
        for template in (common, fields.map_at(role, "podTemplate")):
            context.account.gives_way(mapping(template, "spec"), *POD_FIELDS)
        prefix = f"kubernetes.{key.lower()}"
        context.account.gives_way(settings, f"{prefix}.node-selector", f"{prefix}.tolerations")
        role["podTemplate"] = _merged_by_position(common, fields.map_at(role, "podTemplate"))
        _place_by_settings(child(role["podTemplate"], "spec"), settings, prefix)
        sizes = fields.map_at(role, "resource")
        if sizes and role.get("resources") is None:
            role["resources"] = copy({"requests": _flink_sizes(sizes)}, at=place(sizes))
    for key in settings:
        if key.startswith(("kubernetes.pod-template-file", "external-resource.")) or key == "kubernetes":
            _not_modelled(item, f"{key} can change the pods", place(settings, key), context)


def _merged_by_position(base: Any, own: Any) -> Any:
    """Merge as Flink's operator does. A role's first toleration is merged into the common first one."""
    result = copy(base)
    if isinstance(base, dict) and isinstance(own, dict):
        for key in own:
            put(result, own, key)
            result[key] = _merged_by_position(base.get(key), own[key])
        return result
    if isinstance(base, list) and isinstance(own, list):
        for index, entry in enumerate(own):
            old = base[index] if index < len(base) else None
            # Two texts at one position are not merged: the common one stays.
            result[index : index + 1] = [old if isinstance(old, str) else _merged_by_position(old, entry)]
        return result
    return result if own is None else copy(own)


def _place_by_settings(pod_spec: Json, settings: Json, prefix: str) -> None:
    """Add a selector written as k:v,k:v, and tolerations written as such maps with ; between them."""

    def take(key: str) -> list[Json]:
        at = place(settings, key)
        entries = fields.text_at(settings, key).split(";")
        pairs = [
            re.findall(r"""([^\s,:'"{}\[\]]+)['"]?\s*:\s*['"]?([^\s,'"{}\[\]]*)""", text) for text in entries
        ]
        return [copy(dict(entry), at=at) for entry in pairs if entry]

    for selector in take(f"{prefix}.node-selector"):
        fields.put_all(child(pod_spec, "nodeSelector"), selector)
    for toleration in take(f"{prefix}.tolerations"):
        if str(toleration.get("tolerationSeconds")).isdecimal():
            toleration["tolerationSeconds"] = int(toleration["tolerationSeconds"])
        items(pod_spec, "tolerations").append(toleration)


def _flink_sizes(sizes: Json) -> Json:
    """Return requests from Flink's own sizes, in which 2048m is 2048Mi."""
    memory = fields.text_at(sizes, "memory")
    match = re.fullmatch(r"([0-9]+) ?([kmgt])b?", memory.lower())
    requests = {
        "cpu": fields.text_at(sizes, "cpu"),
        "memory": f"{match[1]}{match[2].upper()}i" if match else memory,
        "ephemeral-storage": fields.text_at(sizes, "ephemeralStorage"),
    }
    return {name: size for name, size in requests.items() if size}


def _nim_service(item: Json, context: Context, service: Json | None = None) -> None:
    spec = child(service or item, "spec")
    context.account.gives_way(spec, "podAffinity")  # the operator still accepts it, and no longer reads it
    for key in ("multiNode", "draResources"):
        if spec.get(key):
            _not_modelled(item, f"{key} changes the pods of a NIM service", place(spec, key), context)
            return
    resources = child(spec, "resources")
    if any(_GPU in mapping(resources, side) for side in ("requests", "limits")):
        return
    fields.put_all(child(resources, "limits"), copy({_GPU: 1}, at=_OPERATOR))
    cause = "the service is judged with one GPU, but its model's profile may take more"
    context.account.add(
        assumed(
            Code.UNKNOWN_SIZE, cause, place(spec), f"Set {_GPU} in resources.limits.", could=Effect.KEEP_OFF
        )
    )


def _nim_pipeline(item: Json, context: Context) -> None:
    spec = child(item, "spec")
    enabled = []
    for service in fields.maps_at(spec, "services"):
        if service.get("enabled", True):
            _nim_service(item, context, service)
            enabled.append(service)
        else:
            context.account.gives_way(service, "spec")
    spec["services"] = enabled


def _nim_cache(item: Json, context: Context) -> None:
    spec = child(item, "spec")
    if spec.get("nodeSelector") is None:
        spec["nodeSelector"] = copy({"feature.node.kubernetes.io/pci-10de.present": "true"}, at=_OPERATOR)
    spec["resources"] = Map({"requests": fields.map_at(spec, "resources")}, place(spec, "resources"))


def _not_modelled(item: Json, cause: str, at: Location, context: Context) -> None:
    context.account.add(not_judged(item, fields.not_modelled(cause, at)))


BY_KIND: dict[str, Callable[[Json, Context], None]] = {
    "Cluster": _postgres,
    "Kafka": _kafka,
    "KafkaNodePool": _kafka_pool,
    **dict.fromkeys(("KafkaConnect", "KafkaMirrorMaker2", "KafkaBridge"), _kafka_client),
    "Elasticsearch": _elasticsearch,
    "FlinkDeployment": _flink,
    "NIMService": _nim_service,
    "NIMPipeline": _nim_pipeline,
    "NIMCache": _nim_cache,
}

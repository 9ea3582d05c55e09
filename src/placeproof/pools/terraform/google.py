"""GKE's resources, and the module terraform-google-modules/kubernetes-engine."""

from __future__ import annotations

import re
from typing import Any

from placeproof.data import Map, place
from placeproof.errors import Location
from placeproof.files.unknown import Unknown, entry, flag, unknown_in, whole_number
from placeproof.model.cluster import OS, REGION
from placeproof.model.labels import Taint
from placeproof.pools import gke
from placeproof.pools.catalog import Machine
from placeproof.pools.draft import PoolDraft, first_count
from placeproof.pools.reading import Pools, Reading
from placeproof.pools.terraform.parts import exists, items_of, known_text, line_of, negated
from placeproof.terraform.values import BlockInstance

FIELDS = frozenset(
    {
        *(
            "name",
            "name_prefix",
            "location",
            "node_locations",
            "node_count",
            "initial_node_count",
            "node_pool",
        ),
        *("node_config", "machine_type", "spot", "preemptible", "labels", "taint", "key", "value", "effect"),
        *("guest_accelerator", "type", "count", "gpu_partition_size", "gpu_sharing_config"),
        *("max_shared_clients_per_gpu", "image_type", "disk_size_gb", "sandbox_config", "sandbox_type"),
        *("taint_config", "architecture_taint_behavior", "placement_policy", "tpu_topology"),
        *("remove_default_node_pool", "enable_autopilot", "cluster_autoscaling", "enabled"),
        *("gpu_driver_installation_config", "gpu_driver_version", "gpu_sharing_strategy"),
        *(
            "ephemeral_storage_local_ssd_config",
            "local_ssd_count",
            "workload_metadata_config",
            "mode",
            "autoscaling",
        ),
    }
)
MODULE_FIELDS = frozenset(
    {
        *(
            "name",
            "region",
            "zones",
            "node_pools",
            "windows_node_pools",
            "node_pools_labels",
            "node_pools_taints",
        ),
        *("remove_default_node_pool", "initial_node_count", "cluster_autoscaling", "sandbox_enabled"),
        "node_metadata",
    }
)
_DEFAULT_POOL = "default-pool"
_PREEMPTIBLE = {
    "cloud.google.com/gke-preemptible": "true",
    "cloud.google.com/gke-provisioning": "preemptible",
}


def node_pool(instance: BlockInstance, _: Reading) -> Pools:
    return _pool(instance.values, instance.fallback_name, instance.at)


def cluster(instance: BlockInstance, reading: Reading) -> Pools:
    values = instance.values
    pools = _automatic_pools(instance, entry(values, "cluster_autoscaling", 0, "enabled"), reading)
    if flag(values.get("enable_autopilot")) is True:
        return pools
    # A state repeats here the pools that have resources of their own.
    separate = [other.values.get("name") for other in instance.neighbours if other.type.endswith("node_pool")]
    is_kept = negated(flag(values.get("remove_default_node_pool")))
    inline = items_of(values.get("node_pool"))
    for pool in inline:
        name = entry(pool, "name")
        is_unused = name == _DEFAULT_POOL and (not is_kept or _stays_empty(pool))
        if not is_unused and not (known_text(name) and name in separate):
            at = place(pool) if any(place(pool)) else instance.at
            pools.extend(_pool(_with_place(pool, values), instance.label, at))
    if not inline:
        pools.extend(
            _pool(Map({**values, "name": _DEFAULT_POOL}, instance.at), _DEFAULT_POOL, instance.at, is_kept)
        )
    return pools


def _stays_empty(pool: Any) -> bool:
    """Return whether a pool has no node and no autoscaler, as the public module's first pool has."""
    count = first_count(entry(pool, "node_count"), entry(pool, "initial_node_count"), default=1)
    return count == 0 and not entry(pool, "autoscaling")


def _with_place(pool: Any, cluster_values: Map) -> Any:
    if not isinstance(pool, dict):
        return pool
    inherited = {key: pool.get(key) or cluster_values.get(key) for key in ("location", "node_locations")}
    return Map({**pool, **inherited}, place(pool))


def _automatic_pools(instance: BlockInstance, auto_provisioning: Any, reading: Reading) -> Pools:
    """Report a cluster in which GKE makes pools of its own."""
    name = known_text(instance.values.get("name")) or instance.label
    pools = Pools()
    settings = {
        "Autopilot": instance.values.get("enable_autopilot"),
        "node auto-provisioning": auto_provisioning,
    }
    for feature, setting in settings.items():
        if flag(setting):
            unknown = unknown_in(setting)
            cause = f"with {feature}, GKE makes pools that no file describes"
            cause += f"; whether it is on depends on {unknown.source}" if unknown else ""
            reading.unread("NodeAutoProvisioning", name, instance.at, cause)
    return pools


def _pool(values: Any, fallback_name: str, at: Location, condition: bool | Unknown = True) -> Pools:
    name = known_text(entry(values, "name"))
    prefix = known_text(entry(values, "name_prefix"))
    draft = PoolDraft(prefix.rstrip("-") or name or fallback_name, at, "gke", "node pool")
    if not exists(draft, values if isinstance(values, Unknown) else condition):
        return Pools()
    if name:
        draft.add_provider_labels({gke.POOL_LABEL: name})
    else:
        draft.add_name_label(gke.POOL_LABEL, prefix)
    config = entry(values, "node_config", 0)
    draft.add_labels(entry(config, "labels"), line_of(config, "labels", at))
    draft.add_taints(entry(config, "taint"), line_of(config, "taint", at))
    _add_place(draft, entry(values, "location"), entry(values, "node_locations"))
    _add_image(draft, entry(config, "image_type"))
    sandbox = entry(config, "sandbox_config", 0)
    if "gvisor" in f"{entry(sandbox, 'sandbox_type')} {entry(sandbox, 'type')}".lower():
        gke.add_sandbox(draft)
    draft.add_provider_labels(
        {
            "cloud.google.com/gke-tpu-topology": known_text(
                entry(values, "placement_policy", 0, "tpu_topology")
            )
            or None
        }
    )
    draft.set_machines(entry(config, "machine_type") or "e2-medium", line_of(config, "machine_type", at))
    for gpus in items_of(entry(config, "guest_accelerator")):
        driver = entry(gpus, "gpu_driver_installation_config", 0, "gpu_driver_version")
        _attach(
            draft,
            entry(gpus, "type"),
            entry(gpus, "count"),
            driver,
            gpus,
            entry(gpus, "gpu_sharing_config", 0),
        )
    gke.add_local_ssd(draft, entry(config, "ephemeral_storage_local_ssd_config", 0, "local_ssd_count"))
    gke.add_metadata_server(draft, entry(config, "workload_metadata_config", 0, "mode"))
    return _finished(
        draft,
        config,
        count=first_count(entry(values, "node_count"), entry(values, "initial_node_count"), default=1),
        taints_arm=entry(config, "taint_config", 0, "architecture_taint_behavior") != "NONE",
        name_is_prefix=bool(prefix),
    )


def _add_place(draft: PoolDraft, location: Any, zones: Any) -> None:
    """Add the region and the zones. A location is a region, such as us-east1, or one of its zones."""
    parts = re.fullmatch(r"([a-z]+-[a-z]+[0-9]+)(-[a-z])?", known_text(location))
    if parts:
        draft.labels[REGION] = parts[1]
    draft.set_zones(zones or ([location] if parts and parts[2] else None))


def _add_image(draft: PoolDraft, image: Any) -> None:
    if known_text(image).upper().startswith("WINDOWS"):
        draft.labels[OS] = "windows"
        draft.taints.append(Taint("node.kubernetes.io/os", "windows", "NoSchedule"))


def _attach(draft: PoolDraft, model: Any, count: Any, driver: Any, gpus: Any, sharing: Any) -> None:
    """Give the pool's machine its GPUs. `gpus` and `sharing` hold the settings for slices and shares."""
    [machine] = draft.machines
    partition = entry(gpus, "gpu_partition_size")
    clients = entry(sharing, "max_shared_clients_per_gpu")
    if whole_number(count) or machine.has_gpu:
        gke.add_gpu_labels(draft, driver, partition, entry(sharing, "gpu_sharing_strategy"), clients)
    unknown = unknown_in([model, count, partition, clients])
    if unknown and (machine.accelerator or machine.family in ("", "n1")):
        why = draft.note_unknown("its GPUs depend", unknown, draft.at)
        draft.machines = [Machine(cloud="gke", name=machine.name, arch=machine.arch, why_unknown=why)]
    elif whole_number(count):
        draft.machines = [gke.with_gpus(machine, model, count, partition, clients)]


def _finished(draft: PoolDraft, config: Any, **more: Any) -> Pools:
    spot = flag(entry(config, "spot"))
    preemptible = flag(entry(config, "preemptible"))
    disk_gib = whole_number(entry(config, "disk_size_gb", default=100)) or 0
    more |= {"taints_accelerators": True, "disk_gib": disk_gib}
    if preemptible is not True:
        return draft.pools(spot or preemptible, **more)
    draft.labels |= _PREEMPTIBLE
    return draft.pools(True, labelled=False, **more)


def module(instance: BlockInstance, reading: Reading) -> Pools:
    values = instance.values
    pools = _automatic_pools(instance, entry(values, "cluster_autoscaling", "enabled"), reading)
    listed = items_of(entry(values, "node_pools", default=[{"name": "default-node-pool"}]))
    windows = items_of(values.get("windows_node_pools"))
    for pool in (*listed, *windows):
        at = place(pool) if any(place(pool)) else line_of(values, "node_pools", instance.at)
        name = known_text(entry(pool, "name")) or instance.label
        if not reading.ignores("NodePool", name, at):
            draft = PoolDraft(name, at, "gke", "node pool")
            _add_image(draft, "WINDOWS" if any(pool is other for other in windows) else None)
            pools.extend(_module_pool(draft, pool, values))
    # The cluster's own first pool has no autoscaler, so it matters only if it starts with nodes.
    if values.get("initial_node_count") and flag(values.get("remove_default_node_pool")) is not True:
        config = [{"machine_type": entry(listed, 0, "machine_type")}]
        first = {"name": _DEFAULT_POOL, "node_count": values["initial_node_count"], "node_config": config}
        pools.extend(_pool(first, _DEFAULT_POOL, place(values, "initial_node_count")))
    return pools


def _module_pool(draft: PoolDraft, pool: Any, values: Map) -> Pools:
    name = entry(pool, "name")
    if isinstance(pool, Unknown):
        exists(draft, pool)
    labels = values.get("node_pools_labels")
    own = {"cluster_name": values.get("name"), "node_pool": name}
    wanted = {key: own[key] for key in own if flag(entry(labels, "default_values", key, default=True))}
    draft.add_provider_labels({gke.POOL_LABEL: name, **wanted})
    for field, add in (("node_pools_labels", draft.add_labels), ("node_pools_taints", draft.add_taints)):
        given = values.get(field)
        at = line_of(values, field, draft.at)
        add(entry(given, "all"), line_of(given, "all", at))
        add(
            unknown_in(name) if given and unknown_in(name) else entry(given, draft.name),
            line_of(given, draft.name, at),
        )
    locations = entry(pool, "node_locations")
    zones = locations.split(",") if known_text(locations) else (locations or values.get("zones"))
    _add_place(draft, values.get("region"), zones)
    if flag(entry(pool, "sandbox_enabled", default=values.get("sandbox_enabled"))) is True:
        gke.add_sandbox(draft)
    draft.set_machines(entry(pool, "machine_type") or "e2-medium", line_of(pool, "machine_type", draft.at))
    model, count, driver = (
        entry(pool, key) for key in ("accelerator_type", "accelerator_count", "gpu_driver_version")
    )
    _attach(draft, model, count, driver, pool, pool)
    gke.add_local_ssd(draft, entry(pool, "local_ssd_ephemeral_storage_count"))
    gke.add_metadata_server(
        draft, entry(pool, "node_metadata", default=values.get("node_metadata") or "GKE_METADATA")
    )
    counts = (entry(pool, key) for key in ("initial_node_count", "min_count", "node_count"))
    return _finished(draft, pool, count=first_count(*counts, default=1), taints_arm=True)

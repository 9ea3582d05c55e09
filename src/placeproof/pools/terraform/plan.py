"""The pools in a plan or a state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from placeproof.data import Json, copy, dig, fingerprint, place
from placeproof.files.unknown import entry
from placeproof.model.cluster import TerraformRoot
from placeproof.pools import drivers
from placeproof.pools.reading import Pools, Reading
from placeproof.pools.terraform import clusters, resources
from placeproof.terraform import objects, plans
from placeproof.terraform.plans import Stored
from placeproof.terraform.values import BlockInstance

# A provider fills these in when they are not set, so a plan shows them as unknown then too.
_COMPUTED = frozenset(
    {
        *(
            "capacity_type",
            "instance_types",
            "ami_type",
            "labels",
            "node_labels",
            "machine_type",
            "user_data",
        ),
        *("guest_accelerator", "node_config", "node_pool", "cluster_autoscaling", "compute_config"),
        *(
            "enable_autopilot",
            "node_provisioning_profile",
            "remote_network_config",
            "workload_metadata_config",
            "gpu_driver_installation_config",
            "effective_taints",
            "node_locations",
            "linux_node_config",
            "cpu_options",
        ),
    }
)


def read(document: Json, reading: Reading) -> Pools:
    stored = plans.resources(document)
    instances = list(filter(None, map(_instance, stored)))
    pools = resources.read(instances, reading)
    pools.driver_checks.append(cache(partial(_installs_driver, stored)))
    pools.notes += plans.gaps(document)
    pools.roots[place(document).file] = TerraformRoot(reading.variables, resources.taken(instances))
    return pools


def _installs_driver(stored: Sequence[Stored]) -> bool:
    installers = (own for own in stored if own.type.startswith(resources.INSTALLERS))
    return drivers.is_installed_by(fingerprint(own.given.value).replace("\\n", "\n") for own in installers)


def _instance(resource: Stored) -> BlockInstance | None:
    row = resources.row_of_stored(resource.type, resource.given.value, resource.module)
    if row in resources.DOCUMENTS:
        return objects.stored(resource, row)
    if not row:
        return None
    fields = resources.ROWS[row].fields
    resource = _without_old_taints(resource)
    instance = resource.instance(row, fields, _COMPUTED)
    written = _written(resource.given.value, fields, resource.configured, row in clusters.KINDS)
    instance.written = dict.fromkeys(written, place(resource.item))
    return instance


def _without_old_taints(resource: Stored) -> Stored:
    """GKE's effective_taints keep their old value in a plan. So those that Terraform managed are left out."""
    after = resource.given.value
    managed = entry(resource.item, "change", "before", "node_config", 0, "taint", default=[])
    effective = entry(after, "node_config", 0, "effective_taints")
    if not managed or not isinstance(effective, list) or after is dig(resource.item, "change", "before"):
        return resource
    after = copy(after)
    after["node_config"][0]["effective_taints"] = [taint for taint in effective if taint not in managed]
    return resource._replace(given=resource.given._replace(value=after))


def _written(value: Any, fields: frozenset[str], configured: Json | None, is_cluster: bool) -> Iterator[str]:
    """Yield the names that are set in a resource, and in those of its blocks that are read."""
    for name, part in value.items() if isinstance(value, dict) else ():
        # A state does not tell a cluster's arguments from the many values that its provider adds.
        is_set = name in configured if configured is not None else bool(part) and not is_cluster
        if is_set:
            yield name
        for index, block in enumerate(part) if name in fields and isinstance(part, list) else ():
            inner = entry(configured, name, index)
            if isinstance(inner, dict) or configured is None:
                yield from _written(block, fields, inner, is_cluster=False)

"""What `terraform show -json` prints for a plan or a state, and the state file itself."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from placeproof.data import Json, Map, Seq, copy, dig, fingerprint, mapping, maps, place
from placeproof.errors import StatePool
from placeproof.files.unknown import Unknown, entry
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt
from placeproof.pools import drivers
from placeproof.pools.reading import Pools, Reading
from placeproof.pools.terraform import clusters, resources
from placeproof.terraform.tofu import Evaluated
from placeproof.terraform.values import SENSITIVE, BlockInstance

_AFTER_APPLY = Unknown(
    "a value that the plan knows only after apply",
    StatePool("Give the state once it is applied, or state it under the Cluster's pools."),
)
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
    instances = [*_planned(document)]
    changed = {change.get("address") for change in maps(document, "resource_changes")}
    # A plan with -target leaves the other resources as they are.
    for values in (mapping(document, "values"), mapping(document, "prior_state", "values")):
        stored = _resources(mapping(values, "root_module"))
        instances += _stored(item for item in stored if item.get("address") not in changed)
    instances += _stored(_of_state_file(document))
    pools = resources.read(instances, reading)
    pools.driver_checks.append(cache(partial(_installs_driver, document)))
    if document.get("errored") or document.get("deferred_changes"):
        cause = "this plan is not complete, so it may lack pools"
        pools.notes.append(Doubt(Code.PARTIAL_PLAN, cause, place(document), "Make a plan that succeeds."))
    if "planned_values" in document and "resource_changes" not in document and not instances:
        cause = "this plan has no resource_changes, so it does not show what is unknown"
        pools.notes.append(
            Doubt(Code.PARTIAL_PLAN, cause, place(document), "Give all of terraform show -json.")
        )
    return pools


def _installs_driver(document: Json) -> bool:
    found = [(item, dig(item, "change", "after")) for item in maps(document, "resource_changes")]
    stored = [*_of_state_file(document)]
    for values in (mapping(document, "values"), mapping(document, "prior_state", "values")):
        stored += _resources(mapping(values, "root_module"))
    found += ((item, item.get("values")) for item in stored)
    return drivers.is_installed_by(
        fingerprint(values).replace("\\n", "\n")
        for item, values in found
        if str(item.get("type")).startswith(resources.INSTALLERS)
    )


def _planned(document: Json) -> Iterator[BlockInstance]:
    for item in maps(document, "resource_changes"):
        change = mapping(item, "change")
        # A resource that is only forgotten stays in the cloud.
        side = "before" if change.get("actions") == ["forget"] else "after"
        if isinstance(change.get(side), dict) and not item.get("deposed"):
            given = Evaluated(
                _without_old_taints(change[side], change) if side == "after" else change[side],
                change.get("after_unknown"),
                change.get(f"{side}_sensitive"),
            )
            yield from _instance(item, given, _configured(document, item))


def _without_old_taints(after: Json, change: Json) -> Json:
    """GKE's effective_taints keep their old value in a plan. So those that Terraform managed are left out."""
    managed = entry(change, "before", "node_config", 0, "taint", default=[])
    effective = entry(after, "node_config", 0, "effective_taints")
    if not managed or not isinstance(effective, list):
        return after
    after = copy(after)
    after["node_config"][0]["effective_taints"] = [taint for taint in effective if taint not in managed]
    return after


def _resources(module: Json) -> Iterator[Json]:
    for item in maps(module, "resources"):
        yield Map({"module_address": module.get("address"), **item}, place(item))
    for child in maps(module, "child_modules"):
        yield from _resources(child)


def _of_state_file(document: Json) -> Iterator[Json]:
    """Yield the resources of a state file, in the form in which `show` gives them."""
    for item in maps(document, "resources"):
        for instance in maps(item, "instances"):
            paths = (path for path in instance.get("sensitive_attributes") or () if isinstance(path, list))
            secret = {str(dig(path[0], "value")): True for path in paths if path}
            shown = {"values": instance.get("attributes"), "sensitive_values": secret}
            yield Map(
                {**item, **shown, "index": instance.get("index_key"), "module_address": item.get("module")},
                place(instance),
            )


def _stored(items: Iterator[Json]) -> Iterator[BlockInstance]:
    for item in items:
        yield from _instance(
            item, Evaluated(mapping(item, "values"), None, item.get("sensitive_values")), None
        )


def _instance(item: Json, given: Evaluated, configured: Json | None) -> Iterator[BlockInstance]:
    kind = str(item.get("type"))
    module = str(item.get("module_address") or "")
    row = resources.row_of_stored(kind, given.value, module) if item.get("mode") != "data" else None
    if not row:
        return
    fields = resources.ROWS[row].fields
    values = Map(at=place(item))
    for name in given.indexes():
        if name in fields:
            part = given.part(name)
            # The provider marks every yaml_body as sensitive, and gives a copy in which secrets are hidden.
            if name == "yaml_body" and isinstance(given.value.get("yaml_body_parsed"), str):
                part = given.part("yaml_body_parsed")
            values[name] = _converted(part, name, configured)
            values.places[name] = place(given.value, name)
    keys = re.findall(r'\["([^"]*)"\]', module)
    key = item.get("index")
    yield BlockInstance(
        type=row,
        kind=kind,
        label=str(item.get("name")),
        key=keys[-1] if keys and not isinstance(key, str) else key,
        module=module,
        at=place(item),
        values=values,
        written=dict.fromkeys(_written(given.value, fields, configured, row in clusters.KINDS), place(item)),
    )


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


def _configured(document: Json, item: Json) -> Json | None:
    """Return the arguments that a resource's source sets, if the plan says."""
    module = mapping(document, "configuration", "root_module")
    address = re.sub(r'\[("[^"]*"|\d+)\]', "", str(item.get("module_address") or ""))
    for name in address.split(".")[1::2]:
        module = mapping(module, "module_calls", name, "module")
    for resource in maps(module, "resources"):
        if all(resource.get(key) == item.get(key) for key in ("mode", "type", "name")):
            return mapping(resource, "expressions")
    return None


def _converted(given: Evaluated, name: str | int, configured: Any) -> Any:
    """Return one part of a resource. `configured` is what the source sets in the block around it."""
    if given.unknown is True:
        is_unset = name in _COMPUTED and isinstance(configured, dict) and name not in configured
        return None if is_unset else _AFTER_APPLY
    if given.sensitive is True:
        return SENSITIVE
    if not isinstance(given.value, dict | list):
        return given.value
    own = Evaluated(configured, None, None).part(name).value
    if isinstance(own, dict) and own.keys() & {"references", "constant_value"}:
        own = None  # an expression, and not a block
    parts = {key: _converted(given.part(key), key, own) for key in given.indexes()}
    result: Any = Map(parts) if isinstance(given.value, dict) else Seq(parts.values())
    result.at = place(given.value)
    result.places = {key: place(given.value, key) for key in parts}
    return result

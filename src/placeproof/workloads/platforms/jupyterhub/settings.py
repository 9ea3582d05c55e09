"""The settings of KubeSpawner that reach a pod's placement, size or admission."""

from __future__ import annotations

import re
from difflib import get_close_matches

from placeproof.data import Json, Map, place
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.placement import holds_placement
from placeproof.model.remarks import Doubt, Ledger
from placeproof.workloads.kinds import fields

OWN_CLAIM = "{pvc_name}"  # the claim that the hub makes for each user
AFFINITIES = {
    "node_affinity": "nodeAffinity",
    "pod_affinity": "podAffinity",
    "pod_anti_affinity": "podAntiAffinity",
}
MODELLED = (
    *(f"{name}_{strength}" for name in AFFINITIES for strength in ("required", "preferred")),
    *("node_selector", "tolerations", "scheduler_name", "priority_class_name", "extra_pod_config"),
    *("cpu_guarantee", "cpu_limit", "mem_guarantee", "mem_limit"),
    *("extra_resource_guarantees", "extra_resource_limits", "extra_container_config"),
    *("image", "init_containers", "extra_containers", "extra_labels", "extra_annotations", "profile_list"),
    *("volumes", "storage_class", "storage_capacity", "storage_access_modes", "storage_selector"),
    *("uid", "gid", "fs_gid", "privileged", "allow_privilege_escalation"),
    *("container_security_context", "pod_security_context"),
)
_NOT_MODELLED = (
    *("modify_pod_hook", "pre_spawn_hook", "auth_state_hook", "group_overrides", "apply_user_options"),
    *("namespace", "enable_user_namespaces"),
)
# Only these have kept the prefix that they had before KubeSpawner 0.9.
_OLD_NAME = re.compile(
    r"singleuser_(node_selector|uid|fs_gid|privileged|init_containers"
    r"|extra_(labels|annotations|pod_config|container_config|containers))"
    r"|user_storage_\w+"
)
# Real settings whose names are near one that is modelled.
_HARMLESS = ("storage_extra_labels", "storage_extra_annotations")
_MEANT = {
    "affinity": "node_affinity_required",
    "node_affinity": "node_affinity_required",
    "extra_tolerations": "tolerations",
    "resources": "extra_resource_limits",
    "memory_limit": "mem_limit",
    "runtime_class_name": "extra_pod_config",
    "topology_spread_constraints": "extra_pod_config",
    "node_name": "extra_pod_config",
}


def known(written: Json, account: Account, ledger: Ledger) -> Json:
    """Return the modelled settings among those written. One that is meant to place pods gets a note."""
    result = Map(at=place(written))
    for key, value in written.items():
        at = place(written, key)
        name = key.partition("_")[2] if _OLD_NAME.fullmatch(key) else key
        if name in MODELLED:
            fields.put_as(result, name, written, key)
        elif name in _NOT_MODELLED and value:
            ledger.add(fields.not_modelled(f"{key} can change the pod", at, "Write its effect as values."))
        elif name not in _HARMLESS:
            _note_slip(key, written, ledger)
        if name not in MODELLED:
            account.gives_way(written, key)
    return result


def _note_slip(key: str, written: Json, ledger: Ledger) -> None:
    snake_case = re.sub(r"(?<=[a-z])([A-Z])", r"_\1", key).lower().replace("-", "_")
    snake_case = snake_case.removeprefix("singleuser_").removeprefix("user_")
    meant = [_MEANT[snake_case]] if snake_case in _MEANT else get_close_matches(snake_case, MODELLED, 1, 0.85)
    if not meant and not holds_placement({key: written[key]}):
        return
    fix = f"Did you mean {meant[0]!r}?" if meant else "Write the pod's fields under extra_pod_config."
    ledger.add(Doubt(Code.UNKNOWN_SETTING, f"KubeSpawner has no setting {key}", place(written, key), fix))

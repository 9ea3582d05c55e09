"""From the chart's values to KubeSpawner's settings, as the chart's jupyterhub_config.py sets them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from placeproof.data import Json, Map, copy, dig, joined, place
from placeproof.errors import Location, input_error, suggest
from placeproof.files import objects
from placeproof.gitops.helm_values import overlay
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.remarks import Caution, Doubt, Ledger
from placeproof.model.shapes import child, items
from placeproof.workloads.kinds import fields
from placeproof.workloads.platforms.jupyterhub import settings as traits

_CHART = Location(note="default of the JupyterHub chart")
_DEFAULTS = {
    "singleuser": {
        "cloudMetadata": {"blockWithIptables": True},
        "extraLabels": {"hub.jupyter.org/network-access-hub": "true"},
        "allowPrivilegeEscalation": False,
        "uid": 1000,
        "fsGid": 100,
        "storage": {
            "type": "dynamic",
            "capacity": "10Gi",
            "dynamic": {"storageAccessModes": ["ReadWriteOnce"]},
        },
        "image": {"name": "quay.io/jupyterhub/k8s-singleuser-sample"},
        "memory": {"guarantee": "1G"},
    },
    "scheduling": {
        "userPods": {
            "tolerations": [
                {"key": key, "operator": "Equal", "value": "user", "effect": "NoSchedule"}
                for key in ("hub.jupyter.org/dedicated", "hub.jupyter.org_dedicated")
            ],
            "nodeAffinity": {"matchNodePurpose": "prefer"},
        },
    },
}
# Each setting, and its path under singleuser.
_PATHS = {
    "image": "image.name",
    "extra_labels": "extraLabels",
    "extra_annotations": "extraAnnotations",
    "uid": "uid",
    "fs_gid": "fsGid",
    "allow_privilege_escalation": "allowPrivilegeEscalation",
    "node_selector": "nodeSelector",
    "node_affinity_required": "extraNodeAffinity.required",
    "node_affinity_preferred": "extraNodeAffinity.preferred",
    "pod_affinity_required": "extraPodAffinity.required",
    "pod_affinity_preferred": "extraPodAffinity.preferred",
    "pod_anti_affinity_required": "extraPodAntiAffinity.required",
    "pod_anti_affinity_preferred": "extraPodAntiAffinity.preferred",
    "init_containers": "initContainers",
    "extra_containers": "extraContainers",
    "mem_limit": "memory.limit",
    "mem_guarantee": "memory.guarantee",
    "cpu_limit": "cpu.limit",
    "cpu_guarantee": "cpu.guarantee",
    "extra_resource_limits": "extraResource.limits",
    "extra_resource_guarantees": "extraResource.guarantees",
    "storage_class": "storage.dynamic.storageClass",
    "storage_access_modes": "storage.dynamic.storageAccessModes",
    "storage_capacity": "storage.capacity",
    "profile_list": "profileList",
    "extra_pod_config": "extraPodConfig",
}
# The chart sets these even when they are empty. The others have a default above, or are null.
_ALWAYS_SET = (
    *(name for name in _PATHS if "affinity" in name or name.startswith("extra_")),
    *("node_selector", "init_containers", "profile_list"),
)
_SINGLEUSER_KEYS = (
    *(path.partition(".")[0] for path in _PATHS.values()),
    *("extraTolerations", "extraFiles", "extraEnv"),
)
_CLOSED_MAPS = (
    "extraNodeAffinity",
    "extraPodAffinity",
    "extraPodAntiAffinity",
    "memory",
    "cpu",
    "extraResource",
)
# What people write under singleuser, and the key that the chart has for it.
_MEANT = {
    "tolerations": "extraTolerations",
    "affinity": "extraNodeAffinity",
    "nodeAffinity": "extraNodeAffinity",
    "resources": "cpu, memory and extraResource",
}
_OWN_KEYS = ("singleuser", "scheduling", "hub", "proxy", "prePuller", "cull", "ingress")
_WRAPPERS = ("jupyterhub", "basehub", "daskhub", "binderhub")


def read_values(source: Json, ledger: Ledger) -> Json:
    """Return the chart's defaults with the given values over them. They may be those of an umbrella chart."""
    files = objects.inputs(source, "values")
    is_umbrella = any(_unwrapped(file) is not file for file in files)
    for file in files:
        _note_stray_keys(file, is_umbrella, ledger)
    values = reduce(overlay, map(_unwrapped, files), copy(_DEFAULTS, at=_CHART))
    _check(values)
    return values


def spawner_settings(values: Json, priority_class: str, account: Account) -> Json:
    """Return the settings that every profile starts from."""
    singleuser = fields.map_at(values, "singleuser")
    settings = Map(at=place(singleuser))
    for name, path in _PATHS.items():
        *parents, key = path.split(".")
        parent = fields.map_at(singleuser, *parents)
        if parent.get(key) is not None:
            fields.put_as(settings, name, parent, key)
            _drop_nulls(settings[name])
    user_pods = fields.map_at(values, "scheduling", "userPods")
    settings["tolerations"] = joined(
        fields.maps_at(user_pods, "tolerations"), fields.maps_at(singleuser, "extraTolerations")
    )
    account.draws_on(singleuser, user_pods, *_unknown_parts(values))
    account.gives_way(singleuser, "extraFiles")
    account.gives_way(user_pods, "nodeAffinity")  # it becomes a term of the chart's own
    _add_node_purpose(settings, fields.map_at(user_pods, "nodeAffinity"))
    if priority_class:
        settings["priority_class_name"] = priority_class
    settings["volumes"] = _volumes(fields.map_at(singleuser, "storage"))
    if dig(singleuser, "cloudMetadata", "blockWithIptables"):
        items(settings, "init_containers").append(_metadata_blocker(singleuser))
    # hub.config comes last, and each of its keys replaces the chart's whole.
    base_class = traits.known(fields.map_at(values, "hub", "config", "Spawner"), account, account)
    for key in base_class:
        if key in settings or key in _ALWAYS_SET:
            cause = f"the chart sets {key} for KubeSpawner, so this one for Spawner does nothing"
            account.add(Caution(Code.IDLE_SETTING, cause, place(base_class, key), "Move it to KubeSpawner."))
        else:
            fields.put_all(settings, base_class, [key])
    own_class = traits.known(fields.map_at(values, "hub", "config", "KubeSpawner"), account, account)
    account.gives_way(settings, *own_class)
    fields.put_all(settings, own_class)
    account.draws_on(own_class)
    return settings


def _unknown_parts(values: Json) -> Iterator[Json]:
    """Yield the parts of the values that are not for the hub's own pods, and that nothing here reads."""
    scheduling = fields.map_at(values, "scheduling")
    classes = fields.map_at(values, "hub", "config")
    known = ("userPods", "corePods", "userScheduler", "userPlaceholder")
    for parent, keys in (
        (values, values.keys() - {*_OWN_KEYS, "custom", "global"}),
        (scheduling, scheduling.keys() - set(known)),
        (classes, [key for key in classes if key.lower() == "kubespawner" and key != "KubeSpawner"]),
    ):
        part = Map()
        fields.put_all(part, parent, sorted(keys))
        yield part


def has_priority(values: Json) -> bool:
    return fields.flag_at(fields.map_at(values, "scheduling", "podPriority"), "enabled")


def priority_classes(values: Json, release: str) -> list[Json]:
    """Return the PriorityClass that the chart makes for its users' pods, if it makes one."""
    if not has_priority(values):
        return []
    priority = fields.map_at(values, "scheduling", "podPriority")
    priority_class = {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": fields.text_at(values, "fullnameOverride", f"{release}-default-priority")},
        "value": priority.get("defaultPriority") or 0,
    }
    return [copy(priority_class, at=place(priority))]


def _unwrapped(values: Json) -> Json:
    for key in _WRAPPERS:
        if isinstance(values.get(key), dict):
            return _unwrapped(values[key])
    return values


def _note_stray_keys(file: Json, is_umbrella: bool, ledger: Ledger) -> None:
    """Report values that look as if they were for this chart, and are where it does not read them."""
    for key in ("singleuser", "scheduling"):
        if is_umbrella and file.get(key):
            cause = f"other values are for an umbrella chart, which ignores {key} at the top"
            ledger.add(Doubt(Code.UNKNOWN_CHART, cause, place(file, key), "Move it under jupyterhub."))
    if is_umbrella or not file or any(key in file for key in _OWN_KEYS):
        return
    cause = "these values have none of the JupyterHub chart's keys, such as singleuser"
    fix = "Give the chart's own values, at the top or under jupyterhub."
    if "singleuser" in str(file) or "profileList" in file:
        ledger.add(Doubt(Code.UNKNOWN_CHART, cause, place(file), fix))
    else:
        ledger.add(Caution(Code.STRAY_VALUES, cause, place(file), fix))


def _check(values: Json) -> None:
    """Refuse the slips that the chart's schema refuses, where they bear on placement."""
    if "profileList" in values:
        raise input_error(
            place(values, "profileList"), "the chart has no profileList", "Move it to singleuser."
        )
    fields.check_keys(values, (*_OWN_KEYS, "custom", "global"), "the chart", "singleuser")
    singleuser = fields.map_at(values, "singleuser")
    for key, meant in _MEANT.items():
        if key in singleuser:
            raise input_error(place(singleuser, key), f"singleuser has no {key}", f"Use {meant}.")
    fields.check_keys(singleuser, _SINGLEUSER_KEYS, "singleuser", "singleuser.extraPodConfig")
    for name in _CLOSED_MAPS:
        known = [path.partition(".")[2] for path in _PATHS.values() if path.startswith(f"{name}.")]
        for key in fields.map_at(singleuser, name):
            if key not in known:
                cause = f"singleuser.{name} has no {key}"
                raise input_error(place(singleuser[name], key), cause, suggest(key, known))
    user_pods = fields.map_at(values, "scheduling", "userPods")
    fields.check_keys(user_pods, ("tolerations", "nodeAffinity"), "userPods", "singleuser")


def _drop_nulls(value: object) -> None:
    """Remove the keys that a later file has set to null. Helm does not look inside lists."""
    if not isinstance(value, dict):
        return
    for key, inner in list(value.items()):
        if inner is None:
            del value[key]
        _drop_nulls(inner)


def _add_node_purpose(settings: Json, node_affinity: Json) -> None:
    """Add the chart's term for user nodes. A required one is only an alternative to the other terms."""
    purpose = fields.text_at(node_affinity, "matchNodePurpose", "ignore")
    at = place(node_affinity, "matchNodePurpose")
    term = {
        "matchExpressions": [{"key": "hub.jupyter.org/node-purpose", "operator": "In", "values": ["user"]}]
    }
    if purpose == "require":
        items(settings, "node_affinity_required").append(copy(term, at=at))
    elif purpose == "prefer":
        items(settings, "node_affinity_preferred").append(copy({"weight": 100, "preference": term}, at=at))
    elif purpose != "ignore":
        cause = f"matchNodePurpose: cannot be {purpose!r}"
        raise input_error(at, cause, suggest(purpose, ("ignore", "prefer", "require")))


def _volumes(storage: Json) -> Json:
    volumes = Map(at=place(storage))
    claims = {
        "dynamic": traits.OWN_CLAIM,
        "static": fields.text_at(fields.map_at(storage, "static"), "pvcName"),
    }
    storage_type = fields.text_at(storage, "type")
    if storage_type in claims:
        home = {"name": "home", "persistentVolumeClaim": {"claimName": claims[storage_type]}}
        volumes["home"] = copy(home, at=place(storage, "type"))
    if isinstance(storage.get("extraVolumes"), dict):
        fields.put_all(volumes, storage["extraVolumes"])
    else:
        for volume in fields.maps_at(storage, "extraVolumes"):
            volumes[fields.text_at(volume, "name")] = copy(volume)
    return volumes


def _metadata_blocker(singleuser: Json) -> Json:
    """Return the privileged init container that the chart adds. Pod Security admission may refuse it."""
    security = {"privileged": True, "runAsUser": 0, "capabilities": {"add": ["NET_ADMIN"]}}
    container = {"name": "block-cloud-metadata", "image": "k8s-network-tools", "securityContext": security}
    blocker: Json = copy(container, at=_CHART)
    fields.put_all(child(blocker, "resources"), fields.map_at(singleuser, "networkTools", "resources"))
    return blocker

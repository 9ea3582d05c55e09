"""A user's pod, as KubeSpawner builds it from its settings."""

from __future__ import annotations

import re

from pydantic.alias_generators import to_camel

from placeproof.data import Json, Map, Seq, copy, place
from placeproof.errors import Location, input_error
from placeproof.model.account import Account
from placeproof.model.podspec import PREFERRED, REQUIRED
from placeproof.model.shapes import child
from placeproof.workloads.kinds import fields
from placeproof.workloads.platforms.jupyterhub.profiles import listed
from placeproof.workloads.platforms.jupyterhub.settings import AFFINITIES

_LABELS = {
    "app": "jupyterhub",
    "app.kubernetes.io/name": "jupyterhub",
    "app.kubernetes.io/managed-by": "kubespawner",
    "component": "singleuser-server",
    "app.kubernetes.io/component": "singleuser-server",
    "hub.jupyter.org/username": "user",
    "hub.jupyter.org/servername": "",
}
# The rest of a container is full of each user's own names, and does not bear on placement.
_CONTAINER_KEYS = ("name", "image", "resources", "securityContext", "ports", "restartPolicy")
_USER_FIELD = re.compile(r"\{\w+\}")
_BYTES = re.compile(r"([0-9]{1,20}\.?[0-9]*|\.[0-9]+)([KMGT])")


def build(settings: Json, at: Location, account: Account) -> Json:
    """Return the pod as a template: `metadata` and `spec`."""
    spec = Map({"restartPolicy": "OnFailure"}, at)
    spec["containers"] = [_notebook(settings, at), *map(_container, listed(settings, "extra_containers"))]
    spec["initContainers"] = [_container(own) for own in listed(settings, "init_containers")]
    spec["tolerations"] = _models(settings, "tolerations")
    spec["volumes"] = _models(settings, "volumes")
    spec["nodeSelector"] = copy(fields.map_at(settings, "node_selector"))
    spec["affinity"] = _affinity(settings)
    spec["securityContext"] = _security(settings, {"fs_gid": "fsGroup"}, "pod_security_context")
    for name in ("priority_class_name", "scheduler_name"):
        if settings.get(name):
            fields.put_as(spec, to_camel(name), settings, name)
    # Each of these keys replaces the pod's whole, so tolerations here drop the chart's own.
    extra = _model(fields.map_at(settings, "extra_pod_config"))
    account.gives_way(spec, *extra)
    for key in extra:
        fields.put_as(spec, key, extra, key)
    # The chart's user scheduler is kube-scheduler with other weights, so it admits the same nodes.
    if fields.text_at(spec, "schedulerName").endswith("user-scheduler"):
        account.gives_way(spec, "schedulerName")
        del spec["schedulerName"]
    for key in [key for key, value in spec.items() if value in (None, [], {})]:
        del spec[key]
    for volume in fields.maps_at(spec, "volumes"):
        volume["name"] = _for_a_user(fields.text_at(volume, "name"))
    pod = Map({"spec": spec}, at)
    for key in ("labels", "annotations"):
        entries = copy(fields.map_at(settings, f"extra_{key}"))
        entries.update(
            {name: _for_a_user(value) for name, value in entries.items() if isinstance(value, str)}
        )
        fields.add_metadata(pod, key, entries)
    fields.add_metadata(pod, "labels", _LABELS)
    return pod


def _for_a_user(text: str) -> str:
    """Fill in fields such as {username}."""
    return _USER_FIELD.sub("user", text)


def _model(written: Json) -> Json:
    """Return an object in Kubernetes' spelling. KubeSpawner also takes snake_case, at the top level."""
    result = Map(at=place(written))
    for key in written:
        fields.put_as(result, to_camel(key) if "_" in key else key, written, key)
    return result


def _models(settings: Json, name: str) -> list[Json]:
    return Seq(map(_model, listed(settings, name)), place(settings, name))


def _container(written: Json) -> Json:
    container = Map(at=place(written))
    fields.put_all(container, _model(written), _CONTAINER_KEYS)
    container["name"] = _for_a_user(fields.text_at(container, "name"))
    return container


def _notebook(settings: Json, at: Location) -> Json:
    names = {
        "uid": "runAsUser",
        "gid": "runAsGroup",
        "allow_privilege_escalation": "allowPrivilegeEscalation",
    }
    if settings.get("privileged"):
        names["privileged"] = "privileged"
    notebook = {
        "name": "notebook",
        "image": fields.text_at(settings, "image", "singleuser"),
        "ports": [{"name": "notebook-port", "containerPort": 8888}],
        "resources": {"requests": _sizes(settings, "guarantee"), "limits": _sizes(settings, "limit")},
        "securityContext": _security(settings, names, "container_security_context"),
    }
    container: Json = copy(notebook, at=at)
    fields.put_all(container, _model(fields.map_at(settings, "extra_container_config")), _CONTAINER_KEYS)
    return container


def _security(settings: Json, names: dict[str, str], own_setting: str) -> Json:
    security = Map(at=place(settings))
    for name, key in names.items():
        if settings.get(name) is not None:
            fields.put_as(security, key, settings, name)
    fields.put_all(security, fields.map_at(settings, own_setting))
    return security


def _sizes(settings: Json, side: str) -> Json:
    sizes = Map(at=place(settings))
    for resource, name, parse in (("cpu", f"cpu_{side}", _cores), ("memory", f"mem_{side}", _bytes)):
        if settings.get(name):
            sizes[resource] = parse(settings, name)
            sizes.places[resource] = place(settings, name)
    fields.put_all(sizes, fields.map_at(settings, f"extra_resource_{side}s"))
    return sizes


def _cores(settings: Json, name: str) -> str:
    if type(settings[name]) not in (int, float):
        cause = f"JupyterHub cannot read {settings[name]!r} as a number of CPUs"
        raise input_error(place(settings, name), cause, "Write a number without quotes, such as 0.5.")
    return str(settings[name])


def _bytes(settings: Json, name: str) -> str:
    """Return an amount of memory in bytes. To JupyterHub, 1G is 1024M."""
    value = settings[name]
    if type(value) in (int, float) and abs(value) < 2**63:
        return str(int(value))
    match = _BYTES.fullmatch(str(value))
    if match is None:
        cause = f"JupyterHub cannot read {value!r} as an amount of memory"
        raise input_error(place(settings, name), cause, "Write a number with K, M, G or T, such as 4G.")
    return str(int(float(match[1]) * 1024 ** ("KMGT".index(match[2]) + 1)))


def _affinity(settings: Json) -> Json:
    affinity = Map(at=place(settings))
    for name, key in AFFINITIES.items():
        required = _models(settings, f"{name}_required")
        preferred = _models(settings, f"{name}_preferred")
        if required and key == "nodeAffinity":
            child(child(affinity, key), REQUIRED)["nodeSelectorTerms"] = required
        elif required:
            child(affinity, key)[REQUIRED] = required
        if preferred:
            child(affinity, key)[PREFERRED] = preferred
    return affinity

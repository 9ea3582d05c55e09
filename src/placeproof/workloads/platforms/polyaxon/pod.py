"""One replica's pod template, as Polyaxon's agent builds it.

Commands, variables and mounts are left out: they need the agent's connections, and place nothing.
"""

from __future__ import annotations

from typing import Any

from placeproof.data import Json, Map, as_list, copy, dig, mapping, maps, place, put
from placeproof.errors import Location, input_error, suggest
from placeproof.model import shapes
from placeproof.workloads.platforms.polyaxon.check import conform, is_templated, refuse_templates, text
from placeproof.workloads.platforms.polyaxon.shapes import PORT

_POLYAXON = Location(note="Polyaxon default")
_HELPER = {"requests": {"cpu": "0.1", "memory": "60Mi"}, "limits": {"cpu": "1", "memory": "500Mi"}}
_PLACEMENT = ("nodeSelector", "affinity", "tolerations", "nodeName", "schedulerName", "priorityClassName")
_ADMISSION = ("priority", "serviceAccountName", "hostNetwork", "hostPID", "securityContext", "restartPolicy")
_MAIN = {"pytorchjob": "pytorch", "tfjob": "tensorflow"}
_COMPONENTS = {
    "job": "jobs",
    "service": "services",
    "pytorchjob": "pytorch-jobs",
    "tfjob": "tfjobs",
    "mpijob": "mpi-jobs",
    "raycluster": "ray-clusters",
    "daskcluster": "dask-clusters",
}


def template(replica: Json, kind: str, name: str, plugins: Json, default_ports: list[int]) -> Json:
    if replica.get("container") is None:
        raise input_error(
            place(replica), "Polyaxon refuses a run or a role that has no container", "Add container."
        )
    environment = mapping(replica, "environment")
    spec = Map(at=place(replica))
    for key in (*_PLACEMENT, *_ADMISSION):
        if environment.get(key) is not None:
            refuse_templates(environment, key)
            put(spec, environment, key)
    main = copy(replica["container"])
    main["name"] = _MAIN.get(kind, "polyaxon-main")
    main["ports"] = [*(main.get("ports") or default_ports), *as_list(replica, "ports")]
    collects = plugins.get("collectArtifacts") is not False
    sidecars = [_helper("polyaxon-sidecar")] if collects or plugins.get("collectLogs") is not False else []
    groups = {
        "containers": [main, *sidecars, *maps(replica, "sidecars")],
        "initContainers": ([_helper("polyaxon-init-artifacts")] if collects else []) + _init_steps(replica),
    }
    on_host = bool(spec.get("hostNetwork"))
    for (key, group), prefix in zip(groups.items(), ("sidecar", "init"), strict=True):
        if group:
            spec[key] = [_container(given, f"{prefix}-{index}", on_host) for index, given in enumerate(group)]
    volumes = maps(replica, "volumes")
    if volumes:
        for volume in volumes:
            for key in volume.keys() & {"name", "persistentVolumeClaim", "ephemeral"}:
                refuse_templates(volume, key)
        put(spec, replica, "volumes")
    return Map({"metadata": _metadata(environment, kind, name), "spec": spec}, place(replica))


def _metadata(environment: Json, kind: str, name: str) -> Json:
    # A label is known only once the run has parameters. Any valid value keeps its key in sight.
    labels = copy(mapping(environment, "labels"))
    labels.update({key: "templated" for key, value in labels.items() if is_templated(value)})
    own = {
        "name": name,
        "instance": name,
        "part-of": "polyaxon-runs",
        "component": f"polyaxon-{_COMPONENTS[kind]}",
        "managed-by": "polyaxon",
    }
    labels.update({f"app.kubernetes.io/{key}": value for key, value in own.items()})
    labels["operation.polyaxon.com/uuid"] = name
    annotations = copy(mapping(environment, "annotations"))
    return Map({"labels": labels} | ({"annotations": annotations} if annotations else {}))


def _helper(name: str) -> Json:
    return copy({"name": name, "image": "polyaxon/helper", "resources": _HELPER}, at=_POLYAXON)


def _init_steps(replica: Json) -> list[Json]:
    """Return the init containers. A step that fetches runs in Polyaxon's own, unless it gives one."""
    steps = []
    for index, step in enumerate(maps(replica, "init")):
        container = copy(mapping(step, "container"))
        if any(step[key] for key in step if key not in ("container", "path")):
            for key, value in _helper(f"polyaxon-init-{index}").items():
                container[key] = container.get(key) or value
        steps.append(container)
    return [step for step in steps if step]


def _container(source: Json, default_name: str, on_host: bool) -> Json:
    name = source.get("name")
    image = str(source.get("image") or "").strip()
    # The image can come from a build or a parameter.
    result = Map({"name": default_name if not name or is_templated(name) else name}, place(source))
    result["image"] = image or "placeholder"
    if source.get("resources"):
        refuse_templates(source, "resources")
        result["resources"] = _resources(source["resources"])
    for key in ("securityContext", "restartPolicy"):
        if key in source:
            refuse_templates(source, key)
            put(result, source, key)
    ports = _host_ports(source, on_host)
    if ports:
        result["ports"] = ports
        refuse_templates(result, "ports")
    return result


def _host_ports(container: Json, on_host: bool) -> list[Json]:
    """Return the ports that can keep a pod off a node. Of two with one number, Polyaxon keeps the first."""
    ports: dict[str, Json] = {}
    for given in container.get("ports", ()):
        written = given if isinstance(given, dict) else {"containerPort": given}
        port = conform(PORT, copy(written, at=place(container)))
        ports.setdefault(str(port.get("containerPort")), port)
    return [port for port in ports.values() if on_host or "hostPort" in port]


def _resources(source: Json) -> Json:
    result = Map(at=place(source))
    for side in source:
        if side not in ("requests", "limits"):
            cause = f"Polyaxon does not pass resources.{side} on to the pod"
            raise input_error(place(source, side), cause, suggest(side, ("requests", "limits")))
        amounts: Any = dig(source, side) or {}
        shapes.check(amounts, {}, side, place(source, side))
        if amounts:
            put(result, source, side)
            result[side].update({key: text(amounts, key) for key in amounts})
    return result

"""Reads the fields of custom resources. No API server checks them here, so every slip is reported."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from placeproof.data import Json, Map, Seq, copy, maps, place, put
from placeproof.errors import Location, Problems, input_error
from placeproof.model import shapes
from placeproof.model.codes import Code
from placeproof.model.placement import AFFINITY_FIELDS, POD_FIELDS
from placeproof.model.remarks import Doubt, Remark
from placeproof.model.shapes import child, items

DUMP_ADVICE = "Give a dump of its pods (kubectl get pod NAME -o yaml) in its place."


def map_at(parent: Json, *path: str) -> Json:
    """Return the map at a path of keys, or an empty one. Anything else there is an error."""
    for key in path:
        if parent.get(key) is None:
            return Map(at=place(parent))
        parent = child(parent, key)
    return parent


def maps_at(parent: Json, key: str) -> list[Json]:
    """Return the list of maps under a key, or an empty one. Anything else there is an error."""
    if parent.get(key) is None:
        return Seq(at=place(parent))
    return items(parent, key)


def text_at(parent: Json, key: str, default: str = "") -> str:
    """Return the text under a key. A number counts as text."""
    value = parent.get(key)
    shapes.check(value, str, key, place(parent, key))
    if value is None or value == "":
        return default
    return str(value)


def flag_at(parent: Json, key: str, default: bool = False) -> bool:
    value = parent.get(key)
    if value is None:
        return default
    if not isinstance(value, bool):
        cause = f"{key}: cannot be {value!r}"
        raise input_error(place(parent, key), cause, "Write true or false without quotes.")
    return value


def required(parent: Json, key: str, fix: str = "The operator makes no pod without it.") -> Json:
    """Return the map under a key. One that is missing or empty is an error."""
    value = map_at(parent, key)
    if not value:
        raise input_error(place(parent, key), f"{key} is missing or empty", fix)
    return value


def check_keys(part: Json, known: Collection[str], subject: str, home: str, likeness: float = 0.86) -> None:
    """Refuse a near miss of a known key, and a placement field that the part does not have.

    `subject` names the part, and `home` says where placement fields belong; {key} in it is the field.
    Call it where a slip would lose a pod or its size. A lost placement field is found without it.
    """
    problems = Problems()
    for key in part:
        if key in known:
            continue
        at = place(part, key)
        if key in AFFINITY_FIELDS and "affinity" in known:
            problems.add(at, f"{subject} has no {key}", "Move it under affinity.")
        elif key in POD_FIELDS or key in AFFINITY_FIELDS:
            problems.add(at, f"{subject} has no {key}", f"Move it to {home.format(key=key)}.")
        elif near_misses := get_close_matches(key, known, n=1, cutoff=likeness):
            problems.add(at, f"{subject} has no {key}", f"Did you mean {near_misses[0]!r}?")
    problems.check()


def not_modelled(cause: str, at: Location, fix: str = DUMP_ADVICE) -> Remark:
    """Return the note for a field that could change placement, and that nothing here acts on."""
    return Doubt(Code.UNMODELLED_FIELD, f"{cause}, and that is not modelled", at, fix)


def put_all(target: Json, source: Json, keys: Iterable[str] | None = None) -> None:
    """Copy the entries that are set, with their origins. With no `keys`, copy them all."""
    for key in source if keys is None else keys:
        if source.get(key) is not None:
            put(target, source, key)


def put_as(target: Json, key: str, source: Json, source_key: str) -> None:
    """Copy one entry under another key, with its origin."""
    target[key] = copy(source[source_key])
    if isinstance(target, Map):
        target.places[key] = place(source, source_key)


def add_metadata(pod: Json, key: str, entries: Mapping[str, Any]) -> None:
    """Add labels or annotations to a pod. They replace those of the same name."""
    for name in entries:
        put(child(child(pod, "metadata"), key), entries, name)


def inherit_metadata(pod: Json, metadata: Json) -> None:
    """Add the labels and the annotations of another object's metadata to a pod."""
    for key in ("labels", "annotations"):
        add_metadata(pod, key, map_at(metadata, key))


def sized(cpu: str, memory: str, cpu_limit: str, memory_limit: str) -> Json:
    """Return a container's `resources`."""
    return {"requests": {"cpu": cpu, "memory": memory}, "limits": {"cpu": cpu_limit, "memory": memory_limit}}


def claimed_volume(name: str, claim_spec: Json, at: Location) -> Json:
    """Return a volume for a claim that the platform makes. To the scheduler it is an ephemeral one."""
    volume = {"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec}}}
    return copy(volume, at=at)


def mounted_names(spec: Json) -> set[str]:
    """Return the names of the volumes that a pod's containers mount."""
    containers = [*maps_at(spec, "containers"), *maps_at(spec, "initContainers")]
    mounts = [mount for container in containers for mount in maps_at(container, "volumeMounts")]
    return {text_at(mount, "name") for mount in mounts}


def add_operator_volumes(spec: Json, names: Iterable[str]) -> None:
    """Add those of an operator's own volumes that a container mounts, or the pod would be refused.

    What they hold does not bear on placement. A malformed pod is left for the API server to refuse.
    """
    containers = [*maps(spec, "containers"), *maps(spec, "initContainers")]
    mounted = [mount.get("name") for container in containers for mount in maps(container, "volumeMounts")]
    add_named(spec, "volumes", [{"name": name, "emptyDir": {}} for name in names if name in mounted])


def add_named(parent: Json, key: str, entries: Iterable[Json]) -> None:
    """Add containers or volumes to a list, but for those whose name it already has."""
    for entry in entries:
        if all(own.get("name") != entry.get("name") for own in maps_at(parent, key)):
            items(parent, key).append(copy(entry))

"""Pods of a custom resource that has no pod template, from the paths of its placement fields.

The paths are a workload's `placementPaths`, or else an entry of `shipped`. An operator adds containers
and requests of its own, so the size of such a pod is a guess.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from placeproof.data import Json, Map, copy, dig, place
from placeproof.errors import input_error
from placeproof.gitops.context import Context
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import group_of, name_of
from placeproof.model.placement import POD_FIELDS
from placeproof.model.remarks import Caution as Caution
from placeproof.model.remarks import Effect, assumed
from placeproof.model.shapes import child, count
from placeproof.model.template import Rendered, Template, pod_from
from placeproof.workloads import kinds
from placeproof.workloads.kinds import fields, paths
from placeproof.workloads.kinds.operators import defaults
from placeproof.workloads.kinds.operators.shipped import SHIPPED, Roles

_LISTS = ("containers", "initContainers")
_UNDER = (*POD_FIELDS, *_LISTS, "hostNetwork", "resources", "replicas")
_NOT_FIELDS = ("under", "each", "when", "container")
# How the operator secures its pods is not known. With this, Pod Security admission refuses none of them.
_SECURE = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def render(item: Json, context: Context, named_specs: list[Json]) -> Rendered | None:
    """Return an object's pods, or None if it has no paths. `templatePaths` has read the `named_specs`."""
    is_own = has_own_paths(item, context)
    if not is_own and (named_specs or (group_of(item), item["kind"]) not in SHIPPED):
        return None
    _note_storage(item, context)
    if is_own:
        roles = _own_roles(context)
        context.account.advice = "Add a role for it under the workload's placementPaths."
    else:
        roles = SHIPPED[group_of(item), item["kind"]]
        context.account.homes = _homes(roles)
        if item["kind"] in defaults.BY_KIND:
            item = copy(item)
            defaults.BY_KIND[item["kind"]](item, context)
    templates = []
    for role, role_paths, root in _instances(item, roles):
        entries = _entries(root, role_paths)
        for key in entries.keys() & set(_LISTS):
            context.account.gives_way(entries[key].parent, entries[key].key)  # only their sizes are kept
        templates.append(_template(item, role, entries, role_paths.get("container", "main"), root))
    return Rendered(templates)


def _homes(roles: Roles) -> dict[str, str]:
    """Return, for each placement field, the path at which the first role reads it."""
    homes: dict[str, str] = {}
    for role in roles.values():
        paths_of_role = {key: f"{role['under']}.{key}" for key in POD_FIELDS} if "under" in role else role
        homes = paths_of_role | homes
    return homes


def has_own_paths(item: Json, context: Context) -> bool:
    """Return whether any of the workload's `placementPaths` leads to something in an object."""
    roles = _own_roles(context)
    if not roles or kinds.is_modelled(item) or classify(item) not in (Role.UNKNOWN, Role.MAKES_PODS):
        return False
    return any(
        paths.follow(item, path).value is not None for role in roles.values() for path in role.values()
    )


def _own_roles(context: Context) -> Roles:
    written = context.variant.spec.placement_paths
    return {role: own.model_dump(by_alias=True, exclude_none=True) for role, own in written.items()}


def _instances(item: Json, roles: Roles) -> Iterator[tuple[str, dict[str, str], Json]]:
    """Yield each role that has pods, with its paths and the map at which they start."""
    for role, role_paths in roles.items():
        if "each" in role_paths:
            *parents, key = paths.steps_of(role_paths["each"])
            for index, entry in enumerate(fields.maps_at(fields.map_at(item, *parents), key)):
                yield fields.text_at(entry, "name", str(index)), role_paths, entry
        elif "when" not in role_paths or paths.follow(item, role_paths["when"]).value is not None:
            yield role, role_paths, item


def _entries(root: Json, role_paths: dict[str, str]) -> dict[str, paths.PathEnd]:
    """Return the fields of a role's pod that are set, and where each is held."""
    by_field = {key: path for key, path in role_paths.items() if key not in _NOT_FIELDS}
    entries = {}
    if "under" in role_paths:
        entries = {key: paths.follow(root, f"{role_paths['under']}.{key}") for key in _UNDER}
    for key, path in by_field.items():
        entry = paths.follow(root, path)
        if entry.value is not None:
            entries[key] = entry
    return {key: entry for key, entry in entries.items() if entry.value is not None}


def _template(
    item: Json, role: str, entries: dict[str, paths.PathEnd], container: str, root: Json
) -> Template:
    at = place(root)
    written = Map(at=at)
    for key, entry in entries.items():
        *parents, last = key.split(".")
        target: Json = written
        for parent in parents:
            target = child(target, parent)
        fields.put_as(target, last, entry.parent, entry.key)
    spec = Map(at=at)
    fields.put_all(spec, written, (*POD_FIELDS, "hostNetwork"))
    _add_containers(spec, written, container)
    pod = pod_from(Map({"spec": spec}, at), item, at, suffix="" if role == "main" else role)
    fields.add_metadata(pod, "labels", fields.map_at(written, "labels"))
    return Template(
        pod=pod,
        kind=item["kind"],
        name=name_of(item),
        role=role,
        replicas=count(written, "replicas", 1),
        at=at,
        size_is_guessed=True,
    )


def _add_containers(spec: Json, written: Json, main_name: str) -> None:
    """Add the containers that the object lists, with the main one first. Only their sizes are kept."""
    for key in _LISTS:
        for own in fields.maps_at(written, key):
            container = _container(fields.text_at(own, "name", main_name))
            fields.put_all(container, own, ("image", "resources"))
            fields.add_named(spec, key, [container])
    fields.add_named(spec, "containers", [_container(main_name)])
    spec["containers"].sort(key=lambda container: container["name"] != main_name)
    resources = fields.map_at(written, "resources")
    if resources.keys() - {"requests", "limits", "claims"}:
        cause = "resources: expected requests and limits here"
        raise input_error(place(written, "resources"), cause, "Point the path at a map that has those.")
    for side in ("requests", "limits"):
        if resources.get(side):
            sizes = child(child(spec["containers"][0], "resources"), side)
            fields.put_all(sizes, fields.map_at(resources, side))


def _container(name: str) -> Json:
    container: Json = copy({"name": name, "image": "operand", "securityContext": _SECURE})
    return container


def _note_storage(item: Json, context: Context) -> None:
    """Doubt a storage class that only some nodes can use, since the operator's volumes are left out."""
    for parent, key in _storage_class_names(item):
        storage_class = context.find("storage.k8s.io", "StorageClass", parent[key])
        is_local = dig(storage_class, "provisioner") == "kubernetes.io/no-provisioner"
        if is_local or dig(storage_class, "allowedTopologies"):
            cause = f"only some nodes can use the StorageClass {parent[key]!r}, and its volume is not judged"
            context.account.add(
                assumed(
                    Code.UNKNOWN_VOLUME, cause, place(parent, key), fields.DUMP_ADVICE, could=Effect.KEEP_OFF
                )
            )


def _storage_class_names(value: Any) -> Iterator[tuple[Json, str]]:
    if isinstance(value, dict):
        for key in ("storageClass", "storageClassName", "class"):
            if isinstance(value.get(key), str):
                yield value, key
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _storage_class_names(inner)

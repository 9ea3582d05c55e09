"""The ConfigMaps that admission policies read, and the settings of the programs that apply them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from placeproof.data import Json, Map, dig, mapping, maps, place
from placeproof.model import flags
from placeproof.model.flags import Flags
from placeproof.model.mutator_kinds import LISTED
from placeproof.model.objects import APPLIED, group_of, namespace_of

KUEUE_CONFIG = "controller_manager_config.yaml"
_PROGRAM = "placeproof-program"
_SETTINGS = (KUEUE_CONFIG, "volcano-scheduler.conf", _PROGRAM)  # keys of ConfigMaps
_KYVERNO_KEYS = re.compile(
    "webhooks|matchConditions|exclude(Groups|Usernames|(Cluster)?Roles)|generateSuccessEvents"
)
# By the API group of a system's objects: the namespace and the name that its ConfigMap ships with.
_SHIPPED_SETTINGS = {
    "kyverno.io": ("kyverno", "kyverno"),
    "policies.kyverno.io": ("kyverno", "kyverno"),
    "kueue.x-k8s.io": ("kueue-system", "kueue-manager-config"),
}
_NAME = re.compile(r"[a-z0-9.-]+")
# The namespace and the name are captured only if they are plain strings.
_CEL_GET = re.compile(
    r"""\.\s*Get\s*\(\s*["']v1["']\s*,\s*["']configmaps["']\s*,\s*"""
    r"""(?:(?:["'](?P<namespace>[\w.-]+)["']|[\w.]+)\s*,\s*(?:["'](?P<name>[\w.-]+)["']\s*\))?)?"""
)


class ParameterReference(NamedTuple):
    """A ConfigMap that a policy reads. A part that depends on the pod is None."""

    namespace: str | None
    name: str | None

    def covers(self, item: Json) -> bool:
        return self.name in (None, _name(item)) and self.namespace in (None, namespace_of(item))


def is_supported_parameter(param_kind: Json) -> bool:
    """Return whether the throwaway cluster holds objects of a policy's paramKind."""
    kind = str(param_kind.get("kind"))
    if kind == "ConfigMap":
        return group_of(param_kind) == ""
    return kind in APPLIED and group_of(param_kind) == APPLIED[kind].group


def is_out_of_reach(item: Json) -> bool:
    """Return whether an object is a validating policy whose parameters the throwaway cluster cannot hold."""
    kind = mapping(item, "spec", "paramKind")
    if item["kind"] != "ValidatingAdmissionPolicy" or not kind:
        return False
    # A snapshot keeps only some fields of any other kind, and a policy could read the rest.
    is_saved = dig(item, "metadata", "annotations", LISTED) is not None
    return not is_supported_parameter(kind) or (is_saved and kind.get("kind") != "ConfigMap")


def config_maps_read_by(policies: Sequence[Json], items: Sequence[Json]) -> list[Json]:
    """Return the ConfigMaps among `items` that some objects could read, or that configure their system."""
    read = {
        id(item): item for item in (*read_by_server(policies, items), *_read_by_webhooks(policies, items))
    }
    return list(read.values())


def read_by_server(policies: Sequence[Json], items: Iterable[Json]) -> list[Json]:
    """Return the ConfigMaps among `items` that the API server's own policies could take as parameters."""
    if not any(dig(policy, "spec", "paramKind", "kind") == "ConfigMap" for policy in policies):
        return []
    references = [mapping(policy, "spec", "paramRef") for policy in policies]
    names = {reference.get("name") for reference in references if isinstance(reference.get("name"), str)}
    by_selector = any("selector" in reference for reference in references)
    return [item for item in _config_maps(items) if by_selector or dig(item, "metadata", "name") in names]


def named_by(policies: Sequence[Json]) -> list[ParameterReference]:
    """Return the ConfigMaps that some policies and bindings ask for by a fixed name."""
    takers = {_name(item) for item in policies if dig(item, "spec", "paramKind", "kind") == "ConfigMap"}
    bindings = (item for item in policies if str(dig(item, "spec", "policyName")) in takers)
    references = [_reference(mapping(item, "spec", "paramRef")) for item in bindings]
    references += _read_by_kyverno(policies)
    return [reference for reference in dict.fromkeys(references) if _NAME.fullmatch(reference.name or "")]


def settings_of(policies: Sequence[Json]) -> list[ParameterReference]:
    """Return the ConfigMaps that usually configure the systems which apply some objects."""
    places = (_SHIPPED_SETTINGS.get(group_of(item)) for item in policies)
    return [ParameterReference(*own) for own in dict.fromkeys(places) if own]


def configures_kyverno(config_map: Json) -> bool:
    keys = mapping(config_map, "data")
    is_named = "kyverno" in f"{namespace_of(config_map)}/{_name(config_map)}"
    return "resourceFilters" in keys or (is_named and any(map(_KYVERNO_KEYS.fullmatch, keys)))


def flags_as_config_maps(item: Json) -> list[Json]:
    """Return a made-up ConfigMap with the flags of a Deployment that runs Kyverno, Kueue or Gatekeeper.

    In that form they reach admission as any other setting does, whichever workload holds the Deployment.
    """
    if item["kind"] != "Deployment":
        return []
    for image, line in flags.in_deployments([item], _image_of("kyverno|kueue|gatekeeper")):
        metadata = {"name": f"{_name(item)}-flags", "namespace": namespace_of(item)}
        data = {_PROGRAM: image, "flags": line}
        return [
            Map({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}, place(item))
        ]
    return []


def flags_of(program: str, config_maps: Iterable[Json]) -> Flags | None:
    """Return the flags of all of a program's Deployments, or None if none is given."""
    given = (mapping(item, "data") for item in config_maps)
    own = [data for data in given if re.search(_image_of(program), str(data.get(_PROGRAM, "")))]
    return Flags(own[0][_PROGRAM], " ".join(data["flags"] for data in own)) if own else None


def _image_of(programs: str) -> str:
    return rf"(?:^|/)({programs})(?:[:@][^/]*)?$"


def references_in(value: Any) -> Iterator[ParameterReference]:
    """Yield each ConfigMap that a part of a Kyverno policy reads, in a `context` or in CEL."""
    if isinstance(value, str):
        for call in _CEL_GET.finditer(value):
            yield ParameterReference(call["namespace"], call["name"])
    elif isinstance(value, list):
        for inner in value:
            yield from references_in(inner)
    elif isinstance(value, dict):
        for entry in maps(value, "context"):
            if "configMap" in entry:
                yield _reference({"namespace": "default", **mapping(entry, "configMap")})
        yield from references_in(list(value.values()))


def _reference(written: Json) -> ParameterReference:
    return ParameterReference(_fixed(written.get("namespace")), _fixed(written.get("name")))


def _fixed(value: Any) -> str | None:
    if isinstance(value, str) and value and "{{" not in value:
        return value
    return None


def _read_by_kyverno(policies: Sequence[Json]) -> list[ParameterReference]:
    return list(references_in([item.get("spec") for item in policies if "kyverno" in group_of(item)]))


def _read_by_webhooks(mutators: Sequence[Json], items: Iterable[Json]) -> list[Json]:
    """Return the ConfigMaps among `items` that Kyverno's policies could read, or that configure a mutator."""
    references = _read_by_kyverno(mutators)
    return [
        item
        for item in _config_maps(items)
        if any(reference.covers(item) for reference in references)
        or any(key in mapping(item, "data") for key in _SETTINGS)
        or configures_kyverno(item)
    ]


def _name(item: Json) -> str:
    return str(dig(item, "metadata", "name"))


def _config_maps(items: Iterable[Json]) -> list[Json]:
    return [item for item in items if item["kind"] == "ConfigMap" and not group_of(item)]

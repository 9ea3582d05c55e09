"""The ConfigMaps that admission policies read."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from placeproof.data import Json, dig, mapping
from placeproof.model.objects import APPLIED, group_of

_SETTINGS = ("resourceFilters", "controller_manager_config.yaml", "volcano-scheduler.conf")


def is_supported_parameter(param_kind: Json) -> bool:
    """Return whether the throwaway cluster holds objects of a policy's paramKind."""
    kind = str(param_kind.get("kind"))
    if kind == "ConfigMap":
        return group_of(param_kind) == ""
    return kind in APPLIED and group_of(param_kind) == APPLIED[kind].group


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


def _read_by_webhooks(mutators: Sequence[Json], items: Iterable[Json]) -> list[Json]:
    """Return the ConfigMaps among `items` that Kyverno's policies name, or that configure a mutator."""
    policies = [item.get("spec") for item in mutators if "kyverno" in group_of(item)]
    text = json.dumps(policies).replace("'", '"').replace("\\", "")
    is_read = '"configMap"' in text or '"configmaps"' in text
    is_any_read = '"configMap": {"name": "{{' in text
    return [
        item
        for item in _config_maps(items)
        if is_any_read
        or (is_read and f'"{dig(item, "metadata", "name")}"' in text)
        or any(key in mapping(item, "data") for key in _SETTINGS)
    ]


def _config_maps(items: Iterable[Json]) -> list[Json]:
    return [item for item in items if item["kind"] == "ConfigMap" and not group_of(item)]

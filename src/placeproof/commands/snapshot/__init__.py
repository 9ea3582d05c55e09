"""A real cluster's placement state, as a file that is safe to commit."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from placeproof.commands.snapshot import devices, kinds, policies, scaling
from placeproof.data import Json
from placeproof.errors import counted
from placeproof.files import documents
from placeproof.model import dumped_pods, parameters
from placeproof.model.objects import name_of, namespace_of
from placeproof.model.owners import Owners
from placeproof.policy.base import API_VERSION
from placeproof.pools import autoscaler, header

# A snapshot of `placeproof up` holds none of the harness's own objects.
_HARNESS = ("placeproof-system", "placeproof-guarded", "placeproof-blank", "placeproof-parameters")


@dataclass
class Snapshot:
    """Objects are scrubbed as they come in, so nothing else is ever held for long."""

    kubernetes: str | None = None
    unreadable: list[str] = field(default_factory=list)
    partial: dict[str, str] = field(default_factory=dict)
    unsized: set[str] = field(default_factory=set)
    keeps: list[str] = field(default_factory=lambda: [header.ANNOTATIONS])
    refused: list[str] = field(default_factory=list)  # the lists that it can do without
    _objects: dict[tuple[int, str, str], Json] = field(default_factory=dict)

    def add(self, items: Iterable[Json]) -> None:
        """Add objects. Of two with one name, the later wins."""
        order = {(kind.group, name): i for i, (name, kind) in enumerate(kinds.every_kind())}
        for item in filter(None, map(kinds.scrubbed, items)):
            name = item["metadata"]["name"]
            namespace = item["metadata"].get("namespace", "")
            if item["kind"] == "Node" and "status" not in item:
                self.unsized.add(name)
            elif name not in _HARNESS and namespace not in _HARNESS:
                self._objects[order[policies.key_of(item)], namespace, name] = item

    @property
    def saved_policies(self) -> list[Json]:
        return [item for item in self._objects.values() if policies.key_of(item) in policies.KINDS]

    def named_config_maps(self) -> list[parameters.ParameterReference]:
        """Return the ConfigMaps that the policies added so far ask for, or that configure their system."""
        return [*parameters.named_by(self.saved_policies), *parameters.settings_of(self.saved_policies)]

    def add_config_maps(self, items: Iterable[Json]) -> list[Json]:
        """Add the autoscaler's ConfigMap and those that a saved policy names, and return them."""
        references = self.named_config_maps()
        config_maps = [item for item in items if policies.key_of(item) == ("", "ConfigMap")]
        named = [item for item in config_maps if any(reference.covers(item) for reference in references)]
        last = len(kinds.every_kind())
        for item in named:
            self._objects[last, namespace_of(item), name_of(item)] = policies.config_map(item)
        for item in config_maps:
            if status := scaling.autoscaler_status(item):
                self._objects[last, namespace_of(item), name_of(item)] = status
                named.append(item)
        return named

    def __bool__(self) -> bool:
        return bool(self._objects)

    def as_yaml(self) -> str:
        return "---\n".join(map(documents.dump, self._documents()))

    def as_json(self) -> str:
        """Return a List with an object on each line."""
        items = ",\n".join(map(json.dumps, self._documents()))
        return f'{{"apiVersion": "v1", "kind": "List", "items": [\n{items}\n]}}\n'

    def summary(self) -> str:
        counts = Counter(item["kind"] for item in self._items())
        nodes = counts.pop("Node", 0)
        placed = counts.pop("Pod", 0)
        return (
            f"{counted(nodes, 'node')}, {counted(placed, 'pod')}, {counted(counts.total(), 'other object')}"
        )

    def notes(self) -> list[str]:
        """Return what whoever takes the snapshot should know of it."""
        lacks = [note.text for note in header.read(self._header())[1]]
        notes = [*lacks, *policies.warnings(self._objects.values())]
        if self.refused:
            notes.append(f"the snapshot does without lists that it could not read: {', '.join(self.refused)}")
        for item in self._objects.values():
            if item["kind"] == "ConfigMap" and not autoscaler.groups_in(item):
                path = f"{namespace_of(item)}/{name_of(item)}"
                notes.append(f"the ConfigMap {path} is saved, since admission reads it; look it over")
        return notes

    def _header(self) -> Json:
        stated = {
            "kubernetes": self.kubernetes,
            "keeps": self.keeps,
            "unreadable": sorted(set(self.unreadable)),
            "partial": dict(sorted(self.partial.items())),
            "unsized": sorted(self.unsized),
        }
        return {"apiVersion": API_VERSION, "kind": "Snapshot"} | {
            key: value for key, value in stated.items() if value
        }

    def _items(self) -> list[Json]:
        """Return the objects in their order. An owner is kept only if it stands above a pod."""
        items = [self._objects[key] for key in sorted(self._objects)]
        owners = Owners(items)
        pods = (item for item in items if item["kind"] == "Pod")
        above = {(namespace_of(pod), *owner) for pod in pods for owner in owners.above(pod)}
        return [
            item
            for item in items
            if item["kind"] not in kinds.OWNERS or (namespace_of(item), item["kind"], name_of(item)) in above
        ]

    def _documents(self) -> list[Json]:
        items = self._items()
        dumped_pods.hide_addresses(item for item in items if item["kind"] == "Pod")
        devices.hide_attributes(items)
        return [self._header(), *items]

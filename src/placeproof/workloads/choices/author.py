"""How an author writes choices into a workload. Each source has its own way."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from placeproof.data import Json, Map, copy, mapping, place
from placeproof.gitops.context import Setting
from placeproof.model.choices import Choice, Combination
from placeproof.model.pod import Contribution, Pod
from placeproof.policy.base import validate
from placeproof.policy.variants import Variant
from placeproof.policy.workload import Option
from placeproof.workloads import render_all
from placeproof.workloads.choices.offer import COMMON, Offer

CHOSEN_FIELDS = (
    "tolerations",
    "nodeSelector",
    "affinity",
    "priorityClassName",
    "runtimeClassName",
    "nodeName",
)


class Author(ABC):
    keys: tuple[str, ...] = COMMON  # the choices that this source has

    def __init__(self, variant: Variant, setting: Setting, own: Contribution) -> None:
        self.variant = variant
        self.setting = setting
        self.own = own
        self.written = own.pods
        self.at = variant.spec.at("authorsMaySet")._replace(note="an author's choice")

    @abstractmethod
    def configuration(self) -> str:
        """Return the text in which the platform or the workload could name a label."""

    @abstractmethod
    def values(self, key: str, offer: Offer, shape: Combination) -> Iterable[Choice]:
        """Return the values to try for one key, in a workload of some shape."""

    def shapes(self, keys: Sequence[str]) -> list[Combination]:
        """Return the choices that decide which pods there are, and so where the other choices can go."""
        return [()]

    @abstractmethod
    def render(self, choices: Combination) -> Contribution:
        """Return the pods of the workload with these choices."""

    @abstractmethod
    def workload(self, pod: Pod) -> Json:
        """Return a workload, as a policy holds it, that makes one pod of the range."""

    def marked(self, value: Any) -> Any:
        """Return a copy of a choice's value, whose origin is the line with `authorsMaySet`."""
        return copy(value, at=self.at)


class SourceAuthor(Author):
    """An author whose choices change the workload's source, which the platform then renders."""

    @abstractmethod
    def edited(self, choices: Combination) -> Json:
        """Return the workload with the choices written in."""

    def render(self, choices: Combination) -> Contribution:
        spec = validate(Option, self.edited(choices), self.variant.at)
        [made], _ = render_all([replace(self.variant, spec=spec)], self.setting)
        return made

    def workload(self, pod: Pod) -> Json:
        workload = changed(self.edited(pod.choices), ["authorsMaySet"], None)
        source = self.variant.source
        defaults = mapping(self.setting.policy.raw if self.setting.policy else {}, "defaults", source)
        return workload | {source: _beyond(workload[source], defaults)}


def changed(parent: Mapping[str, Any], path: Sequence[str], value: Any) -> Json:
    """Return a map with a value set at a path, or taken out if it is None. What is unchanged is shared."""
    key = path[0]
    result = Map(parent, place(parent))
    if isinstance(parent, Map):
        result.places = dict(parent.places)
        result.spelt = parent.spelt
    if len(path) > 1:
        result[key] = changed(mapping(parent, key), path[1:], value)
    elif value is None:
        result.pop(key, None)
    else:
        result[key] = value
        if any(place(value)):
            result.places[key] = place(value)
    return result


def with_removal(key: str, values: Iterable[Choice], specs: Iterable[Json]) -> Iterator[Choice]:
    """Yield some values. If one of the pod specs sets the key already, first yield the choice to unset it."""
    if any(spec.get(key) for spec in specs):
        yield Choice(key, None)
    yield from values


def with_limits(spec: Json, container_name: str | None, limits: Json) -> Json:
    """Return a pod spec in which a container has more limits. With no name, that is the first container."""
    containers = list(spec.get("containers") or [])
    names = [container.get("name") for container in containers]
    if container_name and container_name not in names:
        containers.append({"name": container_name})
        names.append(container_name)
    index = names.index(container_name) if container_name else 0
    for name, amount in limits.items():
        # Kubernetes takes a device's request from its limit, and refuses two that differ.
        container = changed(containers[index], ["resources", "requests", name], None)
        containers[index] = changed(container, ["resources", "limits", name], amount)
    return changed(spec, ["containers"], containers)


def _beyond(value: Any, default: Any) -> Any:
    """Return what must be merged into a policy's defaults to give `value`."""
    if isinstance(value, dict) and isinstance(default, dict):
        return {
            key: _beyond(inner, default.get(key)) for key, inner in value.items() if inner != default.get(key)
        }
    start = default if isinstance(default, list) else [default]
    if isinstance(value, list) and value[: len(start)] == start:
        return value[len(start) :]
    return value

"""What the API server wrote into a pod that bears on its placement."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from placeproof.data import Json, mapping, maps, place
from placeproof.model import podspec, quantity
from placeproof.model.changes import Change
from placeproof.model.objects import name_of, namespace_of


def added(rendered: Json, admitted: Json, changes: Sequence[Change] = ()) -> list[str]:
    """Describe what the admitted pod has, and the rendered pod lacks. A policy's work is named."""
    own_tolerations = _toleration_texts(rendered)
    additions = [f"toleration {text}" for text in _toleration_texts(admitted) if text not in own_tolerations]
    own_selector = mapping(rendered, "spec", "nodeSelector")
    for key, value in mapping(admitted, "spec", "nodeSelector").items():
        if key not in own_selector:
            additions.append(f"nodeSelector {key}={value}")
    for key in ("initContainers", "containers"):
        own_containers = {container.get("name"): container for container in maps(rendered, "spec", key)}
        for container in maps(admitted, "spec", key):
            additions += _added_resources(own_containers.get(container["name"], {}), container)
    spec = mapping(admitted, "spec")
    if spec.get("overhead"):
        overhead = _pairs(spec["overhead"])
        additions.append(f"overhead {overhead}, from the RuntimeClass {spec.get('runtimeClassName')}")
    if spec.get("priorityClassName"):
        additions.append(
            f"priority {spec.get('priority')}, from the PriorityClass {spec['priorityClassName']}"
        )
    return _with_origins(additions, changes)


def _with_origins(additions: list[str], changes: Sequence[Change]) -> list[str]:
    named = {f"{kind} {text}": change.at for change in changes for kind, text in change.added}
    lines = [line for line in additions if line not in named]
    lines += (f"{line}, from {at}" for line, at in named.items())
    for change in changes:
        lines += (f"and took away the {kind} {text}, by {change.at}" for kind, text in change.removed)
    return lines


def defaults(rendered: Json, objects: Iterable[Json]) -> list[str]:
    """Describe what LimitRanges would fill in. The API server's refusal shows their figures, but no names."""
    lines = []
    for item in objects:
        if item["kind"] != "LimitRange" or namespace_of(item) != namespace_of(rendered):
            continue
        for limit in maps(item, "spec", "limits"):
            for key, side in (("default", "limits"), ("defaultRequest", "requests")):
                if mapping(limit, key):
                    filled = f"fills in missing {side} with {_pairs(limit[key])}"
                    lines.append(f"the LimitRange {name_of(item)} {filled}, from {place(limit, key)}")
    return lines


def _toleration_texts(pod: Json) -> list[str]:
    return [podspec.of_toleration(toleration).text for toleration in maps(pod, "spec", "tolerations")]


def _added_resources(before: Json, after: Json) -> list[str]:
    """Describe a container's new requests and limits, but for requests that only repeat its own limit."""
    limits = mapping(before, "resources", "limits")
    lines = []
    for side in ("requests", "limits"):
        new = {}
        for name, size in mapping(after, "resources", side).items():
            repeats_limit = name in limits and quantity.amount(limits[name]) == quantity.amount(size)
            if name not in mapping(before, "resources", side) and not repeats_limit:
                new[name] = size
        if new:
            lines.append(f"{side} {_pairs(new)} for the container {after['name']}")
    return lines


def _pairs(sizes: Json) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())

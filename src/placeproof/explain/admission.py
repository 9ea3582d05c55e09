"""What the API server wrote into a pod that bears on its placement."""

from __future__ import annotations

from collections.abc import Iterable

from placeproof.data import Json, dig, mapping, maps, place
from placeproof.model import podspec as said
from placeproof.model import quantity
from placeproof.model.objects import name_of, namespace_of


def added(rendered: Json, admitted: Json) -> list[str]:
    own = {said.of_toleration(each).text for each in maps(rendered, "spec", "tolerations")}
    texts = (said.of_toleration(each).text for each in maps(admitted, "spec", "tolerations"))
    found = [f"toleration {text}" for text in texts if text not in own]
    selector = mapping(rendered, "spec", "nodeSelector")
    found += [
        f"nodeSelector {key}={value}"
        for key, value in mapping(admitted, "spec", "nodeSelector").items()
        if key not in selector
    ]
    for key in ("initContainers", "containers"):
        before = {each.get("name"): each for each in maps(rendered, "spec", key)}
        for container in maps(admitted, "spec", key):
            found += _sizes(before.get(container["name"], {}), container)
    if overhead := mapping(admitted, "spec", "overhead"):
        found.append(
            f"overhead {_pairs(overhead)}, from the RuntimeClass {admitted['spec'].get('runtimeClassName')}"
        )
    if name := dig(admitted, "spec", "priorityClassName"):
        found.append(f"priority {admitted['spec'].get('priority')}, from the PriorityClass {name}")
    return found


def defaults(rendered: Json, objects: Iterable[Json]) -> list[str]:
    """What LimitRanges would fill in. The refusal of a pod shows their figures, and not their names."""
    return [
        f"the LimitRange {name_of(item)} fills in missing {side} with {_pairs(limit[key])}"
        f", from {place(limit, key)}"
        for item in objects
        if item["kind"] == "LimitRange" and namespace_of(item) == namespace_of(rendered)
        for limit in maps(item, "spec", "limits")
        for key, side in (("default", "limits"), ("defaultRequest", "requests"))
        if mapping(limit, key)
    ]


def _sizes(before: Json, after: Json) -> list[str]:
    """A request that only repeats the container's own limit says nothing new."""
    limits = mapping(before, "resources", "limits")
    found = []
    for side in ("requests", "limits"):
        new = {
            name: size
            for name, size in mapping(after, "resources", side).items()
            if name not in mapping(before, "resources", side)
            and not (name in limits and quantity.amount(limits[name]) == quantity.amount(size))
        }
        found += [f"{side} {_pairs(new)} for the container {after['name']}"] if new else []
    return found


def _pairs(sizes: Json) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())

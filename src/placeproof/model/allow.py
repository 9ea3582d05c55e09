"""Copying by allow-list. A field that no shape names is dropped, at any depth."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from placeproof.data import Json

# A shape gives the part of a value that is kept, or None.
Shape = Callable[[Any], Any]


def scalar(value: Any) -> Any:
    return value if isinstance(value, str | int | float) else None


def each(shape: Shape) -> Shape:
    def keep(value: Any) -> list[Any] | None:
        items = map(shape, value) if isinstance(value, list) else ()
        return [item for item in items if item is not None] or None

    return keep


def named(shape: Shape) -> Shape:
    """Return the shape of a map with any keys, whose values all have one shape."""

    def keep(value: Any) -> Json | None:
        kept = ((key, shape(value[key])) for key in sorted(value)) if isinstance(value, dict) else ()
        return {key: item for key, item in kept if item is not None} or None

    return keep


def fields(*scalars: str, **nested: Shape) -> Shape:
    """Return the shape of a map. One that ends up empty stays, since an empty selector selects all."""
    shapes = dict.fromkeys(scalars, scalar) | nested

    def keep(value: Any) -> Json | None:
        if not isinstance(value, dict):
            return None
        kept = {}
        for key, shape in shapes.items():
            if key in value and (child := shape(value[key])) is not None:
                kept[key] = child
        return kept

    return keep


def unless_empty(shape: Shape) -> Shape:
    return lambda value: shape(value) or None


scalars = each(scalar)
pairs = named(lambda value: "" if value is None else scalar(value))  # labels, selectors and amounts
requirement = fields("key", "operator", values=scalars)
selector = fields(matchLabels=pairs, matchExpressions=each(requirement))
node_term = fields(matchExpressions=each(requirement), matchFields=each(requirement))
node_selector = fields(nodeSelectorTerms=each(node_term))
taints = each(fields("key", "value", "effect"))
tolerations = each(fields("key", "operator", "value", "effect", "tolerationSeconds"))
claim_spec = fields(
    "storageClassName",
    "volumeName",
    "volumeMode",
    accessModes=scalars,
    resources=fields(requests=pairs, limits=pairs),
    selector=selector,
)

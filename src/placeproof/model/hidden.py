"""The attributes of devices that a snapshot has hidden, and the claims that select by them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from placeproof.data import Json, leaves, mapping, maps, place, text_at
from placeproof.model.codes import Code
from placeproof.model.remarks import Effect, Remark, assumed
from placeproof.model.unread import not_judged, title

STAND_IN = "placeproof-hidden-"


def expressions_in(item: Json) -> list[str]:
    return [str(parent[key]) for _, parent, key in leaves(item.get("spec")) if key == "expression"]


def doubts(objects: Sequence[Json]) -> Iterator[Remark]:
    """Yield a doubt for each claim or class whose selector names a hidden attribute."""
    slices = (item for item in objects if item["kind"] == "ResourceSlice")
    attributes = (mapping(own, "attributes") for item in slices for own in maps(item, "spec", "devices"))
    hidden = {
        key.rpartition("/")[2]
        for own in attributes
        for key in own
        if text_at(own, key, "string").startswith(STAND_IN)
    }
    for item in objects if hidden else ():
        is_selector = item["kind"] in ("DeviceClass", "ResourceClaim", "ResourceClaimTemplate")
        words = re.findall(r"\w+", " ".join(expressions_in(item))) if is_selector else ()
        if named := sorted(hidden.intersection(words)):
            cause = f"{title(item)} selects devices by {named[0]}, which the snapshot has hidden"
            fix = "Give a dump of the ResourceSlices in the snapshot's place."
            yield not_judged(item, assumed(Code.PARTIAL_SNAPSHOT, cause, place(item), fix, could=Effect.MOVE))

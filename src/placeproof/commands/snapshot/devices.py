"""What a snapshot keeps of the devices that DRA drivers offer."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.data import Json, fingerprint, mapping, maps
from placeproof.model import allow
from placeproof.model.allow import each, fields, named
from placeproof.model.hidden import STAND_IN, expressions_in

# A beta version is off in the throwaway cluster, and its objects would stop every pod from being judged.
_VERSION = "resource.k8s.io/v1"
# These say what sort of device it is. Any other may hold a serial number, an address or an account.
_TELLING = {
    *("type", "productName", "brand", "architecture", "model", "family", "vendor", "profile"),
    *("index", "minor", "numaNode", "pcieRoot", "partitionProfile", "addressingMode"),
}
_amounts = named(fields("value"))
_device = fields(
    *("name", "nodeName", "allNodes"),
    attributes=named(fields("bool", "int", "string", "version")),
    capacity=_amounts,
    nodeSelector=allow.node_selector,
    taints=allow.taints,
    consumesCounters=each(fields("counterSet", counters=_amounts)),
)
_slice = fields(
    *("driver", "perDeviceNodeSelection", "nodeName", "allNodes"),
    pool=fields("name", "generation", "resourceSliceCount"),
    nodeSelector=allow.node_selector,
    sharedCounters=each(fields("name", counters=_amounts)),
    devices=each(_device),
)
_class = fields("extendedResourceName", selectors=each(fields(cel=fields("expression"))))


def keep(item: Json) -> Json | None:
    shape = _class if item["kind"] == "DeviceClass" else _slice
    return {"spec": shape(item.get("spec"))} if item["apiVersion"] == _VERSION else None


def hide_attributes(items: Sequence[Json]) -> None:
    """Replace what no class selects by. Equal values get equal stand-ins, so a claim can still match them."""
    selected = " ".join(
        text for item in items if item["kind"] == "DeviceClass" for text in expressions_in(item)
    )
    slices = (item for item in items if item["kind"] == "ResourceSlice")
    stand_ins: dict[str, str] = {}
    for attributes in (
        mapping(own, "attributes") for item in slices for own in maps(item, "spec", "devices")
    ):
        for key, value in attributes.items():
            name = key.rpartition("/")[2]
            if not (name in _TELLING or name in selected or value.keys() <= {"bool", "version"}):
                attributes[key] = {
                    "string": stand_ins.setdefault(fingerprint(value), f"{STAND_IN}{len(stand_ins)}")
                }

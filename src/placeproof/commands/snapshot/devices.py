"""What a snapshot keeps of the devices that DRA drivers offer."""

from __future__ import annotations

import re
from typing import Any

from placeproof.data import Json
from placeproof.model import allow
from placeproof.model.allow import each, fields, named

# These tell one piece of hardware from every other, and no pod that is written down can select by them.
_SERIAL = re.compile(r"uuid|serial|mac(addr\w*)?$|ip(v[46])?(addr\w*)?$", re.IGNORECASE)
_amounts = named(lambda amount: fields("value")(amount) or allow.scalar(amount))


def _attributes(given: Any) -> Json | None:
    kept = named(fields("bool", "int", "string", "version"))(given) or {}
    return {name: value for name, value in kept.items() if not _SERIAL.search(name)} or None


_where = ("nodeName", "allNodes")
_traits = {
    "attributes": _attributes,
    "capacity": _amounts,
    "nodeSelector": allow.node_selector,
    "taints": allow.taints,
    "consumesCounters": each(fields("counterSet", counters=_amounts)),
}
# Before resource.k8s.io/v1beta2, a device has its traits under `basic`.
_device = fields("name", *_where, basic=fields(*_where, **_traits), **_traits)
resource_slice = fields(
    spec=fields(
        *("driver", "perDeviceNodeSelection", *_where),
        pool=fields("name", "generation", "resourceSliceCount"),
        nodeSelector=allow.node_selector,
        sharedCounters=each(fields("name", counters=_amounts)),
        devices=each(_device),
    )
)
device_class = fields(spec=fields("extendedResourceName", selectors=each(fields(cel=fields("expression")))))

"""The kubelet's settings that keep a part of a machine from pods."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

from placeproof.errors import Location, located
from placeproof.files.unknown import entry, unknown_in
from placeproof.model import quantity
from placeproof.model.pool_specs import Reservation
from placeproof.pools.draft import PoolDraft

_PATHS = (
    *(("kubeReserved", "cpu"), ("kubeReserved", "memory")),
    *(("systemReserved", "cpu"), ("systemReserved", "memory")),
    ("evictionHard", "memory.available"),
)


def add_reservations(draft: PoolDraft, settings: Any, at: Location) -> None:
    """Add the CPU and the memory that a kubelet's configuration reserves."""
    for setting, key in _PATHS:
        value = entry(settings, setting, key)
        resource = key.partition(".")[0]
        unknown = unknown_in(value)
        if unknown:
            draft.guess("what its kubelet reserves depends", unknown, at)
        elif re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?%", str(value)):
            draft.reserved.append(Reservation(resource, share=Decimal(value[:-1]) / 100))
        elif value is not None:
            with located(at):
                draft.reserved.append(Reservation(resource, amount=quantity.parse(str(value))))

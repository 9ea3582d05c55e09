"""Fargate profiles. EKS runs the pods that one selects on no node of any pool."""

from __future__ import annotations

from typing import Any

from placeproof.errors import Location
from placeproof.files.unknown import entry, unknown_in
from placeproof.model.pool_specs import Diversion
from placeproof.pools.reading import Pools, Reading


def profile(name: str, selectors: Any, at: Location, reading: Reading) -> Pools:
    """Return the pods that a profile takes. A selector that is unknown may take any pod."""
    cause = f"the Fargate profile {name!r} selects a pod of this workload, and Fargate is not modelled"
    doubt = reading.doubt_if_needed(
        "FargateProfile", name, at, cause, "Leave that workload out of the policy."
    )
    if not doubt:
        return Pools()
    diversions: list[Diversion] = []
    for selector in selectors if isinstance(selectors, list) else [selectors]:
        namespace = entry(selector, "namespace", default="*")
        labels = entry(selector, "labels", default={})
        if unknown_in(namespace):
            namespace = "*"
        if unknown_in(labels) or not isinstance(labels, dict):
            labels = {}
        wanted = {key: str(value) for key, value in labels.items()}
        diversions.append(Diversion(str(namespace), wanted, doubt))
    return Pools(diversions=diversions)

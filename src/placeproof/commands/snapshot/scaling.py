"""What a snapshot keeps of the things that start nodes: Karpenter's objects, and the autoscaler's groups."""

from __future__ import annotations

import re
from typing import Any

from placeproof.data import Json, dig, mapping
from placeproof.files import documents
from placeproof.model import allow
from placeproof.model.allow import each, fields, pairs, scalars, unless_empty
from placeproof.model.dumped_pods import PLACEHOLDER
from placeproof.pools import autoscaler, bootstrap

_kubelet = unless_empty(
    fields("maxPods", "podsPerCore", kubeReserved=pairs, systemReserved=pairs, evictionHard=pairs)
)
_template = fields(
    metadata=unless_empty(fields(labels=pairs)),
    spec=fields(
        nodeClassRef=fields("group", "kind", "name"),
        requirements=each(fields("key", "operator", "minValues", values=scalars)),
        taints=allow.taints,
        startupTaints=allow.taints,
        kubelet=_kubelet,
    ),
)
node_pool = fields(
    spec=fields("weight", "replicas", limits=pairs, template=_template),
    status=unless_empty(fields(resources=pairs)),
)


def _is_set(value: Any) -> Any:
    """Keep only that a field is there, since its value names things in the cloud's account."""
    stand_in = {"name": PLACEHOLDER}
    return None if not value else [stand_in] if isinstance(value, list) else stand_in


def _image(term: Any) -> Json:
    """An image's id and tags say nothing of its architecture, so they stay out."""
    kept: Json = fields("alias", "name", "ssmParameter")(term) or {"id": PLACEHOLDER}
    # A parameter may be given by its ARN, which starts with the account.
    return {key: re.sub(r"^arn:.*?:parameter", "", str(value)) for key, value in kept.items()}


node_class = fields(
    spec=fields(
        *("amiFamily", "imageFamily", "maxPods"),
        amiSelectorTerms=each(_image),
        kubelet=_kubelet,
        gpu=fields("mode"),
        userData=lambda script: bootstrap.stand_in(str(script)) or None,
        capacityReservationSelectorTerms=_is_set,
        cpuOptions=_is_set,
        networkInterfaces=_is_set,
        placementGroupSelector=_is_set,
    )
)


def autoscaler_status(item: Json) -> Json | None:
    """Return the autoscaler's ConfigMap with only its groups and their sizes, or None for any other."""
    groups = autoscaler.groups_in(item)
    if not groups:
        return None
    # On GKE a group's name is an address, which holds the project's name.
    entries = [{"name": group.name.rpartition("/")[2], "health": group.sizes} for group in groups]
    metadata = {
        key: dig(item, "metadata", key) for key in ("name", "namespace") if key in mapping(item, "metadata")
    }
    data = {"status": documents.dump({"nodeGroups": entries})}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}

"""A storage driver's part in `up`: a claim that waits for its pod gets a volume in that pod's zone."""

from __future__ import annotations

import itertools
import threading
from contextlib import suppress

from placeproof.controlplane.api import Api, url
from placeproof.data import Json, dig, mapping
from placeproof.errors import ClusterError
from placeproof.model.cluster import ZONE
from placeproof.scheduler.manifests import bare

_CLAIM = "PersistentVolumeClaim"


def start(api: Api) -> None:
    """Provision volumes in the background, until the control plane closes."""
    events = api.watch(url(_CLAIM), "")
    existing = api.items(_CLAIM)

    def follow() -> None:
        changed = (event["object"] for event in events if event["type"] in ("ADDED", "MODIFIED"))
        with suppress(ClusterError):  # the plane's own check reports it
            for claim in itertools.chain(existing, changed):
                _provision(api, claim)

    threading.Thread(target=follow, daemon=True).start()


def _provision(api: Api, claim: Json) -> None:
    metadata = claim["metadata"]
    spec = claim["spec"]
    annotations = mapping(metadata, "annotations")
    node = annotations.get("volume.kubernetes.io/selected-node")
    driver = annotations.get("volume.kubernetes.io/storage-provisioner")
    if spec.get("volumeName") or not node or not driver:
        return
    name = f"pvc-{metadata['uid']}"
    volume = {
        **{key: spec[key] for key in ("accessModes", "storageClassName", "volumeMode") if key in spec},
        "capacity": spec["resources"]["requests"],
        "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
        # An in-tree provisioner's name is not a valid driver's.
        "csi": {"driver": driver.replace("/", "."), "volumeHandle": name},
    }
    zone = dig(api.get(url("Node", name=node)), "metadata", "labels", ZONE)
    if zone:
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    # If it is refused, the claim stays Pending, as it would with a real driver.
    api.request("POST", url("PersistentVolume"), bare("PersistentVolume", name, spec=volume))

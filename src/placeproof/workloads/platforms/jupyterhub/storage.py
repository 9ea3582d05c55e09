"""The claims of a user's pod. A hub's values cannot hold a claim or its class, so those may be missing."""

from __future__ import annotations

from placeproof.data import Json, dig, mapping, place
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.objects import namespace_of
from placeproof.model.remarks import Caution, Ledger
from placeproof.workloads.kinds import fields
from placeproof.workloads.platforms.jupyterhub.settings import OWN_CLAIM

_DEFAULT_MARK = "storageclass.kubernetes.io/is-default-class"


def settle_claims(pod: Json, settings: Json, context: Context, ledger: Ledger) -> None:
    """Keep each volume whose claim can be judged, and leave the others out with a warning.

    A volume can only narrow where a pod may land, so leaving one out never makes a `never` rule pass.
    """
    volumes = fields.maps_at(pod["spec"], "volumes")
    for index, volume in enumerate(volumes):
        claim = dig(volume, "persistentVolumeClaim", "claimName")
        if claim is None or context.find("", "PersistentVolumeClaim", str(claim), namespace_of(pod)):
            continue
        if claim == OWN_CLAIM and _has_class(settings.get("storage_class"), context):
            volumes[index] = fields.claimed_volume(volume["name"], _own_claim(settings), place(volume))
            continue
        missing = "its StorageClass" if claim == OWN_CLAIM else f"the claim {claim!r}"
        cause = f"the volume {volume['name']!r} is left out, as {missing} is not given"
        ledger.add(Caution(Code.UNMODELLED_VOLUME, cause, place(volume), "Add it to the cluster's objects."))
        volumes[index] = {"name": volume["name"], "emptyDir": {}}


def _has_class(name: object, context: Context) -> bool:
    classes = [mapping(item, "metadata") for item in context.all_of("storage.k8s.io", "StorageClass")]
    if name is None:
        return any(dig(metadata, "annotations", _DEFAULT_MARK) == "true" for metadata in classes)
    return any(metadata.get("name") == name for metadata in classes)


def _own_claim(settings: Json) -> Json:
    claim = {
        "accessModes": settings.get("storage_access_modes") or ["ReadWriteOnce"],
        "resources": {"requests": {"storage": settings.get("storage_capacity")}},
        "storageClassName": settings.get("storage_class"),
        "selector": settings.get("storage_selector"),
    }
    return {key: value for key, value in claim.items() if value}

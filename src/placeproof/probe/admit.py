"""Admission's verdict on a pod, from a dry run."""

from __future__ import annotations

from placeproof.data import Json, dig
from placeproof.model.objects import namespace_of
from placeproof.plane import wait
from placeproof.plane.api import Api, Reply, collection_of
from placeproof.probe.instance import Instance
from placeproof.probe.sentinels import Sentinels

# Admission says these of itself, and not of the pod.
_NOT_YET = ("status unknown for quota", "not yet ready to handle request")


def admit(api: Api, barriers: Sentinels, subject: Instance) -> Reply:
    """The admitted pod, or the refusal of it or of its owner."""
    spec = subject.pod["spec"]
    account = spec.get("serviceAccountName") or spec.get("serviceAccount") or "default"
    if refusal := barriers.account(namespace_of(subject.pod), str(account)):
        return refusal
    if subject.owner and not (reply := _dry_run(api, subject.owner)).ok:
        return reply
    reply = _dry_run(api, subject.pod)
    reply.body.get("metadata", {}).pop("managedFields", None)
    return reply


def _dry_run(api: Api, item: Json) -> Reply:
    def verdict() -> Reply | None:
        # Without Strict, a misspelt field is dropped and the pod is admitted.
        query = {"dryRun": "All", "fieldValidation": "Strict"}
        reply = api.request("POST", collection_of(item), item, as_user=True, **query)
        return None if any(phrase in reply.message for phrase in _NOT_YET) else reply

    reply = verdict() or wait.until(verdict, "admission to be ready", api.check)
    if reply.status == 409:  # a running pod has this name
        return _dry_run(
            api, {**item, "metadata": {**item["metadata"], "name": f"{dig(item, 'metadata', 'name')}-new"}}
        )
    if reply.status == 404:
        return Reply(404, {"message": f"{item['apiVersion']} {item['kind']}: {reply.message}"})
    if not reply.ok and reply.status not in (400, 403, 413, 422):
        raise api.failure("POST", collection_of(item), reply)
    return reply

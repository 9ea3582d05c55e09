"""Admission's verdict on a pod, from a dry run."""

from __future__ import annotations

from placeproof.controlplane import wait
from placeproof.controlplane.api import Api, Reply, collection_of
from placeproof.data import Json
from placeproof.model import podspec
from placeproof.model.objects import name_of, namespace_of
from placeproof.scheduler.instance import Instance
from placeproof.scheduler.sentinels import Sentinels

# Admission says these of itself, and not of the pod.
_NOT_YET = (
    "status unknown for quota",
    "not yet ready to handle request",
    "not yet synced to use for admission",
)
_REFUSALS = (400, 403, 413, 422)


def admit(api: Api, barriers: Sentinels, subject: Instance) -> Reply:
    """Return the admitted pod, or the refusal of it or of its owner."""
    refusal = barriers.account(namespace_of(subject.pod), podspec.service_account(subject.pod))
    if refusal:
        return refusal
    if subject.owner:
        reply = dry_run(api, subject.owner)
        if not reply.ok:
            return reply
    return dry_run(api, subject.pod)


def mutate(api: Api, barriers: Sentinels, item: Json, *, may_crash: bool) -> Reply:
    """Return a pod or a controller as admission leaves it, or its refusal."""
    refusal = barriers.account(namespace_of(item), podspec.service_account(item))
    return refusal or dry_run(api, item, may_crash=may_crash)


def dry_run(api: Api, item: Json, *, may_crash: bool = False) -> Reply:
    """Return an object as the API server would store it, or its refusal.

    A user's policy can crash the handler of one request. With `may_crash`, that is a reply like any other.
    """

    def verdict() -> Reply | None:
        # Without Strict, a misspelt field is dropped and the pod is admitted.
        reply = api.attempt(
            "POST", collection_of(item), item, as_user=False, dryRun="All", fieldValidation="Strict"
        )
        return None if any(phrase in reply.message for phrase in _NOT_YET) else reply

    reply = verdict() or wait.until(verdict, "admission to be ready", api.check)
    name = name_of(item)
    if reply.status == 409:  # a running pod has this name
        reply = dry_run(
            api, {**item, "metadata": {**item["metadata"], "name": f"{name}-new"}}, may_crash=may_crash
        )
    elif reply.status == 404:
        reply = Reply(404, {"message": f"{item['apiVersion']} {item['kind']}: {reply.message}"})
    elif may_crash and reply.status >= 500:
        api.check()
    elif not reply.ok and reply.status not in _REFUSALS:
        raise api.failure("POST", collection_of(item), reply)
    if reply.ok:
        reply.body["metadata"].pop("managedFields", None)
        reply.body["metadata"]["name"] = name
    return reply

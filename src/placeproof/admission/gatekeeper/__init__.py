"""Gatekeeper's mutations. It has no CLI that can be fetched, so they are restated here."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.admission import matching
from placeproof.admission.gatekeeper import mutations, paths
from placeproof.admission.request import AdmissionRequest
from placeproof.data import Json, dig, maps
from placeproof.model.objects import group_of, namespace_of

KINDS = ("Assign", "AssignMetadata", "ModifySet")
_EXEMPTION = "admission.gatekeeper.sh/ignore"  # a label on a namespace


class Gatekeeper:
    def __init__(self, mutators: Sequence[Json]) -> None:
        own = (
            item for item in mutators if group_of(item) == "mutations.gatekeeper.sh" and item["kind"] in KINDS
        )
        by_name = {(item["kind"], str(dig(item, "metadata", "name"))): item for item in own}
        self.policies = [mutations.of(by_name[key]) for key in sorted(by_name)]  # Gatekeeper's own order
        self.excluded = ["gatekeeper-system"]
        for config in (item for item in mutators if group_of(item) == "config.gatekeeper.sh"):
            for entry in maps(config, "spec", "match"):
                if {"*", "mutation-webhook"} & set(matching.texts(entry, "processes")):
                    self.excluded += matching.texts(entry, "excludedNamespaces")


def run(gatekeeper: Gatekeeper, namespace_labels: Json, request: AdmissionRequest) -> AdmissionRequest:
    """Apply every mutation, again and again, until a whole round changes nothing."""
    matched = [policy for policy in gatekeeper.policies if policy.could_match(request.body, namespace_labels)]
    is_exempt = _EXEMPTION in namespace_labels or matching.fits_any(
        gatekeeper.excluded, namespace_of(request.body)
    )
    if request.refusal or is_exempt or not matched:
        return request
    done = request
    for _ in range(len(gatekeeper.policies) + 1):
        before = done.body
        for policy in matched:
            done = _apply(policy, done)
        if done.body == before:
            return done
    return request.noting(
        done.edits[-1].policy.doubt("and Gatekeeper's other mutations never settle", "Correct them.")
    )


def _apply(policy: mutations.Mutator, request: AdmissionRequest) -> AdmissionRequest:
    if not policy.selects(request.body):
        return request
    if policy.obstacle:
        return request.noting(policy.doubt(policy.obstacle))
    try:
        return request.edited(policy, policy.applied(request.body))
    except paths.Mismatch as error:
        return request.noting(policy.doubt(f"fails on a {request.body['kind']}: {error}", "Correct it."))

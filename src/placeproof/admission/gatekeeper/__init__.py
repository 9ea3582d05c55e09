"""Gatekeeper's mutations. It has no CLI that can be fetched, so they are restated here."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.admission import matching
from placeproof.admission.gatekeeper import mutations, paths
from placeproof.admission.request import AdmissionRequest
from placeproof.data import Json, dig, mapping, maps, place
from placeproof.model import parameters, podspec
from placeproof.model.codes import Code
from placeproof.model.labels import selects
from placeproof.model.objects import group_of, namespace_of
from placeproof.model.remarks import assumed
from placeproof.model.unread import title

KINDS = ("Assign", "AssignMetadata", "ModifySet")
_EXEMPTION = "admission.gatekeeper.sh/ignore"  # a label on a namespace


class Gatekeeper:
    def __init__(
        self, mutators: Sequence[Json], config_maps: Sequence[Json] = (), *, is_snapshot: bool = False
    ) -> None:
        own = (
            item for item in mutators if group_of(item) == "mutations.gatekeeper.sh" and item["kind"] in KINDS
        )
        by_name = {(item["kind"], str(dig(item, "metadata", "name"))): item for item in own}
        self.policies = [mutations.of(by_name[key]) for key in sorted(by_name)]  # Gatekeeper's own order
        self.rivals = mutations.rivals(self.policies)
        flags = parameters.flags_of("gatekeeper", config_maps)
        operations = ",".join(flags.values("operation") if flags else ()).split(",")
        if "webhook" in operations and "mutation-webhook" not in operations:  # the chart's disableMutation
            self.policies = []
        self.excluded = ["gatekeeper-system"]
        self.configuration: Json = {}  # the MutatingWebhookConfiguration, if that is given
        self.webhook: Json = {}
        for item in mutators:
            if group_of(item) == "config.gatekeeper.sh" and dig(item, "metadata", "name") == "config":
                for entry in maps(item, "spec", "match"):
                    if {"*", "mutation-webhook"} & set(matching.texts(entry, "processes")):
                        self.excluded += matching.texts(entry, "excludedNamespaces")
            for webhook in maps(item, "webhooks"):
                if webhook.get("name") == "mutation.gatekeeper.sh":
                    self.configuration = item
                    self.webhook = webhook
        # The API server gives every webhook this selector, and only older snapshots drop it.
        self.lacks_selectors = is_snapshot and bool(self.webhook) and "namespaceSelector" not in self.webhook

    @property
    def runs_again(self) -> bool:
        return self.webhook.get("reinvocationPolicy") == "IfNeeded"

    def sees(self, item: Json, namespace_labels: Json) -> bool:
        """Return whether an object reaches the mutations, but for the webhook's namespaceSelector."""
        if _EXEMPTION in namespace_labels or matching.fits_any(self.excluded, namespace_of(item)):
            return False
        rules = {"resourceRules": self.webhook.get("rules")}
        if self.webhook and not matching.names_resource(rules, group_of(item), item["kind"]):
            return False
        return selects(mapping(self.webhook, "objectSelector"), podspec.labels(item))


def run(
    gatekeeper: Gatekeeper, namespaces: matching.Namespaces, request: AdmissionRequest
) -> AdmissionRequest:
    item = request.body
    labels = namespaces.labels(item)
    matched = [policy for policy in gatekeeper.policies if policy.could_match(item, labels)]
    if request.refusal or not matched or not gatekeeper.sees(item, labels):
        return request
    done = _settled(gatekeeper, matched, request)
    selector = mapping(gatekeeper.webhook, "namespaceSelector")
    # A Namespace that is not given is taken to lack the label for exemptions, as it is with no webhook.
    parts = [part for part in maps(selector, "matchExpressions") if part.get("key") != _EXEMPTION]
    doubts = []
    for edit in done.edits[len(request.edits) :]:
        if could := edit.policy.could_by_text:
            doubts += namespaces.doubts(
                {**selector, "matchExpressions": parts}, item, gatekeeper.configuration, could
            )
            if gatekeeper.lacks_selectors:
                cause = "this snapshot lacks the selectors of Gatekeeper's webhook, which may leave pods out"
                at = place(gatekeeper.webhook)
                doubts.append(assumed(Code.UNSEEN_CONFIG, cause, at, "Take it again.", could=could))
            if matching.has_real_conditions(maps(gatekeeper.webhook, "matchConditions")):
                cause = (
                    f"the matchConditions of Gatekeeper's webhook are taken to let a {item['kind']} through"
                )
                at = place(gatekeeper.webhook, "matchConditions")
                doubts.append(assumed(Code.UNSEEN_CONFIG, cause, at, could=could))
    return (done if selects(selector, labels) else request).noting(*doubts)


def _settled(
    gatekeeper: Gatekeeper, matched: Sequence[mutations.Mutator], request: AdmissionRequest
) -> AdmissionRequest:
    """Apply every mutation, again and again, until a whole round changes nothing."""
    done = request
    for _ in range(len(gatekeeper.policies) + 1):
        before = done.body
        for policy in matched:
            done = _apply(policy, gatekeeper.rivals.get(policy), done)
        if done.body == before:
            return done
    return request.noting(
        done.edits[-1].policy.doubt("and Gatekeeper's other mutations never settle", "Correct them.")
    )


def _apply(
    policy: mutations.Mutator, rival: mutations.Mutator | None, request: AdmissionRequest
) -> AdmissionRequest:
    if not policy.selects(request.body):
        return request
    if rival:
        clause = f"and {title(rival.item)} take one field for different types, so Gatekeeper applies neither"
        return request.noting(policy.doubt(clause, "Write both as a ModifySet, or with the same list key."))
    if policy.obstacle:
        return request.noting(policy.doubt(policy.obstacle))
    try:
        return request.edited(policy, policy.applied(request.body))
    except paths.Mismatch as error:
        return request.noting(policy.doubt(f"fails on a {request.body['kind']}: {error}", "Correct it."))

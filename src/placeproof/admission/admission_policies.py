"""MutatingAdmissionPolicies, which the real API server applies.

Each is stored so that it acts only on a request that asks for it by name. That lets us choose their order,
say which one changed what, and keep them away from the probes.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from placeproof.admission import builtin, matching
from placeproof.admission.request import AdmissionPolicy, AdmissionRequest
from placeproof.data import Json, Map, dig, fingerprint, mapping, maps, place
from placeproof.model import podspec, versions
from placeproof.model.codes import Code
from placeproof.model.labels import selects
from placeproof.model.objects import group_of
from placeproof.model.parameters import ParameterReference, is_supported_parameter
from placeproof.model.remarks import Caution, Doubt, Remark
from placeproof.model.unread import WRITE_EFFECT, ignoring, title
from placeproof.scheduler import manifests
from placeproof.scheduler.protocols import Admission

GROUP = "admissionregistration.k8s.io"
POLICY = "MutatingAdmissionPolicy"
BINDING = "MutatingAdmissionPolicyBinding"
_READS_REQUESTER = re.compile(r"\b(userInfo|dryRun|authorizer)\b|\brequest\s*\[")
# How a refusal reads when a policy has failed, or has crashed the server's handler.
_FAULT = re.compile(r"denied request|may not mutate|Connection (aborted|broken)|panic")


@dataclass(frozen=True, eq=False)
class BoundPolicy(AdmissionPolicy):
    """A policy with one of its bindings."""

    binding: Json
    lacks_parameter: bool = False

    @property
    def runs_again(self) -> bool:
        return bool(dig(self.body, "spec", "reinvocationPolicy") == "IfNeeded")

    def could_match(self, item: Json, namespace_labels: Json) -> bool:
        narrowed = mapping(self.binding, "spec", "matchResources", "namespaceSelector")
        constraints = mapping(self.body, "spec", "matchConstraints")
        return selects(narrowed, namespace_labels) and matching.constrains(
            constraints, item, namespace_labels
        )

    @cached_property
    def reads_namespace_labels(self) -> bool:
        return any(AdmissionPolicy(own, own).reads_namespace_labels for own in (self.body, self.binding))

    def selects_labels(self, item: Json) -> bool:
        places = (dig(self.body, "spec", "matchConstraints"), dig(self.binding, "spec", "matchResources"))
        return all(selects(mapping(own, "objectSelector"), podspec.labels(item)) for own in places)

    def obstacle(self, version: str) -> Remark | None:
        """Return why the policy cannot be applied as production would apply it."""
        if not versions.mutating_policy_api(version):
            clause = f"needs Kubernetes 1.32 or later, and this is {version}"
            return self.doubt(clause, "Give the Cluster its version under kubernetes.")
        if any(
            _READS_REQUESTER.search(matching.without_strings(own)) for own in matching.expressions(self.item)
        ):
            return self.doubt("reads the user or dryRun, so it would act differently in production")
        parameter = mapping(self.item, "spec", "paramKind")
        if parameter and not is_supported_parameter(parameter):
            return self.doubt(f"takes its parameters from a {parameter.get('kind')}, which cannot be applied")
        if self.lacks_parameter:
            clause = f"takes its parameters from a {parameter.get('kind')} that is not given"
            return self.doubt(clause, "Add it to the cluster's objects.")
        return None


def read(mutators: Sequence[Json], objects: Sequence[Json] = ()) -> tuple[list[BoundPolicy], list[Remark]]:
    """Return the policies with their bindings, and a note for each that lacks its other half.

    `objects` are those that could be their parameters.
    """
    policies = {_name(item): item for item in mutators if item["kind"] == POLICY and group_of(item) == GROUP}
    bindings = {_name(item): item for item in mutators if item["kind"] == BINDING and group_of(item) == GROUP}
    bound = []
    notes: list[Remark] = []
    for binding in bindings.values():
        name = str(dig(binding, "spec", "policyName"))
        if name in policies:
            is_lacking = lacks_parameter(policies[name], binding, objects)
            bound.append(replace(_bind(policies[name], binding), lacks_parameter=is_lacking))
        else:
            cause = f"{title(binding)} binds the policy {name!r}, which is not given"
            notes.append(Doubt(Code.UNREAD_POLICY, cause, place(binding), "Add that policy beside it."))
    for item in policies.values():
        if not any(policy.item is item for policy in bound):
            cause = f"{title(item)} has no binding, so it changes nothing"
            notes.append(
                Caution(Code.UNBOUND_POLICY, cause, place(item), f"If it has a {BINDING}, add that.")
            )
    return bound, notes


def to_store(policies: Sequence[BoundPolicy], version: str) -> Iterator[Json]:
    """Yield the objects that an API server of some version must hold."""
    api_version = f"{GROUP}/{versions.mutating_policy_api(version)}"
    for policy in policies:
        if not policy.obstacle(version):
            for item in (policy.body, policy.binding):
                yield Map({**item, "apiVersion": api_version}, place(item))


def run(
    admission: Admission, policy: AdmissionPolicy, requests: Sequence[AdmissionRequest]
) -> list[AdmissionRequest]:
    """Return the requests as one policy leaves them."""
    replies = admission.mutate([request.body for request in requests], policy.name)
    done = []
    for request, reply in zip(requests, replies, strict=True):
        if reply.ok:
            done.append(request.edited(policy, builtin.sent_again(reply.body, request.body)))
        elif reply.status >= 500 or _FAULT.search(reply.message):
            done.append(replace(request, refusal=_fault(policy, reply.status, reply.message)))
        else:
            # Validation has refused it. Another policy could still have put that right.
            clause = f"cannot be applied alone, since the API server then refuses the pod: {reply.message}"
            refusal = f"{reply.message} (after {policy.at})"
            done.append(
                replace(request, refusal=refusal).noting(
                    Doubt(
                        Code.POLICY_REFUSED,
                        f"{title(policy.item)} {clause}",
                        place(policy.item),
                        ignoring(policy.item, WRITE_EFFECT),
                    )
                )
            )
    return done


def _fault(policy: AdmissionPolicy, status: int, message: str) -> str:
    if status == 599 or "panic" in message:
        message = "it crashes the API server's handler. In a JSONPatch value, write plain maps, not Object{…}"
    own_name = _name(policy.item)
    return f"{policy.at} fails: {message.replace(policy.name, own_name)}"


def lacks_parameter(
    policy: Json, binding: Json, objects: Sequence[Json], namespace: str | None = None
) -> bool:
    """Return whether a binding's parameters are missing. It may then let every pod through in silence."""
    kind = dig(policy, "spec", "paramKind", "kind")
    wanted = mapping(binding, "spec", "paramRef")
    reference = ParameterReference(wanted.get("namespace") or namespace, wanted.get("name") or None)
    named = (item for item in objects if item["kind"] == kind and reference.covers(item))
    is_given = any(selects(mapping(wanted, "selector"), podspec.labels(item)) for item in named)
    return bool(kind and wanted) and not is_given


def _bind(policy: Json, binding: Json) -> BoundPolicy:
    """Name the pair after its content, so that the policies of different workloads can share a server."""
    digest = hashlib.sha256(fingerprint([policy.get("spec"), binding.get("spec")]).encode()).hexdigest()
    name = f"{_name(policy)[:200]}-{digest[:8]}"
    conditions = [manifests.asked_for(name), *maps(policy, "spec", "matchConditions")]
    spec = {**mapping(policy, "spec"), "matchConditions": conditions}
    body = Map({**policy, "metadata": {"name": name}, "spec": spec}, place(policy))
    own = {**mapping(binding, "spec"), "policyName": name}
    return BoundPolicy(
        policy, body, Map({**binding, "metadata": {"name": name}, "spec": own}, place(binding))
    )


def _name(item: Json) -> str:
    return str(dig(item, "metadata", "name"))

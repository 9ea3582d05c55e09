"""ValidatingAdmissionPolicies, which the real API server applies if their parameters are at hand."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from placeproof.admission import matching
from placeproof.admission.admission_policies import BoundPolicy, lacks_parameter
from placeproof.data import Json, dig, mapping, place
from placeproof.model import parameters
from placeproof.model.codes import Code
from placeproof.model.objects import APPLIED, name_of
from placeproof.model.remarks import Doubt, Effect, Remark, assumed
from placeproof.model.unread import ignoring, title


@dataclass(frozen=True, eq=False)
class ValidatingPolicy(BoundPolicy):
    """A policy with one of its bindings that deny."""

    @property
    def could(self) -> Effect:
        return Effect.KEEP_OFF

    def parameter_doubts(self, objects: Sequence[Json], namespace: str) -> list[Doubt]:
        """Return a doubt if the policy has judged a pod without its parameters, or not at all."""
        kind = mapping(self.item, "spec", "paramKind")
        own = APPLIED.get(str(kind.get("kind")))
        scope = None if own and not own.namespaced else namespace
        can_be_applied = not parameters.is_out_of_reach(self.item)
        if can_be_applied and not lacks_parameter(self.item, self.binding, objects, scope):
            return []
        cause = f"{title(self.item)} could refuse the pod, and takes parameters from a {kind.get('kind')}"
        if can_be_applied:
            fix = "Add it to the cluster's objects."
            return [assumed(Code.MISSING_PARAMETER, f"{cause} that is not given", place(self.binding), fix)]
        fix = "Give the policy with its parameters in a ConfigMap, or in its own expressions."
        return [assumed(Code.MISSING_PARAMETER, f"{cause}, which cannot be applied", place(self.item), fix)]


def read(objects: Sequence[Json]) -> list[ValidatingPolicy]:
    """Return the policies among some objects, once for each binding that denies."""
    policies = {name_of(item): item for item in objects if item["kind"] == "ValidatingAdmissionPolicy"}
    pairs = (
        (policies.get(str(dig(binding, "spec", "policyName"))), binding) for binding in _denying(objects)
    )
    return [ValidatingPolicy(policy, policy, binding) for policy, binding in pairs if policy]


def denier(message: str) -> str:
    """Return the name of the policy that the API server's refusal comes from, if any."""
    found = re.search(r"ValidatingAdmissionPolicy '([^']+)' with binding", message)
    return found[1] if found else ""


def unbound(objects: Sequence[Json]) -> Iterator[Remark]:
    """Yield a doubt for each binding that denies, and whose policy is not given."""
    names = {name_of(item) for item in objects if item["kind"] == "ValidatingAdmissionPolicy"}
    for binding in _denying(objects):
        if (name := dig(binding, "spec", "policyName")) not in names:
            cause = f"{title(binding)} binds the policy {name!r}, which is not given"
            fix = ignoring(binding, "Add that policy beside it.")
            yield Doubt(Code.UNREAD_POLICY, cause, place(binding), fix, could=Effect.KEEP_OFF)


def _denying(objects: Sequence[Json]) -> Iterator[Json]:
    bindings = (item for item in objects if item["kind"] == "ValidatingAdmissionPolicyBinding")
    return (item for item in bindings if "Deny" in matching.texts(item, "spec", "validationActions"))

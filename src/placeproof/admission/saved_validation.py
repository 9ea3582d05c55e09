"""A snapshot's validating policies that take parameters. Each is applied only if those are at hand."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from placeproof.admission import admission_policies, matching
from placeproof.admission.draft import Draft
from placeproof.admission.request import AdmissionPolicy
from placeproof.data import Json, dig, mapping, place
from placeproof.model import parameters
from placeproof.model.labels import selects
from placeproof.model.objects import WORKLOAD_KINDS, group_of, name_of
from placeproof.model.remarks import Caution, Code, Remark
from placeproof.model.unread import ignoring, title


class SavedValidation:
    def __init__(self, policies: Sequence[Json], objects: Sequence[Json]) -> None:
        """`objects` hold the policies' bindings, and the ConfigMaps that are given."""
        self.applied: list[Json] = []
        self._lacking: list[tuple[Json, Json]] = []  # a policy with a binding
        for policy in policies:
            bindings = (item for item in objects if _enforces(item, policy))
            lacking = [(policy, binding) for binding in bindings if _is_lacking(policy, binding, objects)]
            self._lacking += lacking
            if not lacking and _takes_config_maps(policy):
                self.applied.append(policy)

    def doubts(self, draft: Draft, namespace_labels: Json) -> Iterator[Remark]:
        """Yield a note for each policy that is not applied, and that could refuse a pod or its owner."""
        for policy, binding in self._lacking:
            constraints = mapping(policy, "spec", "matchConstraints")
            narrowed = mapping(binding, "spec", "matchResources", "namespaceSelector")
            is_covered = any(matching.constrains(constraints, own, namespace_labels) for own in _made(draft))
            if is_covered and selects(narrowed, namespace_labels):
                yield _doubt(policy)


def among(objects: Sequence[Json]) -> list[Json]:
    """Return the policies of a snapshot that take parameters, unless a later one of that name wins."""
    latest = {name_of(item): item for item in objects if item["kind"] == "ValidatingAdmissionPolicy"}
    return list(filter(parameters.awaits_parameters, latest.values()))


def _made(draft: Draft) -> list[Json]:
    if draft.source and draft.source["kind"] in WORKLOAD_KINDS:
        return [{"apiVersion": "v1", "kind": "Pod"}, draft.source]
    return [{"apiVersion": "v1", "kind": "Pod"}]


def _enforces(item: Json, policy: Json) -> bool:
    return (
        item["kind"] == "ValidatingAdmissionPolicyBinding"
        and dig(item, "spec", "policyName") == name_of(policy)
        and "Deny" in matching.texts(item, "spec", "validationActions")
    )


def _takes_config_maps(policy: Json) -> bool:
    """A snapshot keeps only some fields of any other kind, and a policy could read the rest."""
    kind = mapping(policy, "spec", "paramKind")
    return kind.get("kind") == "ConfigMap" and not group_of(kind)


def _is_lacking(policy: Json, binding: Json, objects: Sequence[Json]) -> bool:
    return not _takes_config_maps(policy) or admission_policies.lacks_parameter(policy, binding, objects)


def _doubt(policy: Json) -> Remark:
    kind = mapping(policy, "spec", "paramKind")
    if group_of(kind) == "constraints.gatekeeper.sh":
        cause = f"{title(policy)} enforces Gatekeeper's constraints, which do not run, and could refuse a pod"
        return Caution(Code.REGO_CONSTRAINT, cause, place(policy), ignoring(policy))
    clause = f"could refuse the pod, and takes parameters from a {kind.get('kind')} that the snapshot lacks"
    advice = "Add the policy to the cluster's objects, with its parameters."
    if _takes_config_maps(policy):
        advice = "Add the ConfigMap to the cluster's objects."
    return AdmissionPolicy(policy, policy).doubt(clause, advice)

"""What GKE's own admission does to pods, beyond Kubernetes' plugins."""

from __future__ import annotations

from placeproof.admission.draft import Draft
from placeproof.admission.setup import Setup
from placeproof.data import Json, copy, dig, mapping, maps
from placeproof.errors import Location
from placeproof.model import podspec
from placeproof.model.compute_classes import with_compute_class
from placeproof.model.labels import Requirement, Taint
from placeproof.model.objects import namespace_of
from placeproof.model.shapes import items

_NOT_ADDED = "if GKE adds no arm64 toleration for this affinity"
_ARM = Taint("kubernetes.io/arch", "arm64", "NoSchedule")
_CRITICAL = ("system-node-critical", "system-cluster-critical")
# GKE puts a quota for critical pods in its own namespaces.
_OWN_NAMESPACES = ("kube-system", "gke-", "gmp-system")


def mutate(draft: Draft, setup: Setup) -> list[Draft]:
    """Return the forms that GKE can give a pod. A pod that has been through this is left as it is."""
    is_daemon = draft.subject.template.kind == "DaemonSet"
    pod = with_compute_class(draft.pod, setup.namespaces.labels(draft.pod), is_daemon=is_daemon)
    draft = draft.changed(pod, Location(note="GKE, for the pod's ComputeClass"))
    return _with_arm_toleration(draft)


def refusal(pod: Json, setup: Setup) -> str:
    """Return the words in which GKE refuses a critical pod, if its namespace has no quota for those."""
    priority = dig(pod, "spec", "priorityClassName")
    namespace = namespace_of(pod)
    if priority not in _CRITICAL or namespace.startswith(_OWN_NAMESPACES):
        return ""
    quotas = (item for key, item in setup.objects.items() if key[:2] == ("ResourceQuota", namespace))
    if any(_covers(quota, priority) for quota in quotas):
        return ""
    return (
        f"insufficient quota to match these scopes: [{{PriorityClass In [{' '.join(_CRITICAL)}]}}] "
        f"(GKE admits {priority} pods only in a namespace that has a ResourceQuota for that class)"
    )


def _covers(quota: Json, priority: str) -> bool:
    scopes = maps(quota, "spec", "scopeSelector", "matchExpressions")
    scopes += ({"scopeName": name, "operator": "Exists"} for name in dig(quota, "spec", "scopes") or ())
    requirements = [Requirement.of(scope | {"key": scope.get("scopeName")}) for scope in scopes]
    on_class = [requirement for requirement in requirements if requirement.key == "PriorityClass"]
    return bool(on_class) and all(part.matches({"PriorityClass": priority}) for part in on_class)


def _with_arm_toleration(draft: Draft) -> list[Draft]:
    """GKE documents this for a pod that selects arm64. Which other affinities count is not known."""
    pod = draft.pod
    required = podspec.required_terms(pod)
    preferred = [mapping(term, "preference") for term in podspec.preferred_terms(pod)]
    is_selected = podspec.node_selector(pod).get(_ARM.key) == _ARM.value
    is_required = bool(required) and all(_architectures(term) == {_ARM.value} for term in required)
    is_named = any(_ARM.value in _architectures(term) for term in (*required, *preferred))
    if not (is_selected or is_named) or podspec.is_tolerated(_ARM, pod) or _NOT_ADDED in draft.conditions:
        return [draft]
    tolerant = copy(pod)
    toleration = {"key": _ARM.key, "operator": "Equal", "value": _ARM.value, "effect": _ARM.effect}
    items(tolerant["spec"], "tolerations").append(toleration)
    changed = draft.changed(tolerant, Location(note="GKE, for a pod that selects arm64"))
    if is_selected or is_required:
        return [changed]
    return [
        changed.in_case("if GKE adds its arm64 toleration for this affinity"),
        draft.in_case(_NOT_ADDED),
    ]


def _architectures(term: Json) -> set[str]:
    """Return the architectures that a term asks for by name."""
    requirements = map(Requirement.of, maps(term, "matchExpressions"))
    named = (part for part in requirements if part.key == _ARM.key and part.operator == "In")
    return {value for part in named for value in part.values}

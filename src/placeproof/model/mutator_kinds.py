"""Which of the objects that can change pods are applied, and what it means that the others are not."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain

from placeproof.data import Json, dig, fingerprint, maps, place
from placeproof.errors import WriteEffect
from placeproof.model import known_kinds
from placeproof.model.codes import Code
from placeproof.model.known_kinds import QUEUES
from placeproof.model.objects import WORKLOAD_KINDS, group_of
from placeproof.model.remarks import Doubt, Effect, Remark
from placeproof.model.unread import WRITE_EFFECT, ignoring, not_judged, title, unreadable

APPLIED = {
    "": ("ConfigMap",),
    "admissionregistration.k8s.io": ("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"),
    "config.gatekeeper.sh": ("Config",),
    "config.kueue.x-k8s.io": ("Configuration",),
    "kueue.x-k8s.io": QUEUES,
    "kyverno.io": ("ClusterPolicy", "Policy", "PolicyException"),
    "mutations.gatekeeper.sh": ("Assign", "AssignMetadata", "ModifySet", "AssignImage"),
    "policies.kyverno.io": (
        *(
            "MutatingPolicy",
            "ValidatingPolicy",
            "ImageValidatingPolicy",
            "GeneratingPolicy",
            "DeletingPolicy",
        ),
        *("NamespacedMutatingPolicy", "NamespacedValidatingPolicy", "NamespacedImageValidatingPolicy"),
        *("NamespacedGeneratingPolicy", "NamespacedDeletingPolicy", "PolicyException"),
    ),
}
# The webhooks of the systems whose objects are applied, and of the operators whose pods are rendered.
_MODELLED_WEBHOOKS = (
    *(".kyverno.svc-fail", ".kyverno.svc-ignore", ".kyverno.svc", "mutation.gatekeeper.sh"),
    *("mpod.kb.io", "mjob.kb.io", "mdeployment.kb.io", "mstatefulset.kb.io"),  # Kueue's
)
# The clouds' own webhooks that open no node to a pod. Most add credentials or readiness gates.
_HARMLESS_WEBHOOKS = (
    "iam-for-pods.amazonaws.com",
    "mpod.vpc.k8s.aws",
    "mpod.elbv2.k8s.aws",
    "mutation.azure-workload-identity.io",
    "pod-ready.common-webhooks.networking.gke.io",
    "warden-mutating.common-webhooks.networking.gke.io",  # GKE's own tolerations, which are modelled
    "aks-webhook-admission-controller.azmk8s.io",
)
# Every EKS cluster has this one. It acts only with a Fargate profile.
_FARGATE = "0500-amazon-eks-fargate-mutation.amazonaws.com"
# These add a container, which makes a pod larger and so can only keep it off.
_INJECTING_WEBHOOKS = (
    "sidecar-injector.istio.io",
    "linkerd-proxy-injector.linkerd.io",
    "vault.hashicorp.com",
    "gcsfuse-sidecar-injector.csi.storage.gke.io",
)
LISTED = "placeproof/listed"  # marks a snapshot's validating policies with parameters
# These parts of a policy choose or check objects, and write nothing.
_CONDITIONS = {
    "match",
    "exclude",
    "preconditions",
    "matchConditions",
    "matchConstraints",
    "validate",
    "validations",
}
# A variable, and not the policy's own text, says which field of a pod is written.
_WRITES_ANY_FIELD = re.compile(
    r"""(spec|metadata|template)\W{1,5}\{\{|ontainers"\W{1,4}\{\{|ontainers/[^/"]+/\{\{"""  # Kyverno
    r"""|patch\w+": ?"\{\{|path\W{1,5}/?\{\{"""
    r"""|\b(spec|metadata|path): *(params|variables|object|namespaceObject)\b"""  # CEL
    r"""|/(spec|metadata)/\W{1,3}\+"""
)
_WORKLOAD_RESOURCES = {"*", "*/*", "pods", *(f"{kind.lower()}s" for kind in WORKLOAD_KINDS)}


def unapplied(
    mutators: Sequence[Json], beside: Sequence[Json] = (), *, has_fargate: bool = False
) -> list[Remark]:
    """Return a record for each object that could change or refuse a pod, and that nothing applies."""
    everything = [*mutators, *beside]
    harmless = _HARMLESS_WEBHOOKS if has_fargate else (*_HARMLESS_WEBHOOKS, _FARGATE)
    records = (
        _record(item, everything, harmless)
        for item in mutators
        if item["kind"] not in APPLIED.get(group_of(item), ())
    )
    return [record for record in records if record]


def webhooks_on_pods(configuration: Json) -> list[str]:
    """Return the names of a configuration's webhooks that see new pods or their controllers."""
    return [
        str(webhook.get("name"))
        for webhook in maps(configuration, "webhooks")
        if any(map(covers_workloads, maps(webhook, "rules")))
    ]


def is_modelled_webhook(name: str) -> bool:
    return any(part in name for part in _MODELLED_WEBHOOKS)


def _record(item: Json, mutators: list[Json], harmless: tuple[str, ...]) -> Remark | None:
    if group_of(item) == "constraints.gatekeeper.sh":
        return _recorded(item, _constraint(item))
    if item["kind"] == "MutatingWebhookConfiguration":
        return _recorded(item, _webhooks(item, mutators, harmless))
    return unreadable(item)


def _recorded(item: Json, note: Remark | None) -> Remark | None:
    return not_judged(item, note) if note else None


def _constraint(item: Json) -> Remark | None:
    if dig(item, "spec", "enforcementAction") in ("dryrun", "warn"):
        return None
    entries = maps(item, "spec", "match", "kinds")
    kinds = {str(kind) for entry in entries for kind in entry.get("kinds") or ["*"]}
    if entries and not kinds & {"*", "Pod", *WORKLOAD_KINDS, *chain(*known_kinds.MAKE_PODS.values())} - {
        "Service"
    }:
        return None
    cause = f"{title(item)} is one of Gatekeeper's Rego constraints, which do not run, and could refuse a pod"
    return Doubt(
        Code.REGO_CONSTRAINT, cause, place(item), ignoring(item, WriteEffect("")), could=Effect.KEEP_OFF
    )


def _webhooks(item: Json, mutators: list[Json], harmless: tuple[str, ...]) -> Remark | None:
    """The webhook of Kyverno, Gatekeeper or Kueue does only what their objects say, if those are given."""
    groups = " ".join(map(group_of, mutators))
    names = [
        name
        for name in webhooks_on_pods(item)
        if not (is_modelled_webhook(name) and _system_of(name) in groups)
    ]
    names = [name for name in names if not name.endswith(harmless)]
    if not names:
        return None
    others = [name for name in names if not name.endswith(_INJECTING_WEBHOOKS)]
    cause = f"{title(item)} can change pods through its webhook {(others or names)[0]}, which does not run"
    could = Effect.MOVE if others else Effect.KEEP_OFF
    return Doubt(Code.UNREAD_OBJECT, cause, place(item), ignoring(item, WRITE_EFFECT), could=could)


def _system_of(webhook: str) -> str:
    return next((system for system in ("kyverno", "gatekeeper") if system in webhook), "kueue")


def covers_workloads(rule: Json) -> bool:
    """Return whether an admission rule covers the creation of pods or of their controllers."""

    def listed(key: str) -> set[str]:
        words = rule.get(key)
        return set(map(str, words)) if isinstance(words, list) else {"*"}

    is_on_creation = bool(listed("operations") & {"*", "CREATE"})
    is_builtin = bool(listed("apiGroups") & {"*", "", "apps", "batch"})
    return is_on_creation and is_builtin and bool(listed("resources") & _WORKLOAD_RESOURCES)


def could_write(item: Json, fields: str) -> bool:
    """Return False only if a mutator leaves alone the fields whose names match a pattern."""
    text = fingerprint(_without_conditions(item.get("spec")))
    return bool(_WRITES_ANY_FIELD.search(text) or re.search(fields, text))


def _without_conditions(value: object) -> object:
    if isinstance(value, list):
        return list(map(_without_conditions, value))
    if isinstance(value, dict):
        return {key: _without_conditions(inner) for key, inner in value.items() if key not in _CONDITIONS}
    return value

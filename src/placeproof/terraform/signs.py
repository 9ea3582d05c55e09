"""What the source of a resource shows of its objects, where those are not evaluated or not known."""

from __future__ import annotations

import re

from placeproof.data import leaves
from placeproof.errors import SetVariable
from placeproof.files import unread
from placeproof.files.intake import Intake
from placeproof.files.unknown import Unknown
from placeproof.model import known_kinds
from placeproof.model.codes import Code
from placeproof.model.objects import APPLIED
from placeproof.model.placement import places_pods
from placeproof.model.remarks import Doubt, Effect
from placeproof.model.unread import code_object, holds_governing_object, ignoring, not_judged
from placeproof.terraform import evidence, typed
from placeproof.terraform.filling import MARK
from placeproof.terraform.objects import MANIFESTS
from placeproof.terraform.values import BlockInstance

KIND = r"""(?:\b|(?<=\\n))kind\\?["']?\s*[:=]\s*\\?["']?"""
_DEPLOYS = re.compile(r"""\bkind\W+(HelmRelease|Application|ApplicationSet|Kustomization)\b""")
_MAKE_PODS = {kind for kinds in known_kinds.MAKE_PODS.values() for kind in kinds}
_MAKES_NODES = re.compile(rf"(?m)^[^#\n]*({KIND}(NodePool|Provisioner|ComputeClass)\b|\bnodePools?\s*[:=])")
# Of the kinds that are applied, these act on pods that do not name them.
LIMITS = re.compile(rf"{KIND}(LimitRange|ResourceQuota|ValidatingAdmissionPolicy(Binding)?)\b")
_SHARED = ("PriorityClass", "RuntimeClass", "StorageClass", "Namespace")
_CLASS = re.compile(rf"{KIND}(EC2|AKS|)NodeClass\b")
_CLASS_SETTINGS = re.compile(r"(?i)windows|node-?labels|taints")
_RESERVES = re.compile(r"(?i)(kube|system)-?reserved|eviction-?hard")


def makes_nodes(text: str) -> bool:
    return ("Pool" in text or "Provisioner" in text or "ComputeClass" in text) and bool(
        _MAKES_NODES.search(text)
    )


def could_matter(text: str) -> bool:
    """Return whether a manifest that is made from this text could count for the whole cluster."""
    if not _names_its_kind(text) or not kinds_in(text).isdisjoint(APPLIED):
        return True
    return makes_nodes(text) or bool(unread.changes_pods(text) or _CLASS.search(text))


def is_for_cluster(kind: str) -> bool:
    return kind in APPLIED or kind == "MutatingWebhookConfiguration"


def may_apply(text: str) -> bool:
    """Return whether a chart or its values hold a quota or a class, which other workloads' pods may meet."""
    return bool(LIMITS.search(text)) or not kinds_in(text).isdisjoint(_SHARED)


def shows_pods(text: str) -> bool:
    """Return whether some source has a pod, says where pods go, or deploys more objects."""
    return bool(unread.makes_pods(text) or places_pods(text) or _DEPLOYS.search(text))


def _names_its_kind(text: str) -> bool:
    return bool(re.search(KIND + "[A-Z]", text)) and not re.search(KIND + r"(\$|[a-z]+\.)", text)


def _is_of_written_kind(instance: BlockInstance, text: str) -> bool:
    """Return whether an unknown object is of a kind that its source shows. A variable may bring any other."""
    is_one_of_some = instance.may_not_exist is not None and instance.may_not_exist.is_a_variable
    is_repeated = instance.key is not None or is_one_of_some
    return _names_its_kind(text) and not (is_repeated and instance.why_unknown("").is_a_variable)


def kinds_in(text: str) -> set[str]:
    return set(re.findall(KIND + r"([A-Z]\w*)", text))


def _is_named_for_crds(instance: BlockInstance) -> bool:
    """Definitions of kinds are the usual download, and people name their resources for them."""
    return re.search(r"(^|[-_])crds?$", instance.label) is not None


def _may_make_pods(instance: BlockInstance, text: str) -> bool:
    """Return whether a resource whose object is not known could make pods. `text` is its source."""
    if instance.kind not in MANIFESTS:
        return typed.kind_of(instance.kind) in _MAKE_PODS
    if shows_pods(text) or not kinds_in(text).isdisjoint(_MAKE_PODS):
        return True
    return not _is_of_written_kind(instance, text) and not _is_named_for_crds(instance)


def _could_do_to_others(instance: BlockInstance, text: str, *, lacks_variable: bool) -> Effect:
    """Return what an object that is not known could do to nodes, and to the pods of others."""
    # In a plan, the kubectl provider has a record of the kind.
    kind = typed.kind_of(instance.kind) or instance.values.get("kind")
    if isinstance(kind, str):
        return Effect.ANY if is_for_cluster(kind) or holds_governing_object(f"kind: {kind}") else Effect(0)
    code = re.sub(r"(?m)(^|[ \t])#.*$", "", text)
    changes_nodes = makes_nodes(text) or (_CLASS.search(code) and _CLASS_SETTINGS.search(code))
    if changes_nodes or unread.changes_pods(text) or unread.makes_pools(text):
        return Effect.ANY
    if _is_named_for_crds(instance):
        return Effect(0)
    if not _is_of_written_kind(instance, text) or ("userData" in code and lacks_variable):
        return Effect.ANY
    return Effect.KEEP_OFF if LIMITS.search(text) or _RESERVES.search(code) else Effect(0)


def report_unknown(instance: BlockInstance, intake: Intake, *, for_cluster: bool, for_pods: bool) -> None:
    """Record a resource whose object is not known, if that could count for the cluster or make pods."""
    text = evidence.joined(instance.texts())
    parts = [parent[key] for _, parent, key in leaves(instance.values)]
    unknown = next((own for own in parts if isinstance(own, Unknown)), None)
    if not unknown and any(MARK in str(own) for own in parts):
        unknown = instance.why_unknown("")
    cause = f"the manifest of {instance.kind}.{instance.label} "
    cause += f"depends on {unknown.source}" if unknown else "is not a Kubernetes object"
    fix = unknown.fix if unknown else "Correct it."
    could = Effect.ADD_PODS if for_pods and _may_make_pods(instance, text) else Effect(0)
    if for_cluster:
        could |= _could_do_to_others(instance, text, lacks_variable=isinstance(fix, SetVariable))
    item = code_object(instance.kind, instance.label, instance.at)
    if could and intake.kept([item]):
        doubt = Doubt(Code.UNREAD_OBJECT, cause, instance.at, ignoring(item, fix), could=could)
        intake.ledger.add(not_judged(item, doubt))

"""The pools, policies, classes and quotas among the objects that Terraform deploys."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from placeproof.data import Json, dig, fingerprint, place
from placeproof.errors import InputError, Location, SetVariable
from placeproof.files import placeholders, unread
from placeproof.files.intake import Intake
from placeproof.files.unknown import Unknown
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import APPLIED, is_applied
from placeproof.model.remarks import Effect, doubts_in
from placeproof.model.unread import effect_of_applied, holds_governing_object, sets_defaults
from placeproof.pools import bootstrap, compute_class, karpenter, node_classes
from placeproof.pools.reading import Pools, Reading
from placeproof.terraform import evidence, files_in, objects
from placeproof.terraform.objects import KIND, Deployed
from placeproof.terraform.values import BlockInstance

_MAKES_NODES = re.compile(rf"(?m)^[^#\n]*({KIND}(NodePool|Provisioner|ComputeClass)\b|\bnodePools?\s*[:=])")
# Of the kinds that are applied, these act on pods that do not name them.
_LIMITS = re.compile(rf"{KIND}(LimitRange|ResourceQuota|ValidatingAdmissionPolicy(Binding)?)\b")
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
    is_applied = not objects.kinds_in(text).isdisjoint(APPLIED)
    return is_applied or _could_be_more_than_class(text) or bool(_CLASS.search(text))


def is_for_cluster(kind: str) -> bool:
    return kind in APPLIED or kind == "MutatingWebhookConfiguration"


def may_apply(text: str) -> bool:
    """Return whether a chart or its values hold a quota or a class, which other workloads' pods may meet."""
    return bool(_LIMITS.search(text)) or not objects.kinds_in(text).isdisjoint(_SHARED)


def _could_be_more_than_class(text: str) -> bool:
    if not objects.names_its_kind(text):
        return True
    return makes_nodes(text) or bool(unread.changes_pods(text) or _LIMITS.search(text))


def read(instance: BlockInstance, reading: Reading) -> Pools:
    deployed = Deployed(instance, reading.variables)
    if deployed.item is None:
        return _unknown_manifest(instance, reading)
    pools = _of_object(deployed.item, deployed, instance, reading)
    pools.notes += deployed.cautions
    return pools


def read_release(instance: BlockInstance, reading: Reading) -> Pools | None:
    """Return what a release gives the cluster, or None if not all of that is known."""
    deployed = Deployed(instance, reading.variables)
    intake = Intake(reading.intake.ignore, policy_at=reading.intake.policy_at)
    if not deployed.item or not reading.build:
        return None
    try:
        items = reading.build(deployed.item, intake)
    except InputError:
        return None
    doubts = (doubt for doubt in doubts_in(intake.ledger) if doubt.code is not Code.OTHER_DESTINATION)
    if any(doubt.could is not Effect.ADD_PODS or not items for doubt in doubts):
        return None
    if any(map(_may_bring_more, items)):
        return None
    reading.intake.included |= intake.included
    pools = Pools()
    for item in items:
        pools.extend(_of_object(item, deployed, instance, reading))
    return pools


def _may_bring_more(item: Json) -> bool:
    """Return whether an object could itself deploy pools or policies, as an Application or a Job can."""
    role = classify(item)
    if (
        role in (Role.MAKES_NODES, Role.CHANGES_PODS, Role.APPLIED)
        or item["kind"] == "CustomResourceDefinition"
    ):
        return False
    text = fingerprint(item).replace("\\n", "\n")
    return role is Role.EXPANDS or holds_governing_object(text) or makes_nodes(text)


def _of_object(item: Json, deployed: Deployed, instance: BlockInstance, reading: Reading) -> Pools:
    role = classify(item)
    if role not in (Role.MAKES_NODES, Role.CHANGES_PODS, Role.APPLIED) or objects.is_nameless_namespace(item):
        return Pools()
    name = dig(item, "metadata", "name")
    if not reading.intake.kept([item]):
        return Pools()
    reading.intake.ledger.add(*objects.maybe_elsewhere([item], instance.aliases))
    if node_classes.is_node_class(item):
        return Pools(node_classes=[_with_script_as_written(deployed.with_unknowns(item), instance)])
    if role is Role.APPLIED:
        if isinstance(name, str) and not placeholders.bearing_in(item):
            return Pools(objects=[item])
        _report_applied(item, f"it depends on {instance.why_unknown('').source}", instance, reading)
        return Pools()
    is_unknown = isinstance(deployed.with_unknowns(name), Unknown) or not isinstance(name, str)
    if is_unknown or (
        role is Role.CHANGES_PODS and any(own in fingerprint(item) for own in deployed.unknowns)
    ):
        return _unknown_manifest(instance, reading)
    if karpenter.is_node_pool(item):
        return karpenter.read(deployed.with_unknowns(item), reading)
    if compute_class.is_compute_class(item):
        return compute_class.read(deployed.with_unknowns(item), reading)
    if role is Role.CHANGES_PODS:
        return Pools(objects=[item])
    cause = f"this {item['kind']} makes nodes, and placeproof cannot read it"
    reading.unread(item["kind"], str(name), place(item), cause)
    return Pools()


def surely_there(items: list[Json], instance: BlockInstance, reading: Reading) -> list[Json]:
    """Return those objects of a resource that may not exist which can be counted all the same."""
    assert instance.may_not_exist
    why = f"whether it exists depends on {instance.may_not_exist.source}"
    kept = []
    for item in items:
        if item["kind"] == "Namespace" and not sets_defaults(item):
            kept.append(item)
        elif is_applied(item):
            _report_applied(item, why, instance, reading)
        else:
            cause = f"{instance.kind}.{instance.label} changes pods, and {why}"
            reading.unread(instance.kind, instance.label, instance.at, cause, instance.may_not_exist.fix)
    return kept


def _report_applied(item: Json, why: str, instance: BlockInstance, reading: Reading) -> None:
    """Record a namespace, a quota or the like that is not read. It touches only the pods that it could."""
    kind = item["kind"]
    cause = f"{instance.kind}.{instance.label} applies a {kind}, and {why}"
    fix = "Give it under the Cluster's objects, and then leave it out."
    is_plain = kind == "LimitRange" or (kind == "Namespace" and not sets_defaults(item))
    could = Effect.KEEP_OFF if is_plain else effect_of_applied(kind)
    doubt = reading.doubt_if_needed(instance.kind, instance.label, instance.at, cause, fix, could)
    if doubt and doubt.left_out:
        reading.intake.ledger.add(replace(doubt, left_out=replace(doubt.left_out, content=item)))


def _with_script_as_written(item: Json, instance: BlockInstance) -> Json:
    """Where a node class's user data is not known, its source still shows whether it sets placement."""
    if isinstance(dig(item, "spec", "userData"), Unknown):
        texts = instance.texts()
        if texts and not bootstrap.sets_placement(evidence.joined(texts)):
            unknown = item["spec"]["userData"]
            item["spec"]["userData"] = unknown if unknown.is_a_variable else ""
    return item


def _unknown_manifest(instance: BlockInstance, reading: Reading) -> Pools:
    """Say what it means that a manifest is not known."""
    kind = instance.values.get("kind")  # the kubectl provider's own record of it
    if isinstance(kind, str) and not makes_nodes(f"kind: {kind}") and not _CLASS.search(f"kind: {kind}"):
        return Pools()
    subject, fix = objects.why_not_known(instance)
    text = evidence.joined(instance.texts())
    code = bootstrap.without_comments(text)
    changes_nodes = makes_nodes(text) or (_CLASS.search(code) and _CLASS_SETTINGS.search(code))
    if objects.is_named_for_crds(instance) and not (changes_nodes or unread.changes_pods(text)):
        return Pools()
    is_scripted = "userData" in code and isinstance(fix, SetVariable)
    if (
        changes_nodes
        or is_scripted
        or instance.kind not in objects.MANIFESTS
        or _could_be_more_than_class(text)
    ):
        cause = f"{subject}, and it may make nodes or change pods"
        reading.unread(instance.kind, instance.label, instance.at, cause, fix)
    elif _RESERVES.search(code):
        cause = f"{subject}, and it reserves a part of each node"
        reading.unread(instance.kind, instance.label, instance.at, cause, fix, Effect.KEEP_OFF)
    return Pools()


def not_applied(root: Path, reading: Reading) -> Pools:
    """Report the pools and the policies in a root module's folder that its source does not name."""
    pools = Pools()
    for path in unread.below(root):
        # A module that is not called deploys nothing.
        if path in reading.intake.included or (
            "modules" in path.relative_to(root).parts and files_in(path.parent)
        ):
            continue
        text = unread.text_of(path)
        names = pool_names(text)
        if not names or unread.changes_pods(text):
            reading.intake.report(path)
        elif not reading.intake.skips(path):
            fix = "If something else applies it, name the file under the Cluster's nodes too."
            for name in names:
                cause = f"this file holds the pool {name!r}, and the Terraform beside it does not apply it"
                if doubt := reading.doubt_if_needed("File", path.name, Location(str(path), 1), cause, fix):
                    pools.missing[name] = doubt
    return pools


def pool_names(text: str) -> list[str]:
    """Return the names of the NodePools and ComputeClasses in some YAML, or in a template of it."""
    return re.findall(
        r"(?m)^ *kind: *(?:NodePool|ComputeClass)\b(?:.*\n)+?.*?\bname: *[\"']?([^\s\"',}]+)", text
    )

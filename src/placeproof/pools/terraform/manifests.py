"""The pools, policies, classes and quotas among the objects that Terraform deploys."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from placeproof.data import Json, dig, fingerprint, place
from placeproof.errors import InputError, Location
from placeproof.files import placeholders, presence, unread
from placeproof.files.intake import Intake
from placeproof.files.unknown import Unknown
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.remarks import Effect, doubts_in
from placeproof.model.unread import effect_of_applied, holds_governing_object, sets_defaults
from placeproof.pools import bootstrap, compute_class, karpenter, node_classes
from placeproof.pools.reading import Pools, Reading
from placeproof.terraform import evidence, files_in, objects, signs
from placeproof.terraform.objects import Deployed
from placeproof.terraform.values import BlockInstance


def read(instance: BlockInstance, reading: Reading) -> Pools:
    deployed = Deployed(instance, reading.variables)
    if deployed.item is None:
        signs.report_unknown(instance, reading.intake, for_cluster=True, for_pods=False)
        return Pools()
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
    doubts = [doubt for doubt in doubts_in(intake.ledger) if doubt.code is not Code.OTHER_DESTINATION]
    unread_parts = (doubt for doubt in doubts if doubt.code is not Code.MISSING_VALUES)
    if any(doubt.could is not Effect.ADD_PODS or not items for doubt in unread_parts):
        return None
    if any(map(_may_bring_more, items)):
        return None
    for doubt in doubts:
        if could := doubt.could & ~Effect.ADD_PODS:  # its pods are a workload's
            reading.intake.ledger.add(replace(doubt, could=could, scope=None))
    reading.intake.included |= intake.included
    pools = Pools()
    for item in items:
        pools.extend(_of_object(item, deployed, instance, reading))
    return pools


def _may_bring_more(item: Json) -> bool:
    """Return whether an object could itself deploy pools or policies, as an Application or a Job can."""
    role = classify(item)
    if role in objects.OF_THE_CLUSTER or item["kind"] == "CustomResourceDefinition":
        return False
    text = fingerprint(item).replace("\\n", "\n")
    return role is Role.EXPANDS or holds_governing_object(text) or signs.makes_nodes(text)


def _of_object(item: Json, deployed: Deployed, instance: BlockInstance, reading: Reading) -> Pools:
    role = classify(item)
    if role not in objects.OF_THE_CLUSTER or not reading.intake.kept([item]):
        return Pools()
    if not objects.take(item, instance, reading.intake):
        return Pools()
    unknown = instance.may_not_exist if role is not Role.MAKES_NODES else None  # a pool gets a guess
    if unknown and not presence.counts(item, f"depends on {unknown.source}", reading.intake):
        return Pools()
    name = dig(item, "metadata", "name")
    if node_classes.is_node_class(item):
        return Pools(node_classes=[_with_script_as_written(deployed.with_unknowns(item), instance)])
    if role is Role.APPLIED:
        if isinstance(name, str) and not placeholders.bearing_in(item):
            return Pools(objects=[item])
        _report_applied(item, instance, reading)
        return Pools()
    is_unknown = isinstance(deployed.with_unknowns(name), Unknown) or not isinstance(name, str)
    if is_unknown or (
        role is Role.CHANGES_PODS and any(own in fingerprint(item) for own in deployed.unknowns)
    ):
        signs.report_unknown(instance, reading.intake, for_cluster=True, for_pods=False)
        return Pools()
    if karpenter.is_node_pool(item):
        return karpenter.read(deployed.with_unknowns(item), reading)
    if compute_class.is_compute_class(item):
        return compute_class.read(deployed.with_unknowns(item), reading)
    if role is Role.CHANGES_PODS:
        return Pools(objects=[item])
    cause = f"this {item['kind']} makes nodes, and placeproof cannot read it"
    reading.unread(item["kind"], str(name), place(item), cause)
    return Pools()


def _report_applied(item: Json, instance: BlockInstance, reading: Reading) -> None:
    """Record a namespace, a quota or the like that is not read. It touches only the pods that it could."""
    kind = item["kind"]
    source = instance.why_unknown("").source
    cause = f"{instance.kind}.{instance.label} applies a {kind}, and it depends on {source}"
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

"""Gives the objects that a root module, a Terragrunt unit or a plan deploys."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from placeproof.data import Json, Map, put
from placeproof.errors import Location, input_error, listed, shown
from placeproof.files import documents, files, unread
from placeproof.files.intake import Intake
from placeproof.gitops.layer import Layer
from placeproof.gitops.terraform import unread_blocks
from placeproof.model.classify import classify
from placeproof.model.cluster import TerraformRoot
from placeproof.model.codes import Code
from placeproof.model.remarks import Note
from placeproof.model.unread import code_object
from placeproof.terraform import SUFFIXES, instances, is_plan, objects, plans, roots, signs
from placeproof.terraform.filling import UNKNOWN
from placeproof.terraform.hcl import Expression
from placeproof.terraform.objects import Deployed
from placeproof.terraform.roots import Root
from placeproof.terraform.scratch import Scratch, WantedBlock
from placeproof.terraform.unloaded import Unloaded
from placeproof.terraform.values import BlockInstance


def follow(layer: Layer) -> None:
    path = Path(layer.item["path"])
    known = layer.context.setting.terraform_roots.get(str(path)) or TerraformRoot()
    own = layer.context.variables
    variables = Map()
    for given in (known.variables, own):
        for name in given:
            put(variables, given, name)
    changed = {name.removeprefix("TF_VAR_") for name in own if known.variables.get(name) != own[name]}
    found = _of_source(path, variables, layer) if files.is_folder(path) else _of_plan(path, layer.intake)
    found = [own for own in found if layer.intake.kept([code_object(own.kind, own.label, own.at)])]
    for instance in objects.for_this_cluster(found, layer.intake):
        # The cluster has read this block already, unless the workload gives it other values.
        is_known = instance.at in known.blocks and changed.isdisjoint(instance.variables())
        _add(layer, instance, Deployed(instance, variables), is_known=is_known)


def _of_source(folder: Path, variables: Json, layer: Layer) -> list[BlockInstance]:
    intake = layer.intake
    root = roots.load(folder, variables, intake)
    wanted = []
    for scope in root.scope.below():
        for (block_type, resource_type, *_), block in scope.blocks.items():
            if block_type == "resource" and objects.deploys(resource_type):
                wanted.append(objects.wanted(scope, block, resource_type))
    is_discovered = layer.context.variant.is_discovered
    _forget_what_could_be_otherwise(root, Unloaded(root, is_one_of_all=is_discovered), wanted)
    if not is_discovered:  # discovery does this for every module, once it knows which manifests are read
        unread_blocks.report(root.scope.below(), intake, layer.context.intake.taken)
    read = root.sources
    for item in wanted:
        # A manifest counts as read only once a resource has deployed it.
        texts = (text for text in instances.texts_of(item) if not re.search(r"(?m)^kind:", text.content))
        read.update(Path(text.at.file) for text in texts if text.at.line == 1)
    is_asked_for = layer.context.variant.source == "terraform" and not is_discovered
    intake.included.update(path for path in read if is_asked_for or not _has_pools_of_a_cloud(path))
    return instances.evaluated(root.scope, wanted)


def _has_pools_of_a_cloud(path: Path) -> bool:
    """Only a cluster reads those, so such a file stays a doubt until one has."""
    is_code = path.name.endswith((*SUFFIXES, ".hcl"))
    return is_code and unread.makes_pools(re.sub(signs.KIND, "", unread.text_of(path))) is not None


def _forget_what_could_be_otherwise(root: Root, unloaded: Unloaded, wanted: Sequence[WantedBlock]) -> None:
    """Take a variable as unknown if a file that is not loaded gives it another value."""
    scope = root.scope
    for path, changed in list(unloaded.changes(Scratch(scope, wanted).variables)):
        at = Location(str(path), 1)
        text = (
            f"this file is not loaded, so {listed(changed)} may have another value, and is taken as unknown"
        )
        fix = "If you deploy with it, name it under the workload's variables."
        root.intake.ledger.add(Note(Code.ASIDE, text, at, root.intake.ignoring(path, fix)))
        scope.given |= dict.fromkeys(changed, Expression(UNKNOWN, at))


def _of_plan(path: Path, intake: Intake) -> list[BlockInstance]:
    at = Location(str(path), 1)
    intake.included.add(path)
    document = (
        next(iter(documents.load(path)), None) if path.suffix.lower() in (".json", ".tfstate") else None
    )
    if not isinstance(document, dict) or not is_plan(document):
        fix = "Name a root module's folder, or the output of terraform show -json."
        raise input_error(at, f"{shown(path)} is neither Terraform's source nor a plan", fix)
    intake.ledger.add(*plans.gaps(document))
    found = []
    for resource in plans.resources(document):
        if objects.deploys(resource.type):
            found.append(objects.stored(resource, resource.type))
        else:
            unread_blocks.report_stored(resource, intake)
    return found


def _add(layer: Layer, instance: BlockInstance, deployed: Deployed, *, is_known: bool) -> None:
    layer.intake.included |= deployed.files
    layer.intake.parsed |= deployed.files
    item = deployed.item
    if item is None:
        signs.report_unknown(instance, layer.intake, for_cluster=not is_known, for_pods=True)
        return
    if (is_known and classify(item) in objects.OF_THE_CLUSTER) or not objects.take(
        item, instance, layer.intake
    ):
        return
    layer.ledger.add(*deployed.cautions)
    for name, why in deployed.unknowns.items():
        if why.is_a_variable and not why.lacks_one_variable and "." in name:
            text = f"some values of {instance.kind}.{instance.label} depend on {why.source}"
            layer.ledger.add(Note(Code.ASIDE, text, instance.at))
    unknown = instance.may_not_exist
    if not unknown or layer.counts_if_unsure(item, f"depends on {unknown.source}"):
        layer.objects.append(item)
        if instance.key is not None:
            layer.remarks[id(item)] = str(instance.key)

"""Finds Terraform that may deploy pools or workloads, and that no stack has taken. Each is a doubt."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from placeproof.discovery.deployments import TOO_MANY
from placeproof.discovery.request import Request
from placeproof.discovery.terraform import Sources, Stack
from placeproof.errors import InputError, Location
from placeproof.files import files, unread
from placeproof.files.intake import Intake
from placeproof.model.codes import Code
from placeproof.model.remarks import A_FILE, Doubt, Effect, Remark
from placeproof.model.unread import code_object, ignoring, not_judged
from placeproof.pools.terraform.resources import rows_in
from placeproof.terraform import UNIT, modules, objects
from placeproof.terraform.hcl import Block
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.terragrunt import Unit

_OF_A_CALL = {"source", "version", "providers", "count", "for_each", "depends_on"}
# A module whose name ends in one of these words makes no node and no pod.
_HARMLESS = re.compile(
    r"(?<![a-z])(vpc|vnet|network(ing)?|subnet|dns|route53|acm|iam|irsa|role|kms|secret|security[-_]group"
    r"|s3|bucket|ecr|registry|rds|aurora|dynamodb|sqs|sns|cloudfront|waf|lambda|account|tfstate)s?$"
)
_LAST_FOLDER = re.compile(r'(?m)\bsource\s*=.*/([\w-]+)/?(?:\?[^"]*)?"\s*}?\s*$')


def unread_code(sources: Sources, stacks: Sequence[Stack], request: Request) -> list[Remark]:
    """Return a doubt for each such unit, call of a module, and resource."""
    intake = Intake(request.setting.ignore, policy_at=request.at)
    scopes = {}
    for folder in sorted(own for own in sources.texts if unread.is_in_scope(own / "main.tf", request.folder)):
        with suppress(InputError):  # the search for unread files reports that
            scopes[folder] = modules.load(folder, intake.skips, ignore=intake.ignore)
    effects = {folder: could for folder in scopes if (could := _effect_of(folder, sources))}
    # For a root that is judged as it is, the inputs of such units are tried as other values.
    tried = {own.path for own in stacks if not own.variables.files and not own.is_guess}
    for path, unit in sources.units.items():
        meant = [folder for folder in effects if folder not in tried and _may_deploy(path, unit, folder)]
        if isinstance(unit, Unit) and unit.folder and not files.is_folder(unit.folder):
            meant = [unit.folder]  # such as a submodule that is not checked out
        what = request.shown(meant[0]) if meant else ""
        if not meant and all(own.path != path.parent for own in stacks):
            what = _unknown_code(path, unit, scopes)
        if what and unread.is_in_scope(path, request.folder):
            cause = f"this unit may deploy {what}, and placeproof does not read it"
            fix = intake.ignoring(path, "Give its source as a path in the repository.")
            could = _together(meant, effects) if meant else Effect.ANY
            intake.ledger.add(
                Doubt(Code.UNREAD_FILE, cause, Location(str(path), 1), fix, left_out=A_FILE, could=could)
            )
    for stack in (own for own in stacks if own.variables.guess == TOO_MANY):
        cause = "this root's files of variables could be loaded together in too many ways to judge each"
        fix = "Give the policy a cluster for each set, or name each set's files in a script with -var-file."
        intake.ledger.add(Doubt(Code.UNLOADED_VARIABLES, cause, Location(str(stack.path)), fix))
    taken = sources.fragments.union(*_folders_of(stacks, sources, scopes))
    for folder, scope in scopes.items():
        for (kind, *labels), block in scope.blocks.items():
            if kind == "resource" and objects.deploys(labels[0]) and folder not in taken:
                cause = f"no root module was found that deploys {'.'.join(labels)}"
                _record(block, cause, "Name its root as a workload's terraform.", Effect.ANY, intake)
            elif kind == "module" and labels[0] not in scope.children:
                others = (own for own in effects if folder not in sources.below(own))
                if meant := [own for own in others if _may_call(block, folder, scopes[own])]:
                    cause = f"module.{labels[0]} may be {request.shown(meant[0])}, with other arguments"
                    fix = "Give its source as a path, or run terraform init."
                    _record(block, cause, fix, _together(meant, effects), intake)
    return list(intake.ledger)


def _effect_of(folder: Path, sources: Sources) -> Effect:
    stack = sources.stack_of(folder)
    if not stack:
        return Effect(0)
    text = sources.whole_text(folder)
    if stack.creates_cluster or stack.adds_pools or unread.makes_pools(text) or unread.changes_pods(text):
        return Effect.ANY
    return Effect.ADD_PODS


def _together(folders: Collection[Path], effects: dict[Path, Effect]) -> Effect:
    return (
        Effect.ANY
        if any(effects.get(folder) is not Effect.ADD_PODS for folder in folders)
        else Effect.ADD_PODS
    )


def _folders_of(
    stacks: Sequence[Stack], sources: Sources, scopes: dict[Path, ModuleScope]
) -> Iterator[set[Path]]:
    """Yield the modules whose objects each stack deploys. The parser knows better than a search does."""
    for path in {stack.path for stack in stacks if stack.deploys}:
        unit = sources.units.get(path / UNIT)
        for folder in {path, unit.folder or path} if isinstance(unit, Unit) else {path}:
            yield (
                {own.folder for own in scopes[folder].below()} if folder in scopes else sources.below(folder)
            )


def _may_deploy(path: Path, unit: Unit | InputError, module: Path) -> bool:
    """Say whether a unit whose source is not a known folder may deploy a module."""
    if isinstance(unit, Unit) and isinstance(unit.source, str):
        return not unit.folder and _may_be(unit.source, path.parent, module)
    last = _LAST_FOLDER.findall(unread.text_of(path))
    return len(last) != 1 or last[0] == module.name


def _unknown_code(path: Path, unit: Unit | InputError, local: Collection[Path]) -> str:
    """Name what a unit deploys, if that is none of the `local` modules and could bear on placement."""
    if isinstance(unit, Unit) and isinstance(unit.source, str):
        is_unknown = any(own.declares_resources and not own.text for own in unit.generated)
        return "code that it generates" if is_unknown else ""
    source = "".join(re.findall(r"\bsource\s*=.*", unread.text_of(path))[:1])
    names = set(re.findall(r'/([\w-]+)/?["?]', source)) or {path.parent.name}
    names -= {folder.name for folder in local}
    return "" if all(map(_HARMLESS.search, names)) else "a module that is not known"


def _may_call(call: Block, caller: Path, module: ModuleScope) -> bool:
    """Another revision of a module may have other variables, but hardly most of them."""
    arguments = call.attributes.keys() - _OF_A_CALL
    known = arguments.intersection(module.names("variable"))
    written = call.attributes.get("source")
    if not written or 2 * len(known) < len(arguments):
        return False
    return modules.is_computed(call) or _may_be(written.text.strip().strip('"'), caller, module.folder)


def _may_be(address: str, caller: Path, module: Path) -> bool:
    return not rows_in(f'source = "{address}"') and modules.may_name(address, caller, module)


def _record(block: Block, cause: str, fix: str, could: Effect, intake: Intake) -> None:
    item = code_object(block.labels[0] if block.type == "resource" else "module", block.labels[-1], block.at)
    if intake.kept([item]):
        doubt = Doubt(Code.UNREAD_OBJECT, cause, block.at, ignoring(item, fix), could=could)
        intake.ledger.add(not_judged(item, doubt))

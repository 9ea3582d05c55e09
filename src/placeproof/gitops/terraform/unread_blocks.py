"""The blocks that deploy pods in a way that is not read, such as a script. Each is a doubt."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from placeproof.data import fingerprint, place
from placeproof.errors import Location
from placeproof.files import unread
from placeproof.files.intake import Intake
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt, Effect
from placeproof.model.unread import code_object, ignoring, not_judged
from placeproof.terraform import evidence, instances, objects, signs
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope
from placeproof.terraform.plans import Stored

_MAKES_PODS = re.compile(r"helmfile_release\w*|kustomization_resource|argocd_application\w*")
_MAY_APPLY = re.compile("kubernetes|kubectl|k8s|null_resource|terraform_data|local_(sensitive_)?file")


def report(scopes: Iterable[ModuleScope], intake: Intake, taken: Collection[str]) -> None:
    """Record such blocks of some modules. `taken` are the files that have been read as manifests."""
    for scope in scopes:
        for block in scope.blocks.values():
            if block.type == "module":
                if _gives_unread_pods(scope, block, taken):
                    _record("module", block.labels[0], block.at, intake)
            elif block.type == "resource" and not objects.deploys(kind := block.labels[0]):
                text = _text(scope, block.expressions(), taken) if _MAY_APPLY.match(kind) else ""
                if _makes_pods(kind, text):
                    _record(kind, block.labels[1], block.at, intake)


def report_stored(resource: Stored, intake: Intake) -> None:
    text = fingerprint(resource.given.value).replace("\\n", "\n") if _MAY_APPLY.match(resource.type) else ""
    if _makes_pods(resource.type, text):
        _record(resource.type, str(resource.item.get("name")), place(resource.item), intake)


def _gives_unread_pods(scope: ModuleScope, call: Block, taken: Collection[str]) -> bool:
    """Return whether a remote module is told of pods in arguments that reach nothing which is read."""
    called = scope.children.get(call.labels[0])
    if called and (scope.is_installed or not called.is_installed):
        return False
    names = set(call.attributes) - {"depends_on"}
    if called:
        blocks = ((inner, block) for inner in called.below() for block in inner.blocks.values())
        read = [(inner, block) for inner, block in blocks if objects.deploys(block.labels[0])]
        names = instances.unused(called, names, read)
    return signs.shows_pods(_text(scope, (call.attributes[name] for name in sorted(names)), taken))


def _text(scope: ModuleScope, expressions: Iterable[Expression], taken: Collection[str]) -> str:
    parts = evidence.texts(scope, expressions)
    return evidence.joined(part for part in parts if part.at.file not in taken or part.at.line > 1)


def _makes_pods(kind: str, text: str) -> bool:
    # A policy's containers and tolerations are for other pods.
    return bool(_MAKES_PODS.fullmatch(kind)) or (signs.shows_pods(text) and not unread.changes_pods(text))


def _record(kind: str, label: str, at: Location, intake: Intake) -> None:
    item = code_object(kind, label, at)
    if intake.kept([item]):
        cause = f"{kind}.{label} deploys pods, and placeproof does not read it"
        fix = ignoring(item, "Give its chart or its manifests as a workload, and then leave it out.")
        intake.ledger.add(not_judged(item, Doubt(Code.UNREAD_OBJECT, cause, at, fix, could=Effect.ADD_PODS)))

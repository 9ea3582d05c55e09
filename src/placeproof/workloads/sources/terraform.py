"""The pods that Terraform deploys from a workload's folder. They are not read, so each is a doubt."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from placeproof.files import unread
from placeproof.files.intake import Intake
from placeproof.model.codes import Code
from placeproof.model.placement import places_pods
from placeproof.model.remarks import Doubt, Effect
from placeproof.model.unread import code_object, ignoring, not_judged
from placeproof.terraform import evidence, modules
from placeproof.terraform.hcl import Block
from placeproof.terraform.modules import ModuleScope

_MAKES_PODS = re.compile(
    r"helm_release|helmfile_release\w*|kustomization_resource|argocd_application\w*"
    r"|kubernetes_(deployment|stateful_set|daemon_?set|job|cron_job|pod|replication_controller)(_v\d\w*)?"
)
_DEPLOYS = re.compile(r"""\bkind\W+(HelmRelease|Application|ApplicationSet|Kustomization)\b""")
_KUBERNETES = re.compile("kubernetes|kubectl|k8s|null_resource|terraform_data|local_(sensitive_)?file")


def report(folders: Iterable[Path], intake: Intake) -> None:
    for folder in folders:
        with intake.reading(folder):
            scope = modules.load(folder, intake.skips)
            for block in scope.blocks.values():
                is_remote = block.type == "module" and block.labels[0] not in scope.children
                if (block.type == "resource" or is_remote) and _makes_pods(scope, block, intake):
                    _record(block, intake)


def _makes_pods(scope: ModuleScope, block: Block, intake: Intake) -> bool:
    if block.type == "resource" and _MAKES_PODS.fullmatch(block.labels[0]):
        return not block.literal("chart").endswith(("-crd", "-crds"))
    if block.type == "resource" and not _KUBERNETES.match(block.labels[0]):
        return False
    # The workload may have read the very manifests that the resource applies.
    parts = evidence.texts(scope, block.expressions())
    text = evidence.joined(part for part in parts if part.at.file not in intake.taken)
    # A policy's containers and tolerations are for other pods.
    if block.type == "resource" and unread.changes_pods(text):
        return False
    return bool(unread.makes_pods(text) or places_pods(text) or _DEPLOYS.search(text))


def _record(block: Block, intake: Intake) -> None:
    kind = block.labels[0] if block.type == "resource" else "module"
    item = code_object(kind, block.labels[-1], block.at)
    if intake.kept([item]):
        cause = f"{kind}.{block.labels[-1]} deploys pods, and placeproof does not read it"
        fix = ignoring(item, "Give its chart or its manifests as a workload, and then leave it out.")
        intake.ledger.add(
            not_judged(item, Doubt(Code.UNREAD_OBJECT, cause, block.at, fix, could=Effect.ADD_PODS))
        )

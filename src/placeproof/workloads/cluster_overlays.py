"""Renders what a cluster's own files name: an overlay or a release of NodePools or of policies."""

from __future__ import annotations

from placeproof import gitops
from placeproof.data import Json, place
from placeproof.files.intake import Intake
from placeproof.gitops.context import Setting
from placeproof.gitops.layer import Layer
from placeproof.options import Options
from placeproof.policy.policy import PolicyFile
from placeproof.tools.parallel import imported
from placeproof.workloads import loose_context


def build(item: Json, intake: Intake, options: Options, policy: PolicyFile | None) -> list[Json]:
    """Return the objects of a kustomization or a release. What is left out is recorded in `intake`."""
    context = loose_context(Setting(ignore=intake.ignore, options=options, policy=policy), None, place(item))
    context.variables = dict(intake.variables)
    context.intake = intake
    layer = Layer(item, context)
    layer.intake.policy_at = intake.policy_at
    with layer.recording():
        imported(f"{gitops.__name__}.{gitops.module_of(item)}").follow(layer)
    layer.report()
    return layer.objects

"""Builds the kustomizations that a cluster's files name, such as an overlay of NodePools or of policies."""

from __future__ import annotations

from placeproof.data import Json, place
from placeproof.files.intake import Intake
from placeproof.gitops import kustomize
from placeproof.gitops.context import Setting
from placeproof.gitops.layer import Layer
from placeproof.options import Options
from placeproof.workloads import loose_context


def build(kustomization: Json, intake: Intake, options: Options) -> list[Json]:
    """Return the objects of a kustomization. What is left out of them is recorded in `intake`."""
    context = loose_context(Setting(ignore=intake.ignore, options=options), None, place(kustomization))
    context.variables = dict(intake.variables)
    context.intake = intake
    layer = Layer(kustomization, context)
    layer.intake.policy_at = intake.policy_at
    with layer.recording():
        kustomize.follow(layer)
    layer.report()
    return layer.objects

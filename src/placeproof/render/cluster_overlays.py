"""Builds the kustomizations that a cluster's files name, such as an overlay of NodePools or of policies."""

from __future__ import annotations

from placeproof.data import Json, place
from placeproof.options import Options
from placeproof.read.intake import Intake
from placeproof.render import loose_context
from placeproof.render.context import Setting
from placeproof.render.layers import kustomize
from placeproof.render.layers.layer import Layer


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
    intake.notes += context.notes
    return layer.objects

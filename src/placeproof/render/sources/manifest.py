"""Manifests: files, folders and globs of Kubernetes objects, or the objects inline."""

from __future__ import annotations

from placeproof.model.template import Rendered
from placeproof.render.context import Context
from placeproof.render.objects import render_objects


def render(context: Context) -> Rendered:
    return render_objects(context.intake.objects(context.variant.spec.raw, "manifest"), context)

"""Manifests: files, folders and globs of Kubernetes objects, or the objects inline."""

from __future__ import annotations

from placeproof.errors import Problems
from placeproof.gitops.context import Context
from placeproof.model.template import Rendered
from placeproof.workloads.objects import render_objects


def render(context: Context) -> Rendered:
    # What can be read is rendered all the same, so that one run shows every broken file and overlay.
    problems = Problems()
    items = context.intake.readable_objects(context.variant.spec.raw, "manifest", problems)
    with problems.gather():
        rendered = render_objects(items, context)
    problems.check()
    return rendered

"""Renders one entry point of a repository without stopping at what is broken, and says what it included."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from placeproof.errors import InputError
from placeproof.gitops.context import Context, Setting
from placeproof.model.notes import unproven
from placeproof.model.pod import Gap, Workloads
from placeproof.model.template import Rendered
from placeproof.model.unread import Unread
from placeproof.policy.variants import Variant
from placeproof.workloads import named_pods, sources


class EntryPoint(NamedTuple):
    workloads: Workloads  # it may have no pod; all that could not be read is among its gaps
    included: set[Path]  # each file that was read, its own too, and each chart's folder or archive
    rendered: Rendered  # with the objects that make nodes or change pods, even if there is no pod


def render_entry_point(variant: Variant, setting: Setting) -> EntryPoint:
    """Render a workload's variant. It raises no InputError, and several may run side by side."""
    rendered = Rendered()
    included: set[Path] = set()
    try:
        context = Context(variant, replace(setting, lenient=True))
        included = context.intake.included
        rendered = sources.render(context)
        workloads = named_pods(context, rendered)
    except InputError as error:
        notes = [unproven("broken", cause, at, fix) for at, cause, fix in error.problems]
        gaps = [
            Gap(variant.workload, variant.options, variant.spec.interruptible, Unread(note=note))
            for note in notes
        ]
        workloads = Workloads(gaps=gaps)
    return EntryPoint(workloads, included, rendered)

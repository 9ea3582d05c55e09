"""Manifests: each object goes to the renderer of its kind."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from placeproof.data import Json
from placeproof.errors import Problems
from placeproof.read import objects
from placeproof.read.workloads import Variant
from placeproof.render import builtin, queues
from placeproof.render.pod import Rendered


def render(variant: Variant) -> Rendered:
    return render_objects(objects.gather(variant.spec.raw, "manifest"), variant)


def render_objects(found: Iterable[Json], variant: Variant) -> Rendered:
    rendered, skipped, problems = Rendered(), [], Problems()
    for item in found:
        with problems.gather():
            kind = item["kind"]
            if kind in builtin.KINDS and objects.group_of(item) in (builtin.KINDS[kind], ""):
                queue = queues.queue_of(item)
                rendered.templates += [replace(each, queue=queue) for each in builtin.templates(item)]
            elif objects.is_applied(item):
                rendered.objects.append(item)
            elif at := objects.pod_template_in(item):
                problems.add(at, f"the kind {kind} holds a pod template, and is not modelled")
            else:
                skipped.append(item)
    problems.check()
    rendered.notes += objects.skipped_note(skipped)
    return rendered

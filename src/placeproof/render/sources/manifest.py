"""Manifests: each object goes to the renderer of its kind."""

from __future__ import annotations

from collections.abc import Iterable

from placeproof.data import Json, place
from placeproof.errors import Problems
from placeproof.model import queues
from placeproof.model.objects import group_of, is_applied, skipped_note
from placeproof.model.template import Rendered, Template
from placeproof.read import objects
from placeproof.read.workloads import Variant
from placeproof.render.kinds import builtin, custom, kuberay, training


def render(variant: Variant) -> Rendered:
    return render_objects(objects.gather(variant.spec.raw, "manifest"), variant)


def render_objects(found: Iterable[Json], variant: Variant) -> Rendered:
    rendered, skipped, problems = Rendered(), [], Problems()
    paths = variant.spec.template_paths
    unused = set(paths)
    for item in found:
        with problems.gather():
            if is_applied(item):
                rendered.objects.append(item)
                continue
            if (made := _modelled(item, rendered.notes)) is None:
                custom.refuse_unmodelled(item)
                made = custom.templates(item, paths)
                unused -= {template.role for template in made}
                if not made:
                    skipped.append(item)
            rendered.templates += queues.owned_by(item, made)
    for role in sorted(unused):
        cause = f"templatePaths: no custom resource of this workload has {paths[role]!r}"
        fix = "Write the keys that lead to a pod template, as in spec.template. Modelled kinds need no path."
        problems.add(place(variant.spec.raw.get("templatePaths"), role), cause, fix)
    problems.check()
    rendered.notes += skipped_note(skipped)
    return rendered


def _modelled(item: Json, notes: list[str]) -> list[Template] | None:
    kind, group = item["kind"], group_of(item)
    # A forgotten group is for the API server to refuse.
    if kind in builtin.KINDS and group in (builtin.KINDS[kind], ""):
        return builtin.templates(item)
    if kuberay.KINDS.get(kind) == group:
        notes += kuberay.notes(item)
        return kuberay.templates(item)
    return training.templates(item) if training.KINDS.get(kind) == group else None

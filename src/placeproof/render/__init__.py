"""A platform's configuration to the pods that it would submit.

A source is a module here, named as its key in a workload, with `render(variant) -> Rendered`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from importlib import import_module

from placeproof.errors import Location, Problems, input_error
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Pod
from placeproof.model.template import Rendered, Template
from placeproof.read.formats.base import validate
from placeproof.read.formats.workload import Option
from placeproof.read.workloads import Variant


def render_all(variants: Iterable[Variant]) -> list[Pod]:
    pods: list[Pod] = []
    problems = Problems()
    for variant in variants:
        with problems.gather():
            pods += pods_of(variant, import_module(f"{__name__}.sources.{variant.source}").render(variant))
    problems.check()
    return pods


def loose(judge_as: str | None, at: Location) -> Variant:
    """Stands for manifests outside any workload, where each object is a workload of its own."""
    return Variant(
        "", (), "manifest", validate(Option, {"judgeAs": judge_as}, Location(note="--judge-as")), at
    )


def pods_of(variant: Variant, rendered: Rendered) -> list[Pod]:
    if not rendered.templates:
        notes = "".join(f" ({note})" for note in rendered.notes)
        subject = f"the workload {variant.id!r} has" if variant.workload else "the manifests have"
        raise input_error(variant.at, f"{subject} no pod{notes}", "Give a Pod, or an object that makes pods.")
    objects, notes_ = tuple(rendered.objects), tuple(dict.fromkeys(rendered.notes))
    return [
        Pod(
            id=pod_id,
            workload=variant.workload or template.name,
            variant=variant.options,
            interruptible=variant.spec.interruptible,
            judge_as=variant.spec.judge_as,
            template=template,
            objects=objects,
            notes=notes_,
        )
        for template, pod_id in zip(rendered.templates, _ids(variant, rendered.templates), strict=True)
    ]


def _ids(variant: Variant, templates: list[Template]) -> list[str]:
    def spelt(template: Template, detail: int) -> str:
        name = template.name if variant.source in ("manifest", "helm") else ""
        # Objects that share a name are told apart by kind, then by namespace.
        name = ".".join([name, template.kind.lower(), namespace_of(template.pod)][: detail + 1])
        return "/".join(filter(None, [variant.id, name, "" if template.role == "main" else template.role]))

    ids = [spelt(template, 0) for template in templates]
    for detail in (1, 2):
        uses = Counter(ids)
        ids = [
            spelt(each, detail) if uses[id_] > 1 else id_ for each, id_ in zip(templates, ids, strict=True)
        ]
    uses = Counter(ids)
    for template, id_ in reversed(list(zip(templates, ids, strict=True))):
        if uses[id_] > 1:
            cause = f"the {template.kind} {template.name!r} gives the pod {spelt(template, 0)} twice"
            raise input_error(template.at, cause, "Remove or rename one.")
    return ids

"""Turns workloads into the pods that their platforms would submit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from placeproof.data import Json
from placeproof.errors import InputError, Location, Problems, input_error
from placeproof.model.notes import distinct
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Gap, Pod, Workloads
from placeproof.model.template import Rendered, Template
from placeproof.read.formats.base import validate
from placeproof.read.formats.workload import Option
from placeproof.read.workloads import Variant
from placeproof.render import sources
from placeproof.render.context import Context, Setting
from placeproof.render.objects import render_objects


def render_all(variants: Iterable[Variant], setting: Setting) -> Workloads:
    """Render every variant. The problems of all of them are reported together."""
    workloads = Workloads()
    problems = Problems()
    for variant in variants:
        with problems.gather():
            context = Context(variant, setting)
            workloads.extend(named_pods(context, sources.render(context)))
    problems.check()
    return workloads


def loose_context(setting: Setting, judge_as: str | None, at: Location) -> Context:
    """Return the context for manifests outside any workload. Each object is a workload of its own."""
    option = validate(Option, {"judgeAs": judge_as}, Location(note="--judge-as"))
    return Context(Variant("", (), "manifest", option, at), setting)


def render_loose(items: Iterable[Json], context: Context) -> Workloads:
    """Render manifests that are outside any workload. They must give a pod."""
    workloads = named_pods(context, render_objects(items, context))
    require_pods(workloads)
    return workloads


def require_pods(workloads: Workloads) -> None:
    """Raise an InputError with the reasons, if nothing could be read that gives a pod."""
    if not workloads.pods:
        notes = (gap.unread.note for gap in workloads.gaps)
        raise InputError(*(note.problem for note in notes if note.severity == "unproven"))


def named_pods(context: Context, rendered: Rendered) -> Workloads:
    """Give each template its id, and what it shares with the rest of its variant."""
    variant = context.variant
    unread = [*context.intake.unread, *rendered.unread]
    hides_pods = any(record.note.severity == "unproven" for record in unread)
    if not rendered.templates and not hides_pods:
        remarks = "".join(f" ({note})" for note in (*rendered.notes, *(record.note for record in unread[:3])))
        subject = f"the workload {variant.id!r} has" if variant.workload else "the manifests have"
        raise input_error(
            variant.at, f"{subject} no pod{remarks}", "Give a Pod, or an object that makes pods."
        )
    # Pods of one variant share these tuples, and the engine relies on that to batch them.
    objects = tuple(rendered.objects)
    mutators = tuple(rendered.mutators)
    node_makers = tuple(rendered.node_makers)
    pods = [
        Pod(
            id=pod_id,
            workload=variant.workload or template.name,
            variant=variant.options,
            interruptible=variant.spec.interruptible,
            judge_as=variant.spec.judge_as,
            template=template,
            objects=objects,
            mutators=mutators,
            node_makers=node_makers,
            notes=tuple(distinct([*rendered.notes, *template.notes])),
        )
        for template, pod_id in zip(rendered.templates, _ids(variant, rendered.templates), strict=True)
    ]
    gaps = [Gap(variant.workload, variant.options, variant.spec.interruptible, record) for record in unread]
    return Workloads(pods, gaps, context.used_cluster_objects())


def _ids(variant: Variant, templates: list[Template]) -> list[str]:
    """Return an id for each template. Objects that share a name are told apart by kind, then by namespace."""
    ids = [_id(variant, template, detail=0) for template in templates]
    for detail in (1, 2):
        uses = Counter(ids)
        for index, template in enumerate(templates):
            if uses[ids[index]] > 1:
                ids[index] = _id(variant, template, detail)
    uses = Counter(ids)
    for template, pod_id in zip(reversed(templates), reversed(ids), strict=True):
        if uses[pod_id] > 1:
            cause = f"the {template.kind} {template.name!r} gives the pod {_id(variant, template, 0)} twice"
            raise input_error(template.at, cause, "Remove or rename one.")
    return ids


def _id(variant: Variant, template: Template, detail: int) -> str:
    name = template.name if sources.SOURCES[variant.source].names_objects else ""
    qualified = ".".join([name, template.kind.lower(), namespace_of(template.pod)][: detail + 1])
    role = "" if template.role == "main" else template.role
    return "/".join(filter(None, [variant.id, qualified, role]))

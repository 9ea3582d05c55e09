"""Turns workloads into the pods that their platforms would submit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from placeproof.data import Json, as_list
from placeproof.errors import InputError, Location, Problems, input_error
from placeproof.files import placeholders
from placeproof.gitops.context import Context, Setting
from placeproof.model.notes import distinct
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Gap, Pod, Workloads
from placeproof.model.template import Rendered, Template
from placeproof.model.unread import not_judged
from placeproof.policy.base import validate
from placeproof.policy.variants import Variant
from placeproof.policy.workload import Option
from placeproof.tools.parallel import side_by_side
from placeproof.workloads import sources
from placeproof.workloads.objects import render_objects


def render_all(variants: Iterable[Variant], setting: Setting) -> Workloads:
    """Render every variant. The problems of all of them are reported together."""
    variants = list(variants)

    def attempt(variant: Variant) -> Workloads | InputError:
        try:
            context = Context(variant, setting)
            return named_pods(context, sources.render(context))
        except InputError as error:
            return error

    slow = [variant for variant in variants if _may_run_programs(variant)]
    early = dict(zip(map(id, slow), side_by_side(attempt, slow, "rendering workloads"), strict=True))
    workloads = Workloads()
    problems = Problems()
    for variant in variants:
        result = early.get(id(variant)) or attempt(variant)
        if isinstance(result, InputError):
            problems.found += result.problems
        else:
            workloads.extend(result)
    problems.check()
    return workloads


def _may_run_programs(variant: Variant) -> bool:
    """Return whether a variant may wait on Helm or Kustomize. For others, a thread only costs time."""
    if variant.source != "manifest":
        return variant.source in ("helm", "kustomize")
    return any(isinstance(entry, str) for entry in as_list(variant.spec.raw, "manifest"))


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
    _set_aside_unknown(rendered)
    unread = [*context.intake.unread, *rendered.unread]
    hides_pods = any(record.note.severity == "unproven" for record in unread)
    if not (rendered.templates or hides_pods or context.setting.lenient):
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
        for template, pod_id in zip(rendered.templates, _ids(context, rendered.templates), strict=True)
    ]
    gaps = [Gap(variant.workload, variant.options, variant.spec.interruptible, record) for record in unread]
    return Workloads(pods, gaps, context.used_cluster_objects())


def _set_aside_unknown(rendered: Rendered) -> None:
    """Report the pods in which a placeholder is left, since the API server would only refuse them."""
    known = []
    for template in rendered.templates:
        doubt = placeholders.doubt_about(template.pod)
        if doubt:
            record = not_judged(template.pod, doubt)
            rendered.unread.append(replace(record, kind=template.kind, name=template.name))
        else:
            known.append(template)
    rendered.templates = known


def _ids(context: Context, templates: list[Template]) -> list[str]:
    """Return an id for each template.

    Objects that share a name are told apart by kind, then by namespace, and last by what deploys them.
    """
    variant = context.variant
    full_ids = [_id(variant, template, detail=2) for template in templates]
    copies = Counter(full_ids)
    ids = [_id(variant, template, detail=0) for template in templates]
    for detail in (1, 2):
        uses = Counter(ids)
        for index, template in enumerate(templates):
            if uses[ids[index]] > copies[full_ids[index]]:
                ids[index] = _id(variant, template, detail)
    for index, template in enumerate(templates):
        if copies[full_ids[index]] > 1 and id(template) in context.deployed_by:
            ids[index] += f"@{context.deployed_by[id(template)]}"
    return _numbered(context, templates, ids)


def _numbered(context: Context, templates: list[Template], ids: list[str]) -> list[str]:
    """Number the ids that are still the same. In plain manifests, such a pair is a mistake."""
    uses: Counter[str] = Counter()
    numbered = []
    for template, pod_id in zip(templates, ids, strict=True):
        uses[pod_id] += 1
        if uses[pod_id] == 1:
            numbered.append(pod_id)
        elif context.setting.lenient or id(template) in context.deployed_by:
            numbered.append(f"{pod_id}#{uses[pod_id]}")
        else:
            cause = f"the {template.kind} {template.name!r} gives the pod {pod_id} twice"
            raise input_error(template.at, cause, "Remove or rename one.")
    return numbered


def _id(variant: Variant, template: Template, detail: int) -> str:
    name = template.name if sources.SOURCES[variant.source].names_objects else ""
    qualified = ".".join([name, template.kind.lower(), namespace_of(template.pod)][: detail + 1])
    role = "" if template.role == "main" else template.role
    return "/".join(filter(None, [variant.id, qualified, role, *template.choices]))

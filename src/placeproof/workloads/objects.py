"""Turns a workload's objects into pods. Every object is rendered, kept for a later stage, or reported."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from placeproof import gitops
from placeproof.data import Json, place
from placeproof.errors import InputError
from placeproof.files import placeholders, stand_ins
from placeproof.gitops.context import Context
from placeproof.model import queues
from placeproof.model.classify import Role, classify
from placeproof.model.codes import Code
from placeproof.model.objects import is_dumped, name_of
from placeproof.model.remarks import Doubt, Effect
from placeproof.model.template import Rendered
from placeproof.model.unread import ignoring, not_judged, sets_defaults, title
from placeproof.workloads import kinds
from placeproof.workloads.kinds import custom, held


def take_objects(items: Iterable[Json], context: Context) -> None:
    """Give a workload its objects, with each layer replaced by what it deploys."""
    context.add(gitops.deployed(context.intake.kept(items), context, context.problems))


def render_objects(context: Context) -> Rendered:
    """Render the objects that a workload has taken. What is wrong with them goes to its problems."""
    are_all_here = not context.problems.found
    rendered = Rendered()
    neighbours = context.setting.neighbours
    dumps = neighbours.dump_files if neighbours and context.variant.is_discovered else ()
    for item in context.items:
        if item["kind"] == "Pod" and is_dumped(item) and place(item).file in dumps:
            continue  # it is judged with its owner's other pods
        with context.problems.gather():
            if not _read(item, context, rendered):
                rendered.others.append(item)
    if are_all_here:
        with context.problems.gather():
            custom.check_paths_are_used(context.items, context)
    return rendered


def take_held_pods(items: Iterable[Json], context: Context, rendered: Rendered) -> list[Json]:
    """Add the pods of the templates in some ConfigMaps, which nothing else has read. Return what is left."""
    left = []
    for item in items:
        found = held.in_config_map(item)
        context.ledger.add(*(not_judged(item, remark) for remark in found.remarks))
        for role, pod in found.pods.items():
            _add_held_pod(pod, item, role, context, rendered)
        if found.rest:
            left.append(found.rest)
    return left


def _add_held_pod(pod: Json, holder: Json, role: str, context: Context, rendered: Rendered) -> None:
    fit = stand_ins.filled(pod) if context.variant.is_discovered else pod
    if left := placeholders.bearing_in(fit):
        doubt = placeholders.missing_values(f"{role} of {title(holder)}", left, place(pod))
        context.ledger.add(not_judged(holder, replace(doubt, could=Effect.ADD_PODS)))
        return
    try:
        made = kinds.render(placeholders.with_valid_names(fit), context)
    except InputError as error:
        at, cause, fix = error.problems[0]
        doubt = Doubt(Code.UNREAD_TEMPLATE, cause, at, ignoring(holder, fix), could=Effect.ADD_PODS)
        context.ledger.add(not_judged(holder, doubt))
        return
    assert made
    [template] = made.templates
    template = replace(template, kind=holder["kind"], name=name_of(holder), role=role)
    template = replace(template, unfilled=tuple(placeholders.left_in(pod)))
    whole = stand_ins.with_images(template)
    # A launcher that fills in the image, as Spark does, may size the pod too.
    made.templates = [replace(whole, size_is_guessed=whole is not template)]
    _add(made, whole.pod, holder, context, rendered)


def _read(item: Json, context: Context, rendered: Rendered) -> bool:
    """Add what an object gives to `rendered`. Return False if nothing knows what to do with it."""
    written = fit = item
    if context.variant.is_discovered:
        written = stand_ins.in_one_notation(item)
        fit = stand_ins.filled(written)
    doubt = placeholders.doubt_about(fit)
    if doubt:
        if context.variant.is_discovered and item["kind"] == "Namespace" and not sets_defaults(item):
            doubt = replace(doubt, could=Effect.KEEP_OFF)
        context.ledger.add(not_judged(item, doubt))
        return True
    try:
        return keep_for_later(item, rendered) or _add_pods(item, written, fit, context, rendered)
    except InputError as error:
        intake = context.intake
        file = Path(place(item).file)
        intake.broken(
            intake.with_ignore_line(error.problems, file) if file in intake.matched else error.problems, item
        )
        return True


def keep_for_later(item: Json, rendered: Rendered) -> bool:
    """Keep an object that admission, the scheduler or the cluster must see. Return whether it is one."""
    homes = {
        Role.APPLIED: rendered.objects,
        Role.CHANGES_PODS: rendered.mutators,
        Role.MAKES_NODES: rendered.node_makers,
    }
    home = homes.get(classify(item))
    if home is not None:
        home.append(item)
    return home is not None


def _add_pods(item: Json, written: Json, fit: Json, context: Context, rendered: Rendered) -> bool:
    """Add an object's pods to `rendered`. Return whether anything could read the object.

    `written` is the object with its placeholders, and `fit` has stand-ins for some of those.
    """
    unfilled = tuple(placeholders.left_in(written))
    owner = placeholders.with_valid_names(fit) if unfilled else item
    made = kinds.render(owner, context)
    if made is None:
        return False
    if unfilled:
        made.templates = [replace(template, unfilled=unfilled) for template in made.templates]
    # The API server refuses a built-in kind with no image, but an operator may fill one in.
    if context.variant.is_discovered or not kinds.is_modelled(item):
        made.templates = list(map(stand_ins.with_images, made.templates))
    _add(made, owner, item, context, rendered)
    return True


def _add(made: Rendered, owner: Json, deployed: Json, context: Context, rendered: Rendered) -> None:
    """Give pods their owner, and what is known of how their object is deployed."""
    if lacks_values := context.lacks_values.get(id(deployed)):
        made.templates = [replace(own, notes=(*own.notes, lacks_values)) for own in made.templates]
    if destinations := context.destinations.get(id(deployed)):
        made.templates = [replace(template, destinations=destinations) for template in made.templates]
    made.templates = queues.owned_by(owner, made.templates)
    if deployed_by := context.deployed_by.get(id(deployed)):
        context.deployed_by |= {id(template): deployed_by for template in made.templates}
    rendered.extend(made)

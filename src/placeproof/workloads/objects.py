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
from placeproof.model.remarks import Effect
from placeproof.model.template import Rendered
from placeproof.model.unread import not_judged, sets_defaults
from placeproof.workloads import kinds
from placeproof.workloads.kinds import custom


def take_objects(items: Iterable[Json], context: Context) -> None:
    """Give a workload its objects, with each layer replaced by what it deploys."""
    context.add(gitops.deployed(context.intake.kept(items), context, context.problems))


def render_objects(context: Context) -> Rendered:
    """Render the objects that a workload has taken. What is wrong with them goes to its problems."""
    are_all_here = not context.problems.found
    rendered = Rendered()
    for item in context.items:
        with context.problems.gather():
            if not _read(item, context, rendered):
                rendered.others.append(item)
    if are_all_here:
        with context.problems.gather():
            custom.check_paths_are_used(context.items, context)
    return rendered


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
    deployed_by = context.deployed_by.get(id(item), "")
    destinations = context.destinations.get(id(item))
    lacks_values = context.lacks_values.get(id(item))
    unfilled = tuple(placeholders.left_in(written))
    if unfilled:
        item = placeholders.with_valid_names(fit)
    made = kinds.render(item, context)
    if made is None:
        return False
    if unfilled:
        made.templates = [replace(template, unfilled=unfilled) for template in made.templates]
    if context.variant.is_discovered:
        made.templates = list(map(stand_ins.with_images, made.templates))
    if lacks_values:
        made.templates = [replace(own, notes=(*own.notes, lacks_values)) for own in made.templates]
    if destinations:
        made.templates = [replace(template, destinations=destinations) for template in made.templates]
    made.templates = queues.owned_by(item, made.templates)
    if deployed_by:
        context.deployed_by |= {id(template): deployed_by for template in made.templates}
    rendered.extend(made)
    return True

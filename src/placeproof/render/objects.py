"""Turns a workload's objects into pods. Every object is rendered, kept for a later stage, or reported."""

from __future__ import annotations

from collections.abc import Iterable

from placeproof.data import Json
from placeproof.errors import Problems
from placeproof.model import queues
from placeproof.model.classify import Role, classify
from placeproof.model.template import Rendered
from placeproof.model.unread import passed_over
from placeproof.render import kinds
from placeproof.render.context import Context
from placeproof.render.kinds import custom


def render_objects(items: Iterable[Json], context: Context) -> Rendered:
    """Render the objects of a workload, from whichever source they came."""
    items = context.intake.kept(items)
    context.add(items)
    rendered = Rendered()
    problems = Problems()
    others = []
    for item in items:
        with problems.gather():
            if not keep_for_later(item, rendered) and not _add_pods(item, context, rendered):
                others.append(item)
    with problems.gather():
        custom.check_paths_are_used(items, context)
    problems.check()
    pass_over([item for item in others if not context.is_used(item)], rendered)
    return rendered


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


def pass_over(items: Iterable[Json], rendered: Rendered) -> None:
    """Report objects that nothing has read."""
    unread, notes = passed_over(items)
    rendered.unread += unread
    rendered.notes += notes


def _add_pods(item: Json, context: Context, rendered: Rendered) -> bool:
    """Add an object's pods to `rendered`. Return whether anything could read the object."""
    made = kinds.render(item, context) or custom.render(item, context)
    if made is None:
        return False
    made.templates = queues.owned_by(item, made.templates)
    rendered.extend(made)
    return True

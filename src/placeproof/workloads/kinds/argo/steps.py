"""Reads the steps of a template, with their loops and their handlers."""

from __future__ import annotations

import json
from typing import Any

from placeproof.data import Json, Map, place, spelling
from placeproof.errors import input_error
from placeproof.workloads.kinds import fields
from placeproof.workloads.kinds.argo import variables


def step_to(parent: Json, key: str, arguments_of: Json) -> Json:
    """Return a step that calls the template named under a key."""
    return Map({"template": parent.get(key), "arguments": arguments_of.get("arguments")}, place(parent, key))


def handlers_of(parent: Json) -> list[Json]:
    """Return a workflow's or a step's hooks and exit handler, as steps."""
    hooks = fields.map_at(parent, "hooks")
    handlers = [fields.required(hooks, name, "Name the hook's template.") for name in hooks]
    if parent.get("onExit"):
        handlers.append(step_to(parent, "onExit", parent if "templates" in parent else {}))
    return handlers


def steps_of(template: Json) -> list[Json]:
    """Return the steps or the tasks of a template."""
    dag = fields.map_at(template, "dag")
    fields.check_keys(dag, ("tasks",), "a dag", "the template, beside dag")
    steps = list(fields.maps_at(dag, "tasks"))
    groups = template.get("steps") or []
    at = place(template, "steps")
    if not isinstance(groups, list) or not all(isinstance(group, list) for group in groups):
        raise input_error(at, "steps: expected a list of lists", "Start each group of steps with '- - '.")
    for group in groups:
        steps += fields.maps_at(Map({"steps": group}, at), "steps")
    return steps


def turns_of(step: Json, known: dict[str, str]) -> list[dict[str, str]]:
    """Return the variables of each turn of a step's loop. A loop that only a run can know has one turn."""
    loop: Any = step.get("withItems")
    if isinstance(loop, list):
        loop = variables.fill(loop, known)
    elif step.get("withParam"):
        try:
            loop = json.loads(variables.fill_text(spelling(step, "withParam"), known))
        except (ValueError, RecursionError):
            loop = None
    if not isinstance(loop, list) or not loop:
        return [{}]
    return [variables.of_item(item) for item in loop]

"""Pods as Polyaxon makes them, from an operation or a component and its presets."""

from __future__ import annotations

import re
from pathlib import Path

from placeproof.data import Json, copy, place
from placeproof.errors import Problems, input_error
from placeproof.files import objects
from placeproof.gitops.context import Context
from placeproof.model.template import Rendered
from placeproof.workloads.kinds import pod_defaults
from placeproof.workloads.platforms.polyaxon import compose, notes, operators
from placeproof.workloads.platforms.polyaxon.check import is_templated


def render(context: Context) -> Rendered:
    variant = context.variant
    source = variant.spec.raw["polyaxon"]
    operations = objects.inputs(source, "operation")
    if len(operations) != 1:
        at = place(source, "operation")
        cause = f"polyaxon needs one operation, and has {len(operations) or 'none'}"
        raise input_error(
            at, cause, "Give one operation or component under `operation`, and the rest as presets."
        )
    problems = Problems()
    presets = _presets(source, "presets", problems)
    saved = _presets(source, "savedPresets", problems)
    with problems.gather():
        operation = compose.resolve(operations[0])
    problems.check()
    compiled = compose.compile_run(operation, presets, saved)
    _require_saved(compiled.settings, saved)
    account = context.account
    account.draws_on(*operators.replicas_of(compiled.run).values())  # a preset overrides on purpose
    name = compiled.settings.get("name")
    name = variant.workload if not name or is_templated(name) else name
    # Short enough for the labels and pod names that are made from it.
    templates = operators.templates(
        compiled, re.sub("[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "run", account
    )
    notes.about(compiled, account)
    notes.lost_affinity([operation, *presets, *saved], templates, account)
    templates = [pod_defaults.apply(template, context) for template in templates]
    return Rendered(templates=templates)


def _presets(source: Json, key: str, problems: Problems) -> list[Json]:
    """Read some presets. Each gets a name: its own, or its file's."""
    presets = []
    with problems.gather():
        for document in objects.inputs(source, key):
            inline = place(document).file == place(source, key).file
            name = str(document.get("name") or ("" if inline else Path(place(document).file).stem))
            note = f"{'preset' if key == 'presets' else 'saved preset'} {name}".strip()
            with problems.gather():
                presets.append(compose.read(copy(document, note=note)))
                presets[-1]["name"] = name
    return presets


def _require_saved(settings: Json, saved: list[Json]) -> None:
    """Check that the saved presets which a run names are given, since Polyaxon's server would apply them."""
    known = [preset["name"] for preset in saved]
    wanted = settings.get("presets") or []
    for index, name in enumerate(wanted):
        if name not in known:
            cause = f"the run names the saved preset {name!r}, which is not under savedPresets"
            raise input_error(
                place(wanted, index), cause, f"Add it there, in {name}.yaml or with `name: {name}`."
            )
    if list(dict.fromkeys(wanted)) != [name for name in dict.fromkeys(known) if name in wanted]:
        cause = (
            "the run names its saved presets in another order than savedPresets, and order changes the pod"
        )
        raise input_error(place(settings, "presets"), cause, "List them in the same order.")

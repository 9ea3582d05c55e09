"""Pods as Polyaxon makes them, from an operation or a component and its presets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from placeproof.data import Json, copy, dig, mapping, maps, place
from placeproof.errors import Problems, input_error
from placeproof.files import objects
from placeproof.gitops.context import Context
from placeproof.model.codes import Code
from placeproof.model.placement import placement_field_in
from placeproof.model.remarks import Caution as Caution
from placeproof.model.remarks import Doubt as Doubt
from placeproof.model.remarks import Effect, Ledger, Note, Remark, assumed
from placeproof.model.template import Rendered, Template
from placeproof.workloads.kinds import pod_defaults
from placeproof.workloads.platforms.polyaxon import compose, operators
from placeproof.workloads.platforms.polyaxon.check import is_templated
from placeproof.workloads.platforms.polyaxon.compose import Compiled
from placeproof.workloads.platforms.polyaxon.operators import replicas_of

_OTHER_RUNS = {
    "build": "the build is a run of its own, and its pod is not judged",
    "hooks": "hooks are runs of their own, and their pods are not judged",
}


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
    _note_what_is_unjudged(compiled, account)
    _note_lost_affinity([operation, *presets, *saved], templates, account)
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


def _note_what_is_unjudged(compiled: Compiled, ledger: Ledger) -> None:
    """Record each thing that the run makes or needs, and that is not judged."""
    run = compiled.run
    settings = compiled.settings
    for key, cause in _OTHER_RUNS.items():
        if settings.get(key):
            ledger.add(_other_run(settings, key, cause))
    if settings.get("queue"):
        cause = "the Polyaxon queue is assumed to lead to this cluster"
        ledger.add(Note(Code.ASSUMED_QUEUE, cause, place(settings, "queue")))
    if run.get("entrypoint"):
        cause = "a pod that submits the Ray entrypoint is not judged"
        ledger.add(assumed(Code.UNJUDGED_PODS, cause, place(run, "entrypoint"), could=Effect.ADD_PODS))
    for replica in replicas_of(run).values():
        _about_replica(replica, ledger)


def _other_run(settings: Json, key: str, cause: str) -> Remark:
    fix = "Give it as a workload of its own, and leave this key out of the file that is judged."
    at = place(settings, key)
    if field := placement_field_in({key: settings[key]}):
        name, at = field
        cause += f", although it sets {name}"
    return assumed(Code.OTHER_RUN, cause, at, fix, could=Effect.ADD_PODS)


def _about_replica(replica: Json, ledger: Ledger) -> None:
    if replica.get("connections"):
        cause = "volumes that connections mount are not known, or judged"
        ledger.add(assumed(Code.UNKNOWN_VOLUME, cause, place(replica, "connections"), could=Effect.KEEP_OFF))
    if is_templated(replica.get("replicas")):
        cause = "replicas is a template, and is taken as 1"
        ledger.add(
            assumed(
                Code.TEMPLATED_VALUE,
                cause,
                place(replica, "replicas"),
                "Set it in a preset.",
                could=Effect.CROWD,
            )
        )
    labels = mapping(replica, "environment", "labels")
    for key, value in labels.items():
        if is_templated(value):
            cause = f"the label {key} is a template, and is taken as 'templated'"
            doubt = assumed(
                Code.TEMPLATED_LABEL, cause, place(labels, key), "Set it in a preset.", could=Effect.ADD_PODS
            )
            ledger.add(replace(doubt, label=key))


def _note_lost_affinity(files: list[Json], templates: list[Template], ledger: Ledger) -> None:
    """Record each required affinity that a later file replaced.

    Tolerations add up and required terms do not, so a stack of presets can open what each one closed.
    """
    kept = [term for template in templates for terms in _required(template.pod) for term in terms]
    for terms in _required(files):
        if any(term not in kept for term in terms):
            cause = "this required node affinity reaches no pod; Polyaxon never joins two lists of terms"
            ledger.add(Note(Code.IGNORED_SETTING, cause, place(terms[0])))


def _required(value: Any) -> Iterator[list[Json]]:
    if dig(value, "nodeSelectorTerms"):
        yield maps(value, "nodeSelectorTerms")
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _required(inner)

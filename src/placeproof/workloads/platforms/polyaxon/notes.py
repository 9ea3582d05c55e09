"""What a reader of the report should know about a Polyaxon run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from placeproof.data import Json, dig, mapping, maps, place
from placeproof.model.codes import Code
from placeproof.model.placement import placement_field_in
from placeproof.model.remarks import Caution, Doubt, Ledger, Note, Remark
from placeproof.model.template import Template
from placeproof.workloads.platforms.polyaxon.check import is_templated
from placeproof.workloads.platforms.polyaxon.compose import Compiled
from placeproof.workloads.platforms.polyaxon.operators import replicas_of

_OTHER_RUNS = {
    "build": "the build is a run of its own, and its pod is not judged",
    "hooks": "hooks are runs of their own, and their pods are not judged",
}


def about(compiled: Compiled, ledger: Ledger) -> None:
    """Record each thing that the run makes or needs, and that is not judged."""
    run = compiled.run
    settings = compiled.settings
    for key, cause in _OTHER_RUNS.items():
        if settings.get(key):
            ledger.add(_other_run(settings, key, cause))
    if settings.get("queue"):
        cause = "the Polyaxon queue is assumed to lead to this cluster"
        ledger.add(Caution(Code.ASSUMED_QUEUE, cause, place(settings, "queue")))
    if run.get("entrypoint"):
        cause = "a pod that submits the Ray entrypoint is not judged"
        ledger.add(Caution(Code.UNJUDGED_POD, cause, place(run, "entrypoint")))
    for replica in replicas_of(run).values():
        _about_replica(replica, ledger)


def _other_run(settings: Json, key: str, cause: str) -> Remark:
    """A run that says where its own pod goes could break a rule, so no rule may pass without it."""
    fix = "Give it as a workload of its own, and leave this key out of the file that is judged."
    if field := placement_field_in({key: settings[key]}):
        name, at = field
        return Doubt(Code.OTHER_RUN, f"{cause}, although it sets {name}", at, fix)
    return Caution(Code.OTHER_RUN, cause, place(settings, key), fix)


def _about_replica(replica: Json, ledger: Ledger) -> None:
    if replica.get("connections"):
        cause = "volumes that connections mount are not known, or judged"
        ledger.add(Caution(Code.UNKNOWN_VOLUMES, cause, place(replica, "connections")))
    if is_templated(replica.get("replicas")):
        cause = "replicas is a template, and is taken as 1"
        ledger.add(Caution(Code.TEMPLATED_VALUE, cause, place(replica, "replicas"), "Set it in a preset."))
    labels = mapping(replica, "environment", "labels")
    for key, value in labels.items():
        if is_templated(value):
            cause = f"the label {key} is a template, and is taken as 'templated'"
            ledger.add(Caution(Code.TEMPLATED_LABEL, cause, place(labels, key), "Set it in a preset."))


def lost_affinity(files: list[Json], templates: list[Template], ledger: Ledger) -> None:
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

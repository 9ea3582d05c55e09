"""What a reader of the report should know about a Polyaxon run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from placeproof.data import Json, dig, mapping, maps, place
from placeproof.model.template import Template
from placeproof.render.sources.polyaxon.check import is_templated
from placeproof.render.sources.polyaxon.compose import Compiled
from placeproof.render.sources.polyaxon.operators import replicas_of

_OTHER_RUNS = {
    "build": "the build is a run of its own, and its pod is not judged",
    "hooks": "hooks are runs of their own, and their pods are not judged",
    "queue": "the Polyaxon queue is assumed to lead to this cluster",
}


def about(compiled: Compiled) -> Iterator[str]:
    run, settings = compiled.run, compiled.settings
    yield from (f"{place(settings, key)}: {note}" for key, note in _OTHER_RUNS.items() if settings.get(key))
    if run.get("entrypoint"):
        yield f"{place(run, 'entrypoint')}: a pod that submits the Ray entrypoint is not judged"
    for replica in replicas_of(run).values():
        if replica.get("connections"):
            yield f"{place(replica, 'connections')}: volumes that connections mount are not known, or judged"
        if is_templated(replica.get("replicas")):
            yield f"{place(replica, 'replicas')}: replicas is a template, and is taken as 1"
        for key, value in (labels := mapping(replica, "environment", "labels")).items():
            if is_templated(value):
                yield f"{place(labels, key)}: the label {key} is a template, and is taken as 'templated'"


def lost_affinity(files: list[Json], templates: list[Template]) -> Iterator[str]:
    """Tolerations add up and required terms do not, so a stack of presets can open what each closed."""
    kept = [term for template in templates for terms in _required(template.pod) for term in terms]
    for terms in _required(files):
        if any(term not in kept for term in terms):
            at = place(terms[0])
            yield f"{at}: this required node affinity reaches no pod; Polyaxon never joins two lists of terms"


def _required(value: Any) -> Iterator[list[Json]]:
    if dig(value, "nodeSelectorTerms"):
        yield maps(value, "nodeSelectorTerms")
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _required(inner)

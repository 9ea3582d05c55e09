"""What a reader of the report should know about a Polyaxon run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from placeproof.data import Json, dig, mapping, maps, place
from placeproof.model.notes import Note, warning
from placeproof.model.template import Template
from placeproof.render.sources.polyaxon.check import is_templated
from placeproof.render.sources.polyaxon.compose import Compiled
from placeproof.render.sources.polyaxon.operators import replicas_of

_OTHER_RUNS = {
    "build": "the build is a run of its own, and its pod is not judged",
    "hooks": "hooks are runs of their own, and their pods are not judged",
    "queue": "the Polyaxon queue is assumed to lead to this cluster",
}


def about(compiled: Compiled) -> Iterator[Note]:
    run, settings = compiled.run, compiled.settings
    yield from (
        Note("other-run", note, place(settings, key))
        for key, note in _OTHER_RUNS.items()
        if settings.get(key)
    )
    if run.get("entrypoint"):
        yield warning(
            "unjudged-pod", "a pod that submits the Ray entrypoint is not judged", place(run, "entrypoint")
        )
    for replica in replicas_of(run).values():
        if replica.get("connections"):
            yield warning(
                "unknown-volumes",
                "volumes that connections mount are not known, or judged",
                place(replica, "connections"),
            )
        if is_templated(replica.get("replicas")):
            yield Note(
                "templated-value", "replicas is a template, and is taken as 1", place(replica, "replicas")
            )
        for key, value in (labels := mapping(replica, "environment", "labels")).items():
            if is_templated(value):
                yield Note(
                    "templated-label",
                    f"the label {key} is a template, and is taken as 'templated'",
                    place(labels, key),
                )


def lost_affinity(files: list[Json], templates: list[Template]) -> Iterator[Note]:
    """Tolerations add up and required terms do not, so a stack of presets can open what each closed."""
    kept = [term for template in templates for terms in _required(template.pod) for term in terms]
    for terms in _required(files):
        if any(term not in kept for term in terms):
            at = place(terms[0])
            yield Note(
                "ignored-setting",
                "this required node affinity reaches no pod; Polyaxon never joins two lists of terms",
                at,
            )


def _required(value: Any) -> Iterator[list[Json]]:
    if dig(value, "nodeSelectorTerms"):
        yield maps(value, "nodeSelectorTerms")
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _required(inner)

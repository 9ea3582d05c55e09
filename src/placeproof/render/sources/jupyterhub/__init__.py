"""The pods of a JupyterHub's users, from the values of the Zero to JupyterHub chart.

`chart` turns the values into KubeSpawner's settings, `profiles` gives those of each choice that a user
can make, and `spawner` builds the pod. `unseen` reports what could change a pod, and is not run.
"""

from __future__ import annotations

import re

from placeproof.data import place
from placeproof.model.template import Rendered, Template, pod_from
from placeproof.render.context import Context
from placeproof.render.kinds import pod_defaults
from placeproof.render.sources.jupyterhub import chart, profiles, spawner, storage, unseen


def render(context: Context) -> Rendered:
    variant = context.variant
    source = variant.spec.raw["jupyterhub"]
    at = place(variant.spec.raw, "jupyterhub")
    release = _dns_label(variant.workload)
    rendered = Rendered()
    values = chart.read_values(source, rendered.notes)
    rendered.notes += unseen.notes(values)
    rendered.objects += chart.priority_classes(values, release)
    settings = chart.spawner_settings(values, release, rendered.notes)
    for choice in profiles.choices(settings, at, rendered.notes):
        name = _dns_label(f"jupyter-{choice.slug}")
        owner = {"kind": "Pod", "metadata": {"name": name, "namespace": source.get("namespace")}}
        pod = pod_from(spawner.build(choice.settings, choice.at), owner, choice.at)
        notes = [*choice.notes, *storage.settle_claims(pod, choice.settings, context)]
        template = Template(
            pod=pod,
            kind="Pod",
            name=variant.workload,
            role=choice.slug or "main",
            choices=choice.options,
            at=choice.at,
            notes=tuple(notes),
        )
        rendered.templates.append(pod_defaults.apply(template, context))
    return rendered


def _dns_label(text: str) -> str:
    """Return a valid name. The hub generates names, so a name must never be what gets a pod refused."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-") or "hub"

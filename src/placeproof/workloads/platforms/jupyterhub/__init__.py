"""The pods of a JupyterHub's users, from the values of the Zero to JupyterHub chart.

`chart` turns the values into KubeSpawner's settings, `profiles` gives those of each choice that a user
can make, and `spawner` builds the pod. `unseen` reports what could change a pod, and is not run.
`release` finds the values in a chart that is rendered already.
"""

from __future__ import annotations

import re

from placeproof.data import Json, place
from placeproof.errors import Location
from placeproof.gitops.context import Context
from placeproof.model.objects import name_of
from placeproof.model.remarks import Ledger
from placeproof.model.template import Rendered, Template, pod_from
from placeproof.workloads.kinds import pod_defaults
from placeproof.workloads.platforms.jupyterhub import chart, profiles, spawner, storage, unseen


def render(context: Context) -> Rendered:
    variant = context.variant
    source = variant.spec.raw["jupyterhub"]
    rendered = Rendered()
    values = chart.read_values(source, context.account)
    rendered.objects += chart.priority_classes(values, _dns_label(variant.workload))
    users = user_pods(
        values,
        context,
        name=variant.workload,
        namespace=source.get("namespace"),
        priority_class=next(map(name_of, rendered.objects), ""),
        at=place(variant.spec.raw, "jupyterhub"),
    )
    rendered.extend(users)
    return rendered


def user_pods(
    values: Json, context: Context, *, name: str, namespace: str | None, priority_class: str, at: Location
) -> Rendered:
    """Return a pod for each choice that a user can make. `values` include the chart's defaults."""
    rendered = Rendered()
    account = context.account
    unseen.notes(values, account)
    settings = chart.spawner_settings(values, priority_class, account)
    for choice in profiles.choices(settings, at, account):
        pod_name = _dns_label(f"jupyter-{choice.slug}")
        owner = {"kind": "Pod", "metadata": {"name": pod_name, "namespace": namespace}}
        pod = pod_from(spawner.build(choice.settings, choice.at, account), owner, choice.at)
        ledger = Ledger()
        storage.settle_claims(pod, choice.settings, context, ledger)
        template = Template(
            pod=pod,
            kind="Pod",
            name=name,
            role=choice.slug or "main",
            choices=choice.options,
            at=choice.at,
            notes=(*choice.notes, *ledger),
        )
        rendered.templates.append(pod_defaults.apply(template, context))
    return rendered


def _dns_label(text: str) -> str:
    """Return a valid name. The hub generates names, so a name must never be what gets a pod refused."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:40].strip("-") or "hub"

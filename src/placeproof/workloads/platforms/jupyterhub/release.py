"""The users' pods of a hub that is given as a rendered chart.

The chart puts all its values into the hub's Secret, and the hub reads them from there. So do we, and
it then makes no difference how the chart was deployed, or which umbrella chart holds it.
"""

from __future__ import annotations

import json
from dataclasses import replace

from placeproof.data import Json, copy, place, plain, text_at
from placeproof.errors import InputError
from placeproof.files import documents
from placeproof.files.secrets import entries_of
from placeproof.gitops.context import Context
from placeproof.model.objects import name_of
from placeproof.model.remarks import Doubt, Ledger, doubts_in
from placeproof.model.template import Rendered
from placeproof.workloads.kinds import fields
from placeproof.workloads.platforms.jupyterhub import chart, unseen, user_pods

_POD_NAME = "jupyter"  # the hub names each pod jupyter-USER


def values_in(secret: Json) -> Json | None:
    """Return the values of a release, if this is its hub's Secret."""
    try:
        parsed = documents.parse(entries_of(secret).get("values.yaml") or "", "")
    except InputError:
        return None
    # The chart adds Chart and Release, which tells its Secret from one that only feeds values to Flux.
    if not parsed or not isinstance(parsed[0], dict) or not {"singleuser", "Chart"} <= parsed[0].keys():
        return None
    values: Json = copy(plain(parsed[0]), at=place(secret)._replace(note="the release's values"))
    return values


def render(secret: Json, context: Context) -> Rendered | None:
    """Return the users' pods, or None if this is no hub's Secret."""
    values = values_in(secret)
    if values is None:
        return None
    rendered = user_pods(
        values,
        context,
        name=_POD_NAME,
        namespace=text_at(secret, "metadata", "namespace") or text_at(values, "Release", "Namespace"),
        priority_class=_priority_class(secret, values, context),
        at=place(secret),
    )
    doubts = doubts_in(context.account)
    context.account.withdraw(doubts.__contains__)
    context.account.add(*(_with_way_out(doubt, secret) for doubt in doubts))
    return rendered


def plain_scheduler(secret: Json, context: Context) -> str:
    """Return the name of a hub's user scheduler, if it allows the same nodes as kube-scheduler does."""
    values = values_in(secret)
    differences = Ledger()
    unseen.user_scheduler(values or {}, differences)
    if values is None or any(differences):
        return ""
    names = _names(secret, context)
    # Its own ConfigMap holds that name, and would otherwise be reported as placement that nothing uses.
    context.find("", "ConfigMap", fields.text_at(names, "user-scheduler-deploy"), _namespace(secret))
    return fields.text_at(names, "user-scheduler")


def _with_way_out(note: Doubt, secret: Json) -> Doubt:
    """Say where to change the values, since those of a release are the ones that get deployed."""
    entry = f"{{kind: Secret, name: {json.dumps(name_of(secret))}, because: …}}"
    fix = f"{note.fix}\n  Do that in a jupyterhub workload, and leave these pods out: ignore: [{entry}]"
    return replace(note, fix=fix)


def _priority_class(secret: Json, values: Json, context: Context) -> str:
    if not chart.has_priority(values):
        return ""
    usual = f"{text_at(values, 'Release', 'Name')}-default-priority"
    return fields.text_at(_names(secret, context), "priority", usual)


def _names(secret: Json, context: Context) -> Json:
    """Return the names of the chart's objects. The hub looks them up in the ConfigMap beside its Secret."""
    config_map = context.find("", "ConfigMap", name_of(secret), _namespace(secret))
    return fields.map_at(config_map or {}, "data")


def _namespace(secret: Json) -> str | None:
    return text_at(secret, "metadata", "namespace") or None

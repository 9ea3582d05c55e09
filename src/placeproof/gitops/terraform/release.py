"""Renders a helm_release, as versions 2 and 3 of the provider install it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from placeproof.data import Json, leaves, mapping, place, text_at
from placeproof.errors import Fix, input_error, shown
from placeproof.files import placeholders
from placeproof.files.variables import PLACEHOLDER
from placeproof.gitops import helm, namespaces
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.gitops.tree import Tree
from placeproof.model.api_types import as_text
from placeproof.model.codes import Code
from placeproof.model.objects import name_of
from placeproof.model.placement import speaks_of_placement
from placeproof.model.unread import code_object, ignoring
from placeproof.terraform import lifecycle
from placeproof.terraform.objects import SETTERS, maybe_elsewhere

_HOOKS = frozenset(
    f"{when}-{event}" for when in ("pre", "post") for event in ("install", "upgrade", "rollback", "delete")
)


def follow(layer: Layer) -> None:
    spec = mapping(layer.item, "spec")
    at = place(layer.item)
    try:
        chart = _chart(layer, spec)
    except NotInRepository:
        if text_at(spec, "chart").endswith(("-crd", "-crds")):  # it only defines kinds
            return
        raise
    layer.charts.append(chart)  # its templates show what it could have deployed
    name = text_at(spec, "name")
    if layer.context.variant.is_discovered and PLACEHOLDER.search(name):
        name = PLACEHOLDER.sub(placeholders.as_name, name)[:53]
    release = helm.Release(
        chart=chart,
        name=layer.require_filled(name, place(spec, "name")),
        namespace=layer.require_filled(text_at(spec, "namespace") or "default", place(spec, "namespace")),
        values=list(_values(layer, spec)),
        flags=["--skip-tests", *_flags(layer, spec)],
        asks_server=True,
        disabled_hooks=_HOOKS if text_at(spec, "disable_webhooks") == "true" else frozenset(),
        at=at,
    )
    if any(parent[key] for _, parent, key in leaves([spec.get("postrender")])):
        cause = f"{layer.title} has a program change its objects, and placeproof never runs that"
        fix = "Give the output of `helm get manifest` as a manifest."
        raise NotInRepository(cause, place(spec, "postrender"), fix)
    _doubt_unseen_values(layer, spec)
    layer.objects = helm.render(layer, release)
    namespaces.default_to(release.namespace, layer.objects)
    layer.ledger.add(*maybe_elsewhere(layer.objects, layer.item["aliases"]))


def _doubt_unseen_values(layer: Layer, spec: Json) -> None:
    """Record each way in which the cluster's release may have values that are not shown here."""

    def assume(key: str, text: str, fix: Fix) -> None:
        layer.assume(Code.MISSING_VALUES, f"{layer.title} {text}", place(spec, key), fix)

    if spec.get("reuse_values") not in (None, False, "false") and text_at(spec, "reset_values") != "true":
        assume("reuse_values", "keeps its earlier values, and is taken to have none", "Remove reuse_values.")
    if spec.get("set_wo_revision"):
        assume("set_wo_revision", "has a set_wo, which no plan or state shows", "Give the source instead.")
    changes = code_object(lifecycle.KIND, name_of(layer.item), place(spec, "ignore_changes"))
    if "ignore_changes" in spec and layer.intake.kept([changes]):
        assume("ignore_changes", "may not be as written, since its changes are ignored", ignoring(changes))


def _chart(layer: Layer, spec: Json) -> helm.Chart:
    at = place(spec, "chart")
    name = text_at(spec, "chart").strip()
    if not name:
        raise input_error(at, f"{layer.title} names no chart", "Add the argument chart.")
    layer.require_filled(name, at)
    wanted = helm.Published(name, text_at(spec, "version"), text_at(spec, "repository"), at).parted()
    if not wanted.has_address and not PLACEHOLDER.search(wanted.repository):
        # The provider takes any other repository as the start of the chart's name.
        whole = f"{wanted.repository}/{name}" if wanted.repository and "/" not in name else name
        path = Path(os.path.normpath(Path(layer.item["folder"], whole)))
        if "://" not in whole and Tree().exists(path):
            return helm.load(layer, Tree(), path, at)
        if whole.startswith((".", "/")) and not helm.given_charts(layer, path.name):
            fix = f"Correct its path, or name the chart in the policy: charts: {{{path.name}: PATH}}"
            raise NotInRepository(f"the chart {shown(path)} does not exist", at, fix, chart=path.name)
        wanted = wanted._replace(name=whole.rpartition("/")[2], repository="")
    return helm.find(layer, wanted)


def _values(layer: Layer, spec: Json) -> Iterator[helm.Values]:
    for values in spec["values"]:
        if not isinstance(values, dict):
            if left := list(placeholders.left_in([values])):
                cause = f"some values of {layer.title} are not known as a whole"
                fix = placeholders.variables_line([left[0].name])
                raise NotInRepository(cause, place(spec, "values"), fix)
            cause = f"one of the values of {layer.title} is not a map in YAML"
            raise input_error(place(spec, "values"), cause, "Correct it.")
        yield helm.Values.of_map(values)


def _flags(layer: Layer, spec: Json) -> list[str]:
    """Return a flag for each name that is set. Helm orders its flags by type, so only the last is given."""
    flags: dict[str, str] = {}
    for setter in SETTERS:
        entries = spec.get(setter) or []
        for entry in entries if isinstance(entries, list) else [entries]:
            at = place(entry) if isinstance(entry, dict) else place(spec, setter)
            name = layer.require_filled(text_at(entry, "name") if isinstance(entry, dict) else entry, at)
            kind = layer.require_filled(text_at(entry, "type"), at)
            if kind == "literal":
                text = f"{layer.title} sets {name} with the type literal, which is taken to set nothing"
                if speaks_of_placement(f"{name} {entry.get('value')}") or "." not in name:
                    layer.assume(Code.MISSING_VALUES, text, at, "Give it under values.")
                continue
            flags.pop(name, None)
            flags[name] = f"--set{'-string' * (kind == 'string')}={name}={_text(entry.get('value'))}"
    return list(flags.values())


def _text(value: Any) -> str:
    if not isinstance(value, list):
        return "" if value is None else as_text(value)
    items = ",".join(as_text(item) for item in value if item is not None)
    # A placeholder's brace would end the list.
    unknown = PLACEHOLDER.search(items)
    return unknown[0] if unknown else f"{{{items}}}"

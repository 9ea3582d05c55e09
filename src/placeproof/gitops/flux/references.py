"""The ConfigMaps and Secrets that substituteFrom and valuesFrom name."""

from __future__ import annotations

from typing import NamedTuple

from placeproof.data import Json, place, text_at
from placeproof.errors import Remedy, input_error
from placeproof.files import secrets
from placeproof.files.stand_ins import UNWRITTEN
from placeproof.gitops.layer import Layer


class Referred(NamedTuple):
    title: str
    item: Json | None
    entries: dict[str, str | None] | None  # None if the object is not known; an encrypted value is None too
    may_exist: bool = False  # it is optional, and is taken not to exist since the repository lacks it


def read(layer: Layer, reference: Json) -> Referred:
    """Return what is known of an object. One that is taken not to exist has no entries."""
    kind = text_at(reference, "kind")
    name = text_at(reference, "name")
    namespace = text_at(layer.item, "metadata", "namespace")
    title = f"the {kind} {name!r}"
    if kind not in ("ConfigMap", "Secret") or not name:
        fix = "Give it a name, and the kind ConfigMap or Secret."
        raise input_error(place(reference), "this does not name a ConfigMap or a Secret", fix)
    item = layer.find("", kind, name, namespace)
    if item is None and kind == "Secret":
        item = layer.find("bitnami.com", "SealedSecret", name, namespace)
    if item is not None:
        entries = secrets.entries_of(item)
        if kind == "Secret":
            layer.context.secrets.add(entries)
        return Referred(title, item, None if UNWRITTEN in entries else entries)
    if layer.ignores("v1", kind, name, namespace, place(reference)):
        return Referred(title, None, {})
    layer.require_filled(name, place(reference, "name"))
    # Secrets are seldom committed, so their absence here says nothing.
    if reference.get("optional") and kind == "ConfigMap":
        return Referred(title, None, {}, may_exist=True)
    return Referred(title, None, None)


def supply_line(reference: Json) -> Remedy:
    kind = text_at(reference, "kind")
    name = text_at(reference, "name")
    return Remedy(
        f"Add a {kind} named {name} to the workload's manifests, with the entries that bear on placement.",
        f"If it has none, say so: ignore: [{{kind: {kind}, name: {name}, because: …}}]",
    )

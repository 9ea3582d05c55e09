"""A HelmRelease's values, from `valuesFrom` and `values`, as helm-controller puts them together."""

from __future__ import annotations

import re
from typing import Any

from placeproof.data import Json, Map, copy, mapping, maps, place, text_at
from placeproof.errors import InputError, Location, input_error, located
from placeproof.files import documents, variables
from placeproof.gitops.flux import references, set_notation
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.model.codes import Code
from placeproof.model.remarks import Note


def possible_values(layer: Layer) -> list[Json]:
    """Return the release's values. There are two sets if Flux's manual and its code disagree on them."""
    spec = mapping(layer.item, "spec")
    inline = copy(mapping(spec, "values"))
    values: Json = Map()
    targeted: list[tuple[str, Any, Location]] = []
    for reference in maps(spec, "valuesFrom"):
        referred = references.read(layer, reference)
        if not text_at(reference, "targetPath"):
            values = overlay(values, _whole_values(layer, reference, referred))
            continue
        # `values` now shares its parts with `inline`, as in Flux. So a targetPath beats inline values.
        values = overlay(values, inline)
        with located(place(reference, "targetPath")):
            for path, value in _assignments(layer, reference, referred):
                before = copy(inline)
                set_notation.assign(values, path, value, place(reference, "targetPath"))
                if inline == before and _sets(inline, path):
                    targeted.append((path, value, place(reference, "targetPath")))
    values = overlay(values, inline)
    documented = copy(values)
    for path, value, at in targeted:
        set_notation.assign(documented, path, value, at)
    if documented == values:
        return [values]
    text = (
        "this targetPath and the inline values set the same key. Flux's manual lets the targetPath win,"
        " but here its code lets the inline value win, so both are judged"
    )
    layer.ledger.add(Note(Code.TARGET_PATH, text, targeted[0][2]))
    return [documented, values]


def _sets(values: Json, path: str) -> bool:
    """Return whether some values hold the key at the end of a path, or a list that the path leads into."""
    inner: Any = values
    for key in re.split(r"(?<!\\)\.", path.partition("[")[0]):
        key = key.replace("\\", "")
        if not isinstance(inner, dict) or key not in inner:
            return False
        inner = inner[key]
    return True


def _text(layer: Layer, reference: Json, referred: references.Referred) -> str | None:
    """Return the entry that a reference names, or None if it may be left out."""
    key = text_at(reference, "valuesKey") or "values.yaml"
    at = place(reference)
    if referred.entries is None:
        cause = f"{layer.title} takes values from {referred.title}, which is not in the repository"
        raise NotInRepository(cause, at, references.supply_line(reference))
    if key not in referred.entries:
        if reference.get("optional") or referred.item is None:
            return None
        raise input_error(
            at, f"{referred.title} has no entry {key!r}", "Correct valuesKey, or add the entry."
        )
    text = referred.entries[key]
    if text is None:
        namespace = text_at(layer.item, "metadata", "namespace")
        if layer.ignores("v1", text_at(reference, "kind"), text_at(reference, "name"), namespace, at):
            return None
        cause = f"{layer.title} takes values from {referred.title}, which is encrypted"
        raise NotInRepository(cause, at, references.supply_line(reference))
    return text


def _whole_values(layer: Layer, reference: Json, referred: references.Referred) -> Json:
    text = _text(layer, reference, referred)
    if text is None:
        return Map()
    assert referred.item
    key = text_at(reference, "valuesKey") or "values.yaml"
    is_secret = referred.item["kind"] == "Secret"
    holder = mapping(referred.item, "stringData" if key in mapping(referred.item, "stringData") else "data")
    at = place(holder, key)
    problem = input_error(at, f"{key} of {referred.title} is not a map of values in YAML", "Correct it.")
    try:
        loaded = documents.embedded(Map({key: text}, at), key)
    except InputError:
        if is_secret:  # the reader's own message may quote it
            raise problem from None
        raise
    if not all(isinstance(document, dict) for document in loaded):
        raise problem
    if is_secret:
        layer.context.secrets.add(loaded)
    return copy(loaded[0]) if loaded else Map()


def _assignments(layer: Layer, reference: Json, referred: references.Referred) -> list[tuple[str, Any]]:
    path = text_at(reference, "targetPath")
    try:
        text = _text(layer, reference, referred)
    except NotInRepository:
        # One unknown value is a placeholder, named after its entry. Whether it matters is up to the chart.
        name = re.sub(
            r"[^\w.-]|^(?=[\d.-])", "_", text_at(reference, "valuesKey") or text_at(reference, "name")
        )
        if name not in layer.context.variables:
            return [(path, f"${{{name}}}")]
        text = variables.as_text(layer.context.variables, name)
    if text is None:
        return []
    if reference.get("literal"):
        return [(path, text)]
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    if is_quoted:
        text = text.strip("'\"")
    return set_notation.assignments(f"{path}={text}", as_strings=is_quoted)

"""A HelmRelease's values, from `valuesFrom` and `values`, as helm-controller puts them together."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from placeproof.data import Json, Map, Seq, copy, mapping, maps, place, text_at
from placeproof.errors import InputError, Invalid, Location, input_error, located
from placeproof.files import variables
from placeproof.gitops.flux import post_build, references
from placeproof.gitops.helm_values import overlay
from placeproof.gitops.layer import Layer, NotInRepository
from placeproof.model.codes import Code
from placeproof.model.remarks import Effect, Note

_LARGEST_INDEX = 65_536  # as in Helm
_STEP = re.compile(r"(?P<key>(?:\\.|[^\\.\[])+)|\[(?P<index>\d{1,9})\]")
_ASSIGNMENT = re.compile(
    r"(?P<path>(?:\\.|[^\\=,])+)=(?:\{(?P<list>(?:\\.|[^\\}])*)\}|(?P<value>(?:\\.|[^\\,])*))(,|\Z)",
    re.DOTALL,
)
_WORDS = {"true": True, "false": False, "null": None, "0": 0}


def possible_values(layer: Layer) -> list[Json]:
    """Return the release's values. There are two sets if Flux's manual and its code disagree on them.

    Each that is missing is recorded, so that one run names them all. There are then no values,
    but for a release that was discovered, which is judged with the rest.
    """
    spec = mapping(layer.item, "spec")
    inline = copy(mapping(spec, "values"))
    values: Json = Map()
    targeted: list[tuple[str, Any, Location]] = []
    for reference in maps(spec, "valuesFrom"):
        referred = references.read(layer, reference)
        if referred.may_exist and text_at(reference, "targetPath"):
            # One unknown value matters only if the chart acts on it.
            referred = referred._replace(entries=None)
        elif referred.may_exist:
            text = f"{referred.title} is optional and is not in the repository, so it is taken not to exist"
            layer.assume(Code.MISSING_OVERRIDE, text, place(reference), references.supply_line(reference))
        if not text_at(reference, "targetPath"):
            try:
                values = overlay(values, _whole_values(layer, reference, referred))
            except NotInRepository as error:
                doubt = error.doubt
                if layer.context.variant.is_discovered:
                    doubt = replace(doubt, code=Code.MISSING_VALUES)
                layer.record(doubt)
                layer.lacks_values = replace(error.doubt, code=Code.MISSING_VALUES, could=Effect.MOVE)
            continue
        # `values` now shares its parts with `inline`, as in Flux. So a targetPath beats inline values.
        values = overlay(values, inline)
        with located(place(reference, "targetPath")):
            for path, value in _assignments(layer, reference, referred):
                before = copy(inline)
                assign(values, path, value, place(reference, "targetPath"))
                if inline == before and _sets(inline, path):
                    targeted.append((path, value, place(reference, "targetPath")))
    if layer.lacks_values and not layer.context.variant.is_discovered:
        return []
    values = overlay(values, inline)
    documented = copy(values)
    for path, value, at in targeted:
        assign(documented, path, value, at)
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
        loaded = post_build.values_in(text, at)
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
    return assignments(f"{path}={text}", as_strings=is_quoted)


def assignments(text: str, *, as_strings: bool = False) -> list[tuple[str, Any]]:
    """Return the paths and values in a text such as `a.b=1,c={x,y}`."""
    pairs: list[tuple[str, Any]] = []
    position = 0
    while position < len(text):
        match = _ASSIGNMENT.match(text, position)
        if match is None:
            raise Invalid(
                "the value is not in Helm's --set notation", "Escape its commas, or add literal: true."
            )
        if match["list"] is None:
            pairs.append((match["path"], _typed(match["value"], as_strings)))
        else:
            items = re.split(r"(?<!\\),", match["list"])
            pairs.append((match["path"], [_typed(item, as_strings) for item in items]))
        position = match.end()
    return pairs


def assign(values: Json, path: str, value: Any, at: Location) -> None:
    """Set the value at a path such as `a.b[0].c`. The maps and lists on the way are changed in place."""
    steps: list[Any] = [
        _unescaped(step["key"]) if step["key"] else int(step["index"]) for step in _STEP.finditer(path)
    ]
    if (
        not steps
        or isinstance(steps[0], int)
        or any(type(step) is int and step > _LARGEST_INDEX for step in steps)
    ):
        raise Invalid(f"{path!r} is not a path in the values", "Write it as for --set, such as a.b[0].c.")
    parent: Any = values
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        if isinstance(step, int):
            parent += [None] * (step + 1 - len(parent))
        present = parent[step] if isinstance(step, int) else parent.get(step)
        if following is None:
            parent[step] = value
            getattr(parent, "places", {})[step] = at
        elif isinstance(following, int) and not isinstance(present, list):
            parent[step] = Seq(at=at)
        elif isinstance(following, str) and not isinstance(present, dict):
            parent[step] = Map(at=at)
        parent = parent[step]


def _typed(text: str, as_strings: bool) -> Any:
    text = _unescaped(text)
    if as_strings:
        return text
    if re.fullmatch(r"[-+]\d{1,18}|[1-9]\d{0,17}", text):
        return int(text)
    return _WORDS.get(text.lower(), text)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)

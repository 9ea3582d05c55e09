"""Reads what `helm template` prints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from placeproof.data import Json
from placeproof.errors import InputError, Location, input_error
from placeproof.files import documents, objects
from placeproof.gitops.helm.origins import Origins
from placeproof.model.codes import Code
from placeproof.model.remarks import Ledger, Note

_SOURCE = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)


def objects_in(output: str, origins: Origins, ledger: Ledger) -> list[Json]:
    """Return the objects in Helm's output, each with its origins."""
    parts = _SOURCE.split(output)
    items: list[Json] = []
    for name, text in zip(parts[1::2], parts[2::2], strict=True):
        template = origins.template(name)
        parsed = _parse(text, template, ledger)
        items += objects.flatten([origins.trace(document, template) for document in parsed], template)
    return items


def _parse(text: str, template: Location, ledger: Ledger) -> list[Any]:
    with suppress(InputError):
        return documents.parse(text, "")
    # Published charts repeat keys often, and Helm installs them.
    with suppress(yaml.YAMLError, RecursionError):
        nodes = list(yaml.compose_all(text, Loader=yaml.SafeLoader))
        repeated = sorted({key for node in nodes for key in _drop_repeats(node, set())})
        if repeated:
            remark = f"{', '.join(repeated)} is given twice; as in Helm, the last counts"
            ledger.add(Note(Code.ASIDE, remark, template))
            text = yaml.serialize_all(nodes)
    try:
        return documents.parse(text, "")
    except InputError as error:
        _, cause, fix = error.problems[0]
        raise input_error(template, f"in what this template renders, {cause}", fix) from None


def _drop_repeats(node: yaml.Node, seen: set[int]) -> Iterator[str]:
    """Keep only the last value of each key below a node, and yield the keys that were repeated."""
    if id(node) in seen or isinstance(node, yaml.ScalarNode):
        return
    seen.add(id(node))
    children = node.value
    if isinstance(node, yaml.MappingNode):
        last = {str(pair[0].value): pair for pair in node.value}
        yield from (str(pair[0].value) for pair in node.value if last[str(pair[0].value)] is not pair)
        node.value = list(last.values())
        children = [value for _, value in node.value]
    for inner in children:
        yield from _drop_repeats(inner, seen)

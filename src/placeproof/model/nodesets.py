"""The notation for sets of nodes. `rules.nodes` says which nodes are in one."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from placeproof.errors import Invalid, suggest
from placeproof.model.labels import Selector, parse_selector

_FORMS = "Write a name, a label selector, {pool: NAME}, {labels: SELECTOR}, {not: SET} or a list of those."


@dataclass(frozen=True)
class NodeSet:
    form: Literal["name", "pool", "labels", "not", "union"]
    name: str = ""
    selector: Selector | None = None
    parts: tuple[NodeSet, ...] = ()

    def __str__(self) -> str:
        if self.form == "union":
            return " or ".join(map(str, self.parts))
        if self.form == "not":
            return f"not ({self.parts[0]})" if self.parts[0].form == "union" else f"not {self.parts[0]}"
        return f"pool {self.name}" if self.form == "pool" else self.name or str(self.selector)


def parse_node_set(value: object) -> NodeSet:
    if isinstance(value, str):
        if re.fullmatch(r"[\w./-]+", value.strip()):
            return NodeSet("name", value.strip())
        return NodeSet("labels", selector=parse_selector(value))
    if isinstance(value, list) and value:
        return NodeSet("union", parts=tuple(map(parse_node_set, value)))
    if not isinstance(value, dict) or len(value) != 1:
        raise Invalid("this is not a set of nodes", _FORMS)
    [(key, inner)] = value.items()
    if key == "not":
        return NodeSet("not", parts=(parse_node_set(inner),))
    if key == "labels":
        return NodeSet("labels", selector=parse_selector(inner))
    if key != "pool":
        raise Invalid(f"a set of nodes has no key {key!r}", suggest(key, ("pool", "labels", "not")))
    if not isinstance(inner, str):
        raise Invalid("pool takes one name", "For several, write a list: [{pool: a}, {pool: b}].")
    return NodeSet("pool", inner)

"""The namespaces that an admission policy singles out. The cluster's files need not have them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from placeproof.data import Json, leaves, mapping

_NAME_LABEL = "kubernetes.io/metadata.name"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_LISTS = ("namespaces", "excludedNamespaces")  # as Kyverno and Gatekeeper name them
_NAMESPACE = r"(?:\.namespace|namespaceObject\.metadata\.name)\b"
_QUOTED = r"""["']([^"']*)["']"""
# In CEL, what a namespace is compared with: one name, a list of names, or the start of a name.
_COMPARED = re.compile(
    rf"{_NAMESPACE}\s*(?:[=!]=\s*{_QUOTED}|in\s*\[[^\]]*\]|\.startsWith\({_QUOTED})"
    rf"|{_QUOTED}\s*[=!]=\s*[\w.]*{_NAMESPACE}"
)


def named_by(policies: Iterable[Json]) -> Iterator[str]:
    for policy in policies:
        for pattern in _patterns(mapping(policy, "spec")):
            # One name stands for all that a pattern such as team-* matches.
            name = re.sub(r"[*?]", "x", pattern)
            if _NAME.fullmatch(name):
                yield name


def _patterns(spec: Json) -> Iterator[str]:
    for path, parent, key in leaves(spec):
        value = parent[key]
        if not isinstance(value, str):
            continue
        if path[-1] in (*_LISTS, _NAME_LABEL):
            yield value
        elif path[-1] == "key" and value == _NAME_LABEL and isinstance(parent.get("values"), list):
            yield from map(str, parent["values"])
        for match in _COMPARED.finditer(value):
            rest = "*" if ".startsWith(" in match[0] else ""
            yield from (name + rest for name in re.findall(_QUOTED, match[0]))

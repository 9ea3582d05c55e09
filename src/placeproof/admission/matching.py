"""The ways in which policies select objects."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from placeproof.data import Json, dig, mapping, maps, place
from placeproof.model.codes import Code
from placeproof.model.labels import Requirement, selects
from placeproof.model.objects import group_of, namespace_of
from placeproof.model.remarks import Doubt, Effect, assumed
from placeproof.model.unread import title
from placeproof.scheduler.instance import Ref

_CEL_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//[^\n]*""")
# The usual matchConditions, which keep only kubelets, leases and RBAC from a webhook.
_HARMLESS_CONDITION = re.compile(
    r"""!\(?"system:nodes"inrequest\.userInfo\.groups\)?"""
    r"""|!\(request\.resource\.group=="coordination\.k8s\.io"(&&request\.resource\.resource=="leases")?\)"""
    r"""|request\.resource\.group!="[\w.]+\.k8s\.io\""""
)
NAME_LABEL = "kubernetes.io/metadata.name"  # the API server gives it to every namespace


class Namespaces:
    """What is known of the namespace that an object is in."""

    def __init__(self, objects: Mapping[Ref, Json]) -> None:
        self._objects = objects

    def labels(self, item: Json) -> Json:
        name = namespace_of(item)
        return {**mapping(self._objects.get(("Namespace", "", name)), "metadata", "labels"), NAME_LABEL: name}

    def is_known(self, item: Json) -> bool:
        """Return whether the Namespace is given, or is one that exists without any manifest."""
        name = namespace_of(item)
        return name in ("default", "kube-system") or ("Namespace", "", name) in self._objects

    def doubts(self, selector: Json, item: Json, reader: Json, could: Effect = Effect.MOVE) -> list[Doubt]:
        """Return a doubt if labels that are not given decide whether a selector picks the namespace."""
        requirements = list(Requirement.of_selector(selector))
        by_name = [own for own in requirements if own.key == NAME_LABEL]
        if self.is_known(item) or all(own.key == NAME_LABEL for own in requirements):
            return []
        if not all(own.matches(self.labels(item)) for own in by_name):
            return []
        return [replace(lacking_namespace(item, reader), could=could)]


def lacking_namespace(item: Json, reader: Json) -> Doubt:
    name = namespace_of(item)
    cause = f"{title(reader)} reads namespaces' labels, and the Namespace {name} is not given"
    return assumed(Code.NAMESPACE_LABELS, cause, place(reader), f"Add the Namespace {name}, with its labels.")


def texts(parent: Any, *path: str) -> list[str]:
    """Return the list of words at a path, or an empty one."""
    value = dig(parent, *path)
    return [str(word) for word in value] if isinstance(value, list) else []


def fits_any(patterns: list[str], name: str) -> bool:
    """Return whether a name fits one of some globs. With no globs, every name fits."""
    return not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)


def plural_of(kind: str) -> str:
    word = kind.lower()
    if word.endswith("s"):
        return f"{word}es"
    return re.sub("(?<![aeiou])y$", "ie", word) + "s"


def names_resource(constraints: Json, group: str, kind: str) -> bool:
    """Return whether the resourceRules of an admission policy cover the creation of a kind."""
    return any(_covers(rule, group, kind) for rule in maps(constraints, "resourceRules"))


def constrains(constraints: Json, item: Json, namespace_labels: Json) -> bool:
    """Return whether an admission policy's matchConstraints cover an object, apart from its own labels."""
    in_namespace = selects(mapping(constraints, "namespaceSelector"), namespace_labels)
    return in_namespace and names_resource(constraints, group_of(item), item["kind"])


def has_real_conditions(conditions: list[Json]) -> bool:
    """Return whether a webhook's matchConditions could keep a pod or its controller from it."""
    written = ("".join(str(own.get("expression")).replace("'", '"').split()) for own in conditions)
    return not all(map(_HARMLESS_CONDITION.fullmatch, written))


def expressions(value: Any) -> Iterator[str]:
    """Yield every CEL expression in a policy."""
    if isinstance(value, list):
        for inner in value:
            yield from expressions(inner)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, str) and key.lower().endswith("expression"):
                yield inner
            yield from expressions(inner)


def without_strings(expression: str) -> str:
    return _CEL_STRING.sub('""', expression)


def _covers(rule: Json, group: str, kind: str) -> bool:
    wanted = {"operations": {"CREATE"}, "apiGroups": {group}, "resources": {plural_of(kind), "*/*"}}
    return all({"*", *words} & set(texts(rule, key)) for key, words in wanted.items())

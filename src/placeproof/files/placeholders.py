"""Finds the `${name}` placeholders that are left where they bear on placement."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from placeproof.data import Json, copy, fingerprint, leaves, place
from placeproof.errors import Location, SetVariable, listed
from placeproof.files.variables import PLACEHOLDER
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.objects import is_dumped
from placeproof.model.placement import is_placement_key
from placeproof.model.remarks import Doubt, Ledger
from placeproof.model.template import Unfilled
from placeproof.model.unread import not_judged, title

ENCRYPTED = "ENC[AES256_GCM,"  # how SOPS starts a value
_MARKS = ("${", ENCRYPTED)
# With the placement fields, these decide where a pod goes, whether it is admitted, or which rule selects it.
_BEARING = re.compile(
    r"resources|overhead|labels|namespace|.*[sS]elector|claimName|storageClassName|volumeName|resourceClaims"
    r"|schedulingGates|hostNetwork|.*[pP]ort|.*[rR]eplicas|parallelism|completions|groupName|queue"
    r"|capacity|hard|limits|scheduling|allowedTopologies|volumeBindingMode|requirements|priorities"
)
# The API server wants a valid name in these, but any name will do.
ANY_NAME = ("name", "secretName", "serviceAccountName", "serviceAccount", "serviceName", "subdomain")
_NAMESPACE_DEFAULTS = "scheduler.alpha.kubernetes.io/"  # annotations that give tolerations and selectors
# A policy may inject a container, whose shell fills its own variables.
_INJECTED_TEXT = {"args", "command", "env"}
_CHECKED = (Role.APPLIED, Role.MAKES_PODS, Role.CHANGES_PODS, Role.MAKES_NODES)


def left_in(value: Any) -> Iterator[Unfilled]:
    """Yield the placeholders and the encrypted values in some data, keys included."""
    if not _has_marks(value):
        return
    for path, parent, key in leaves(value):
        for text in (*path, parent[key]):
            if not isinstance(text, str):
                continue
            for match in PLACEHOLDER.finditer(text):
                yield Unfilled(match["name"], text, path, place(parent, key))
            if ENCRYPTED in text:
                yield Unfilled("", text, path, place(parent, key))


def bears_on_placement(path: tuple[str, ...]) -> bool:
    if "annotations" in path:
        return path[-1].startswith(_NAMESPACE_DEFAULTS)
    if "env" in path:
        return False
    if path in (("metadata", "name"), ("metadata", "generateName"), ("value",)):
        return True
    return any(_BEARING.fullmatch(key) or is_placement_key(key) for key in path)


def placement_key(item: Json, but: str = "") -> str:
    """Return what two renders of an object share if they are placed alike. Their passwords may be random.

    `but` names a field that does not count.
    """
    if classify(item) in (Role.APPLIED, Role.CHANGES_PODS, Role.MAKES_NODES, Role.EXPANDS):
        return fingerprint(item)
    parts = [
        [path, parent[key]]
        for path, parent, key in leaves(item)
        if bears_on_placement(path) and but not in path
    ]
    return fingerprint([item["kind"], sorted(parts, key=lambda part: part[0])])


def doubt_about(item: Json, holder: str = "the workload") -> Doubt | None:
    """Return the reason why an object cannot be judged, if it lacks a value that bears on placement."""
    left = bearing_in(item) if classify(item) in _CHECKED else []
    return missing_values(title(item), left, place(item), holder) if left else None


def bearing_in(item: Json) -> list[Unfilled]:
    """Return the placeholders in an object that bear on placement."""
    if classify(item) is Role.HARMLESS:
        return []
    if classify(item) is Role.CHANGES_PODS:
        return [entry for entry in left_in(item) if not _is_injected_text(entry.path)]
    return [entry for entry in left_in(item) if bears_on_placement(entry.path)]


def _is_injected_text(path: tuple[str, ...]) -> bool:
    return any(
        key.endswith(("containers", "Containers")) and inner in _INJECTED_TEXT
        for key, inner in pairwise(path)
    )


def without_unfilled_objects(cluster: Cluster, ledger: Ledger) -> Cluster:
    """Record each of a cluster's objects that lacks a value which bears on placement. None is applied."""
    unfilled = set()
    for item in (*cluster.objects, *cluster.mutators):
        if not is_dumped(item) and (doubt := doubt_about(item, "the Cluster")):
            ledger.add(not_judged(item, doubt))
            unfilled.add(id(item))
    if not unfilled:
        return cluster
    return replace(cluster, objects=tuple(item for item in cluster.objects if id(item) not in unfilled))


def missing_values(subject: str, left: list[Unfilled], at: Location, holder: str = "the workload") -> Doubt:
    """Return the note that names some values which are not known, and shows the line that supplies them."""
    names = list(dict.fromkeys(entry.name for entry in left if entry.name))
    field = ".".join(left[0].path[-3:])
    at = left[0].at if any(left[0].at) else at
    if not names:
        cause = f"{subject} has an encrypted value in {field}, and placeproof never decrypts"
        return Doubt(Code.UNKNOWN_VALUE, cause, at, "Keep the values that bear on placement in plain text.")
    written = listed(f"${{{name}}}" for name in names)
    cause = f"{subject} needs {written}, which nothing fills" + (f", in {field}" if field else "")
    return Doubt(Code.UNKNOWN_VALUE, cause, at, variables_line(names, holder))


def variables_line(names: list[str], holder: str = "the workload") -> SetVariable:
    entries = ", ".join(f"{name}: …" for name in names)
    return SetVariable(f"Give {holder} the value: variables: {{{entries}}}", name=names[0])


def with_valid_names(item: Json) -> Json:
    """Return an object that makes pods, with a valid name wherever a placeholder stands for any name."""
    if classify(item) is not Role.MAKES_PODS:
        return item
    item = copy(item)
    for path, parent, key in leaves(item):
        if key in ANY_NAME and isinstance(parent[key], str) and not bears_on_placement(path):
            parent[key] = PLACEHOLDER.sub(as_name, parent[key])
    return item


def as_name(match: re.Match[str]) -> str:
    return re.sub(r"[^a-z0-9]+", "-", match["name"].lower())[:30].strip("-") or "name"


def _has_marks(value: Any) -> bool:
    # Most objects have none, and this is far quicker than a walk.
    text = json.dumps(value)
    return any(mark in text for mark in _MARKS)

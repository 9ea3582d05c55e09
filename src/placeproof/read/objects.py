"""Kubernetes objects in users' files, and which kinds affect placement."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from placeproof.data import Json, as_list, copy, dig, maps, place
from placeproof.errors import Location, bad
from placeproof.read import documents, files


class Kind(NamedTuple):
    group: str
    plural: str
    namespaced: bool = False


# The kinds that are applied, in an order in which each finds what it needs.
APPLIED = {
    "Namespace": Kind("", "namespaces"),
    "PriorityClass": Kind("scheduling.k8s.io", "priorityclasses"),
    "RuntimeClass": Kind("node.k8s.io", "runtimeclasses"),
    "CSIDriver": Kind("storage.k8s.io", "csidrivers"),
    "CSINode": Kind("storage.k8s.io", "csinodes"),
    "StorageClass": Kind("storage.k8s.io", "storageclasses"),
    "CSIStorageCapacity": Kind("storage.k8s.io", "csistoragecapacities", True),
    "PersistentVolume": Kind("", "persistentvolumes"),
    "PersistentVolumeClaim": Kind("", "persistentvolumeclaims", True),
    "DeviceClass": Kind("resource.k8s.io", "deviceclasses"),
    "ResourceSlice": Kind("resource.k8s.io", "resourceslices"),
    "ResourceClaimTemplate": Kind("resource.k8s.io", "resourceclaimtemplates", True),
    "ResourceClaim": Kind("resource.k8s.io", "resourceclaims", True),
    "PodDisruptionBudget": Kind("policy", "poddisruptionbudgets", True),
    "LimitRange": Kind("", "limitranges", True),
    "ResourceQuota": Kind("", "resourcequotas", True),
    "ValidatingAdmissionPolicy": Kind("admissionregistration.k8s.io", "validatingadmissionpolicies"),
    "ValidatingAdmissionPolicyBinding": Kind(
        "admissionregistration.k8s.io", "validatingadmissionpolicybindings"
    ),
}
_SPELLINGS = {kind.lower(): kind for kind in ("Node", "NodePool", "Pod", "List", *APPLIED)}


def inputs(parent: Mapping[str, Any], key: str) -> list[Json]:
    """The maps that an entry gives: from files, folders and globs, inline, or a list of those."""
    found: list[Json] = []
    items = as_list(parent, key)
    for index, item in enumerate(items):
        at = place(items, index)
        if isinstance(item, dict):
            found.append(item)
        elif isinstance(item, str) and item:
            for path in files.expand(item, at):
                found += _maps(documents.load(path, at), Location(str(path), 1))
        else:
            raise bad(at, f"{key}: expected a path or a map", "Name a file, a folder or a glob.")
    return found


def gather(parent: Mapping[str, Any], key: str) -> list[Json]:
    """The Kubernetes objects that an entry gives."""
    return flatten(inputs(parent, key), place(parent, key))


def flatten(found: Iterable[Any], at: Location) -> list[Json]:
    """Objects with their Lists opened. Each has a kind."""
    result = []
    for item in _maps(found, at):
        kind = item.get("kind")
        if not isinstance(kind, str) or not kind or not isinstance(item.get("apiVersion"), str):
            cause = "this is not a Kubernetes object: it needs apiVersion and kind"
            raise bad(place(item), cause, "Add them, or leave this file out.")
        _check_spelling(item, kind)
        if kind.endswith("List") and "items" in item:
            # The API server's own lists name the kind once, for all their items.
            head = {"apiVersion": item["apiVersion"], "kind": kind.removesuffix("List")}
            items = list(_maps(as_list(item, "items"), place(item)))
            result += flatten((each if "kind" in each else _headed(each, head) for each in items), at)
        else:
            result.append(item)
    return result


def _check_spelling(item: Json, kind: str) -> None:
    """A kind that is not known is skipped, so `kind: node` would silently take a node out of the cluster."""
    if kind in _SPELLINGS.values():
        return
    meant = _SPELLINGS.get(re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", kind)).lower())
    if meant or not re.fullmatch(r"[A-Za-z][-A-Za-z0-9]*", kind):
        fix = f"Did you mean {meant!r}?" if meant else "A kind has only letters and digits."
        raise bad(place(item, "kind"), f"there is no kind {kind!r}", fix)


def _headed(item: Json, head: Json) -> Json:
    result = copy(item)
    result.update(head)
    return result


def _maps(found: Iterable[Any], at: Location) -> Iterator[Json]:
    for item in found:
        if isinstance(item, list):
            yield from _maps(item, place(item))
        elif isinstance(item, dict):
            yield item
        else:
            raise bad(at, f"expected a map, found {str(item)[:60]!r}", "Give YAML or JSON objects.")


def group_of(item: Json) -> str:
    return str(item.get("apiVersion", "")).rpartition("/")[0]


def name_of(item: Json) -> str:
    """An object's name. One that leaves it to the server is known by its prefix."""
    name = dig(item, "metadata", "name") or str(dig(item, "metadata", "generateName") or "").rstrip("-")
    if not name:
        raise bad(place(item), f"this {item['kind']} has no name", "Add metadata.name.")
    return str(name)


def namespace_of(item: Json) -> str:
    return str(dig(item, "metadata", "namespace") or "default")


def is_unready(pod: Json) -> bool:
    """A dumped pod that says nothing of it counts as ready."""
    conditions = maps(pod, "status", "conditions")
    return any(each.get("type") == "Ready" and each.get("status") != "True" for each in conditions)


def is_applied(item: Json) -> bool:
    kind = APPLIED.get(item["kind"])
    # A forgotten group is for the API server to refuse; another group's kind merely shares the name.
    return kind is not None and group_of(item) in (kind.group, "")


def pod_template_in(value: Any) -> Location | None:
    """Where an object of an unknown kind holds something that looks like a pod, if it does."""
    if isinstance(value, dict):
        if isinstance(value.get("containers"), list):
            return place(value, "containers")
        value = list(value.values())
    if isinstance(value, list):
        return next((at for item in value if (at := pod_template_in(item)) is not None), None)
    return None


def skipped_note(skipped: Iterable[Json]) -> list[str]:
    counts = Counter(item["kind"] for item in skipped)
    names = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
    return [f"skipped, and not applied: {names}"] if counts else []

"""Fields that this API server does not act on: those behind a feature gate, and those of a newer version."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from placeproof.data import Json, mapping, place
from placeproof.errors import Location
from placeproof.model import podspec, versions
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt, Effect, Remark
from placeproof.model.requests import requested
from placeproof.model.unread import effect_of_applied

_DEVICE_KINDS = ("DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate")
_PLACING = re.compile(
    r"spec\.(resources|resourceClaims|affinity|topologySpreadConstraints|tolerations|schedulingGates)\b"
    r"|spec\.(initC|c)ontainers\[\d+\]\.resources\b|spec\.initContainers\[\d+\]\.restartPolicy$"
)
# What an older API server says of a newer field, the field in words, and the minor that brought it.
_NEWER = (
    (r'unknown field "(spec\.\S+\.)?spec\.resources"', "a pod's own resources", "1.32"),
    (r'resourceClaims\[\d+\]\.resourceClaim(Template)?Name"', "this form of resourceClaims", "1.31"),
    (r'spec\.hostnameOverride"', "hostnameOverride", "1.34"),
    (r'\.restartPolicyRules"', "restartPolicyRules", "1.34"),
    (r'tolerations\[\d+\]\.operator: Unsupported value: "(Gt|Lt)"', "the operator Gt or Lt", "1.35"),
    (r'spec\.workloadRef"', "workloadRef", "1.35"),
    (r'spec\.schedulingGroup"', "schedulingGroup", "1.36"),
)


def dropped_from_pod(sent: Json, stored: Json, version: str) -> list[Remark]:
    """Return a note for each field that bears on placement, and that the API server took out of a pod."""
    return [
        Doubt(Code.DROPPED_FIELD, _cause(path, "pod", version), at, _fix(path))
        for path, at in _missing(sent.get("spec"), stored.get("spec"), "spec")
        if _PLACING.match(path)
    ]


def dropped_from_object(sent: Json, stored: Json, version: str) -> Remark | None:
    """Return a note for the first field that the API server took out of an object."""
    body = {key: value for key, value in sent.items() if key not in ("metadata", "status")}
    for path, at in _missing(body, stored, ""):
        could = Effect.MOVE if sent["kind"] in _DEVICE_KINDS else effect_of_applied(sent["kind"])
        at = at if any(at) else place(sent)
        return Doubt(Code.DROPPED_FIELD, _cause(path, sent["kind"], version), at, _fix(path), could=could)
    return None


def could_affect(kind: str, pod: Json) -> bool:
    """Return whether an object of a kind could bear on where a pod goes."""
    if kind in _DEVICE_KINDS:
        return bool(podspec.resource_claims(pod)) or any("/" in name for name in requested(pod))
    if kind.startswith(("CSI", "Persistent", "Storage")):
        return bool(podspec.claim_names(pod))
    return kind != "PodDisruptionBudget"


def newer_field(message: str, version: str) -> tuple[str, str] | None:
    """If a refusal is of a field from a later Kubernetes, return that field in words and its first minor."""
    for pattern, words, minor in _NEWER:
        if versions.number(version) < versions.number(minor) and re.search(pattern, message):
            return words, minor
    return None


def _missing(sent: Any, stored: Any, path: str) -> Iterator[tuple[str, Location]]:
    if isinstance(sent, dict):
        for key, value in sent.items():
            inner = f"{path}.{key}".lstrip(".")
            if key in mapping(stored):
                yield from _missing(value, stored[key], inner)
            elif _has_content(value):
                yield inner, place(sent, key)
    elif isinstance(sent, list) and isinstance(stored, list) and not path.endswith(".tolerations"):
        # Admission appends to lists. It also merges tolerations, so those cannot be paired.
        for index, (own, kept) in enumerate(zip(sent, stored, strict=False)):
            yield from _missing(own, kept, f"{path}[{index}]")


def _has_content(value: Any) -> bool:
    """The API server leaves out empty values, and maps that hold only those."""
    return any(map(_has_content, value.values())) if isinstance(value, dict) else bool(value)


def _cause(path: str, kind: str, version: str) -> str:
    return f"Kubernetes {version} drops {path} from this {kind}, because its feature gate is off by default"


def _fix(path: str) -> str:
    return f"Remove {path.rpartition('.')[2]}, or judge on a version that has the feature on."

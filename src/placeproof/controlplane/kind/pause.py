"""A pod that runs only the pause image, and that the scheduler cannot tell from the original."""

from __future__ import annotations

from collections import Counter
from decimal import Decimal
from typing import Any

from placeproof.data import Json, copy, mapping, maps, plain
from placeproof.model import quantity

# Of a container, only these matter to placement. With no mounts the kubelet sets up no volume, so the
# pod's volumes stay for the scheduler to see.
_KEPT = ("name", "resources", "ports", "restartPolicy")
# These could keep the pod from starting on a node that lacks what they name.
_DROPPED = ("imagePullSecrets", "os", "hostPID", "hostIPC", "hostUsers")
_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"
# It passes every Pod Security level.
_CONFINED = {
    "runAsNonRoot": True,
    "runAsUser": 65535,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def spec(original: Json, image: str) -> Json:
    result: Json = plain(copy({key: value for key, value in original.items() if key not in _DROPPED}))
    result |= {"securityContext": {}, "automountServiceAccountToken": False}
    for key in ("containers", "initContainers"):
        result[key] = [_idle(container, image) for container in maps(result, key)]
    # The pause image never ends, so an init container would hold the pod back for ever.
    before = {part: _needs(result, part) for part in ("requests", "limits")}
    result["initContainers"] = list(filter(_is_sidecar, result["initContainers"]))
    extra = {part: needs - _needs(result, part) for part, needs in before.items()}
    _enlarge(result["containers"][0].setdefault("resources", {}), extra["requests"], extra["limits"])
    return result


def without_apparmor(original: Json) -> Json:
    """Return annotations without AppArmor's, which could name containers and profiles that are not there."""
    return {key: value for key, value in original.items() if not key.startswith(_APPARMOR)}


def _idle(container: Json, image: str) -> Json:
    kept = {key: container[key] for key in _KEPT if key in container}
    return {**kept, "image": image, "imagePullPolicy": "Never", "securityContext": _CONFINED}


def _is_sidecar(container: Json) -> bool:
    return container.get("restartPolicy") == "Always"


def _amounts(resources: Json, part: str) -> Counter[Any]:
    return Counter({name: quantity.amount(text) for name, text in mapping(resources, part).items()})


def _needs(pod: Json, part: str) -> Counter[Any]:
    """Return the most that the pod's containers need at any one time."""
    running: Counter[Any] = Counter()
    peak: Counter[Any] = Counter()
    for container in pod["initContainers"]:
        own = _amounts(mapping(container, "resources"), part)
        if _is_sidecar(container):
            running += own
        else:
            peak |= running + own
    for container in pod["containers"]:
        running += _amounts(mapping(container, "resources"), part)
    return peak | running


def _enlarge(resources: Json, more_requests: Counter[Any], more_limits: Counter[Any]) -> None:
    requests = _amounts(resources, "requests") + more_requests
    limits = _amounts(resources, "limits") + more_limits
    for name in more_requests.keys() | more_limits.keys():
        exact = name not in ("cpu", "memory", "ephemeral-storage")  # its limit must equal its request
        # Written even when zero, because a missing request defaults to the limit.
        resources.setdefault("requests", {})[name] = _text(requests[name])
        if exact or name in mapping(resources, "limits"):
            resources.setdefault("limits", {})[name] = _text(max(limits[name], requests[name]))


def _text(amount: Decimal | int) -> str:
    return f"{Decimal(amount):f}"

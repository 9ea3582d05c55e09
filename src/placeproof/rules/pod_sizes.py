"""The bounds of a pod whose size is a guess."""

from __future__ import annotations

from dataclasses import replace

from placeproof.data import Json, copy, mapping, maps
from placeproof.model.pod import Pod

# Room for the sidecars and the default requests that an operator may add.
_MARGIN = {"cpu": "1", "memory": "2Gi"}


def smallest(pod: Pod) -> Pod:
    """Return the pod with no request for CPU, memory or disk. It keeps its devices."""
    manifest = copy(pod.manifest)
    spec = mapping(manifest, "spec")
    for part in (spec, *maps(spec, "containers"), *maps(spec, "initContainers")):
        for side in ("requests", "limits"):
            sizes = mapping(part, "resources", side)
            for name in ("cpu", "memory", "ephemeral-storage"):
                sizes.pop(name, None)
    return _with_manifest(pod, manifest)


def largest(pod: Pod) -> Pod:
    """Return the pod with one more container, which takes the margin."""
    manifest = copy(pod.manifest)
    containers = manifest["spec"]["containers"]
    # It is like the first, so that admission treats it alike.
    margin = {key: value for key, value in containers[0].items() if key in ("image", "securityContext")}
    containers.append(
        margin | {"name": "placeproof-margin", "resources": {"requests": _MARGIN, "limits": _MARGIN}}
    )
    return _with_manifest(pod, manifest)


def _with_manifest(pod: Pod, manifest: Json) -> Pod:
    return replace(pod, template=replace(pod.template, pod=manifest))

"""The kind config for a shape. Labels, taints and GPUs are not in it: workers get them later."""

from __future__ import annotations

import json

from placeproof.controlplane.base import DISABLED_PLUGINS, Shape
from placeproof.data import Json
from placeproof.options import Options

# Few patch versions have an image.
PATCHES = {
    "1.29": "1.29.14",
    "1.30": "1.30.13",
    "1.31": "1.31.14",
    "1.32": "1.32.11",
    "1.33": "1.33.7",
    "1.34": "1.34.3",
}


def image(shape: Shape, options: Options) -> str:
    return options.kind_image or f"kindest/node:v{PATCHES[shape.minor]}"


def cluster(shape: Shape) -> Json:
    flags = {
        # The flag replaces kubeadm's own, which names NodeRestriction.
        "enable-admission-plugins": ",".join(sorted({"NodeRestriction", *shape.admission})),
        "disable-admission-plugins": ",".join(DISABLED_PLUGINS),
        "enable-priority-and-fairness": "false",  # it would throttle probes
        "watch-cache": "false",  # a list is never stale
        **shape.feature_flags,
    }
    workers = [
        {"role": "worker", **_patch("JoinConfiguration", nodeRegistration={"name": name})}
        for name in sorted(shape.workers)
    ]
    return {
        "apiVersion": "kind.x-k8s.io/v1alpha4",
        "kind": "Cluster",
        **_patch("ClusterConfiguration", apiServer={"extraArgs": flags}),
        "nodes": [{"role": "control-plane"}, *workers],
    }


def _patch(kind: str, **fields: Json) -> Json:
    # It has no apiVersion, because kind silently ignores a patch for a version that it does not use.
    return {"kubeadmConfigPatches": [json.dumps({"kind": kind, **fields})]}

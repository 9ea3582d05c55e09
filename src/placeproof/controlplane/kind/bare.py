"""Strips a kind cluster to an API server and its workers, so that nothing else can change an answer."""

from __future__ import annotations

from placeproof.controlplane import wait
from placeproof.controlplane.api import Api, each, url, url_of
from placeproof.controlplane.kind import programs
from placeproof.data import Json, maps
from placeproof.errors import listed

_STORAGE = "local-path-storage"
# An earlier run's, which nobody serves now.
_WEBHOOKS = [
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"
    for kind in ("mutating", "validating")
]
_LEFTOVERS = (
    url("StorageClass", name="standard"),
    "/api/v1/namespaces/kube-system/services/kube-dns",  # a Service spreads the pods that it selects
    url("ServiceAccount", _STORAGE),
    url("ConfigMap", _STORAGE),
)


def strip(api: Api, container: str, workers: frozenset[str]) -> None:
    """Strip a cluster. A kept one needs this again, since Docker's restart brings the kubelet back."""
    # A worker turns Ready only once kind's network add-on has run on it.
    wait.until(
        lambda: all(_ready(api.get(url("Node", name=name))) for name in workers),
        f"the workers to be Ready ({listed(sorted(workers))})",
        api.check,
        scale=3,
    )
    programs.take_over(container)
    each(api.delete, _WEBHOOKS)
    # The Node goes first: a mirror pod needs it.
    api.delete(url("Node", name=container))
    for kind in ("DaemonSet", "Deployment", "ReplicaSet", "Pod"):
        each(api.delete, map(url_of, api.items(kind)))
    each(api.delete, _LEFTOVERS)
    _remove_namespace(api, _STORAGE)


def _ready(node: Json | None) -> bool:
    conditions = maps(node, "status", "conditions")
    return any(own["type"] == "Ready" and own["status"] == "True" for own in conditions)


def _remove_namespace(api: Api, name: str) -> None:
    """Delete a namespace and its finalizer. No controller is left that would finish the deletion."""
    path = url("Namespace", name=name)
    api.delete(path)
    namespace = api.get(path)
    if namespace:
        api.must("PUT", f"{path}/finalize", {**namespace, "spec": {"finalizers": []}}, allow=404)
        api.delete(path)

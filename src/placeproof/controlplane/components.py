"""The schedulers and controllers that run on a plane, the same on both backends."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from placeproof.controlplane.base import Component, Plane
from placeproof.data import Json

T = TypeVar("T")
_COMMON = (
    "--leader-elect=false",  # there is one of each, and an election takes seconds
    "--secure-port=0",  # nothing listens but the API server
)
_UNTHROTTLED = 100_000  # requests a second; the default of 50 would be the bottleneck


def scheduler(name: str, config: Json, *, log_scores: bool = False) -> Component:
    return Component(
        name,
        "kube-scheduler",
        (*_COMMON, *(["--vmodule=schedule_one=10"] if log_scores else [])),
        {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"qps": _UNTHROTTLED, "burst": _UNTHROTTLED},
            **config,
        },
    )


def controllers(name: str, names: list[str], *flags: str) -> Component:
    chosen = "--controllers=" + ",".join(f"{own}-controller" for own in names)
    limits = (f"--kube-api-qps={_UNTHROTTLED}", f"--kube-api-burst={_UNTHROTTLED}")
    return Component(name, "kube-controller-manager", (*_COMMON, chosen, *limits, *flags))


ACCOUNTS = controllers("accounts", ["serviceaccount"])
BUDGETS = controllers("budgets", ["disruption"])
QUOTAS = controllers("quotas", ["resourcequota"])
VOLUMES = controllers(
    "volumes",
    ["persistentvolume-binder"],
    "--pvclaimbinder-sync-period=1s",  # a claim that missed its volume waits this long
    "--enable-dynamic-provisioning=false",
)
EVICTIONS = controllers(
    "evictions",
    ["taint-eviction", "node-lifecycle"],  # the first does not start without the second's index
    # Nodes without kubelets are silent, and must not be tainted for it.
    "--node-monitor-period=10000h",
    "--node-monitor-grace-period=20000h",
    "--node-startup-grace-period=20000h",
    "--vmodule=timed_workers=4,taint_eviction=4",  # logs what it has seen, and each deadline as it is set
)


class Components:
    """Runs each component only once something needs it."""

    def __init__(self, plane: Plane) -> None:
        self._plane = plane
        self._running: dict[str, Component] = {}
        self._readers: dict[str, Any] = {}

    def ensure(self, component: Component) -> None:
        if self._running.get(component.name) != component:
            self.stop(component.name)
            self._plane.start(component)
            self._running[component.name] = component

    def reader(self, name: str, make: Callable[[Plane, str], T]) -> T:
        """Return the one reader of a component's log, for as long as that process lives."""
        if name not in self._readers:
            self._readers[name] = make(self._plane, name)
        reader: T = self._readers[name]
        return reader

    def stop(self, name: str) -> None:
        self._readers.pop(name, None)
        if self._running.pop(name, None):
            self._plane.stop(name)

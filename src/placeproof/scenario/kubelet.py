"""The kubelet's part, for nodes that have none: pods start at once, and end at once."""

from __future__ import annotations

import itertools
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from placeproof.controlplane import wait
from placeproof.controlplane.api import Api, url, url_of
from placeproof.controlplane.base import Plane
from placeproof.data import Json, dig, maps
from placeproof.errors import ClusterError
from placeproof.scheduler.ask import PROBE

_READY = ("PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready")


class Kubelet:
    def __init__(self, plane: Plane, api: Api | None = None) -> None:
        """`api` is for a session that must hear of the kubelet's writes."""
        self._plane = plane
        self._api = api or plane.api
        self._order = itertools.count()
        self._epoch = datetime.now(UTC) - timedelta(days=1)
        self._tending = threading.Event()
        self._busy = threading.Lock()

    def start(self, pod: Json, now: datetime | None = None, *, ready: bool = True) -> None:
        """Return once a bound pod is Running, or has been deleted."""
        path = url_of(pod)
        if pod["spec"]["nodeName"] in self._plane.workers:
            wait.until(
                lambda: _has_started(self._api.get(path)),
                f"{pod['metadata']['name']} to start",
                self._api.check,
            )
            return
        # Among equal victims the scheduler preempts the youngest, so no two may start in the same second.
        time = f"{now or self._epoch + timedelta(seconds=next(self._order)):%Y-%m-%dT%H:%M:%SZ}"
        state = {
            "ready": ready,
            "started": True,
            "restartCount": 0,
            "state": {"running": {"startedAt": time}},
        }
        others = [other for other in maps(pod, "status", "conditions") if other["type"] not in _READY]
        met = dict.fromkeys(_READY, True) | {"ContainersReady": ready, "Ready": ready}
        status = {
            "phase": "Running",
            "startTime": dig(pod, "status", "startTime") or time,
            "conditions": [
                *others,
                *({"type": kind, "status": str(met[kind]), "lastTransitionTime": time} for kind in met),
            ],
            "containerStatuses": [
                {"name": container["name"], "image": container["image"], "imageID": "", **state}
                for container in pod["spec"]["containers"]
            ],
        }
        self._api.must("PATCH", f"{path}/status", {"status": status}, allow=404)

    def finish(self, pod: Json) -> None:
        """Return once a pod is gone, and its node has its resources back."""
        path = url_of(pod)
        if dig(pod, "spec", "nodeName") not in self._plane.workers:
            self._api.delete(path)
            return
        # A real kubelet refuses the next pod until this one's containers have stopped.
        self._api.must("DELETE", path, allow=404, gracePeriodSeconds="1")
        wait.until(lambda: self._api.get(path) is None, f"{pod['metadata']['name']} to end", self._api.check)

    def tend(self) -> None:
        """From now until `rest`, start and end the pods that others create."""
        events = self._api.watch(url("Pod"), f"!{PROBE}")
        existing = self._api.items("Pod", labelSelector=f"!{PROBE}")
        self._tending.set()

        def follow() -> None:
            changes = (event["object"] for event in events if event["type"] in ("ADDED", "MODIFIED"))
            with suppress(ClusterError):  # whoever uses the plane next reports its failure
                for pod in itertools.chain(existing, changes):
                    with self._busy:
                        if not self._tending.is_set():
                            return
                        self._react(pod)

        threading.Thread(target=follow, daemon=True).start()

    def rest(self) -> None:
        with self._busy:
            self._tending.clear()

    def _react(self, pod: Json) -> None:
        node = dig(pod, "spec", "nodeName")
        if not node or node in self._plane.workers:
            return
        if dig(pod, "metadata", "deletionTimestamp"):
            # By uid, since a StatefulSet reuses the name. Finalizers are their controllers' to remove.
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
            self._api.request("DELETE", url_of(pod), options)
        elif dig(pod, "status", "phase") == "Pending":
            self.start(pod, datetime.now(UTC))


def _has_started(pod: Json | None) -> bool:
    if dig(pod, "status", "phase") == "Failed" and not dig(pod, "metadata", "deletionTimestamp"):
        raise ClusterError(
            f"the kubelet refused {dig(pod, 'metadata', 'name')}: {dig(pod, 'status', 'message')}"
        )
    return (
        pod is None
        or bool(dig(pod, "metadata", "deletionTimestamp"))
        or dig(pod, "status", "phase") == "Running"
    )

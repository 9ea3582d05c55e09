"""The two things that Kubernetes says only in its logs: scores, and the deadlines of evictions."""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import datetime

from placeproof.cluster import wait
from placeproof.cluster.plane import Plane
from placeproof.errors import ClusterError
from placeproof.probe.verdict import Scores

_SCORE = re.compile(
    r'"Plugin scored node for pod".* pod="([^"]+)" plugin="(\w+)" node="([^"]+)" score=(-?\d+)'
)
_ADDED = re.compile(
    r'"Adding TimedWorkerQueue item[^"]*".* item="([^"]+)" createTime="([^"]+)" firedTime="([^"]+)"'
)
_CANCELLED = re.compile(r'"Cancelling TimedWorkerQueue item".* item="([^"]+)"')
_TIME = re.compile(r"(\S+ [\d:]+)(\.\d{1,6})?\d* ([-+]\d{4})")


class Log:
    """A component's log from a moment on, in whole lines."""

    def __init__(self, plane: Plane, name: str) -> None:
        self._plane, self._name, self._offset = plane, name, 0

    def lines(self) -> list[str]:
        """Those not yet read."""
        text = self._plane.log(self._name, self._offset)
        whole = text[: text.rfind(b"\n") + 1]
        self._offset += len(whole)
        return whole.decode(errors="replace").splitlines()

    def scores(self, pod: str, nodes: Collection[str]) -> Scores:
        """From the latest time that `pod` (namespace/name) was scored. It needs two nodes or more."""
        found: dict[str, dict[str, int]] = {}

        def complete() -> bool:
            for line in self.lines():
                if (match := _SCORE.search(line)) and match[1] == pod:
                    if match[2] in found.get(match[3], ()):
                        found.clear()
                    found.setdefault(match[3], {})[match[2]] = int(match[4])
            # Every node gets the same plugins, one node after another.
            return found.keys() == set(nodes) and len({len(parts) for parts in found.values()}) == 1

        wait.until(complete, f"the scheduler to log its scores for {pod}", self._plane.check)
        return found


class Deadlines:
    """The evictions that the taint-eviction controller has scheduled: namespace/name to seconds."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._seconds: dict[str, float] = {}

    def current(self) -> dict[str, float]:
        for line in self._log.lines():
            if match := _ADDED.search(line):
                # The controller keeps the deadline that it has, unless it cancelled it first.
                seconds = (_time(match[3]) - _time(match[2])).total_seconds()
                self._seconds.setdefault(_pod_in(match[1]), seconds)
            elif match := _CANCELLED.search(line):
                self._seconds.pop(_pod_in(match[1]), None)
            elif "Adding TimedWorkerQueue" in line or "Cancelling TimedWorkerQueue" in line:
                raise ClusterError(f"cannot read this line of the eviction controller's log: {line}")
        return self._seconds


def _pod_in(item: str) -> str:
    return item.partition(":")[0]  # newer versions add the pod's uid


def _time(text: str) -> datetime:
    if not (match := _TIME.match(text)):
        raise ClusterError(f"cannot read the time {text!r} in the eviction controller's log")
    return datetime.fromisoformat(f"{match[1]}{match[2] or ''}{match[3]}")

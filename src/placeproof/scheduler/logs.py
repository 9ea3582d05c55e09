"""What Kubernetes says only in its logs: scores, and the work of the taint-eviction controller."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from datetime import datetime

from placeproof.controlplane import wait
from placeproof.controlplane.base import Plane
from placeproof.errors import ClusterError
from placeproof.model.labels import Taint, parse_taint
from placeproof.model.scores import Scores

_SCORE = re.compile(
    r'"Plugin scored node for pod".* pod="([^"]+)" plugin="(\w+)" node="([^"]+)" score=(-?\d+)'
)
_TIME = re.compile(r"(\S+ [\d:]+)(\.\d{1,6})?\d* ([-+]\d{4})")
_EVICTION_LINES = {
    "Adding TimedWorkerQueue item": r' item="([^":]+)[^"]*" createTime="([^"]+)" firedTime="([^"]+)"',
    "Cancelling TimedWorkerQueue item": r' item="([^":]+)',
    "Updating known taints on node": r' node="([^"]+)" taints=(\[.*\]|null)',
    "Noticed node deletion": r' node="([^"]+)"',
    "Noticed pod update": r' pod=(?:"([^"]+)"|\{"[Nn]amespace":"([^"]+)","[Nn]ame":"([^"]+)")',
}


class Log:
    def __init__(self, plane: Plane, name: str) -> None:
        self._plane = plane
        self._name = name
        self._offset = 0

    def lines(self) -> list[str]:
        """Return the whole lines that have not been read yet."""
        text = self._plane.log(self._name, self._offset)
        whole = text[: text.rfind(b"\n") + 1]
        self._offset += len(whole)
        return whole.decode(errors="replace").splitlines()


class ScoreLog(Log):
    def scores(self, pod: str, nodes: Collection[str]) -> Scores:
        """Return the latest scores of a pod, given as namespace/name. It needs two nodes or more."""
        scores: dict[str, dict[str, int]] = {}

        def complete() -> bool:
            for line in self.lines():
                match = _SCORE.search(line)
                if match and match[1] == pod:
                    _, plugin, node, score = match.groups()
                    if plugin in scores.get(node, ()):  # the pod is being scored again
                        scores.clear()
                    scores.setdefault(node, {})[plugin] = int(score)
            # Every node gets the same plugins, one node after another.
            return scores.keys() == set(nodes) and len({len(parts) for parts in scores.values()}) == 1

        wait.until(complete, f"the scheduler to log its scores for {pod}", self._plane.check)
        return scores


class EvictionLog(Log):
    """What the controller knows. Pods are namespace/name."""

    def __init__(self, plane: Plane, name: str) -> None:
        super().__init__(plane, name)
        self.deadlines: dict[str, int] = {}  # seconds from when each was set
        self.taints: dict[str, set[Taint]] = {}  # each node's NoExecute taints
        self.noticed: set[str] = set()

    def catch_up(self) -> EvictionLog:
        for line in self.lines():
            for phrase, fields in _EVICTION_LINES.items():
                if f'"{phrase}' in line:
                    match = re.search(fields, line)
                    if not match:
                        raise ClusterError(f"cannot read this line of the eviction controller's log: {line}")
                    self._take(phrase, [group for group in match.groups() if group])
        return self

    def _take(self, phrase: str, values: list[str]) -> None:
        if phrase.startswith("Adding"):
            # It logs this even when it keeps a deadline that it already has.
            self.deadlines.setdefault(values[0], round((_time(values[2]) - _time(values[1])).total_seconds()))
        elif phrase.startswith("Cancelling"):
            self.deadlines.pop(values[0], None)
        elif phrase.startswith("Updating"):
            self.taints[values[0]] = set(map(parse_taint, json.loads(values[1]) or ()))
        elif phrase == "Noticed node deletion":
            self.taints.pop(values[0], None)
        else:
            self.noticed.add("/".join(values))


def _time(text: str) -> datetime:
    match = _TIME.match(text)
    if not match:
        raise ClusterError(f"cannot read the time {text!r} in the eviction controller's log")
    return datetime.fromisoformat(f"{match[1]}{match[2] or ''}{match[3]}")

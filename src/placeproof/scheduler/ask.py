"""One question to the scheduler: which nodes would take this pod?"""

from __future__ import annotations

import itertools
import json
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from io import BufferedIOBase
from typing import Any

from placeproof.controlplane import wait
from placeproof.controlplane.api import url, url_of
from placeproof.controlplane.base import Plane
from placeproof.data import Json, dig, mapping, maps
from placeproof.errors import ClusterError
from placeproof.model import podspec
from placeproof.scheduler import profiles
from placeproof.scheduler.loopback import HttpRequest, LoopbackServer, reply

PROBE = "placeproof/probe"
# Given a pod that will really bind and its candidates, it returns the node to favour.
TieBreaker = Callable[[Json, list[str]], str | None]


# The HTTP endpoint that a scheduler calls as its extender.
class Extender(LoopbackServer):
    def __init__(self, verbs: Mapping[str, Callable[[Json], Any]]) -> None:
        self._verbs = verbs
        super().__init__()

    def answer(self, request: HttpRequest, stream: BufferedIOBase) -> bytes:
        verb = self._verbs[request.target.removeprefix("/")]
        return reply(json.dumps(verb(json.loads(request.body))).encode())


@dataclass
class Answer:
    name: str
    nodes: frozenset[str] = frozenset()
    message: str = ""
    error: str = ""
    filtered: bool = False  # the extender was called
    concluded: bool = False  # the scheduler wrote its PodScheduled condition
    heard: threading.Event = field(default_factory=threading.Event)


def scheduling_failure(pod: Json) -> Json | None:
    """Return a pod's PodScheduled condition, if it is false."""
    for condition in maps(pod, "status", "conditions"):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return condition
    return None


def check_answered(pod: Json, answer: Answer, plane: Plane) -> None:
    """Raise a ClusterError if the scheduler failed."""
    if not answer.error:
        return
    # Kubernetes 1.29 fails on a pod whose affinity names a node that is not there. That pod stays Pending.
    absent = re.search(r'nodeinfo not found for node name "(.+?)"', answer.error)
    fields = (own for term in podspec.required_terms(pod) for own in maps(term, "matchFields"))
    if not (absent and any(absent[1] in own.get("values", ()) for own in fields)):
        plane.check()
        raise ClusterError(f"the scheduler failed on the pod {pod['metadata']['name']}: {answer.error}")


def check_known(answers: Iterable[Answer], nodes: Set[str]) -> None:
    """Raise a ClusterError if the scheduler's cache still holds a node that has gone."""
    for eligible in {answer.nodes for answer in answers}:
        if not eligible <= nodes:
            raise ClusterError(
                f"the scheduler sees a node that is not in the cluster: {min(eligible - nodes)}"
            )


def host_size_hint(message: str) -> str:
    """Return advice for a refusal that a real worker's size may have caused."""
    if not re.search("Insufficient (cpu|memory|ephemeral-storage)", message):
        return ""
    return "real kind workers have the host's CPU and memory; to choose their size, use a Cluster"


class Prober:
    def __init__(self, plane: Plane) -> None:
        self._plane = plane
        self._api = plane.api
        self._open: dict[str, Answer] = {}
        self._sets: dict[frozenset[str], frozenset[str]] = {}
        self._names = (f"probe-{secrets.token_hex(3)}-{number}" for number in itertools.count())
        self._naming = threading.Lock()
        self.break_tie: TieBreaker | None = None
        self._extender = Extender(
            {"filter": self._filter, "prioritize": self._prioritize, "bind": self._bind}
        )
        try:
            self.address = plane.expose(self._extender.port) + self._extender.prefix
            self._events = self._api.watch(url("Pod"), PROBE)
        except BaseException:
            self.close()
            raise
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._extender.close()

    def ask(self, pod: Json, profile: str, *, conclude: bool = False) -> Answer:
        """Return the nodes that a profile accepts. With `conclude`, wait for the scheduler's message too."""
        answer = self.attempt(pod, profile, conclude=conclude)
        check_answered(pod, answer, self._plane)
        return answer

    def attempt(self, pod: Json, profile: str, *, conclude: bool = False) -> Answer:
        with self._naming:
            answer = Answer(next(self._names))
        labels = {**mapping(pod, "metadata", "labels"), PROBE: "true"}
        metadata = {**pod["metadata"], "name": answer.name, "labels": labels}
        # No filter looks at the token's volume, and without it each write is a tenth cheaper.
        spec = {**pod["spec"], "schedulerName": profile, "automountServiceAccountToken": False}
        probe = {**pod, "metadata": metadata, "spec": spec}
        self._open[answer.name] = answer
        try:
            self._api.create(probe)
            self._await(answer, conclude)
        finally:
            del self._open[answer.name]
        # A probe left behind is retried on every change, and slows all the others.
        self._api.delete(url_of(probe))
        return answer

    def _await(self, answer: Answer, conclude: bool) -> None:
        seconds = wait.timeout_seconds()
        deadline = time.monotonic() + seconds
        while not (answer.concluded or (answer.filtered and not conclude)):
            if answer.heard.wait(0.1):
                answer.heard.clear()
                continue
            self._plane.check()
            if not self._watcher.is_alive():
                raise ClusterError("the API server stopped reporting on pods")
            if time.monotonic() > deadline:
                raise wait.timed_out("the scheduler to answer", seconds)

    def _watch(self) -> None:
        for event in self._events:
            if event["type"] == "ERROR":
                return
            answer = self._open.get(event["object"]["metadata"]["name"])
            condition = scheduling_failure(event["object"])
            if answer and condition and not answer.concluded:
                # With no eligible node the extender is not called, and this is the only evidence.
                answer.message = condition.get("message", "")
                if not answer.filtered and condition.get("reason") != "Unschedulable":
                    answer.error = f"{condition.get('reason')}: {answer.message}"
                answer.concluded = True
                answer.heard.set()

    def _filter(self, call: Json) -> Json:
        pod = call["Pod"]
        names = call["NodeNames"]
        if dig(pod, "metadata", "labels", PROBE) is None:
            return {"NodeNames": names}
        answer = self._open.get(pod["metadata"]["name"])
        if answer is None or answer.filtered or answer.concluded:
            return {"NodeNames": []}
        nodes = frozenset(names)
        answer.nodes = self._sets.setdefault(nodes, nodes)  # equal sets are kept once
        answer.filtered = True
        answer.heard.set()
        # Keeping no node leaves the probe unbound, so probes run side by side and use no capacity.
        return {"NodeNames": names if pod["spec"]["schedulerName"] == profiles.SCORES else []}

    def _prioritize(self, call: Json) -> list[Json]:
        chosen = self.break_tie(call["Pod"], call["NodeNames"]) if self.break_tie else None
        return [{"Host": chosen, "Score": 1}] if chosen else []

    def _bind(self, call: Json) -> Json:
        return {"Error": "a probe is never bound"}

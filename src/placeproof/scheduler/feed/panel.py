"""Sends each question about one cluster down the quickest path that gives the same answer."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from weakref import WeakKeyDictionary

from placeproof.data import Json
from placeproof.model import versions
from placeproof.model.cluster import Cluster, Node
from placeproof.model.objects import namespace_of
from placeproof.model.scores import Scores
from placeproof.scheduler import profiles
from placeproof.scheduler.ask import Answer
from placeproof.scheduler.feed import objects as completing
from placeproof.scheduler.feed import shortcuts
from placeproof.scheduler.instance import Ref
from placeproof.scheduler.session import Session

Questions = Sequence[tuple[Json, str]]
# With fewer nodes to spare, a second round for the scheduler's messages costs more than classes save.
LEAST_SPARED = 50


class _Parts:
    """What the feed needs of a cluster. Each part is worked out once."""

    def __init__(self) -> None:
        self.classes: dict[str, list[Node]] | None = None
        self.nodes: dict[str, Json] = {}
        self.running: dict[str, Json] | None = None


_PARTS: WeakKeyDictionary[Cluster, _Parts] = WeakKeyDictionary()


class Panel:
    """A `Scheduler` for one cluster with its objects."""

    def __init__(self, session: Session, cluster: Cluster, objects: Mapping[Ref, Json]) -> None:
        self._session = session
        self._cluster = cluster
        self._objects = objects
        self._parts = _PARTS.setdefault(cluster, _Parts())

    @staticmethod
    def suits(session: Session, objects: Iterable[Ref]) -> bool:
        """Return whether the feed can serve a plane and its objects."""
        # A newer scheduler may read kinds that the feed lacks. A DeviceClass can stand behind any resource.
        is_known = versions.minor_of(session.version) in versions.MINORS
        has_devices = any(kind == "DeviceClass" for kind, _, _ in objects)
        return session.plane.backend == "embedded" and is_known and not has_devices

    def ask(self, questions: Questions) -> list[Answer]:
        paths: dict[str, list[int]] = {"classes": [], "fed": [], "plain": []}
        for position, (probe, _) in enumerate(questions):
            paths[self._path_for(probe)].append(position)
        answers: dict[int, Answer] = {}
        try:
            answers |= self._by_class({position: questions[position] for position in paths["classes"]})
            # A message counts nodes, so a pod that fits none is asked about again on them all.
            counting = [
                position
                for position, answer in answers.items()
                if not answer.nodes and questions[position][1] == profiles.FULL
            ]
            answers |= self._fed({position: questions[position] for position in paths["fed"] + counting})
        except completing.Refused:
            paths["plain"] = list(range(len(questions)))
        if paths["plain"]:
            plain = self._plain().ask([questions[position] for position in paths["plain"]])
            answers.update(zip(paths["plain"], plain, strict=True))
        return [answers[position] for position in range(len(questions))]

    def scores(self, pod: Json) -> Scores:
        if not shortcuts.can_be_fed(pod):
            return self._plain().scores(pod)
        self._session.fed.log_scores()
        try:
            self._load(self._cluster.nodes, [pod])
        except completing.Refused:
            return self._plain().scores(pod)
        return self._session.fed.scores(pod)

    def _path_for(self, probe: Json) -> str:
        if not shortcuts.can_be_fed(probe):
            return "plain"
        cluster = self._cluster
        if cluster.running or len(cluster.nodes) - len(self._classes()) < LEAST_SPARED:
            return "fed"
        return "classes" if shortcuts.sees_nodes_alone(probe) else "fed"

    def _classes(self) -> dict[str, list[Node]]:
        if self._parts.classes is None:
            self._parts.classes = shortcuts.classes_of(self._cluster.nodes)
        return self._parts.classes

    def _by_class(self, questions: Mapping[int, tuple[Json, str]]) -> dict[int, Answer]:
        """Ask about one node of each class, and give its answer to the rest."""
        if not questions:
            return {}
        classes = self._classes()

        @cache
        def everyone(firsts: frozenset[str]) -> frozenset[str]:
            return frozenset(node.name for first in firsts for node in classes[first])

        answers = self._fed(questions, [group[0] for group in classes.values()])
        return {
            position: replace(answer, nodes=everyone(answer.nodes)) for position, answer in answers.items()
        }

    def _fed(
        self, questions: Mapping[int, tuple[Json, str]], nodes: Sequence[Node] | None = None
    ) -> dict[int, Answer]:
        if not questions:
            return {}
        self._load(nodes or self._cluster.nodes, [probe for probe, _ in questions.values()])
        return dict(zip(questions, self._session.fed.ask(list(questions.values())), strict=True))

    def _load(self, nodes: Sequence[Node], probes: Iterable[Json]) -> None:
        parts = self._parts
        session = self._session
        parts.nodes |= session.completer.nodes([node for node in nodes if node.name not in parts.nodes])
        if parts.running is None:
            if self._cluster.running:
                session.ensure_account(completing.PLAIN)
            parts.running = session.completer.running(self._cluster.running)
        names = {*map(namespace_of, parts.running.values()), *map(namespace_of, probes)}
        session.fed.load(
            {
                "Namespace": completing.namespaces(names, self._objects),
                "Node": {node.name: parts.nodes[node.name] for node in nodes},
                "Pod": parts.running,
            }
        )

    def _plain(self) -> Session:
        self._session.load(self._cluster, self._objects)
        return self._session

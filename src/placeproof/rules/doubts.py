"""Puts into words the guesses that a rule rests on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from placeproof.errors import counted, listed
from placeproof.model.cluster import Node
from placeproof.model.facts import SizeFact
from placeproof.model.notes import Note, unproven, warning
from placeproof.model.pod import Pod
from placeproof.rules.assumptions import MOST_ASSUMPTIONS, Assumption, Change
from placeproof.rules.judging import Plan


class Doubts:
    """Gathers doubts, so that pods which rest on the same guess share one note."""

    def __init__(self, plan: Plan) -> None:
        self._possible = {entry.node.name: entry for entry in plan.cluster.possible}
        self._pods: dict[Note, dict[str, None]] = {}  # each note's text still lacks its subject
        self._blamed: set[tuple[str, str]] = set()

    def opened(self, pod: Pod, assumption: Assumption, nodes: Sequence[Node]) -> None:
        """Record that under an assumption a pod breaks the rule on these nodes, given as they were read."""
        for node in nodes:
            if entry := self._possible.get(node.name):
                text = f"could break the rule on a new node of {node.pool}, since {entry.why}"
                self._add(pod, node, unproven("possible-node", text, node.at, entry.fix))
        self._blame(pod, assumption, nodes, "could break the rule on")

    def closed(self, pod: Pod, assumption: Assumption, nodes: Sequence[Node]) -> None:
        """Record that under an assumption a pod loses these nodes, and needs them."""
        self._blame(pod, assumption, nodes, "could be kept off")

    def too_many(self, pod: Pod, keys: str, node: Node) -> None:
        text = f"depends on guessed labels ({keys}) with over {MOST_ASSUMPTIONS} combinations of values"
        self._add(pod, node, unproven("guess", text, node.at, "State those labels under the pool's labels."))

    def rests_on_listing(self, pod: Pod, node: Node) -> None:
        text = f"can land on {node.pool} only if its taints and size allow it, and a listing shows neither"
        fix = f"Name the listing under a Cluster's nodes, and give pools.{node.pool} its taints and size."
        self._add(pod, node, warning("listing", text, node.at, fix))

    def rests_on_pod_size(self, pod: Pod) -> None:
        text = "meets the rule only at some sizes, and the size of an operator's pod is a guess"
        fix = (
            "Let a taint or a selector decide, or give a dump of the real pod (kubectl get pod NAME -o yaml)."
        )
        self._pods.setdefault(unproven("guess", text, pod.template.at, fix), {})[pod.id] = None

    def notes(self) -> list[Note]:
        return [
            replace(note, text=f"{_subject(list(pods))} {note.text}") for note, pods in self._pods.items()
        ]

    def _blame(self, pod: Pod, assumption: Assumption, nodes: Sequence[Node], verb: str) -> None:
        guessed = [node for node in nodes if assumption.changes(node)]
        # A preference can be overturned from afar, so there must be a note even if no node is to blame.
        for node in guessed or nodes[:1]:
            changes = assumption.changes(node)
            facts = " and ".join(_missing_fact(node, change) for change in changes) or "of a guess"
            fix = " ".join(dict.fromkeys(change.fact.fix for change in changes))
            self._add(
                pod, node, unproven("guess", f"{verb} the pool {node.pool}, since {facts}", node.at, fix)
            )

    def _add(self, pod: Pod, node: Node, note: Note) -> None:
        """One reason for each pod and pool is enough."""
        if (pod.id, node.pool) not in self._blamed:
            self._blamed.add((pod.id, node.pool))
            self._pods.setdefault(note, {})[pod.id] = None


def _subject(pods: list[str]) -> str:
    return pods[0] if len(pods) == 1 else f"each of {counted(len(pods), 'pod')} ({listed(pods, most=3)})"


def _missing_fact(node: Node, change: Change) -> str:
    if not isinstance(change.fact, SizeFact):
        return f"its label {change.name} is not stated"
    if change.fact.source == "derived":
        return f"its allocatable {change.name} is somewhere from {change.fact.least} to {change.fact.most}"
    return f"its {change.name} is a guess ({node.allocatable.get(change.name, 'none')})"

"""What every check may ask: whether a finding rests on a guess, and what a change would do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from placeproof.commands.audit.model import Trial
from placeproof.data import Json, mapping
from placeproof.discovery import left_out
from placeproof.engine import Engine
from placeproof.errors import InputError, Location
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Node
from placeproof.model.labels import Taint
from placeproof.model.pod import Pod
from placeproof.model.unread import Unread
from placeproof.model.verdict import Verdict
from placeproof.policy.base import validate
from placeproof.policy.rule import Rule
from placeproof.rules import judging
from placeproof.rules.nodes import Nodes
from placeproof.rules.view import View

_MOST_WITNESSES = 3  # one pod that is sure to be affected proves a finding
_MOST_GUESSES = 3
Problem = Callable[[Pod, Verdict], bool]


@dataclass(frozen=True)
class Inquiry:
    engine: Engine
    view: View
    tasks: frozenset[str] = frozenset()  # the ids of the pods that stand for Flyte's tasks
    # By pod id: why it may not really run on this cluster.
    pairing_doubts: dict[str, str] = field(default_factory=dict)
    pool_doubts: Sequence[str] = ()  # why the cluster may have more pools
    pod_doubts: Sequence[str] = ()  # why it may have more pods

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes(self.view.cluster)

    def guesses(self, witness: Json, pods: Sequence[Pod]) -> list[str]:
        """Return the guesses that a finding rests on. `witness` is an assertion that holds if it is true."""
        first: list[str] = []
        sure_first = sorted(pods, key=lambda pod: pod.id in self.pairing_doubts)
        for pod in sure_first[:_MOST_WITNESSES]:
            guesses = self._guesses_for(witness, pod)
            if not guesses:
                return []
            first = first or guesses
        return first[:_MOST_GUESSES]

    def _guesses_for(self, witness: Json, pod: Pod) -> list[str]:
        gaps = [gap for gap in self.view.gaps if gap.workload == pod.workload and _moves_pods(gap.unread)]
        try:
            plan = judging.plan(validate(Rule, witness), self.nodes, [pod], gaps)
            notes = self.engine.check(replace(plan, notes=[]), explained=False).notes
        except InputError as error:
            return [error.problems[0].cause]
        doubts = [note for note in notes if note.severity == "unproven" or note.code == "listing"]
        guesses = [f"{note}. {left_out.step_for(note.text, note.fix)}" for note in doubts]
        if pod.id in self.pairing_doubts:
            guesses.append(self.pairing_doubts[pod.id])
        return guesses

    def try_nodes(
        self, change: Callable[[Node], Node | None], affected: Sequence[Pod], problem: Problem
    ) -> Trial:
        """Ask again with each node changed, or removed if `change` gives None."""
        cluster = self.view.cluster
        changed = {node.name for node in cluster.nodes if change(node) is not node}
        nodes = tuple(filter(None, map(change, cluster.nodes)))
        pods = [pod for pod, verdict in self.view.judged if verdict.nodes & changed]
        pods = [pod for pod in pods if self.view.verdicts[pod.id].scheduled]
        after = self.engine.verdicts(replace(cluster, nodes=nodes), pods)
        return self._compared(pods, after, affected, problem)

    def try_pods(self, change: Callable[[Json], Json], affected: Sequence[Pod], problem: Problem) -> Trial:
        """Ask again about some pods. `change` takes a pod's spec, and returns the keys to replace."""
        changed = []
        for pod in affected:
            spec = mapping(pod.manifest, "spec")
            manifest = {**pod.manifest, "spec": {**spec, **change(spec)}}
            changed.append(replace(pod, template=replace(pod.template, pod=manifest)))
        return self._compared(affected, self.engine.verdicts(self.view.cluster, changed), affected, problem)

    def _compared(
        self, pods: Sequence[Pod], after: Sequence[Verdict], affected: Sequence[Pod], problem: Problem
    ) -> Trial:
        ids = {pod.id for pod in affected}
        remaining = []
        stranded = []
        displaced = []
        for pod, verdict in zip(pods, after, strict=True):
            before = self.view.verdicts[pod.id]
            if before.nodes and not verdict.nodes:
                stranded.append(pod.id)
            elif pod.id in ids:
                remaining += [pod.id] if problem(pod, verdict) else []
            elif before.nodes - verdict.nodes:
                displaced.append(pod.id)
        return Trial(remaining, stranded, displaced)


def _moves_pods(record: Unread) -> bool:
    """Say whether something unread is known to move other pods. The report's opening counts all the rest."""
    return record.content is not None and classify(record.content) in (Role.CHANGES_PODS, Role.MAKES_NODES)


def toleration_of(taint: Taint) -> Json:
    """Return the narrowest toleration of a taint."""
    if taint.value:
        return {"key": taint.key, "value": taint.value, "effect": taint.effect}
    return {"key": taint.key, "operator": "Exists", "effect": taint.effect}


def hard_taints(node: Node) -> list[Taint]:
    return [taint for taint in node.taints if taint.effect != "PreferNoSchedule"]


def lines_of(places: Iterable[Location]) -> list[Location]:
    """Return the distinct places that are in a file."""
    return list(dict.fromkeys(Location(at.file, at.line) for at in places if at.file))

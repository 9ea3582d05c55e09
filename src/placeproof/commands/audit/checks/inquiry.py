"""What every check may ask: whether a finding rests on a guess, and what a change would do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from placeproof.commands.audit.model import FixTrial
from placeproof.data import Json, mapping
from placeproof.discovery import left_out
from placeproof.engine import Engine
from placeproof.engine.reach import Reach
from placeproof.engine.views import View
from placeproof.errors import InputError, Location
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Node
from placeproof.model.codes import Code
from placeproof.model.labels import Taint
from placeproof.model.pod import Pod
from placeproof.model.remarks import Remark
from placeproof.policy.base import validate
from placeproof.policy.rule import Rule
from placeproof.rules import plans
from placeproof.rules.nodes import Nodes

_MOST_WITNESSES = 3  # one pod that is sure to be affected proves a finding
_MOST_GUESSES = 3
Problem = Callable[[Pod, Reach], bool]


@dataclass(frozen=True)
class Inquiry:
    engine: Engine
    view: View
    tasks: frozenset[str] = frozenset()  # the ids of the pods that stand for Flyte's tasks
    # By pod id: why it may not really run on this cluster.
    pairing_doubts: dict[str, str] = field(default_factory=dict)
    pool_doubts: Sequence[str] = ()  # why the cluster may have more pools
    pod_doubts: Sequence[str] = ()  # why it may have more pods

    @property
    def nodes(self) -> Nodes:
        return self.view.nodes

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
        try:
            plan = plans.plan(validate(Rule, witness), self.nodes, [pod])
            plan = replace(plan, remarks=list(filter(_is_of_cluster, plan.remarks)))
            doubts = self.engine.check(plan, explained=False, strict=False).unproven
        except InputError as error:
            return [error.problems[0].cause]
        guesses = [f"{doubt}. {left_out.step_for(doubt)}" for doubt in doubts]
        if pod.id in self.pairing_doubts:
            guesses.append(self.pairing_doubts[pod.id])
        return guesses

    def try_nodes(
        self, change: Callable[[Node], Node | None], affected: Sequence[Pod], problem: Problem
    ) -> FixTrial:
        """Ask again with each node changed, or removed if `change` gives None."""
        cluster = self.view.cluster
        changed = {node.name for node in cluster.nodes if change(node) is not node}
        nodes = tuple(filter(None, map(change, cluster.nodes)))
        pods = [pod for pod, reach in self.view.judged if reach.likely & changed]
        pods = [pod for pod in pods if self.view.reaches[pod.id].is_scheduled]
        after = self.engine.reaches(replace(cluster, nodes=nodes), pods)
        return self._compared(pods, after, affected, problem)

    def try_pods(self, change: Callable[[Json], Json], affected: Sequence[Pod], problem: Problem) -> FixTrial:
        """Ask again about some pods. `change` takes a pod's spec, and returns the keys to replace."""
        changed = [pod.with_spec(change(mapping(pod.manifest, "spec"))) for pod in affected]
        return self._compared(affected, self.engine.reaches(self.view.cluster, changed), affected, problem)

    def _compared(
        self, pods: Sequence[Pod], after: Sequence[Reach], affected: Sequence[Pod], problem: Problem
    ) -> FixTrial:
        ids = {pod.id for pod in affected}
        remaining = []
        stranded = []
        displaced = []
        for pod, reach in zip(pods, after, strict=True):
            before = self.view.reaches[pod.id]
            if before.likely and not reach.likely:
                stranded.append(pod.id)
            elif pod.id in ids:
                remaining += [pod.id] if problem(pod, reach) else []
            elif before.likely - reach.likely:
                displaced.append(pod.id)
        return FixTrial(remaining, stranded, displaced)


def _is_of_cluster(remark: Remark) -> bool:
    """Say whether a remark is known to bear on other pods. The report's opening counts all the rest."""
    content = remark.left_out.content if remark.left_out else None
    if not remark.scope:
        return remark.code is not Code.NAMESAKE_POOL
    return content is not None and classify(content) in (Role.CHANGES_PODS, Role.MAKES_NODES)


def toleration_of(taint: Taint) -> Json:
    """Return the narrowest toleration of a taint."""
    if taint.value:
        return {"key": taint.key, "value": taint.value, "effect": taint.effect}
    return {"key": taint.key, "operator": "Exists", "effect": taint.effect}


def lines_of(places: Iterable[Location]) -> list[Location]:
    """Return the distinct places that are in a file."""
    return list(dict.fromkeys(Location(at.file, at.line) for at in places if at.file))

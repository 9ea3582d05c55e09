"""What every check may ask: whether a finding rests on a guess, and what a change would do."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from placeproof.commands.audit.model import FixTrial
from placeproof.data import Json, fingerprint, leaves, mapping
from placeproof.discovery import left_out
from placeproof.discovery.finding import FoundCluster
from placeproof.engine import Engine
from placeproof.engine.reach import Reach
from placeproof.engine.views import View
from placeproof.errors import InputError, Location, shown
from placeproof.files import files, unread
from placeproof.model.classify import Role, classify
from placeproof.model.cluster import Node
from placeproof.model.codes import Code
from placeproof.model.labels import Taint
from placeproof.model.objects import is_dumped
from placeproof.model.pod import Pod
from placeproof.model.remarks import Doubt, Effect, Remark, doubts_in
from placeproof.model.unread import sets_defaults
from placeproof.policy.base import validate
from placeproof.policy.rule import Rule
from placeproof.pools import autoscaler
from placeproof.rules import plans
from placeproof.rules.assertions import Broken, Holds, Undecided
from placeproof.rules.nodes import Nodes
from placeproof.rules.outlooks import with_subjects

_MOST_WITNESSES = 3  # one pod that is sure to be affected proves a finding
_MOST_GUESSES = 3
# Karpenter's own chart makes no pool.
_CHART_OF_POOLS = re.compile(
    r"pool|node-?(class|group)|compute-?class|machine|karpenter(?!(-crds?)?\W*$)", re.IGNORECASE
)
_OWN_PODS = re.compile("CriticalAddonsOnly|gke-managed-components|control-plane")
Problem = Callable[[Pod, Reach], bool]


def is_for_own_pods(taint: Taint) -> bool:
    """Say whether a taint keeps a node for the cluster's own pods, such as DNS."""
    return bool(_OWN_PODS.search(taint.key))


@dataclass(frozen=True)
class Inquiry:
    engine: Engine
    view: View
    found: FoundCluster
    set_aside: Sequence[Doubt]  # about the pods that got no verdict

    @property
    def nodes(self) -> Nodes:
        return self.view.nodes

    @cached_property
    def pool_doubts(self) -> list[str]:
        """Why the cluster may have more pools."""
        unread = [_said(doubt) for doubt in doubts_in(self.view.cluster.remarks) if _may_add_nodes(doubt)]
        is_scaled = any(
            "cluster-autoscaler" in pod.template.name for pod in self.view.pods if pod.template.running
        )
        if is_scaled and not any(map(autoscaler.groups_in, self.view.cluster.others)):
            unread.append("the dump lacks the autoscaler's status, which would show a group that is at zero")
        partial = "the repository describes only pools that are added to a cluster, which has others too"
        return [*unread, partial] if self.found.is_partial else unread

    @cached_property
    def pod_doubts(self) -> list[str]:
        """Why it may have more pods."""
        doubts = doubts_in([*self.view.cluster.remarks, *self.set_aside])
        reasons = [_said(doubt) for doubt in doubts if Effect.ADD_PODS in doubt.could]
        if any(pod.source in ("flyte", "polyaxon") for pod in self.view.pods):
            reasons.append("a platform's users start pods that the repository does not hold")
        if all(pod.template.running or is_dumped(pod.template.source or {}) for pod in self.view.pods):
            reasons.append("a dump shows only today's pods, and perhaps not every namespace")
        return reasons

    @cached_property
    def _unread_texts(self) -> dict[str, str]:
        doubts = doubts_in(self.view.cluster.remarks)
        names = {own.at.file for own in doubts if own.code in (Code.UNREAD_FILE, Code.UNREAD_OBJECT)}
        return {name: unread.text_of(Path(name)) for name in sorted(names)}

    @cached_property
    def charts_of_hubs(self) -> dict[str, str]:
        """The values of the repository's own charts that configure a hub, each with its workload."""
        pods = (pod for own in self.found.contributions for pod in own.pods if pod.source == "jupyterhub")
        by_file = {pod.template.at.file: pod.workload for pod in pods}
        own_values = (file for file in by_file if Path(file).name == "values.yaml")
        return {
            file: by_file[file] for file in own_values if files.is_file(Path(file).with_name("Chart.yaml"))
        }

    def _other_values(self, pod: Pod) -> list[str]:
        """Return what names a pod's chart and is not read, such as a script. It may give other values."""
        folders = Path(pod.template.at.file).parents if pod.source == "helm" else ()
        for chart in (folder for folder in folders if files.is_file(folder / "Chart.yaml")):
            named = re.compile(rf"/{re.escape(chart.name)}(?![\w.-])")
            for name, text in self._unread_texts.items():
                if named.search(text):
                    return [f"{shown(name)} may deploy the chart {chart.name} with other values"]
        return []

    def guesses(self, pods: Sequence[Pod], of_pod: Callable[[Pod], list[str]]) -> list[str]:
        """Return why a finding is only possible. One pod that is sure to be affected makes it certain."""
        first: list[str] = []
        for pod in sorted(pods, key=lambda pod: bool(self.may_be_elsewhere(pod)))[:_MOST_WITNESSES]:
            guesses = self.may_be_elsewhere(pod) or of_pod(pod)
            if not guesses:
                return []
            first = first or guesses
        return first[:_MOST_GUESSES]

    def may_be_elsewhere(self, pod: Pod) -> list[str]:
        if pod.other_clusters:
            return [f"{pod.workload} may not run on this cluster. Say where it does with --cluster."]
        # An operator, such as Ray's, may scale its own pods up from none.
        if pod.template.owner and not (pod.template.replicas or pod.template.most_replicas):
            return [f"{pod.id} has no replicas, and nothing that was read scales it up"]
        # The samples of a platform have workloads below their entry's name.
        for name in (pod.workload, *([pod.workload.rpartition("/")[0]] if pod.source == "flyte" else ())):
            if name in self.found.maybe_unused:
                return [f"{name} may never be deployed, since {self.found.maybe_unused[name]}"]
        return []

    def unless(self, assertion: Json, wanted: type[Holds | Broken], pod: Pod) -> list[str]:
        """Return what stands in the way of being sure that a rule has the `wanted` result for a pod."""
        try:
            plan = plans.plan(validate(Rule, assertion), self.nodes, [pod])
            [result] = self.engine.results(plan, [pod], strict=False)
        except InputError as error:
            return [error.problems[0].cause]
        if isinstance(result, Undecided):
            return [_said(reason) for reason in with_subjects((pod, own) for own in result.reasons)]
        return self.could_change(pod) if isinstance(result, wanted) else [f"{pod.id} may not be affected"]

    def could_change(self, pod: Pod) -> list[str]:
        """Return what was not read or run, and is known to change pods such as this one."""
        reach = self.view.reaches[pod.id]
        own = doubts_in([*pod.notes, *reach.notes])
        doubts = (doubt for doubt in reach.doubts if doubt in own or _changes_pods(doubt))
        return [_said(doubt) for doubt in doubts if Effect.LET_ON in doubt.could] or self._other_values(pod)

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


def _said(remark: Remark) -> str:
    return f"{remark}. {left_out.step_for(remark)}"


def _content(doubt: Doubt) -> Json:
    return (doubt.left_out and doubt.left_out.content) or {}


def _role(doubt: Doubt) -> Role | None:
    return classify(_content(doubt)) if _content(doubt) else None


def _changes_pods(doubt: Doubt) -> bool:
    """A doubt that could do anything only says that nothing is known of its effect."""
    if _role(doubt) is Role.APPLIED:
        return sets_defaults(_content(doubt))
    return _role(doubt) is Role.CHANGES_PODS or doubt.could is not Effect.ANY


def _may_add_nodes(doubt: Doubt) -> bool:
    """Of a workload's objects and files that could do anything, only those that show some sign count."""
    if doubt.could is not Effect.ANY or not doubt.scope or _role(doubt) is Role.MAKES_NODES:
        return Effect.ADD_NODES in doubt.could
    named = ((key, parent) for _, parent, key in leaves(_content(doubt)))
    charts = [
        str(parent[key]) for key, parent in named if key == "chart" or (key == "path" and "helm" in parent)
    ]
    if _role(doubt) is Role.EXPANDS and not charts:  # it deploys a folder that is not at hand
        return True
    # The file of one of Terraform's releases holds other resources too.
    is_release = _content(doubt).get("kind") == "helm_release" and bool(charts)
    text = fingerprint(_content(doubt)) if is_release else unread.text_of(Path(doubt.at.file))
    charts += re.findall(r"(?m)^[ -]*chart: *(.*)", text) if not _role(doubt) else ()
    return bool(unread.makes_pools(text)) or any(map(_CHART_OF_POOLS.search, charts))


def toleration_of(taint: Taint) -> Json:
    """Return the narrowest toleration of a taint."""
    if taint.value:
        return {"key": taint.key, "value": taint.value, "effect": taint.effect}
    return {"key": taint.key, "operator": "Exists", "effect": taint.effect}


def lines_of(places: Iterable[Location]) -> list[Location]:
    """Return the distinct places that are in a file."""
    return list(dict.fromkeys(Location(at.file, at.line) for at in places if at.file))

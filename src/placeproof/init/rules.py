"""Rules that hold today. Where one that most teams want does not, it is kept as an xfail."""

from __future__ import annotations

import glob
from collections.abc import Callable, Iterator, Sequence
from itertools import product

from placeproof.data import Json, maps
from placeproof.judge import pods as selecting
from placeproof.judge import rules
from placeproof.judge.nodes import Nodes
from placeproof.model import podspec as said
from placeproof.model.finding import Finding
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Pod
from placeproof.model.requests import requested
from placeproof.model.verdict import Verdict
from placeproof.read.formats.base import validate
from placeproof.read.formats.rule import Pods, Rule

OWN = "app"  # the workload that holds the user's manifests
_GUARDS = (["taint", "affinity"], ["taint"], ["affinity"])


class Writer:
    def __init__(
        self, nodes: Nodes, pods: Sequence[Pod], judged: rules.Judged, check: Callable[[rules.Plan], Finding]
    ) -> None:
        self._nodes, self._pods, self._judged, self._check = nodes, pods, judged, check
        self._placed = [(pod, verdict) for pod, verdict in judged if verdict.nodes]

    def rules(self) -> Iterator[Json]:
        yield from self._wanted()
        for pod, verdict in self._judged:
            head = {"pods": self._selector(pod)}
            if not verdict.nodes:
                why = verdict.message or verdict.outcome
                yield {"name": f"{pod.id} can land somewhere", **head, "can": "all", "xfail": why}
            elif pod.workload == OWN or not self._sets():
                yield {"name": f"{pod.id} lands where it does today", **head, **self._today(pod, verdict)}

    def _sets(self) -> dict[str, frozenset[str]]:
        """The built-in sets that tell this cluster's nodes apart."""
        found = {name: self._nodes.maybe(name) for name in ("spot", "gpu", "onDemand")}
        return {name: members for name, members in found.items() if members and members != self._nodes.all}

    def _wanted(self) -> Iterator[Json]:
        sets = self._sets()
        # A DaemonSet is meant to be everywhere.
        placed = [(pod, verdict) for pod, verdict in self._placed if pod.template.kind != "DaemonSet"]
        everyone = [pod for pod, _ in placed]
        if spot := sets.get("spot"):
            steady = [
                pod for pod, verdict in placed if pod.workload != OWN or not _asks_for(spot, pod, verdict)
            ]
            tasks = {"not": {"role": "submitter"}} if any(_submits(pod) for pod in self._pods) else {}
            never, only = {"never": "spot"}, {"only": "spot"}
            yield from self._split(
                "non-interruptible pods never land on spot", {"interruptible": False, **tasks}, never, steady
            )
            yield from self._split(
                "the Ray submitter never lands on spot", {"role": "submitter"}, never, steady
            )
            yield from self._split(
                "interruptible pods use only spot", {"interruptible": True, **tasks}, only, everyone
            )
        if gpu := sets.get("gpu"):
            nodes = self._nodes.cluster.by_name
            offered = {name for node in gpu for name in nodes[node].allocatable if "/" in name}
            asked = {name for pod in everyone for name in requested(pod.manifest)} & offered
            users = {"requests": sorted(asked) if len(asked) > 1 else min(asked, default="nvidia.com/gpu")}
            yield from self._split("GPU pods go only to GPU nodes", users, {"only": "gpu"}, everyone)
            yield from self._split(
                "pods with no GPU stay off GPU nodes", {"not": users}, {"never": "gpu"}, everyone
            )

    def _split(self, name: str, selector: Json, claim: Json, among: Sequence[Pod]) -> Iterator[Json]:
        """The claim for the pods that meet it, and an xfail for those that do not."""
        parsed, ids = validate(Pods, selector), {pod.id for pod in among}
        picked = [pod for pod in self._pods if selecting.matches(parsed, pod, pod.manifest)]

        def of(kept: set[str]) -> Json:
            others = [self._selector(pod) for pod in picked if pod.id not in kept]
            if len(kept) == 1 and others:
                return {"pods": self._selector(next(pod for pod in picked if pod.id in kept)), **claim}
            unwanted = [*([selector["not"]] if "not" in selector else []), *others]
            return {"pods": selector | ({"not": unwanted} if others else {}), **claim}

        if not (ids := ids & {pod.id for pod in picked}):
            return
        failures = self._finding(of(ids)).failures
        failed = {pod_id for failure in failures for pod_id in failure.pods}
        if held := ids - failed:
            guarded = ({**of(held), "blockedBy": checks} for checks in _GUARDS)
            yield {
                "name": name,
                **next((each for each in guarded if not self._finding(each).failures), of(held)),
            }
        if failed:
            why = "; ".join(
                [failures[0].problem.partition(", against")[0], *failures[0].reasons[:1]]
            ).partition(", from ")[0]
            yield {"name": f"{name} (the rest)" if held else name, **of(failed), "xfail": f"today it {why}"}

    def _finding(self, written: Json) -> Finding:
        return self._check(rules.plan(validate(Rule, written), self._nodes, self._pods))

    def _today(self, pod: Pod, verdict: Verdict) -> Json:
        cluster = self._nodes.cluster
        reached = frozenset(node.name for pool in verdict.pools for node in cluster.pools[pool])
        key = "covers" if pod.template.kind == "DaemonSet" and reached == verdict.nodes else "only"
        if reached == self._nodes.all:
            return {"covers" if verdict.nodes == reached else "can": "all"}
        named = [name for name, members in self._sets().items() if members == reached]
        return {key: named[0] if named else [{"pool": pool} for pool in verdict.pools]}

    def _selector(self, pod: Pod) -> Json:
        """The fewest keys that pick just this pod."""
        template = pod.template
        head = {"name": glob.escape(template.name)} if pod.workload == OWN else {"workload": pod.workload}
        more = {
            "workload": pod.workload,
            "variant": next(iter(pod.variant), None),
            "role": template.role,
            "kind": template.kind,
            "namespace": namespace_of(pod.manifest),
        }
        options: list[tuple[Json, Json]] = [({}, {key: value}) for key, value in more.items() if value]
        ways = sorted(
            ({k: v for part in (head, *way) for k, v in part.items()} for way in product(*options)), key=len
        )

        def exact(way: Json) -> bool:
            parsed = validate(Pods, way)
            return all(other is pod or not selecting.matches(parsed, other) for other in self._pods)

        return next(filter(exact, ways), ways[-1])


def _submits(pod: Pod) -> bool:
    return pod.template.role == "submitter"


def _asks_for(spot: frozenset[str], pod: Pod, verdict: Verdict) -> bool:
    """Whether a manifest means to reach spot: it runs nowhere else, or names a taint only spot has."""
    theirs, others = (
        {taint for node in verdict.cluster.nodes if (node.name in spot) == side for taint in node.taints}
        for side in (True, False)
    )
    named = (each for each in maps(pod.manifest, "spec", "tolerations") if each.get("key"))
    return verdict.nodes <= spot or any(
        said.tolerates(each, taint) for each in named for taint in theirs - others
    )

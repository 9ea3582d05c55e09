"""Runs one test. It is the only code that holds both the raw verdicts and the guesses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

from placeproof.admission.selection import Selection, select
from placeproof.engine import counterexamples
from placeproof.engine.guesses import Guesses, Turner
from placeproof.engine.reach import Reach
from placeproof.engine.suite import Case
from placeproof.engine.verdicts import Verdicts
from placeproof.errors import InputError, PlaceproofError, shown, unless_errors
from placeproof.model import coverage
from placeproof.model.cluster import Cluster
from placeproof.model.codes import Code
from placeproof.model.demands import terms_of_sets
from placeproof.model.finding import Finding
from placeproof.model.nodesets import NodeSet
from placeproof.model.pod import Pod
from placeproof.model.remarks import Doubt
from placeproof.model.verdict import Checks
from placeproof.policy.scenario import Scenario
from placeproof.pools import building
from placeproof.rules import judging, plans
from placeproof.rules import pods as selecting
from placeproof.rules.assertions import Broken, Result, Undecided, result_of
from placeproof.rules.judging import Judged
from placeproof.rules.nodes import Nodes
from placeproof.rules.outlooks import Outlooks
from placeproof.rules.plans import Plan
from placeproof.scheduler.session import Lease


class Runner:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._verdicts = Verdicts(lease)
        self._guesses = cache(Guesses)
        self._prepared: dict[Cluster, Nodes] = {}  # for the clusters of cases

    def prepare(self, cluster: Cluster, pods: Sequence[Pod], node_sets: Iterable[NodeSet]) -> Cluster:
        demands = self._verdicts.demands(cluster, pods)
        return building.add_provisionable_nodes(cluster, demands, terms_of_sets(node_sets))

    def reaches(
        self, cluster: Cluster, pods: Sequence[Pod], checks: Checks, scores: bool
    ) -> list[Reach | InputError]:
        assert cluster.can_be_asked, "pass the cluster through Engine.prepare first"
        turner = Turner(self._verdicts, self._guesses(cluster), checks=False, scores=False)
        verdicts = self._verdicts.of(cluster, pods, checks=checks, scores=scores)
        return [
            verdict if isinstance(verdict, InputError) else Reach(turner.outlooks(pod, verdict))
            for pod, verdict in zip(pods, verdicts, strict=True)
        ]

    def results(self, plan: Plan, pods: Sequence[Pod], strict: bool) -> list[Result | None]:
        selected = self._selected(plan, pods)
        results = {id(own.pod): result_of(plan, own, strict=strict) for own in selected.outlooks}
        results |= {id(pod): Undecided(doubts) for pod, doubts in selected.unjudged}
        return [results.get(id(pod)) for pod in pods]

    def check(self, plan: Plan, explained: bool, strict: bool) -> Finding:
        selected = self._selected(plan, plan.candidates)
        selection = selected.selection
        if not (selection.pods or selection.doubts or plan.may_have_unread_pods):
            raise selecting.no_match(plan.candidates, plan.rule.at("pods"))
        unjudged = (doubt for _, doubts in selected.unjudged for doubt in doubts)
        plan = plan.with_selection(selection.pods, selection.admitted, [*unjudged, *selection.doubts])
        plan = plan.for_reach(lambda: frozenset().union(*(own.possibly() for own in selected.outlooks)))
        judged = [
            Judged(own.pod, own.as_read, result_of(plan, own, strict=strict)) for own in selected.outlooks
        ]
        explained = explained and not plan.rule.xfail
        if explained:
            self._add_obstacles(plan, selected.outlooks, judged, strict)
        finding = judging.finding_of(plan, judged, strict=strict)
        if explained and finding.status == "failed":
            return counterexamples.explained(self._verdicts, plan, judged, finding)
        return finding

    def _selected(self, plan: Plan, pods: Sequence[Pod]) -> _Selected:
        """Return the pods that a rule selects, as they are after admission."""
        selector = plan.rule.pods
        cluster = plan.cluster
        selected = _Selected(select(selector, pods, cluster, partial(self._verdicts.admitted, cluster)))
        chosen = selected.selection.pods
        checks = plan.needs_checks
        verdicts = self._verdicts.of(
            cluster, chosen, checks=checks, scores=plan.needs_scores, selector=selector
        )
        requirements = plan.nodes.requirements(plan.rule.node_sets)
        turner = Turner(
            self._verdicts, self._guesses(cluster), checks, plan.needs_scores, requirements, selector
        )
        for pod, verdict in zip(chosen, verdicts, strict=True):
            if isinstance(verdict, InputError):
                doubts = [Doubt(Code.NOT_JUDGED, cause, at, fix) for at, cause, fix in verdict.problems]
                selected.unjudged.append((pod, doubts))
            else:
                selected.outlooks.append(turner.outlooks(pod, verdict))
        return selected

    def _add_obstacles(
        self, plan: Plan, outlooks: Sequence[Outlooks], judged: list[Judged], strict: bool
    ) -> None:
        """Judge again each pod that fails and may be kept off nodes, this time with each check's verdict."""
        wants_more = bool(plan.can or plan.rule.covers)
        failing = [
            position
            for position, one in enumerate(judged)
            if isinstance(one.result, Broken) and (wants_more or not one.verdict.nodes)
        ]
        pods = [judged[position].pod for position in failing]
        detailed = unless_errors(
            self._verdicts.of(
                plan.cluster, pods, checks=True, scores=plan.needs_scores, selector=plan.rule.pods
            )
        )
        for position, verdict in zip(failing, detailed, strict=True):
            own = replace(outlooks[position], as_read=verdict)
            judged[position] = Judged(own.pod, verdict, result_of(plan, own, strict=strict))

    def ready(self, case: Case) -> Case:
        world = case.world
        if world.cluster.can_be_asked:
            return case
        if world.cluster not in self._prepared:
            self._prepared[world.cluster] = Nodes(
                self.prepare(world.cluster, world.pods, world.all_node_sets), world.node_sets
            )
        nodes = self._prepared[world.cluster]
        plan = case.plan and plans.plan(case.plan.rule, nodes.on(nodes.cluster.at_rest), world.pods)
        return replace(case, world=replace(world, cluster=nodes.cluster), plan=plan)

    def run(self, case: Case, strict: bool) -> Finding:
        try:
            case = self.ready(case)
            finding = self.check(case.plan, True, strict) if case.plan else self._play(case, strict)
        except PlaceproofError as error:
            at = case.test.at()
            finding = Finding(
                kind="rule" if case.plan else "scenario",
                name=case.test.title,
                file=shown(at.file),
                line=at.line,
                cluster=case.world.cluster.name,
                status="error",
                exit_code=error.exit_code,
                detail=str(error),
            )
        cluster = case.world.cluster
        pools = coverage.pool_keys(cluster) if finding.pods else []
        return replace(finding, pools=pools, not_judged=coverage.left_out(cluster))

    def _play(self, case: Case, strict: bool) -> Finding:
        from placeproof.engine import scenarios  # it needs much that rules do not

        assert isinstance(case.test, Scenario)
        return scenarios.play(self._lease, self._verdicts, case.test, case.world, strict=strict)


@dataclass
class _Selected:
    selection: Selection
    outlooks: list[Outlooks] = field(default_factory=list)
    unjudged: list[tuple[Pod, list[Doubt]]] = field(default_factory=list)

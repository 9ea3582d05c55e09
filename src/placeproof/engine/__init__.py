"""The one engine under the pytest plugin and the command line."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from placeproof.errors import PlaceproofError, shown
from placeproof.model.finding import Finding
from placeproof.options import Options

if TYPE_CHECKING:
    from placeproof.engine.sessions import Sessions
    from placeproof.engine.suite import Case
    from placeproof.engine.verdicts import Verdicts
    from placeproof.judge import rules
    from placeproof.model.cluster import Cluster
    from placeproof.model.pod import Pod
    from placeproof.model.verdict import Checks, Verdict


class Engine:
    """It starts no cluster, and imports none of that code, until there is a question."""

    def __init__(self, options: Options) -> None:
        self.options = options

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "sessions" in vars(self):
            self.sessions.close()

    @cached_property
    def sessions(self) -> Sessions:
        from placeproof.engine.sessions import Sessions

        return Sessions(self.options)

    @cached_property
    def _verdicts(self) -> Verdicts:
        from placeproof.engine.verdicts import Verdicts

        return Verdicts(self.sessions.lease)

    @property
    def ran_on(self) -> dict[str, str]:
        """The `backend` and `kubernetes` of reports. They are empty until a cluster has started."""
        used = self.sessions.used if "sessions" in vars(self) else {}
        backends, versions = ({each[part]: None for each in used} for part in (0, 1))
        return {"backend": ", ".join(backends), "kubernetes": ", ".join(versions)}

    def verdicts(
        self, cluster: Cluster, pods: Sequence[Pod], *, checks: Checks = False, scores: bool = False
    ) -> list[Verdict]:
        """One for each pod, on the cluster as given: pass `cluster.at_rest` for what rules see."""
        return self._verdicts.of(cluster, pods, checks=checks, scores=scores)

    def run(self, case: Case) -> Finding:
        """An error is a Finding too."""
        try:
            if case.plan:
                return self.check(case.plan)
            from placeproof.read.formats.scenario import Scenario
            from placeproof.scenario.play import play

            assert isinstance(case.test, Scenario)
            return play(self.sessions.lease, case.test, case.cluster, case.policy.node_sets, case.pods)
        except PlaceproofError as error:
            at = case.test.at()
            return Finding(
                kind="rule" if case.plan else "scenario",
                name=case.test.title,
                file=shown(at.file),
                line=at.line,
                cluster=case.cluster.name,
                status="error",
                exit_code=error.exit_code,
                detail=str(error),
            )

    def check(self, plan: rules.Plan, *, explained: bool = True) -> Finding:
        """With `explained`, a pod that is kept off nodes gets each check's verdict, to say why."""
        from placeproof.judge import rules

        def judged(pods: Sequence[Pod], *, checks: Checks = False, scores: bool = False) -> rules.Judged:
            return list(
                zip(pods, self.verdicts(plan.cluster, pods, checks=checks, scores=scores), strict=True)
            )

        pods = [pod for pod, _ in plan.selected(judged(plan.candidates))]
        finding = rules.judge(plan, found := judged(pods, checks=plan.needs_checks, scores=plan.needs_scores))
        if finding.status != "failed" or plan.rule.xfail or not explained:
            return finding
        failed = {pod_id for failure in finding.failures for pod_id in failure.pods}
        refused = [pod for pod, verdict in found if pod.id in failed and plan.wants_more(verdict)]
        more = {pod.id: verdict.checks for pod, verdict in judged(refused, checks=True)}
        return rules.judge(
            plan, [(pod, replace(verdict, checks=more.get(pod.id, verdict.checks))) for pod, verdict in found]
        )

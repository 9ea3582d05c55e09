"""Runs one test, and says whether its result is proven."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from placeproof.engine import Engine, counterexamples, guesses, inputs
from placeproof.engine.suite import Case
from placeproof.errors import PlaceproofError, shown
from placeproof.model import coverage
from placeproof.model.choices import written
from placeproof.model.finding import Finding
from placeproof.model.pod import Pod
from placeproof.model.verdict import Checks
from placeproof.policy.scenario import Scenario
from placeproof.rules import judging, proof


def run(engine: Engine, case: Case) -> Finding:
    try:
        case = engine.ready(case)
        finding = check(engine, case.plan) if case.plan else _play(engine, case)
    except PlaceproofError as error:
        finding = _error(case, error)
    pools = coverage.pool_keys(case.cluster) if finding.pods else []
    return replace(finding, pools=pools, not_judged=coverage.left_out(case.cluster, case.gaps))


def check(engine: Engine, plan: judging.Plan, *, explained: bool = True) -> Finding:
    pods = [pod for pod, _ in plan.selected(_judged(engine, plan, plan.candidates))]
    judged = _judged(engine, plan, pods, checks=plan.needs_checks, scores=plan.needs_scores)
    finding = judging.judge(plan, judged)
    xfail = bool(plan.rule.xfail)
    doubts = []
    if finding.status == "failed" and not xfail:
        excuses = guesses.excuses(plan, judged)
        if excuses:  # it fails only because of a value that is not known
            return proof.settled(replace(finding, status="passed"), excuses, strict=engine.options.strict)
        if explained:
            finding = _with_reasons(engine, plan, judged, finding)
            finding = counterexamples.explained(engine, plan, judged, finding)
    elif finding.status != "xfailed":
        doubts = guesses.doubts(engine, plan, judging.meeting(plan, judged))
    return proof.settled(finding, doubts, strict=engine.options.strict, xfail=xfail)


def _judged(
    engine: Engine, plan: judging.Plan, pods: Sequence[Pod], *, checks: Checks = False, scores: bool = False
) -> judging.Judged:
    return list(zip(pods, engine.verdicts(plan.cluster, pods, checks=checks, scores=scores), strict=True))


def _with_reasons(engine: Engine, plan: judging.Plan, judged: judging.Judged, finding: Finding) -> Finding:
    """Judge a failed rule again, with each check's verdict on the pods that are kept off nodes."""
    failed = {pod_id for failure in finding.failures for pod_id in failure.pods}
    refused = [pod for pod, verdict in judged if pod.id in failed and plan.wants_more(verdict)]
    checks = {pod.id: verdict.checks for pod, verdict in _judged(engine, plan, refused, checks=True)}
    detailed = [(pod, replace(verdict, checks=checks.get(pod.id, verdict.checks))) for pod, verdict in judged]
    return judging.judge(plan, detailed)


def _play(engine: Engine, case: Case) -> Finding:
    from placeproof.scenario.play import play

    assert isinstance(case.test, Scenario)
    policy = case.policy
    setting = replace(
        inputs.setting_for(case.cluster, engine.options), policy=policy.file, ignore=policy.ignore
    )
    pods = written(case.pods)
    finding = play(engine.sessions.lease, case.test, case.cluster, policy.node_sets, pods, setting)
    # Any pod or node of the policy could take the room that a scenario counts on.
    return proof.settled(finding, coverage.left_out(case.cluster, case.gaps), strict=engine.options.strict)


def _error(case: Case, error: PlaceproofError) -> Finding:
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

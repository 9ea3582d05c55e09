"""Makes the simplest pod that breaks a rule ready to use: what each choice does, and a workload to paste."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from placeproof.data import Json
from placeproof.engine.verdicts import Verdicts
from placeproof.errors import listed, unless_errors
from placeproof.model import podspec
from placeproof.model.choices import Choice
from placeproof.model.finding import Failure, Finding
from placeproof.model.pod import Pod
from placeproof.model.requests import requested
from placeproof.model.verdict import Verdict
from placeproof.rules import pods as selecting
from placeproof.rules.judging import Judged
from placeproof.rules.plans import Plan

_MOST_EXPLAINED = 10  # as many as a terminal shows
_ON_EVERY_POD = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")  # admission adds these


def explained(verdicts: Verdicts, plan: Plan, judged: Sequence[Judged], finding: Finding) -> Finding:
    """Add to each failure in a range what its choices do, and the workload that makes its pod."""
    ranged = {pod.id: (pod, verdict) for pod, verdict, _ in judged if pod.range}
    failures = list(finding.failures)
    for index, failure in enumerate(failures[:_MOST_EXPLAINED]):
        if failure.pods[0] in ranged:
            failures[index] = _explained(verdicts, plan, *ranged[failure.pods[0]], failure)
    return replace(finding, failures=failures)


def _explained(verdicts: Verdicts, plan: Plan, pod: Pod, verdict: Verdict, failure: Failure) -> Failure:
    assert pod.range is not None
    effects = [f"'{choice}' {_effect(verdicts, plan, pod, verdict, choice)}" for choice in pod.choices]
    if not effects:
        return replace(
            failure, reasons=[*failure.reasons, "it takes no choice: this is the workload as it is written"]
        )
    return replace(failure, reasons=[*effects, *failure.reasons], workload=pod.range.as_workload(pod))


def _effect(verdicts: Verdicts, plan: Plan, pod: Pod, verdict: Verdict, choice: Choice) -> str:
    """Say what one choice does, by asking about the pod that has all the others."""
    assert pod.range is not None
    others = tuple(other for other in pod.choices if other is not choice)
    simpler = pod.range.by_combination.get(others, {}).get(pod.written_id)
    if simpler is None:
        return "makes this pod"
    [before] = unless_errors(verdicts.of(plan.cluster, [simpler]))
    parts = list(_changes(before.admitted or simpler.manifest, verdict.admitted or pod.manifest))
    if not selecting.picks(plan.selector, simpler, before.admitted or simpler.manifest):
        parts.append("brings the pod under the rule")
    elif before.outcome == "rejected" and verdict.outcome != "rejected":
        parts.append("gets the pod past admission")
    elif verdict.nodes - before.nodes:
        parts.append(f"opens {listed(plan.cluster.pools_of(verdict.nodes - before.nodes))}")
    elif before.nodes - verdict.nodes:
        parts.append(f"closes {listed(plan.cluster.pools_of(before.nodes - verdict.nodes))}")
    return "; ".join(parts) or "changes the pod, but not where it can land"


def _changes(before: Json, after: Json) -> Iterator[str]:
    old = _demands(before)
    new = _demands(after)
    added = [demand for demand in new if demand not in old]
    dropped = [demand for demand in old if demand not in new]
    if added:
        yield f"adds {listed(added, most=4)}"
    if dropped:
        yield f"drops {listed(dropped, most=4)}"


def _demands(pod: Json) -> list[str]:
    demands = [f"a request for {name}" for name in sorted(requested(pod))]
    for kind, text, _ in podspec.constraints(pod):
        if kind != "toleration":
            demands.append(f"the {kind} {text}")
        elif not text.startswith(_ON_EVERY_POD):
            demands.append(f"a toleration of {text}")
    return list(dict.fromkeys(demands))

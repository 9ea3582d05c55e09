"""The ways in which one pod breaks a rule."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from placeproof.data import dig
from placeproof.errors import listed
from placeproof.model.cluster import Cluster, Node
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict
from placeproof.rules import preferences, reasons
from placeproof.rules.nodes import described, place_reached
from placeproof.rules.plans import Plan

_EXPLAINED_POOLS = 3


class Fault(NamedTuple):
    problem: str  # a predicate, whose subject is the pod
    reasons: tuple[str, ...] = ()
    topic: str = ""  # the problem without its details, if it has any that differ from pod to pod


def faults(plan: Plan, pod: Pod, verdict: Verdict) -> Iterator[Fault]:
    """Yield nothing for a pod that meets the rule, however chance turns out on its way to the scheduler."""
    for case in verdict.cases or (verdict,):
        for fault in _in_case(plan, pod, case):
            yield (
                fault._replace(reasons=(*fault.reasons, f"this happens {case.case}")) if case.case else fault
            )


def _in_case(plan: Plan, pod: Pod, verdict: Verdict) -> Iterator[Fault]:
    rule = plan.rule
    if rule.rejected is not None:
        yield from _not_rejected(rule.rejected, verdict)
    elif pod.range and plan.only_forbids and _lands_nowhere(verdict):
        # An author may write a pod that never runs. It breaks no rule about where pods must not land.
        yield from _unblocked(plan, pod, verdict) if verdict.scheduled else ()
    elif verdict.nodes or (rule.pending and verdict.scheduled):
        yield from _misplaced(plan, pod, verdict)
    else:
        yield unplaced(plan, pod, verdict)


def unplaced(plan: Plan, pod: Pod, verdict: Verdict) -> Fault:
    """Say why a pod has no eligible node."""
    if verdict.outcome == "rejected":
        return Fault("is rejected by the API server, so it is placed nowhere", (verdict.message,))
    if verdict.outcome == "gated":
        return Fault(
            "is held by a scheduling gate or a queue, so the scheduler never judges it", (verdict.message,)
        )
    kept_off = _why_not(pod, verdict, frozenset(plan.cluster.by_name) - plan.forbidden)
    return Fault(
        "can land nowhere, and would stay Pending", (verdict.message, *map(str, verdict.notes), *kept_off)
    )


def _lands_nowhere(verdict: Verdict) -> bool:
    """A scheduling gate may be lifted, and nothing is known of where the pod goes then."""
    return not verdict.nodes and not dig(verdict.admitted, "spec", "schedulingGates")


def _not_rejected(phrase: str, verdict: Verdict) -> Iterator[Fault]:
    if verdict.outcome != "rejected":
        yield Fault("is admitted, and should be rejected")
    elif phrase not in verdict.message:
        yield Fault(f"is rejected, but the message does not contain {phrase!r}", (verdict.message,))


def _misplaced(plan: Plan, pod: Pod, verdict: Verdict) -> Iterator[Fault]:
    reached = verdict.nodes & plan.forbidden
    for node in _one_per_pool(plan.cluster, reached):
        why = tuple(reasons.admitted_to(pod, verdict, node))
        yield Fault(_reaching(plan, verdict, node, reached), why, topic=f"reaches {node.pool}")
    yield from _unblocked(plan, pod, verdict)
    for name, wanted in plan.can:
        if not verdict.nodes & wanted:
            yield Fault(f"cannot land on {name}", _why_not(pod, verdict, wanted))
    missed = plan.sets.get("covers", frozenset()) - verdict.nodes
    missed -= plan.cluster.hidden_from((pod.workload, *pod.variant))
    if missed:
        yield Fault(f"does not cover {described(plan.cluster, missed)}", _why_not(pod, verdict, missed))
    if plan.needs_scores:
        yield from (Fault(*fault) for fault in preferences.unmet(plan, verdict))


def _reaching(plan: Plan, verdict: Verdict, node: Node, reached: frozenset[str]) -> str:
    cluster = plan.cluster
    if node.name in plan.sets.get("never", ()):
        broken = f"never: {plan.rule.never}"
    elif plan.rule.pending:
        broken = "pending: true"
    else:
        broken = f"only: {plan.rule.only}"
    same_pool = frozenset(other.name for other in cluster.pools[node.pool]) & reached
    pools = cluster.pools_of(reached)
    more = ""
    if len(pools) > _EXPLAINED_POOLS and node.pool == pools[_EXPLAINED_POOLS - 1]:
        more = f" and {len(pools) - _EXPLAINED_POOLS} more"
    return (
        f"can land on {place_reached(cluster, same_pool, verdict.admitted or {})}{more}, against '{broken}'"
    )


def _unblocked(plan: Plan, pod: Pod, verdict: Verdict) -> Iterator[Fault]:
    if plan.needs_checks and verdict.outcome == "bypassed":
        yield Fault("has a nodeName, so no check blocks it from anything")
        return
    for check in plan.needs_checks:
        assert verdict.checks is not None
        # Nodes that the pod really reaches are reported already.
        open_to = (verdict.checks[check] & plan.forbidden) - verdict.nodes
        why: list[str] = []
        for node in _one_per_pool(plan.cluster, open_to):
            why += reasons.let_through(check, pod, verdict, node)
        if open_to:
            problem = f"is kept off {described(plan.cluster, open_to)}, but not by the {check} check"
            yield Fault(problem, tuple(dict.fromkeys(why)), topic=f"passes {check}")


def _why_not(pod: Pod, verdict: Verdict, wanted: frozenset[str]) -> tuple[str, ...]:
    if verdict.outcome == "bypassed":
        return (f"nodeName pins it to {listed(verdict.eligible)}",)
    nodes = _one_per_pool(verdict.cluster, wanted)
    return tuple(
        f"{node.pool}: {reason}" for node in nodes for reason in reasons.kept_off(pod, verdict, node)
    )


def _one_per_pool(cluster: Cluster, names: frozenset[str]) -> list[Node]:
    pools = cluster.pools_of(names)[:_EXPLAINED_POOLS]
    return [next(node for node in cluster.pools[pool] if node.name in names) for pool in pools]

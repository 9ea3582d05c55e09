"""Asks the scheduler again, with the guesses about nodes turned against a rule.

`never`, `only`, `pending` and `prefers` must hold with the guesses at their most open.
`can` and `covers` must hold with them at their most closed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache

from placeproof.engine import Engine, prepare
from placeproof.model.cluster import Node
from placeproof.model.demands import Demand
from placeproof.model.labels import Requirement
from placeproof.model.notes import Note
from placeproof.model.pod import Pod
from placeproof.model.requests import requests
from placeproof.model.verdict import Verdict
from placeproof.rules import judging, pod_sizes, unsure_nodes
from placeproof.rules.assumptions import (
    Assumption,
    TooMany,
    assumptions,
    guessed_label,
    is_in_doubt,
    size_fact,
)
from placeproof.rules.doubts import Doubts

# The pods to ask about under each assumption. The mutants of a pod share its id, so pods go by identity here.
Questions = dict[Assumption, list[Pod]]


def doubts(engine: Engine, plan: judging.Plan, judged: judging.Judged) -> list[Note]:
    """Return a note for each guess that a rule rests on. `judged` are pods for which it holds so far."""
    judged = [(pod, verdict) for pod, verdict in judged if verdict.scheduled]
    record = Doubts(plan)
    if plan.forbidden or plan.needs_scores:
        _try_most_open(engine, plan, judged, record)
    if plan.can or "covers" in plan.sets:
        _try_most_closed(engine, plan, judged, record)
    _try_other_pod_sizes(engine, plan, [pod for pod, _ in judged if pod.template.size_is_guessed], record)
    return [*record.notes(), *unsure_nodes.needed(plan, judged)]


def excuses(plan: judging.Plan, judged: judging.Judged) -> list[Note]:
    """Return why a rule that failed might hold after all, or nothing if it fails whatever the guesses."""
    return unsure_nodes.to_blame(plan, judged)


def _try_most_open(engine: Engine, plan: judging.Plan, judged: judging.Judged, record: Doubts) -> None:
    cluster = plan.cluster
    possible = [entry.node.at_rest() for entry in cluster.possible]
    everyone = [*cluster.nodes, *possible]
    of_sets = _guesses_in_sets(plan, _samples(everyone))
    # Only forbidden nodes can break the rule, unless guesses move nodes between sets or preferences count.
    only_forbidden = not of_sets and not plan.needs_scores
    suspects = [node for node in cluster.nodes if node.name in plan.forbidden or not only_forbidden]
    questions = _questions(plan, judged, _samples([*suspects, *possible]), of_sets, record, most_open=True)
    if possible:
        questions = {Assumption(most_open=True): [pod for pod, _ in judged]} | questions
    elif only_forbidden and set(plan.needs_checks) <= {"taint"}:
        questions = _past_the_taints(engine, plan, questions)
    changing = {node.name for node in (*suspects, *possible)}
    size_is_meant = bool(plan.rule.pending) or "resources" in plan.needs_checks
    for assumption, pods in questions.items():
        assumption = replace(assumption, keeps_default_sizes=size_is_meant)
        nodes = tuple(assumption.applied(node) if node.name in changing else node for node in everyone)
        if nodes == cluster.nodes and not possible:
            continue
        other = judging.forbidding_on(plan, replace(cluster, nodes=nodes, prepared=True))
        verdicts = engine.verdicts(other.cluster, pods, checks=plan.needs_checks, scores=plan.needs_scores)
        for pod, verdict in zip(pods, verdicts, strict=True):
            if _breaks(other, pod, verdict):
                reached = _reached(other, verdict) or changing
                record.opened(pod, assumption, [node for node in everyone if node.name in reached])


def _breaks(plan: judging.Plan, pod: Pod, verdict: Verdict) -> bool:
    """Return whether a verdict breaks a rule. A pod that would land nowhere breaks no `never` or `only`."""
    if _reached(plan, verdict):
        return True
    return plan.needs_scores and not judging.meeting(plan, [(pod, verdict)])


def _reached(plan: judging.Plan, verdict: Verdict) -> frozenset[str]:
    """Return the forbidden nodes that the scheduler, or a check under `blockedBy`, lets the pod onto."""
    passed = ((verdict.checks or {}).get(check, frozenset()) for check in plan.needs_checks)
    return verdict.nodes.union(*passed) & plan.forbidden


def _past_the_taints(engine: Engine, plan: judging.Plan, questions: Questions) -> Questions:
    """Leave out the pods that a taint keeps off every forbidden node, whatever its size and labels."""
    pods = list({id(pod): pod for group in questions.values() for pod in group}.values())
    verdicts = engine.verdicts(plan.cluster, pods, checks=["taint"])
    unguarded = {
        id(pod)
        for pod, verdict in zip(pods, verdicts, strict=True)
        if (verdict.checks or {}).get("taint", plan.forbidden) & plan.forbidden
    }
    kept = {
        assumption: [pod for pod in group if id(pod) in unguarded] for assumption, group in questions.items()
    }
    return {assumption: group for assumption, group in kept.items() if group}


def _try_most_closed(engine: Engine, plan: judging.Plan, judged: judging.Judged, record: Doubts) -> None:
    cluster = plan.cluster
    wanted = plan.sets.get("covers", frozenset()).union(*(nodes for _, nodes in plan.can))
    samples = _samples(node for node in cluster.nodes if node.name in wanted)
    # A pod may leave admission in several ways by chance, and the rule must hold in each of those cases.
    certain = {
        (id(pod), case.case): case.nodes for pod, verdict in judged for case in verdict.cases or [verdict]
    }
    for assumption, pods in _questions(plan, judged, samples, (), record, most_open=False).items():
        nodes = tuple(assumption.applied(node) if node.name in wanted else node for node in cluster.nodes)
        verdicts = engine.verdicts(replace(cluster, nodes=nodes), pods)
        for pod, verdict in zip(pods, verdicts, strict=True):
            for case in verdict.cases or [verdict]:
                before = certain.get((id(pod), case.case), wanted)
                after = before & case.nodes
                certain[id(pod), case.case] = after
                if _reaches_enough(plan, pod, before) and not _reaches_enough(plan, pod, after):
                    lost = (before - after) & wanted
                    record.closed(pod, assumption, [node for node in cluster.nodes if node.name in lost])
    unlisted = frozenset(node.name for node in cluster.nodes if node.unknown)
    for pod, verdict in judged if unlisted else ():
        if not _reaches_enough(plan, pod, verdict.nodes - unlisted):
            record.rests_on_listing(pod, cluster.by_name[min(verdict.nodes & wanted & unlisted)])


def _reaches_enough(plan: judging.Plan, pod: Pod, eligible: frozenset[str]) -> bool:
    """Return whether some nodes are enough for a rule's `can` and `covers`."""
    missed = plan.sets.get("covers", frozenset()) - eligible - prepare.hidden_nodes(plan.cluster, pod)
    return not missed and all(eligible & nodes for _, nodes in plan.can)


def _try_other_pod_sizes(engine: Engine, plan: judging.Plan, pods: Sequence[Pod], record: Doubts) -> None:
    """Try the smallest and the largest pod that an operator, which is read as data, could make."""
    if plan.forbidden:
        smallest = engine.verdicts(
            plan.cluster, list(map(pod_sizes.smallest, pods)), checks=plan.needs_checks
        )
        for pod, verdict in zip(pods, smallest, strict=True):
            if _reached(plan, verdict):
                record.rests_on_pod_size(pod)
    if plan.can or "covers" in plan.sets:
        largest = engine.verdicts(plan.cluster, list(map(pod_sizes.largest, pods)))
        for pod, verdict in zip(pods, largest, strict=True):
            if verdict.scheduled and not _reaches_enough(plan, pod, verdict.nodes):
                record.rests_on_pod_size(pod)


def _questions(
    plan: judging.Plan,
    judged: judging.Judged,
    samples: Sequence[Node],
    of_sets: Sequence[Requirement],
    record: Doubts,
    *,
    most_open: bool,
) -> Questions:
    """Return the assumptions that could change the answer for some pod, each with those pods."""

    @cache
    def guessed(resource: str) -> list[Node]:
        return [node for node in samples if size_fact(node, resource)]

    @cache
    def matters(request: tuple[str, Decimal]) -> bool:
        return is_in_doubt(guessed(request[0]), *request, most_open)

    @cache  # many pods ask for the same
    def propose(
        wanted: frozenset[tuple[str, Decimal]], requirements: frozenset[Requirement]
    ) -> list[Assumption]:
        return assumptions(samples, dict(wanted), requirements, most_open=most_open)

    questions: Questions = defaultdict(list)
    for pod, verdict in judged if samples else ():
        for admitted in verdict.admitted_pods:
            requirements = frozenset([*of_sets, *_requirements(plan, pod, admitted)])
            try:
                proposed = propose(frozenset(filter(matters, requests(admitted).items())), requirements)
            except TooMany as error:
                record.too_many(pod, str(error), samples[0])
                continue
            for assumption in proposed:
                if not questions[assumption] or questions[assumption][-1] is not pod:
                    questions[assumption].append(pod)
    return questions


def _requirements(plan: judging.Plan, pod: Pod, admitted: dict[str, object]) -> Iterator[Requirement]:
    demand = Demand(admitted, (*plan.cluster.objects, *pod.objects))
    for term in (*demand.terms(), *(demand.preferences() if plan.needs_scores else ())):
        yield from term


def _guesses_in_sets(plan: judging.Plan, samples: Sequence[Node]) -> list[Requirement]:
    """Return what the rule's own sets ask of labels whose values were invented, such as a zone."""
    written = (plan.rule.never, plan.rule.only, plan.rule.prefers)
    parts = (part for node_set in written if node_set for part in plan.nodes.parts_of(node_set))
    requirements = (
        requirement for part in parts if part.selector for requirement in part.selector.requirements
    )
    return [
        requirement
        for requirement in requirements
        if any(_could_move(node, requirement.key) for node in samples)
    ]


def _could_move(node: Node, key: str) -> bool:
    """Return whether a guess about a label could move a node into or out of a set."""
    is_invented = key in node.labels or "*" in node.label_facts
    return is_invented and guessed_label(node, key) is not None


def _samples(nodes: Iterable[Node]) -> list[Node]:
    """Return one node for each group of nodes about which the same is guessed."""
    groups = {
        (id(node.size_facts), id(node.label_facts), *node.allocatable.items()): node
        for node in nodes
        if node.size_facts or node.label_facts
    }
    return list(groups.values())

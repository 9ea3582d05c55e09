"""A rule with its sets of nodes and its pods looked up."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from placeproof.errors import Problems
from placeproof.model.cluster import Cluster
from placeproof.model.notes import Note
from placeproof.model.pod import Gap, Pod
from placeproof.model.verdict import Verdict
from placeproof.policy.rule import Rule
from placeproof.rules import pods as selecting
from placeproof.rules.nodes import Nodes

Judged = Sequence[tuple[Pod, Verdict]]


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Making a plan finds every error in a rule that needs no cluster."""

    rule: Rule
    cluster: Cluster
    candidates: list[Pod]  # the pods that the rule may select, before admission
    sets: dict[str, frozenset[str]]  # the nodes under never, only, covers and prefers
    can: list[tuple[str, frozenset[str]]]  # each item under `can`, with its nodes
    forbidden: frozenset[str]
    nodes: Nodes
    gaps: list[Gap]  # what was not judged, and could affect this rule
    notes: list[Note]  # doubts about the rule's own selectors

    @property
    def needs_checks(self) -> tuple[str, ...]:
        return tuple(self.rule.blocked_by or ())

    @property
    def needs_scores(self) -> bool:
        return self.rule.prefers is not None

    @property
    def only_forbids(self) -> bool:
        """Whether the rule says no more than where pods must not land."""
        return set(self.rule.assertions) <= {"never", "only"}

    def wants_more(self, verdict: Verdict) -> bool:
        """Return whether a failure could be that the pod is kept off some nodes."""
        return bool(not verdict.nodes or self.can or "covers" in self.sets)

    def selected(self, judged: Judged) -> Judged:
        """Return the pods that the rule selects.

        A rejected pod is selected by what it asked for, so that it cannot slip out of a rule.
        """
        selected = [
            (pod, verdict)
            for pod, verdict in judged
            if selecting.matches(self.rule.pods, pod, verdict.admitted or pod.manifest)
        ]
        if not selected and not _hide_pods(self.gaps):
            raise selecting.no_match(self.candidates, self.rule.at("pods"))
        return selected


def plan(rule: Rule, nodes: Nodes, pods: Sequence[Pod], gaps: Sequence[Gap] = ()) -> Plan:
    """Look up a rule's nodes and pods. Raise an InputError with all that is wrong with it."""
    problems = Problems()
    gaps = [gap for gap in gaps if selecting.could_affect(rule.pods, gap)]
    candidates = []
    with problems.gather():
        if _hide_pods(gaps):  # a name that matches no pod may be that of one which could not be read
            candidates = selecting.may_pick(rule.pods, pods)
        else:
            candidates = selecting.candidates(rule.pods, pods, rule.at("pods"))
    sets = _sets(rule, nodes, problems)
    can = []
    if rule.can is not None:
        items = rule.can.parts if rule.can.form == "union" else [rule.can]
        with problems.gather():
            can = [(str(item), nodes.of(item, rule.at("can"))) for item in items]
    problems.check()
    notes: list[Note] = []
    for key in (*sets, *(["can"] if can else [])):
        notes += nodes.doubts(getattr(rule, key), rule.at(key))
    notes += selecting.doubts(rule.pods, pods)
    return Plan(
        rule=rule,
        cluster=nodes.cluster,
        candidates=candidates,
        sets=sets,
        can=can,
        forbidden=_forbidden(rule, nodes, sets),
        nodes=nodes,
        gaps=gaps,
        notes=notes,
    )


def forbidding_on(planned: Plan, cluster: Cluster) -> Plan:
    """Return the part of a plan that forbids or prefers nodes, on a cluster whose nodes differ."""
    nodes = planned.nodes.on(cluster)
    sets = {key: nodes.maybe(getattr(planned.rule, key)) for key in planned.sets if key != "covers"}
    forbidden = _forbidden(planned.rule, nodes, sets)
    return replace(planned, cluster=cluster, nodes=nodes, sets=sets, can=[], forbidden=forbidden)


def _sets(rule: Rule, nodes: Nodes, problems: Problems) -> dict[str, frozenset[str]]:
    sets = {}
    for key in ("never", "only", "covers", "prefers"):
        wanted = getattr(rule, key)
        if wanted is not None:
            with problems.gather():
                sets[key] = nodes.of(wanted, rule.at(key))
    for key in ("only", "prefers"):
        if sets.get(key) == nodes.all:
            cause = f"'{key}: {getattr(rule, key)}' forbids no node of {nodes.cluster.name}"
            problems.add(rule.at(key), cause, "Narrow the set, or add the pools that it should rule out.")
    return sets


def _forbidden(rule: Rule, nodes: Nodes, sets: dict[str, frozenset[str]]) -> frozenset[str]:
    if rule.pending:
        return nodes.all
    return sets.get("never", frozenset()) | (nodes.all - sets.get("only", nodes.all))


def _hide_pods(gaps: Sequence[Gap]) -> bool:
    return any(gap.unread.note.severity == "unproven" for gap in gaps)

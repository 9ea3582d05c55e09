"""Whether a rule holds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from placeproof.errors import Problems, listed, shown
from placeproof.judge import pods as selecting
from placeproof.judge import reasons
from placeproof.judge.nodes import Nodes, described
from placeproof.model.cluster import Cluster, Node
from placeproof.model.finding import Failure, Finding
from placeproof.model.notes import Note
from placeproof.model.pod import Gap, Pod
from placeproof.model.verdict import STATED, Verdict, best
from placeproof.read.formats.rule import Rule

Judged = Sequence[tuple[Pod, Verdict]]
Fault = tuple[str, tuple[str, ...]]  # a problem and its reasons
_EXPLAINED_POOLS = 3


@dataclass(frozen=True)
class Plan:
    """A rule with its sets resolved. Making one finds every error that needs no cluster."""

    rule: Rule
    cluster: Cluster
    candidates: list[Pod]
    sets: dict[str, frozenset[str]]
    can: list[tuple[str, frozenset[str]]]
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

    def wants_more(self, verdict: Verdict) -> bool:
        """Whether a failure could be that the pod is kept off some nodes."""
        return bool(not verdict.nodes or self.can or "covers" in self.sets)

    def selected(self, judged: Judged) -> Judged:
        """A rejected pod is selected by what it asked for, so that it cannot slip out of a rule."""
        rule = self.rule
        found = [
            pair
            for pair in judged
            if selecting.matches(rule.pods, pair[0], pair[1].admitted or pair[0].manifest)
        ]
        if not found and not _hide_pods(self.gaps):
            raise selecting.no_match(self.candidates, rule.at("pods"))
        return found


def plan(rule: Rule, nodes: Nodes, pods: Sequence[Pod], gaps: Sequence[Gap] = ()) -> Plan:
    problems, sets, can, candidates = Problems(), {}, [], []
    gaps = [gap for gap in gaps if selecting.could_affect(rule.pods, gap)]
    with problems.gather():
        if _hide_pods(gaps):  # a name that matches no pod may be that of one which could not be read
            candidates = selecting.may_pick(rule.pods, pods)
        else:
            candidates = selecting.candidates(rule.pods, pods, rule.at("pods"))
    for key in ("never", "only", "covers", "prefers"):
        if (wanted := getattr(rule, key)) is not None:
            with problems.gather():
                sets[key] = nodes.of(wanted, rule.at(key))
    if rule.can is not None:
        with problems.gather():
            items = rule.can.parts if rule.can.form == "union" else [rule.can]
            can = [(str(item), nodes.of(item, rule.at("can"))) for item in items]
    for key in ("only", "prefers"):
        if sets.get(key) == nodes.all:
            cause = f"'{key}: {getattr(rule, key)}' forbids no node of {nodes.cluster.name}"
            problems.add(rule.at(key), cause, "Narrow the set, or add the pools that it should rule out.")
    problems.check()
    notes = [
        note
        for key in (*sets, *(["can"] if can else []))
        for note in nodes.doubts(getattr(rule, key), rule.at(key))
    ]
    notes += selecting.doubts(rule.pods, pods)
    return Plan(rule, nodes.cluster, candidates, sets, can, _forbidden(rule, nodes, sets), nodes, gaps, notes)


def forbidding_on(planned: Plan, cluster: Cluster) -> Plan:
    """Return the part of a plan that forbids or prefers nodes, on a cluster whose nodes differ."""
    nodes = planned.nodes.on(cluster)
    sets = {key: nodes.maybe(getattr(planned.rule, key)) for key in planned.sets if key != "covers"}
    forbidden = _forbidden(planned.rule, nodes, sets)
    return replace(planned, cluster=cluster, nodes=nodes, sets=sets, can=[], forbidden=forbidden)


def _forbidden(rule: Rule, nodes: Nodes, sets: dict[str, frozenset[str]]) -> frozenset[str]:
    if rule.pending:
        return nodes.all
    return sets.get("never", frozenset()) | (nodes.all - sets.get("only", nodes.all))


def _hide_pods(gaps: Sequence[Gap]) -> bool:
    return any(gap.unread.note.severity == "unproven" for gap in gaps)


def meeting(planned: Plan, judged: Judged) -> Judged:
    """Return the pods for which a rule holds."""
    return [(pod, verdict) for pod, verdict in judged if not any(_faults(planned, pod, verdict))]


def judge(planned: Plan, judged: Judged) -> Finding:
    """`judged` are the selected pods. With per-check verdicts, failures say more."""
    rule, alike, held = planned.rule, dict[Fault, list[str]](), []
    for pod, verdict in judged:
        faults = list(_faults(planned, pod, verdict))
        held += [] if faults else [pod.id]
        for fault in faults:
            alike.setdefault(fault, []).append(pod.id)
    notes = [*planned.cluster.all_notes, *planned.notes, *(gap.unread.note for gap in planned.gaps)]
    for pod, verdict in judged:
        notes += [
            *pod.notes,
            *verdict.notes,
        ]
        notes += (Note("preference-overturned", text) for text in _overturned(planned, pod, verdict))
    finding = Finding(
        kind="rule",
        name=rule.title,
        file=shown(rule.at().file),
        line=rule.at().line,
        cluster=planned.cluster.name,
        provider=planned.cluster.provider,
        status="failed" if alike else "passed",
        exit_code=int(bool(alike)),
        pods=[pod.id for pod, _ in judged],
        failures=[Failure(pods, problem, list(why)) for (problem, why), pods in alike.items()],
        notes=list(dict.fromkeys(notes)),
    )
    if not rule.xfail:
        return finding
    if not held:
        return replace(finding, status="xfailed", exit_code=0, detail=rule.xfail)
    fix = "remove the xfail, or narrow the rule's pods to those that still fail"
    failure = Failure(held, f"meets the rule, which is marked xfail ({rule.xfail})", [fix])
    return replace(finding, status="failed", exit_code=1, failures=[failure])


def _faults(planned: Plan, pod: Pod, verdict: Verdict) -> Iterator[Fault]:
    rule, cluster = planned.rule, planned.cluster
    if rule.rejected is not None:
        if verdict.outcome != "rejected":
            yield "is admitted, and should be rejected", ()
        elif rule.rejected not in verdict.message:
            yield f"is rejected, but the message does not contain {rule.rejected!r}", (verdict.message,)
    elif verdict.outcome == "rejected":
        yield "is rejected by the API server, so it is placed nowhere", (verdict.message,)
    elif verdict.outcome == "gated":
        yield "is held by a scheduling gate, so the scheduler never judges it", (verdict.message,)
    elif not verdict.nodes and not rule.pending:
        nowhere = _why_not(pod, verdict, frozenset(cluster.by_name) - planned.forbidden)
        yield (
            "can land nowhere, and would stay Pending",
            (verdict.message, *map(str, verdict.notes), *nowhere),
        )
    else:
        if reached := verdict.nodes & planned.forbidden:
            for node in _one_per_pool(cluster, reached):
                yield _reaching(planned, node, reached), tuple(reasons.admitted_to(pod, verdict, node))
        yield from _unblocked(planned, pod, verdict)
        for name, wanted in planned.can:
            if not verdict.nodes & wanted:
                yield f"cannot land on {name}", _why_not(pod, verdict, wanted)
        if missed := planned.sets.get("covers", frozenset()) - verdict.nodes:
            yield f"does not cover {described(cluster, missed)}", _why_not(pod, verdict, missed)
        if planned.needs_scores:
            yield from _unpreferred(planned, verdict)


def _reaching(planned: Plan, node: Node, reached: frozenset[str]) -> str:
    rule, cluster = planned.rule, planned.cluster
    if node.name in planned.sets.get("never", ()):
        broken = f"never: {rule.never}"
    else:
        broken = "pending: true" if rule.pending else f"only: {rule.only}"
    same_pool = frozenset(name for name in reached if cluster.by_name[name].pool == node.pool)
    others = len(cluster.pools_of(reached)) - _EXPLAINED_POOLS
    last = others > 0 and node.pool == cluster.pools_of(reached)[_EXPLAINED_POOLS - 1]
    more = f" and {others} more" if last else ""
    return f"can land on the pool {described(cluster, same_pool)}{more}, against '{broken}'"


def _unblocked(planned: Plan, pod: Pod, verdict: Verdict) -> Iterator[Fault]:
    if planned.rule.blocked_by and verdict.outcome == "bypassed":
        yield "has a nodeName, so no check blocks it from anything", ()
        return
    for check in planned.rule.blocked_by or ():
        assert verdict.checks is not None
        # Nodes that the pod really reaches are reported already.
        if open_to := (verdict.checks[check] & planned.forbidden) - verdict.nodes:
            cluster = planned.cluster
            why = (reasons.let_through(check, pod, verdict, node) for node in _one_per_pool(cluster, open_to))
            problem = f"is kept off {described(cluster, open_to)}, but not by the {check} check"
            yield problem, tuple(dict.fromkeys(reason for each in why for reason in each))


def _unpreferred(planned: Plan, verdict: Verdict) -> Iterator[Fault]:
    wanted, cluster, name = planned.sets["prefers"], planned.cluster, planned.rule.prefers
    if verdict.outcome == "bypassed":
        yield "has a nodeName, so no preference is weighed", ()
    elif not verdict.nodes & wanted:
        yield f"cannot land on {name}, so it cannot prefer it", ()
    elif verdict.scores is None:
        yield "has replicas with different volumes, so it has no one preference", ()
    elif verdict.scores and (rivals := (top := best(verdict.scores, STATED)) - wanted):
        how = "ties with" if top & wanted else "scores below"
        sample = [max(verdict.nodes & wanted, key=lambda node: (_stated(verdict, node), node)), min(rivals)]
        totals = tuple(f"{node} scores {_stated(verdict, node)} on stated preferences" for node in sample)
        yield f"does not prefer {name}: it {how} {described(cluster, rivals)}", totals


def _stated(verdict: Verdict, node: str) -> int:
    return sum((verdict.scores or {})[node].get(plugin, 0) for plugin in STATED)


def _overturned(planned: Plan, pod: Pod, verdict: Verdict) -> list[str]:
    if (
        not planned.needs_scores
        or not verdict.scores
        or best(verdict.scores, STATED) - planned.sets["prefers"]
    ):
        return []
    wanted, scores = planned.sets["prefers"], verdict.scores
    lead = f"{pod.id} prefers {planned.rule.prefers}, but"
    if winners := best(scores) - wanted:
        return [
            f"{lead} node size overturns that: the scheduler can pick {described(planned.cluster, winners)}"
        ]
    # Fully loaded, the winner keeps only its stated score.
    winner = min(best(scores))
    floor = _stated(verdict, winner)
    if rivals := frozenset(
        node for node in scores if node not in wanted and sum(scores[node].values()) >= floor
    ):
        return [f"{lead} load could overturn that in favour of {described(planned.cluster, rivals)}"]
    return []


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

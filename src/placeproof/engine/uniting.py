"""One verdict for a pod that can reach the scheduler in several forms."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from placeproof.model.codes import Code
from placeproof.model.pod import Pod
from placeproof.model.remarks import Effect, Note, Remark, assumed, distinct, settled
from placeproof.model.verdict import Verdict


class Way(NamedTuple):
    """The verdict for one replica, with one choice of Kueue's flavors, in one case."""

    sight: str  # which alternatives the cluster holds, if it could hold others
    replica: Hashable
    flavor: str
    verdict: Verdict


def united(pod: Pod, ways: Sequence[Way]) -> Verdict:
    """Return a verdict with every node that the pod can reach, and with the verdict in each case."""
    if len(ways) == 1:
        return ways[0].verdict
    whole = replace(
        _any_of(pod, ways), case="", absent=frozenset.intersection(*(way.verdict.absent for way in ways))
    )
    cases = []
    for sight in dict.fromkeys(way.sight for way in ways):
        own = [way for way in ways if way.sight == sight]
        for name in dict.fromkeys(way.verdict.case for way in own if way.verdict.case) or [""]:
            case = " and ".join(filter(None, [sight, name]))
            cases.append(replace(_any_of(pod, _in_case(own, name)), case=case))
    if all(_agree(case, whole) and case.scores == whole.scores for case in cases):
        return whole
    names = "; ".join(case.case for case in cases)
    note = Note(
        Code.SEVERAL_VERDICTS, f"{pod.id} has more than one verdict, and a rule must hold for each: {names}"
    )
    return replace(whole, cases=tuple(cases), notes=(*whole.notes, note))


def _in_case(ways: Sequence[Way], case: str) -> list[Way]:
    """Return the ways that are left when chance takes one course. It may play no part in some replicas."""
    affected = {way.replica for way in ways if way.verdict.case == case}
    return [way for way in ways if way.verdict.case in ("", case) or way.replica not in affected]


def _any_of(pod: Pod, ways: Sequence[Way]) -> Verdict:
    verdicts = tuple(way.verdict for way in ways)
    widest = max(verdicts, key=lambda verdict: (len(verdict.nodes), verdict.scheduled))
    notes = [note for verdict in verdicts for note in verdict.notes]
    if all(_agree(verdict, widest) for verdict in verdicts):
        return replace(widest, notes=tuple(distinct(notes)), ways=verdicts)
    checks = {
        name: frozenset[str]().union(
            *((verdict.checks or {}).get(name, verdict.nodes) for verdict in verdicts)
        )
        for name in widest.checks or ()
    }
    nodes = widest.nodes.union(*(verdict.nodes for verdict in verdicts))
    return replace(
        widest,
        nodes=nodes,
        checks=checks or None,
        scores=widest.scores if nodes == widest.nodes else None,
        notes=tuple(distinct([*notes, *_differences(pod, ways)])),
        ways=verdicts,
    )


def _agree(one: Verdict, other: Verdict) -> bool:
    return (one.outcome, one.nodes, one.checks, one.absent) == (
        other.outcome,
        other.nodes,
        other.checks,
        other.absent,
    )


def _differences(pod: Pod, ways: Sequence[Way]) -> list[Remark]:
    notes: list[Remark] = []
    stuck = [way for way in ways if not way.verdict.nodes]
    if len({way.replica for way in ways}) > 1:
        aside = ", and one can land nowhere" if stuck else ""
        text = f"{pod.id}: its replicas have different volumes{aside}; it is eligible where any of them is"
        notes.append(Note(Code.REPLICAS_DIFFER, text))
    flavors = dict.fromkeys(way.flavor for way in ways)
    if len(flavors) > 1:
        names = "; ".join(own or "no flavor" for own in flavors)
        text = f"{pod.id} is eligible wherever one of its Kueue flavors leads: {names}"
        notes.append(Note(Code.FLAVORS_DIFFER, text))
        for flavor in dict.fromkeys(way.flavor for way in stuck if len(stuck) < len(ways)):
            cause = f"Kueue can give {pod.id} the flavor {flavor}, with which it can land nowhere"
            fix = "Give the flavor nodeTaints or nodeLabels that keep this pod off it, or give it nodes."
            doubt = assumed(Code.FLAVOR_LANDS_NOWHERE, cause, pod.template.at, fix, could=Effect.KEEP_OFF)
            notes += settled([doubt], ways[0].verdict.cluster.confirmations)
    return notes

"""One verdict for a pod that can reach the scheduler in several forms."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from placeproof.model.notes import Note, distinct, warning
from placeproof.model.pod import Pod
from placeproof.model.verdict import Verdict


class Way(NamedTuple):
    """The verdict for one replica, with one choice of Kueue's flavors, in one case."""

    replica: Hashable
    flavor: str
    verdict: Verdict


def united(pod: Pod, ways: Sequence[Way]) -> Verdict:
    """Return a verdict with every node that the pod can reach, and with the verdict in each case."""
    if len(ways) == 1:
        return ways[0].verdict
    whole = _any_of(pod, ways)
    names = dict.fromkeys(way.verdict.case for way in ways if way.verdict.case)
    cases = tuple(replace(_any_of(pod, _in_case(ways, name)), case=name) for name in names)
    if all(_agree(case, whole) and case.scores == whole.scores for case in cases):
        return replace(whole, case="")
    text = f"{pod.id} has more than one verdict, and a rule must hold for each: {'; '.join(names)}"
    return replace(whole, case="", cases=cases, notes=(*whole.notes, Note("several-cases", text)))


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
    return one.outcome == other.outcome and one.nodes == other.nodes and one.checks == other.checks


def _differences(pod: Pod, ways: Sequence[Way]) -> list[Note]:
    notes = []
    stuck = [way for way in ways if not way.verdict.nodes]
    if len({way.replica for way in ways}) > 1:
        aside = ", and one can land nowhere" if stuck else ""
        text = f"{pod.id}: its replicas have different volumes{aside}; it is eligible where any of them is"
        notes.append(Note("replicas-differ", text))
    flavors = dict.fromkeys(way.flavor for way in ways)
    if len(flavors) > 1:
        text = f"{pod.id} is eligible wherever one of its Kueue flavors leads: {'; '.join(flavors)}"
        notes.append(Note("flavors-differ", text))
        for flavor in dict.fromkeys(way.flavor for way in stuck if len(stuck) < len(ways)):
            cause = f"Kueue can give {pod.id} the flavor {flavor}, with which it can land nowhere"
            fix = "Give the flavor nodeTaints or nodeLabels that keep this pod off it, or give it nodes."
            notes.append(warning("flavor-lands-nowhere", cause, pod.template.at, fix))
    return notes

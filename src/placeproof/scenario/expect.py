"""Whether an `expect` step holds, in a world that has settled."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from placeproof.errors import counted
from placeproof.model.finding import Failure
from placeproof.policy.scenario import Expect
from placeproof.rules.nodes import Nodes, described
from placeproof.scenario.replica import Replica


def failures(expect: Expect, replicas: Sequence[Replica], nodes: Nodes) -> list[Failure]:
    wanted = nodes.of(expect.placed_on, expect.at("placedOn")) if expect.placed_on else frozenset()
    phrase, holds = _outcome(expect, wanted)
    meeting = [replica for replica in replicas if holds(replica)]
    if expect.count is None and len(meeting) < len(replicas):
        others = (replica for replica in replicas if replica not in meeting)
        return _alike((replica, f"should {phrase}, but {replica}") for replica in others)
    if expect.count not in (None, len(meeting)):
        share = f"exactly {expect.count} of {counted(len(replicas), 'pod')}"
        return [Failure([], f"{share} should {phrase}, not {len(meeting)}")]
    luck = f"is on {expect.placed_on} only by luck: it could equally have gone to"
    lucky = (replica for replica in meeting if wanted and replica.rivals - wanted)
    return _alike(
        (replica, f"{luck} {described(nodes.cluster, replica.rivals - wanted)}") for replica in lucky
    )


def _outcome(expect: Expect, wanted: frozenset[str]) -> tuple[str, Callable[[Replica], bool]]:
    """Return the expected outcome in words, and the test for it."""
    if expect.placed_on:
        return (
            f"be on {expect.placed_on}",
            lambda pod: (pod.fate == "bound" or pod.doomed) and pod.node in wanted,
        )
    if expect.pending:
        return "be Pending", lambda pod: pod.fate == "waiting"
    text = expect.rejected
    if text:
        return f"be rejected with {text!r}", lambda pod: pod.fate == "rejected" and text in pod.message
    if expect.preempted:
        return "be preempted", lambda pod: pod.fate == "preempted"
    if expect.stays:
        return "stay", lambda pod: pod.fate == "bound" and not pod.doomed
    after = expect.evicted.after
    phrase = "be evicted" if after is None else f"be evicted after {after}s"
    return phrase, lambda pod: (pod.fate == "evicted" or pod.doomed) and after in (None, pod.deadline)


def _alike(faults: Iterable[tuple[Replica, str]]) -> list[Failure]:
    groups: dict[str, list[str]] = {}
    for replica, problem in faults:
        groups.setdefault(problem, []).append(replica.label)
    return [Failure(pods, problem) for problem, pods in groups.items()]

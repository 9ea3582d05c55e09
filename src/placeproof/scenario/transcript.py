"""What a failed scenario prints: the steps so far, where each pod is, and Kubernetes' events for it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from placeproof.controlplane import wait
from placeproof.controlplane.api import Api
from placeproof.data import Json
from placeproof.errors import ClusterError
from placeproof.files import documents
from placeproof.model.objects import namespace_of
from placeproof.policy.scenario import Step
from placeproof.scenario.replica import Replica

_MOST_PODS = 20
_MOST_EVENTS = 4
_LAST_EVENT = {"waiting": "FailedScheduling", "bound": "Scheduled", "preempted": "Preempted"}


def steps_so_far(steps: Sequence[Step]) -> list[str]:
    lines = [
        f"  {number}. line {step.at().line}: {documents.dump(step.raw, flow=True)[1:-1][:160]}"
        for number, step in enumerate(steps, 1)
    ]
    return ["steps so far:", *lines[:-1], f"{lines[-1]}  <- this one"]


def pods(api: Api, replicas: Sequence[Replica], first: Sequence[Replica]) -> list[str]:
    """Return lines that say where each pod is. `first` are the pods of the step that failed."""
    others = (own for own in replicas if own.fate != "deleted" and not (own.dumped and own.fate == "bound"))
    shown = list(dict.fromkeys([*first, *others]))
    lines = ["pods:"]
    for replica in shown[:_MOST_PODS]:
        lines += [f"  {replica.label} {replica}", *(f"    {event}" for event in _events(api, replica))]
    if len(shown) > _MOST_PODS:
        lines.append(f"  and {len(shown) - _MOST_PODS} more")
    return lines


def _events(api: Api, replica: Replica) -> list[str]:
    events: list[Json] = []
    awaited = None if replica.dumped or "nodeName" in replica.body["spec"] else _LAST_EVENT.get(replica.fate)

    def arrived() -> bool:
        events[:] = [
            event
            for name in replica.names[-_MOST_EVENTS:]
            for event in api.items(
                "Event", namespace_of(replica.body), fieldSelector=f"involvedObject.name={name}"
            )
        ]
        return not awaited or any(event.get("reason") == awaited for event in events)

    # Events are sent in the background, and may be dropped. They only illustrate the verdict.
    with suppress(ClusterError):
        wait.until(arrived, "events", api.check, scale=0.05)
    events.sort(key=lambda event: int(event["metadata"]["resourceVersion"]))
    lines = (f"event {event.get('reason')}: {event.get('message')}" for event in events)
    return list(dict.fromkeys(lines))[-_MOST_EVENTS:]

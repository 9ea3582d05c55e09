"""Reasons why a scenario that has passed may prove nothing."""

from __future__ import annotations

from collections.abc import Sequence

from placeproof.errors import Location
from placeproof.model import podspec
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt, Remark, distinct
from placeproof.policy.scenario import Expect
from placeproof.scenario.replica import Replica
from placeproof.scenario.world import Scene


class Loopholes:
    def __init__(self) -> None:
        self._notes: list[Remark] = []
        self._uncounted: dict[str, Remark] = {}  # by the ids of the pods that were rejected
        self._meant_to_be_rejected: set[str] = set()

    def after_step(self, world: Scene) -> None:
        """A pod that really binds gets back the tolerations that a policy has taken from it."""
        taints = {taint for node in world.nodes.values() for taint in node.taints}
        for replica in world.replicas:
            lost = replica.forms[0].lost_tolerations if replica.forms else ()
            for taint in taints if lost else ():
                regained = any(podspec.tolerates(toleration, taint) for toleration in lost)
                if regained and not podspec.is_tolerated(taint, replica.body):
                    cause = (
                        f"a policy removes the toleration of {taint} that Kubernetes gives {replica.pod.id}"
                    )
                    fix = "A scenario cannot play that. Let the policy append to the tolerations."
                    self._notes.append(Doubt(Code.LOST_TOLERATION, cause, replica.pod.template.at, fix))

    def after_expectation(self, expect: Expect, replicas: Sequence[Replica], at: Location) -> None:
        """A count can come out right only because a pod never got into the cluster."""
        rejected = [replica for replica in replicas if replica.fate == "rejected"]
        if expect.rejected is not None:
            meant = (replica for replica in rejected if expect.rejected in replica.message)
            self._meant_to_be_rejected.update(replica.pod.id for replica in meant)
            if expect.count != 0:
                return
        admitted = {replica.pod.id for replica in replicas if replica.fate != "rejected"}
        for replica in rejected:
            # A full quota is an outcome that a scenario may well be counting on.
            is_counted_on = expect.count != 0 and "exceeded quota" in replica.message
            if replica.pod.id not in admitted and not is_counted_on:
                cause = f"this count says nothing of {replica.pod.id}, which was rejected: {replica.message}"
                fix = "Correct the pod. If it should be rejected, add a step that expects that."
                self._uncounted.setdefault(replica.pod.id, Doubt(Code.REJECTED_POD, cause, at, fix))

    def notes(self) -> list[Remark]:
        unmeant = (note for pod, note in self._uncounted.items() if pod not in self._meant_to_be_rejected)
        return distinct([*self._notes, *unmeant])

"""Hands pods to the stock scheduler one at a time, and waits for its word on each."""

from __future__ import annotations

import itertools
import secrets
from collections.abc import Callable

from placeproof.controlplane import wait
from placeproof.controlplane.api import url, url_of
from placeproof.data import Json, dig
from placeproof.errors import ClusterError, input_error
from placeproof.model import podspec
from placeproof.model.objects import namespace_of
from placeproof.model.scores import best
from placeproof.scenario.replica import Replica
from placeproof.scheduler.ask import host_size_hint, scheduling_failure
from placeproof.scheduler.logs import ScoreLog
from placeproof.scheduler.profiles import BINDER
from placeproof.scheduler.session import Session

_DEFAULT = "default-scheduler"


class Placer:
    """A pod that is refused is taken back, so that each refusal is of the state that it is reported for."""

    def __init__(self, session: Session, favoured: frozenset[str]) -> None:
        self._session = session
        self._api = session.binder_api
        self._favoured = favoured
        self._suffixes = (f"{secrets.token_hex(2)}{number}" for number in itertools.count())
        self._rivals: dict[str, frozenset[str] | ClusterError] = {}
        self.created: list[str] = []  # the address of every pod that may still exist

    def submit(self, replica: Replica, scheduler: str = _DEFAULT) -> Json:
        """Create a pod, under a new name each time, so that late news of an earlier try cannot mislead."""
        body = replica.body
        name = f"{replica.pod.manifest['metadata']['name'][:50].rstrip('-.')}-{next(self._suffixes)}"
        # With no grace period, an evicted pod would vanish before anyone saw where it was.
        spec = {**body["spec"], "schedulerName": scheduler, "terminationGracePeriodSeconds": 1}
        replica.body = {**body, "metadata": {**body["metadata"], "name": name}, "spec": spec}
        replica.names.append(name)
        self.created.append(url_of(replica.body))
        # The binding scheduler must be made to wait for a pod that does not pass through it.
        is_own = scheduler == _DEFAULT and not podspec.node_name(body)
        api = self._api if is_own else self._session.api
        return api.create(replica.body)

    def withdraw(self, replica: Replica) -> None:
        api = self._session.api if podspec.node_name(replica.body) else self._api
        api.delete(url_of(replica.body))
        self.created.remove(url_of(replica.body))

    def place(self, replica: Replica, make_room: Callable[[str], None]) -> Json | None:
        """Return the bound pod, or None if it was refused. `make_room` ends a preemption's victims."""
        self._session.break_ties_with(self._break_tie)
        path = url_of(self.submit(replica))

        def settled() -> Json | None:
            pod = self._api.get(path)
            if pod is None:
                # Only a pod that was bound, and evicted at once, can have gone.
                return replica.body if dig(replica.body, "spec", "nodeName") else None
            if dig(pod, "spec", "nodeName"):
                return pod
            nominated = dig(pod, "status", "nominatedNodeName")
            failure = scheduling_failure(pod)
            if nominated:
                make_room(nominated)
            elif failure:
                if failure.get("reason") != "Unschedulable":
                    raise ClusterError(f"the scheduler failed on {replica.label}: {failure.get('message')}")
                return pod
            self._refuse_provisioning(replica)
            return None

        pod = wait.until(settled, f"the scheduler to place or refuse {replica.label}", self._api.check)
        node = podspec.node_name(pod)
        if not node:
            message = (scheduling_failure(pod) or {}).get("message", "")
            hint = self._session.plane.workers and host_size_hint(message)
            replica.message = f"{message} ({hint})" if hint else message
            self.withdraw(replica)
            return None
        rivals = self._rivals.get(replica.key, frozenset())
        if isinstance(rivals, ClusterError):
            raise rivals
        replica.fate = "bound"
        replica.node = node
        replica.message = ""
        replica.rivals = rivals | {node}
        return pod

    def _break_tie(self, pod: Json, candidates: list[str]) -> str | None:
        """Pick one of the best nodes by name. The scheduler would pick among them at random."""
        key = f"{namespace_of(pod)}/{pod['metadata']['name']}"
        try:
            top = best(self._session.running.reader(BINDER, ScoreLog).scores(key, candidates))
        except ClusterError as error:  # the scheduler ignores a failed call, so it is raised from `place`
            self._rivals[key] = error
            return None
        self._rivals[key] = top
        return min(top, key=lambda name: (name not in self._favoured, len(name), name))

    def _refuse_provisioning(self, replica: Replica) -> None:
        for name in podspec.claim_names(replica.body):
            claim = self._api.get(url("PersistentVolumeClaim", namespace_of(replica.body), name))
            if dig(claim, "metadata", "annotations", "volume.kubernetes.io/selected-node"):
                cause = f"{replica.label} cannot bind: its claim {name!r} needs a provisioner, and none runs"
                fix = "Add a PersistentVolume for it to the cluster's objects."
                raise input_error(replica.pod.template.at, cause, fix)

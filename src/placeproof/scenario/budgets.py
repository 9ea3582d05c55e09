"""PodDisruptionBudgets, as the real disruption controller counts them, and the Eviction API."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from placeproof.controlplane import components, wait
from placeproof.controlplane.api import each, url_of
from placeproof.data import Json, dig
from placeproof.model.objects import namespace_of
from placeproof.scenario.owners import create_replica_set, reference_to
from placeproof.scenario.replica import Replica
from placeproof.scheduler import sentinels
from placeproof.scheduler.manifests import OWNER, bare, ownership
from placeproof.scheduler.session import Session

_BUDGET = "PodDisruptionBudget"


class Budgets:
    def __init__(self, session: Session, pending: Sequence[Json]) -> None:
        """`pending` are a dump's waiting pods: never placed, but replicas that their owner lacks."""
        self._session = session
        self._api = session.api
        self._owners: list[str] = []
        self._pending = Counter((namespace_of(pod), ownership(pod).get(OWNER)) for pod in pending)

    def count(self, replicas: Sequence[Replica]) -> None:
        """Bring every budget's status up to date. A controller started afresh has seen everything."""
        budgets = [url_of(item) for key, item in self._session.objects.items() if key[0] == _BUDGET]
        if not budgets:
            return
        self.clear()
        groups: dict[tuple[str, str], list[Replica]] = {}
        for replica in replicas:
            if replica.owner and replica.fate not in ("deleted", "rejected"):
                groups.setdefault((namespace_of(replica.body), replica.owner), []).append(replica)
        for key, group in groups.items():
            self._give_owner(group, len(group) + self._pending[key])
        for path in budgets:
            self._api.patch(f"{path}/status", {"status": {"observedGeneration": 0, "disruptedPods": None}})
        self._session.running.ensure(components.BUDGETS)
        wait.until(
            lambda: all(dig(self._api.get(path), "status", "observedGeneration") for path in budgets),
            "the disruption controller to count",
            self._api.check,
        )
        self._session.running.stop(components.BUDGETS.name)

    def evict(self, replica: Replica) -> str:
        """Ask the API server to evict a pod. Return its refusal, or nothing if it did."""
        body = replica.body
        path = f"{url_of(body)}/eviction"
        eviction = bare("Eviction", body["metadata"]["name"], namespace_of(body), "policy/v1")
        reply = self._api.attempt("POST", path, eviction)
        if reply.ok or reply.status == 404:
            return ""
        if "disruption budget" in reply.message or _BUDGET in reply.message:
            return reply.message
        raise self._api.failure("POST", path, reply)

    def clear(self) -> None:
        each(self._api.delete, self._owners)
        self._owners.clear()

    def _give_owner(self, group: list[Replica], size: int) -> None:
        """For maxUnavailable and percentages, the controller asks the pods' owner for its size."""
        labels = {sentinels.STAMP: "budget"}
        owner = create_replica_set(self._session, group[0].body, {"matchLabels": labels}, labels, size=size)
        self._owners.append(url_of(owner))
        change = {"metadata": {"ownerReferences": [reference_to(owner)]}}
        bound = [url_of(replica.body) for replica in group if replica.fate == "bound"]
        each(lambda path: self._api.must("PATCH", path, change, allow=404), bound)

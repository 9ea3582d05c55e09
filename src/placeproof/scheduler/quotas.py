"""Quotas, which must judge users' pods and never the probes that stand for them."""

from __future__ import annotations

from placeproof.controlplane import components, wait
from placeproof.controlplane.api import Api, each, url_of
from placeproof.data import Json, mapping
from placeproof.scheduler import sentinels
from placeproof.scheduler.manifests import bare
from placeproof.scheduler.sentinels import HOME, Sentinels


class Quotas:
    """A lifted quota has an empty `spec.hard`. The real controller does all the counting."""

    def __init__(self, api: Api, running: components.Components, barriers: Sentinels) -> None:
        self._api = api
        self._running = running
        self._barriers = barriers
        self._hard: dict[str, Json] = {}
        self._enforced = False

    def __bool__(self) -> bool:
        return bool(self._hard)

    def adopt(self) -> None:
        """Take charge of the quotas that exist now, and lift them."""
        live = {
            url_of(item): item
            for item in self._api.items("ResourceQuota")
            if item["metadata"]["namespace"] != HOME
        }
        # One that is lifted has no limits of its own now, so those that it had are kept.
        limits = {path: mapping(item, "spec", "hard") or self._hard.get(path) for path, item in live.items()}
        self._hard = {path: hard for path, hard in limits.items() if hard}
        self._enforced = True
        self.lift()

    def enforce(self) -> None:
        if self._hard and not self._enforced:
            self._running.ensure(components.QUOTAS)
            self._await_count()
            self._switch(enforced=True)

    def lift(self) -> None:
        if self._hard and self._enforced:
            self._running.ensure(components.QUOTAS)
            self._switch(enforced=False)
        self._enforced = False

    def _switch(self, *, enforced: bool) -> None:
        def switch(path: str) -> None:
            hard = self._hard[path] if enforced else {}
            self._api.patch(path, {"spec": {"hard": hard or None}})
            wait.until(
                lambda: mapping(self._api.get(path), "status", "hard") == hard,
                "the quota controller to count",
                self._api.check,
            )

        each(switch, self._hard)
        self._enforced = enforced
        self._barriers.sync({"ResourceQuota"})

    def _await_count(self) -> None:
        """Return once the controller knows of every pod created or deleted so far."""
        stamp = self._barriers.stamp()
        name = f"count-{stamp}"
        resource = f"placeproof/count-{stamp}"
        # The pod comes first, so that only the controller, and not admission, can have counted it.
        marker = self._api.create(
            sentinels.pod(name, resources={"limits": {resource: 1}}, schedulerName="none")
        )
        quota = url_of(self._api.create(bare("ResourceQuota", name, HOME)))

        def counted() -> bool:
            # The controller counts again whenever the limit changes.
            changed = self._api.patch(
                quota, {"spec": {"hard": {f"requests.{resource}": self._barriers.stamp()}}}
            )
            return mapping(changed, "status", "used").get(f"requests.{resource}") == "1"

        wait.until(counted, "the quota controller to start", self._api.check)
        self._api.delete(quota)
        self._api.delete(url_of(marker))

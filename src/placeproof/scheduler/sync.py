"""Barriers for the schedulers and the volume controller, whose caches also lag behind writes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from placeproof.controlplane import wait
from placeproof.controlplane.api import Api, each, url, url_of
from placeproof.data import Json, dig
from placeproof.model.cluster import Node
from placeproof.scheduler import manifests, profiles, sentinels
from placeproof.scheduler.ask import Prober
from placeproof.scheduler.sentinels import HOME, STAMP

_SPACE = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}


class Marker(NamedTuple):
    """Objects that show how far a scheduler's caches have got, and the probes that look for them."""

    name: str
    labels: dict[str, str]  # the namespace must have these too
    node: Json
    bound: Json  # a pod on that node
    beside: Json  # it fits the node once the scheduler has the node, the pod and the namespace
    alone: Json  # it fits the node for as long as the scheduler has it


def marker(stamp: int, namespace: str = HOME) -> Marker:
    name = f"placeproof-{stamp}"
    labels = {STAMP: str(stamp)}
    # It holds no pod, so nothing of the user's can land on it.
    node = manifests.node(Node(name=name, pool=name, labels=labels, allocatable={"pods": "0"}))
    bound = sentinels.pod(name, namespace, nodeName=name)
    bound["metadata"]["labels"] |= labels
    selector = {"matchLabels": labels}
    near = {"labelSelector": selector, "namespaceSelector": selector, "topologyKey": STAMP}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [near]}}
    beside = sentinels.pod(nodeSelector=labels, affinity=affinity)
    return Marker(name, labels, node, bound, beside, sentinels.pod(nodeSelector=labels))


def scheduler(api: Api, prober: Prober, which: str, stamp: int, claim: str | None) -> None:
    """Return once a scheduler has seen every change to nodes, bound pods, namespaces and claims."""
    mark = marker(stamp)
    if claim:
        mark.beside["spec"]["volumes"] = [{"name": "claim", "persistentVolumeClaim": {"claimName": claim}}]

    def await_answer(probe: Json, expected: set[str]) -> None:
        def shown() -> bool:
            answer = prober.attempt(probe, profiles.for_sync(which))
            return not answer.error and answer.nodes == expected

        wait.until(shown, "the scheduler to see a change", api.check)

    api.patch(url("Namespace", name=HOME), {"metadata": {"labels": mark.labels}})
    api.create(mark.node)
    api.create(mark.bound)
    await_answer(mark.beside, {mark.name})
    api.delete(url_of(mark.bound))
    api.delete(url_of(mark.node))
    await_answer(mark.alone, set())


@contextmanager
def volumes_seen(api: Api, stamp: int) -> Iterator[None]:
    """Enter once the volume controller has been through every volume so far."""
    source = {"csi": {"driver": "placeproof", "volumeHandle": "none"}, "capacity": {"storage": "1"}}
    # Reserved for its claim, so that no claim of the user's can take it.
    reserved = {"claimRef": {"namespace": HOME, "name": f"placeproof-{stamp}"}}
    volume = api.create(
        manifests.bare("PersistentVolume", f"placeproof-{stamp}", spec=_SPACE | source | reserved)
    )
    _await_phase(api, volume, "Available")
    yield
    api.delete(url_of(volume))


@contextmanager
def claims_seen(api: Api, stamps: Callable[[], int]) -> Iterator[str]:
    """Give a claim that the controller bound after it had finished with every other.

    A binding takes several writes, and after a conflict the controller waits for its next round. So
    unbound claims are put before it again, until a whole round changes nothing.
    """
    with ExitStack() as stack:
        rounds = itertools.count(1)

        def quiet_round() -> str | None:
            stack.close()
            before = _bindings(api)
            stamp = stamps()
            unbound = [path for path, (phase, _) in before.items() if phase == "Pending"]
            each(lambda path: api.patch(path, {"metadata": {"annotations": {STAMP: str(stamp)}}}), unbound)
            claim = stack.enter_context(_bound_claim(api, stamp))
            half_bound = any(before[path][1] for path in unbound)
            trusted = not unbound or next(rounds) > 1
            return claim if trusted and not half_bound and _bindings(api) == before else None

        yield wait.until(quiet_round, "the volume controller", api.check)


def _bindings(api: Api) -> dict[str, tuple[str, bool]]:
    """Return each claim's phase, and whether a volume has been given to it."""
    taken = {dig(volume, "spec", "claimRef", "uid") for volume in api.items("PersistentVolume")}
    return {
        url_of(claim): (dig(claim, "status", "phase"), claim["metadata"]["uid"] in taken)
        for claim in api.items("PersistentVolumeClaim")
        if claim["metadata"]["namespace"] != HOME
    }


@contextmanager
def _bound_claim(api: Api, stamp: int) -> Iterator[str]:
    with volumes_seen(api, stamp):
        spec = _SPACE | {"resources": {"requests": {"storage": "1"}}, "volumeName": f"placeproof-{stamp}"}
        claim = api.create(manifests.bare("PersistentVolumeClaim", f"placeproof-{stamp}", HOME, spec=spec))
        _await_phase(api, claim, "Bound")
        yield f"placeproof-{stamp}"
        api.delete(url_of(claim))


def _await_phase(api: Api, item: Json, phase: str) -> None:
    wait.until(
        lambda: dig(api.get(url_of(item)), "status", "phase") == phase, "the volume controller", api.check
    )

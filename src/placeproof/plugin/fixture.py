"""What the `placeproof` fixture gives a test."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from placeproof.commands.up import run as up
from placeproof.data import Json, copy, mapping
from placeproof.engine import Engine
from placeproof.engine import live as fixture
from placeproof.engine.inputs import pods_from
from placeproof.engine.loading import read_cluster
from placeproof.errors import InputError, Location, input_error, located
from placeproof.model import mutator_kinds
from placeproof.model.cluster import Cluster
from placeproof.model.nodesets import parse_node_set
from placeproof.model.verdict import Verdict
from placeproof.rules.nodes import Nodes


@contextmanager
def opened(engine: Engine, folders: Sequence[Path]) -> Iterator[Placeproof]:
    with ExitStack() as cleanup:
        yield Placeproof(engine, folders, cleanup)


class Placeproof:
    def __init__(self, engine: Engine, folders: Sequence[Path], cleanup: ExitStack) -> None:
        self._engine = engine
        self._folders = folders
        self._cleanup = cleanup

    def cluster(self, source: str | os.PathLike[str] | Json) -> ThrowawayCluster:
        """Return a throwaway cluster, from a dict or from a path in the test's folder or the rootdir."""
        if not isinstance(source, dict):
            path = os.fspath(source)
            source = next((str(folder / path) for folder in self._folders if (folder / path).exists()), path)
        described = read_cluster(copy(source, at=Location(note="cluster()")))
        return ThrowawayCluster(self._engine, described, self._cleanup)


class ThrowawayCluster:
    def __init__(self, engine: Engine, described: Cluster, cleanup: ExitStack) -> None:
        self._engine = engine
        self._described = described
        self._cleanup = cleanup

    def where(self, pod: Any) -> Verdict:
        """Say where a pod (a dict or a V1Pod) could land now."""
        at = Location(note="where()")
        if not isinstance(pod, dict):
            from kubernetes.client import ApiClient

            with ApiClient() as client:
                pod = client.sanitize_for_serialization(pod)
        if not isinstance(pod, dict):
            raise input_error(
                at, f"expected a pod, found {pod!r}", "Give a dict or a kubernetes.client.V1Pod."
            )
        item = {
            "apiVersion": "v1",
            "kind": "Pod",
            **pod,
            "metadata": {"name": "pod", **mapping(pod, "metadata")},
        }
        first, *others = pods_from([copy(item, at=at)], at=at, cluster=self._described)
        if others:
            raise input_error(
                at, f"this {item['kind']} makes several kinds of pod", "Ask about one at a time."
            )
        if "_live" in vars(self):
            verdict = self._live.verdict(first)
        else:
            [verdict] = self._engine.verdicts(self._engine.prepare(self._described, [first]), [first])
        # A test cannot see notes, so what would make a rule unproven must stop it.
        unapplied = (record.note for record in mutator_kinds.unapplied(self._described.mutators))
        doubts = [note.problem for note in (*verdict.notes, *unapplied) if note.severity == "unproven"]
        if doubts:
            raise InputError(*doubts)
        return verdict

    def nodes(self, node_set: Any = "all") -> list[str]:
        """Return the sorted names in a node set, written as in a policy. An empty set is an error."""
        at = Location(note="nodes()")
        with located(at):
            wanted = parse_node_set(node_set)
        cluster = self._live.cluster() if "_live" in vars(self) else self._described
        return sorted(Nodes(cluster).of(wanted, at))

    @property
    def kubeconfig(self) -> Path:
        """A kubeconfig file for this cluster, good until the test ends."""
        return self._live.kubeconfig

    @cached_property
    def api(self) -> Any:
        """A kubernetes.client.ApiClient. Pods created through it really bind, and are gone after the test."""
        from kubernetes import client, config

        settings = client.Configuration()
        config.load_kube_config(str(self.kubeconfig), client_configuration=settings, persist_config=False)
        settings.proxy = None  # it would take HTTPS_PROXY, even for loopback
        return self._cleanup.enter_context(client.ApiClient(settings))

    @cached_property
    def _live(self) -> fixture.Live:
        for note in up.caveats(self._described):
            warnings.warn(f"placeproof: {note}", stacklevel=2)
        lease = partial(self._engine.sessions.lease, for_user=True)
        return self._cleanup.enter_context(fixture.opened(lease, self._described))

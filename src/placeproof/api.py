"""What the `placeproof` fixture gives a test. `placeproof` exports these names.

Only the fixture makes a Harness, a Cluster or a Placement. Tests may name them as types.
"""

from __future__ import annotations

import glob
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from placeproof.commands.up import run as up
from placeproof.data import Json, copy, leaves, mapping
from placeproof.engine import Engine, live, world
from placeproof.engine.loading import read_cluster
from placeproof.engine.reach import Reach
from placeproof.errors import Location, Unproven, input_error, located
from placeproof.gitops.context import setting_for
from placeproof.masking import masked
from placeproof.model import cluster as model
from placeproof.model.codes import Code
from placeproof.model.finding import Outcome
from placeproof.model.guess import Turned
from placeproof.model.nodesets import parse_node_set
from placeproof.model.remarks import Effect, Remark, doubts_in
from placeproof.policy import variants
from placeproof.policy.base import validate
from placeproof.policy.rule import Rule
from placeproof.policy.workload import Workload
from placeproof.report import findings
from placeproof.rules import plans
from placeproof.rules.assertions import Holds
from placeproof.rules.nodes import Nodes
from placeproof.rules.outlooks import with_subjects
from placeproof.text import safe
from placeproof.workloads import loose_context, render_all, require_pods

# A set of nodes, written as in a policy: "spot", "zone=a", {"pool": "cheap"}, or a list of those.
NodeSetLike = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]


class Harness:
    """Gives a test throwaway clusters."""

    def __init__(self, engine: Engine, folders: Sequence[Path], cleanup: ExitStack) -> None:
        self._engine = engine
        self._folders = folders
        self._cleanup = cleanup

    def cluster(self, source: str | os.PathLike[str] | dict[str, Any]) -> Cluster:
        """Return a throwaway cluster, from a dict or from a path in the test's folder or the rootdir."""
        if not isinstance(source, str | os.PathLike | dict):
            cause = f"expected a cluster, found {source!r}"
            raise input_error(Location(note="cluster()"), cause, "Give a path or a dict.")
        entry = source if isinstance(source, dict) else _found(os.fspath(source), self._folders)
        described = read_cluster(copy(entry, at=Location(note="cluster()")), options=self._engine.options)
        return Cluster(self._engine, described, self._folders, self._cleanup)


class Cluster:
    """A throwaway cluster. It starts when it is first asked something."""

    def __init__(
        self, engine: Engine, described: model.Cluster, folders: Sequence[Path], cleanup: ExitStack
    ) -> None:
        self._engine = engine
        self._described = described
        self._folders = folders
        self._cleanup = cleanup

    def pods(self, **keys: Any) -> list[Placement]:
        """Return a Placement for each pod of a workload. Give its keys, as in kustomize="apps/db".

        As in a rule, the pods are judged on the cluster at rest.
        """
        written = _as_data(keys)
        # Paths are relative to the file that names them.
        folder = next(
            (folder for folder in self._folders if _names_a_path_in(written, folder)), self._folders[0]
        )
        at = Location(str(folder / "pods()"))
        workload = validate(Workload, copy(written, at=at), at)
        every_variant = variants.expand("pods", workload, {}, at)
        made, setting = render_all(every_variant, setting_for(self._described, self._engine.options))
        whole = replace(world.build(self._described, made), setting=setting)
        whole = world.with_authors(whole, made, setting).with_ranges()
        # A loop over what could be read would pass in silence on what could not.
        unread = [
            doubt
            for doubt in doubts_in(whole.cluster.remarks)
            if doubt.scope and Effect.ADD_PODS in doubt.could and not doubt.label
        ]
        if unread:
            raise _unproven(unread)
        require_pods(whole.pods, whole.cluster.remarks)
        cluster = self._engine.prepare(whole.cluster, whole.pods).at_rest
        return [
            Placement(self._engine, reach, whole.cluster)
            for reach in self._engine.reaches(cluster, whole.pods)
        ]

    def where(self, pod: Any) -> Placement:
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
        context = loose_context(setting_for(self._described, self._engine.options), None, at)
        whole = world.of_objects(self._described, [copy(item, at=at)], context)
        if len(whole.pods) > 1:
            raise input_error(
                at, f"this {item['kind']} makes several kinds of pod", "Ask about one at a time."
            )
        if "_live" in vars(self):
            reach = self._live.reach(whole.cluster, whole.pods[0])
            at_rest = replace(reach.cluster, spare=whole.cluster.spare, prepared=False)
        else:
            [reach] = self._engine.reaches(self._engine.prepare(whole.cluster, whole.pods), whole.pods)
            at_rest = whole.cluster
        # What could only keep the pod off leaves assert_never and assert_only something to prove.
        if any(Effect.LET_ON in doubt.could or doubt.code is Code.OTHER_SCHEDULER for doubt in reach.doubts):
            raise _unproven(reach.doubts)
        return Placement(self._engine, reach, at_rest)

    def nodes(self, node_set: NodeSetLike = "all") -> list[str]:
        """Return the sorted names in a set of nodes. An empty set is an error."""
        at = Location(note="nodes()")
        with located(at):
            wanted = parse_node_set(_as_data(node_set))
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
    def _live(self) -> live.Live:
        for note in up.caveats(self._described):
            warnings.warn(f"placeproof: {note}", stacklevel=2)
        lease = partial(self._engine.sessions.lease, for_user=True)
        return self._cleanup.enter_context(live.opened(lease, self._described))


class Placement:
    """Where one pod can land."""

    def __init__(self, engine: Engine, reach: Reach, cluster: model.Cluster) -> None:
        self._engine = engine
        self._reach = reach
        self._cluster = cluster  # as it was read, since a set that an assertion names may need other nodes
        self.id: str = reach.pod.id
        self.role: str = reach.pod.template.role
        self.message: str = masked(reach.message)  # Kubernetes' own

    def __repr__(self) -> str:
        return f"<Placement of {self.id}>"

    @property
    def surely(self) -> list[str]:
        """The sorted pools that the pod reaches however everything unknown turns out."""
        return self._reach.sure_pools

    @property
    def possibly(self) -> list[str]:
        """The sorted pools that the pod reaches in any one case."""
        return self._reach.possible_pools

    @property
    def outcome(self) -> Outcome:
        """One of schedulable, unschedulable, rejected, bypassed and gated."""
        self._require_same(
            lambda sure, possible: bool(sure) == bool(possible),
            could_grow=self._reach.outcome == "unschedulable",
        )
        return self._reach.outcome

    @property
    def eligible(self) -> list[str]:
        """The sorted nodes that the pod can land on."""
        self._require_same(lambda sure, possible: sure == possible)
        return sorted(self._reach.likely)

    @property
    def pools(self) -> list[str]:
        """The sorted pools that the pod can land on."""
        pools_of = self._reach.cluster.pools_of
        self._require_same(lambda sure, possible: pools_of(sure) == pools_of(possible))
        return self._reach.likely_pools

    def assert_never(self, nodes: NodeSetLike) -> None:
        """Assert that the pod can land somewhere, and on none of these nodes."""
        __tracebackhide__ = True
        self._assert("never", nodes)

    def assert_only(self, nodes: NodeSetLike) -> None:
        """Assert that the pod can land somewhere, and on no node outside these."""
        __tracebackhide__ = True
        self._assert("only", nodes)

    def assert_can(self, nodes: NodeSetLike) -> None:
        """Assert that the pod can land on one of these nodes. With a list, it can on one of each item."""
        __tracebackhide__ = True
        self._assert("can", nodes)

    def _assert(self, key: str, nodes: NodeSetLike) -> None:
        """Judge it as a rule: on the cluster at rest, where a node that is full today may take the pod."""
        __tracebackhide__ = True
        at = Location(note=f"assert_{key}()")
        rule = validate(Rule, copy({key: _as_data(nodes)}, at=at), at)
        pods = [self._reach.pod]
        cluster = self._engine.prepare(
            self._cluster, pods, [*rule.node_sets, *self._cluster.node_sets.values()]
        )
        plan = plans.plan(rule, Nodes(cluster.at_rest), pods)
        if pods[0].choices and key != "can" and self._engine.results(plan, pods) == [Holds(lands=False)]:
            return  # an author may write a pod that never runs
        finding = self._engine.check(plan)
        if finding.unproven:
            raise _unproven(finding.unproven)
        if finding.failures:
            raise AssertionError(safe("\n".join(findings.body(finding))))

    def _require_same(
        self, agree: Callable[[frozenset[str], frozenset[str]], bool], *, could_grow: bool = True
    ) -> None:
        """The default size of a hand-written pool is taken as it is."""
        reach = self._reach
        if reach.doubts:
            raise _unproven(reach.doubts)
        if could_grow and reach.cluster.is_at_rest and reach.unread_node_makers:
            raise _unproven(reach.unread_node_makers)
        guesses = reach.guesses(Turned.BUT_DEFAULTS)
        if guesses and not agree(*reach.bounds(Turned.BUT_DEFAULTS)):
            raise _unproven(with_subjects((reach.pod, guess) for guess in guesses))


def _unproven(reasons: Iterable[Remark]) -> Unproven:
    return Unproven(*(reason.problem for reason in reasons))


def _found(path: str, folders: Sequence[Path]) -> str:
    return next((str(folder / path) for folder in folders if (folder / path).exists()), path)


def _as_data(value: Any) -> Any:
    """Return what a policy would hold for some arguments, which may have paths and tuples."""
    if isinstance(value, Mapping):
        return {key: _as_data(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_data, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _names_a_path_in(keys: Json, folder: Path) -> bool:
    texts = (parent[key] for _, parent, key in leaves(keys) if isinstance(parent[key], str))
    return any(text and next(glob.iglob(text, root_dir=folder), None) for text in texts)  # noqa: PTH207

"""The one engine under the pytest plugin and the command line."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from placeproof.options import Options

if TYPE_CHECKING:
    from placeproof.engine.sessions import Sessions
    from placeproof.engine.suite import Case
    from placeproof.engine.verdicts import Verdicts
    from placeproof.model.cluster import Cluster
    from placeproof.model.finding import Finding
    from placeproof.model.nodesets import NodeSet
    from placeproof.model.pod import Pod
    from placeproof.model.verdict import Checks, Verdict
    from placeproof.rules import judging


class Engine:
    """It starts no cluster, and imports none of that code, until there is a question."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self._prepared: dict[Cluster, Cluster] = {}  # for the clusters of cases

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "sessions" in vars(self):
            self.sessions.close()

    def forget(self) -> None:
        """Drop every answer, and keep the control planes. Answers hold the lines of files as they were."""
        self._prepared.clear()
        vars(self).pop("_verdicts", None)

    @cached_property
    def sessions(self) -> Sessions:
        from placeproof.engine.sessions import Sessions

        return Sessions(self.options)

    @cached_property
    def _verdicts(self) -> Verdicts:
        from placeproof.engine.verdicts import Verdicts

        return Verdicts(self.sessions.lease)

    @property
    def ran_on(self) -> dict[str, str]:
        """The `backend` and `kubernetes` of reports. They are empty until a cluster has started."""
        used = self.sessions.used if "sessions" in vars(self) else {}
        backends = dict.fromkeys(backend for backend, _ in used)
        versions = dict.fromkeys(version for _, version in used)
        return {"backend": ", ".join(backends), "kubernetes": ", ".join(versions)}

    def prepare(self, cluster: Cluster, pods: Sequence[Pod], node_sets: Iterable[NodeSet] = ()) -> Cluster:
        """Return a cluster that can be asked about these pods. There is no other way to get one.

        A pool that starts nodes to suit a pod sees the pod after admission. So the pods are admitted first.
        `node_sets` are the sets that rules name, whose nodes must be there too.
        """
        if cluster.can_be_asked:
            return cluster
        from placeproof.engine import prepare
        from placeproof.model.demands import terms_of_sets

        return prepare.with_nodes_for(
            cluster, self._verdicts.demands(cluster, pods), terms_of_sets(node_sets)
        )

    def verdicts(
        self, cluster: Cluster, pods: Sequence[Pod], *, checks: Checks = False, scores: bool = False
    ) -> list[Verdict]:
        """Return a verdict for each pod on a prepared cluster. Rules see `cluster.at_rest`."""
        assert cluster.can_be_asked, "pass the cluster through Engine.prepare first"
        from placeproof.engine import prepare

        verdicts = self._verdicts.of(cluster, pods, checks=checks, scores=scores)
        return [prepare.on_own_nodes(cluster, *pair) for pair in zip(pods, verdicts, strict=True)]

    def ready(self, case: Case) -> Case:
        """Return a test with its cluster prepared, and with its rule planned on that cluster."""
        if case.cluster.can_be_asked:
            return case
        from placeproof.rules import judging
        from placeproof.rules.nodes import Nodes

        if case.cluster not in self._prepared:
            node_sets = case.policy.all_node_sets(case.cluster)
            self._prepared[case.cluster] = self.prepare(case.cluster, case.pods, node_sets)
        cluster = self._prepared[case.cluster]
        if not case.plan:
            return replace(case, cluster=cluster)
        nodes = Nodes(cluster.at_rest, case.policy.node_sets)
        return replace(case, cluster=cluster, plan=judging.plan(case.plan.rule, nodes, case.pods, case.gaps))

    def run(self, case: Case) -> Finding:
        """Run a test. An error is a Finding too."""
        from placeproof.engine import running

        return running.run(self, case)

    def check(self, plan: judging.Plan, *, explained: bool = True) -> Finding:
        """Judge a rule. With `explained`, a pod that is kept off nodes gets each check's verdict too."""
        from placeproof.engine import running

        return running.check(self, plan, explained=explained)

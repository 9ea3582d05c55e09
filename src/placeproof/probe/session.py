"""One running plane, and the questions that can be put to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack

from placeproof.data import Json
from placeproof.errors import ClusterError
from placeproof.model.cluster import Cluster
from placeproof.model.objects import namespace_of
from placeproof.model.verdict import Scores
from placeproof.plane import components
from placeproof.plane.api import Reply, each
from placeproof.plane.base import Plane
from placeproof.probe import manifests, profiles, sync, wipe
from placeproof.probe.admit import admit
from placeproof.probe.ask import Answer, Prober
from placeproof.probe.instance import Instance, Ref
from placeproof.probe.logs import ScoreLog
from placeproof.probe.profiles import BINDER, PROBER
from placeproof.probe.quotas import Quotas
from placeproof.probe.sentinels import Sentinels
from placeproof.probe.state import SYSTEM_PRIORITIES, VOLUMES, State

# No sentinel shows these in a scheduler's answer. A restart, after which it lists everything, does as well.
_RESTARTS = {
    *("StorageClass", "CSIDriver", "CSINode", "CSIStorageCapacity"),
    *("DeviceClass", "ResourceSlice", "ResourceClaim", "PodDisruptionBudget"),
}
_SENTINELS = {"Node", "Pod", "Namespace", *VOLUMES}
# Gives a session of a cluster's shape, for the caller alone.
Lease = Callable[[Cluster], AbstractContextManager["Session"]]


class Session:
    def __init__(self, plane: Plane) -> None:
        self.plane, self.api = plane, plane.api
        self.running = components.Components(plane)
        self.prober = Prober(plane)
        self._log_scores = False
        self._behind: dict[str, set[str]] = {PROBER: set(), BINDER: set()}
        self._loaded: tuple[str, Mapping[Ref, Json]] | None = None
        self.barriers = Sentinels(self.api)
        self.quotas = Quotas(self.api, self.running, self.barriers)
        self.state = State(plane, self.running, self.barriers, self.quotas)
        for name, value in SYSTEM_PRIORITIES.items():  # the API server makes these too, but a second later
            self.api.ensure(
                manifests.bare("PriorityClass", name, version="scheduling.k8s.io/v1", value=value)
            )
        self.state.touch(["PriorityClass"])
        if plane.backend == "kind":  # it may have been kept by an earlier run
            self.wipe()

    def close(self) -> None:
        self.prober.close()
        self.plane.close()

    def load(self, cluster: Cluster, objects: Mapping[Ref, Json], scheduler: str = PROBER) -> None:
        """`objects` are all that should exist, the cluster's own included."""
        if self._loaded == (cluster.key, objects):
            return
        self._loaded = None
        self.start(scheduler)  # it warms up meanwhile
        if cluster.running or any(node.at_rest() is not node for node in cluster.nodes):
            # It would evict dumped pods and rewrite taints, so answers would depend on the tests' order.
            self.running.stop(components.EVICTIONS.name)
        self.state.set_nodes(cluster.nodes)
        self.state.set_objects(objects, cluster.running)
        self._loaded = (cluster.key, objects)

    def adopt(self, cluster: Cluster, objects: Mapping[Ref, Json], changed: Iterable[str]) -> None:
        """Take what someone else has put on the plane as the loaded cluster."""
        self.state.nodes, self.state.objects = dict(cluster.by_name), dict(objects)
        self.state.touch(changed)
        self.state.sync_admission()
        self._loaded = (cluster.key, objects)

    def unload(self) -> None:
        """Say that the state has moved on from the cluster that was loaded."""
        self._loaded = None

    def wipe(self) -> None:
        """Remove whatever anyone has created, known to this session or not."""
        self.unload()
        self.state.touch(wipe.everything(self.plane))
        self.state.nodes.clear()
        self.state.objects.clear()
        self.barriers.forget_accounts()
        self.state.sync_admission()

    def protect_host(self) -> None:
        """Before users get the API: the volume controller runs here, and would really delete a hostPath."""
        if self.plane.backend == "embedded" and self.barriers.forbid_host_deletion():
            self.barriers.sync({"ValidatingAdmissionPolicy"})

    def admit(self, subjects: Iterable[Instance]) -> list[Reply]:
        self.quotas.enforce()
        return each(lambda subject: admit(self.api, self.barriers, subject), subjects, "admitting pods")

    def ask(self, questions: list[tuple[Json, str]]) -> list[Answer]:
        """Each admitted pod's answer from a profile."""
        self.sync(PROBER)
        # A real worker's size is the host's, and only the message says when that refused a pod.
        conclude = bool(self.plane.workers)
        answers = each(
            lambda pair: self.prober.ask(*pair, conclude=conclude), questions, "asking the scheduler"
        )
        for answer in {id(answer.nodes): answer for answer in answers}.values():
            if strangers := answer.nodes - self.state.nodes.keys():
                raise ClusterError(f"the scheduler sees a node that is not in the cluster: {min(strangers)}")
        return answers

    def scores(self, pod: Json) -> Scores:
        """This probe holds capacity for a moment, so none other may be in flight."""
        self._log_scores = True  # it slows every probe, so it is off until now
        self.sync(PROBER)
        log = self.running.reader(PROBER, ScoreLog)
        log.lines()
        answer = self.prober.ask(pod, profiles.SCORES, conclude=True)
        return log.scores(f"{namespace_of(pod)}/{answer.name}", answer.nodes) if len(answer.nodes) > 1 else {}

    def sync(self, scheduler: str) -> None:
        """Return once a scheduler runs, has seen every change, and quotas are out of the way."""
        self.quotas.lift()
        for kinds in self._behind.values():
            kinds |= self.state.changed
        self.state.changed.clear()
        behind = self._behind[scheduler]
        if behind & _RESTARTS:
            self.running.stop(scheduler)
        self.start(scheduler)
        if behind & (_SENTINELS | _RESTARTS):
            with ExitStack() as stack:
                claim = None
                if behind & VOLUMES:
                    self.running.ensure(components.VOLUMES)
                    claim = stack.enter_context(sync.claims_seen(self.api, self.barriers.stamp))
                sync.scheduler(self.api, self.prober, scheduler, self.barriers.stamp(), claim)
        behind.clear()

    def start(self, scheduler: str) -> None:
        address = self.prober.address
        wanted = (
            profiles.binder(address)
            if scheduler == BINDER
            else profiles.prober(address, scores=self._log_scores)
        )
        self.running.ensure(wanted)

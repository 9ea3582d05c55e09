"""One running plane, and the questions that can be put to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from types import MappingProxyType

from placeproof.controlplane import components
from placeproof.controlplane.api import HARNESS, MUTATED, Reply, each, parse_url
from placeproof.controlplane.base import Plane
from placeproof.data import Json
from placeproof.model import podspec
from placeproof.model.cluster import Cluster, Node
from placeproof.model.objects import namespace_of
from placeproof.model.remarks import Remark
from placeproof.model.scores import Scores
from placeproof.scheduler import manifests, profiles, sync, wipe
from placeproof.scheduler.admit import admit, mutate
from placeproof.scheduler.ask import Answer, Prober, TieBreaker, check_known
from placeproof.scheduler.feed.objects import Completer
from placeproof.scheduler.feed.scheduler import FedScheduler
from placeproof.scheduler.instance import Instance, Ref
from placeproof.scheduler.logs import ScoreLog
from placeproof.scheduler.profiles import BINDER, PROBER
from placeproof.scheduler.quotas import Quotas
from placeproof.scheduler.sentinels import Sentinels
from placeproof.scheduler.state import SYSTEM_PRIORITIES, VOLUMES, State

# No sentinel shows these in a scheduler's answer. A restart, after which it lists everything, does as well.
_RESTARTS = {
    *("StorageClass", "CSIDriver", "CSINode", "CSIStorageCapacity"),
    *("DeviceClass", "ResourceSlice", "ResourceClaim", "PodDisruptionBudget"),
}
_SENTINELS = {"Node", "Pod", "Namespace", *VOLUMES}
# Gives a session of a cluster's shape, for the caller alone.
Lease = Callable[[Cluster], AbstractContextManager["Session"]]


class Session:
    """It is an `Admission` and a `Scheduler`.

    Both read from caches that lag. The session notes every write that goes through its methods or its `api`,
    and waits for the caches to show it before the next question.
    """

    def __init__(self, plane: Plane) -> None:
        self.plane = plane
        self.running = components.Components(plane)
        self.api = plane.api.observed(self._note_write)
        # For the writes that the binding scheduler need not wait for, such as the pods that it binds itself.
        self.binder_api = plane.api.observed(self._note_binder_write)
        self._prober = Prober(plane)
        self.fed = FedScheduler(plane, self.running)
        self.completer = Completer(plane.api)
        self._log_scores = False
        self._behind: dict[str, set[str]] = {PROBER: set(), BINDER: set()}
        self._loaded: tuple[str, Mapping[Ref, Json]] | None = None
        self._barriers = Sentinels(plane.api, plane.version)
        self._quotas = Quotas(plane.api, self.running, self._barriers)
        self._state = State(plane, self.running, self._barriers, self._quotas)
        for name, value in SYSTEM_PRIORITIES.items():  # the API server makes these too, but a second later
            priority = manifests.bare("PriorityClass", name, version="scheduling.k8s.io/v1", value=value)
            self.api.ensure(priority)
        if plane.backend == "kind":  # it may have been kept by an earlier run
            self.wipe()

    def close(self) -> None:
        self._prober.close()
        self.fed.close()
        self.plane.close()

    @property
    def version(self) -> str:
        return self.plane.version

    @property
    def nodes(self) -> Mapping[str, Node]:
        return MappingProxyType(self._state.nodes)

    @property
    def objects(self) -> Mapping[Ref, Json]:
        return MappingProxyType(self._state.objects)

    @property
    def dropped_fields(self) -> dict[Ref, Remark]:
        return dict(self._state.dropped_fields)

    def load(self, cluster: Cluster, objects: Mapping[Ref, Json], scheduler: str = PROBER) -> None:
        """Bring the plane to a cluster's state. `objects` are all that should exist, its own included."""
        if self._loaded == (cluster.key, objects):
            return
        self._loaded = None
        self._start(scheduler)  # it warms up meanwhile
        if cluster.running or any(node.at_rest() is not node for node in cluster.nodes):
            # It would evict dumped pods and rewrite taints, so answers would depend on the tests' order.
            self.running.stop(components.EVICTIONS.name)
        self._state.set_nodes(cluster.nodes)
        self._state.set_objects(objects, cluster.running)
        self._loaded = (cluster.key, objects)

    def load_for_admission(self, cluster: Cluster, objects: Mapping[Ref, Json]) -> None:
        """Load only what admission reads: the objects, and the running pods that a quota counts."""
        key = (f"admission on {cluster.key}", objects)
        if self._loaded in (key, (cluster.key, objects)):
            return
        self._loaded = None
        limited = {namespace for kind, namespace, _ in objects if kind == "ResourceQuota"}
        counted = [pod for pod in cluster.running if namespace_of(pod) in limited]
        if counted:
            self.running.stop(components.EVICTIONS.name)
        self._state.set_objects(objects, counted)
        self._loaded = key

    def adopt(self, cluster: Cluster, objects: Mapping[Ref, Json], changed: Iterable[str]) -> None:
        """Take what someone else has put on the plane as the loaded cluster. `changed` are kinds."""
        self._state.adopt(cluster.by_name, objects, changed)
        self._loaded = (cluster.key, objects)

    def set_nodes(self, nodes: Iterable[Node]) -> None:
        self._loaded = None
        self._state.set_nodes(nodes)

    def keep_only(self, objects: Mapping[Ref, Json]) -> None:
        """Make these the only objects. Volumes that are already bound stay so."""
        self._loaded = None
        self._state.keep_only(objects)

    def wipe(self) -> None:
        """Remove whatever anyone has created, known to this session or not."""
        self._loaded = None
        changed = wipe.everything(self.plane)
        self._barriers.forget_accounts()
        self._state.adopt({}, {}, changed)

    def protect_host(self) -> None:
        """Call this before users get the API: the volume controller would really delete a hostPath here."""
        if self.plane.backend == "embedded" and self._barriers.forbid_host_deletion():
            self._barriers.sync({"ValidatingAdmissionPolicy"})

    def ensure_account(self, namespace: str, name: str = "default") -> Reply | None:
        """Make a namespace and a ServiceAccount if they are missing. Return the refusal, if there is one."""
        return self._barriers.account(namespace, name)

    def _ensure_accounts(self, pods: Iterable[Json]) -> None:
        """A pod may have been admitted on another control plane, which has its account."""
        for pod in pods:
            self.ensure_account(namespace_of(pod), podspec.service_account(pod))

    def unique_number(self) -> int:
        return self._barriers.stamp()

    @property
    def has_quotas(self) -> bool:
        return bool(self._quotas)

    def enforce_quotas(self) -> None:
        self._quotas.enforce()

    def lift_quotas(self) -> None:
        self._quotas.lift()

    def mutate(self, items: Sequence[Json], policy: str = "") -> list[Reply]:
        self._quotas.lift()
        api = self.plane.api.acting_as(HARNESS, manifests.group_for(policy)) if policy else self.plane.api
        with self._barriers.without_pod_security(self._state.objects, set(map(namespace_of, items))):
            return each(
                lambda item: mutate(api, self._barriers, item, may_crash=bool(policy)), items, "mutating pods"
            )

    def admit(self, subjects: Iterable[Instance]) -> list[Reply]:
        self._quotas.enforce()

        def one(subject: Instance) -> Reply:
            api = self.plane.api.acting_as(MUTATED, *map(manifests.exemption_from, subject.exempt_from))
            return admit(api, self._barriers, subject)

        return each(one, subjects, "admitting pods")

    def ask(self, questions: Sequence[tuple[Json, str]]) -> list[Answer]:
        self._ensure_accounts(pod for pod, _ in questions)
        self.sync(PROBER)
        # A real worker's size is the host's, and only the message says when that refused a pod.
        conclude = bool(self.plane.workers)
        answers = each(
            lambda pair: self._prober.ask(*pair, conclude=conclude), questions, "asking the scheduler"
        )
        check_known(answers, self._state.nodes.keys())
        return answers

    def scores(self, pod: Json) -> Scores:
        """This probe holds capacity for a moment, so none other may be in flight."""
        self._ensure_accounts([pod])
        self._log_scores = True  # it slows every probe, so it is off until now
        self.sync(PROBER)
        log = self.running.reader(PROBER, ScoreLog)
        log.lines()
        answer = self._prober.ask(pod, profiles.SCORES, conclude=True)
        if len(answer.nodes) < 2:
            return {}
        return log.scores(f"{namespace_of(pod)}/{answer.name}", answer.nodes)

    def break_ties_with(self, choose: TieBreaker | None) -> None:
        self._prober.break_tie = choose

    def sync(self, scheduler: str) -> None:
        """Return once a scheduler runs, has seen every change, and quotas are out of the way."""
        self._quotas.lift()
        changed = self._state.take_changes()
        for kinds in self._behind.values():
            kinds |= changed
        behind = self._behind[scheduler]
        # Only a pod that really binds has an owner, whose other pods the scheduler spreads it from.
        restarts = _RESTARTS | {"ReplicaSet"} if scheduler == BINDER else _RESTARTS
        if behind & restarts:
            self.running.stop(scheduler)
        self._start(scheduler)
        if behind & (_SENTINELS | restarts):
            with ExitStack() as stack:
                claim = None
                if behind & VOLUMES:
                    self.running.ensure(components.VOLUMES)
                    claim = stack.enter_context(sync.claims_seen(self.plane.api, self._barriers.stamp))
                sync.scheduler(self.plane.api, self._prober, scheduler, self._barriers.stamp(), claim)
        behind.clear()

    def _start(self, scheduler: str) -> None:
        address = self._prober.address
        if scheduler == BINDER:
            self.running.ensure(profiles.binder(address))
        else:
            self.running.ensure(profiles.prober(address, scores=self._log_scores))

    def _note_write(self, method: str, path: str) -> None:
        self._loaded = None
        self._state.note_write(parse_url(path), deleted=method == "DELETE")

    def _note_binder_write(self, method: str, path: str) -> None:
        self._loaded = None
        self._behind[PROBER].add(parse_url(path)[0])

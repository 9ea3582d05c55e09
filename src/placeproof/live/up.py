"""A cluster that stays up for kubectl, with a stock scheduler and the workload controllers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce

from placeproof.data import Json, dig
from placeproof.engine.inputs import objects_in
from placeproof.engine.verdicts import without_itself
from placeproof.errors import Location, Problems, input_error
from placeproof.live import volumes
from placeproof.model.cluster import Cluster
from placeproof.model.notes import Note
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Pod
from placeproof.model.unread import unreadable
from placeproof.plane import components, wait
from placeproof.plane.api import Api, collection_of, each, url_of
from placeproof.plane.base import Plane
from placeproof.probe import manifests, sentinels, state, wipe
from placeproof.probe.ask import scheduling_failure
from placeproof.probe.instance import Ref, instance, ref
from placeproof.probe.profiles import BINDER, PROBER
from placeproof.probe.session import Lease, Session
from placeproof.render import loose_context, named_pods
from placeproof.render.context import Setting
from placeproof.render.objects import render_objects
from placeproof.scenario.kubelet import Kubelet

_SYSTEM = ("default", "kube-system", "kube-public", "kube-node-lease")
_SCHEDULER = components.scheduler("scheduler", {})
_CONTROLLERS = components.controllers(
    "workloads",
    [
        *("deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "job", "cronjob"),
        *("garbage-collector", "pod-garbage-collector", "ttl-after-finished", "namespace", "serviceaccount"),
        *("resourcequota", "disruption", "persistentvolume-binder", "ephemeral-volume", "resourceclaim"),
        *("taint-eviction", "node-lifecycle"),
    ],
    *(flag for flag in components.EVICTIONS.flags if flag.startswith("--node-")),
    "--pvclaimbinder-sync-period=1s",
)
_HARNESS = (PROBER, BINDER, components.VOLUMES.name, components.QUOTAS.name, components.EVICTIONS.name)


def manifests_in(names: Sequence[str], judge_as: str | None) -> tuple[list[Pod], list[Json], list[Note]]:
    """Pods, other objects and notes. Here files may hold no pod."""
    context = loose_context(Setting(), judge_as, Location(note=", ".join(names)))
    rendered = render_objects(objects_in(names, context.intake), context)
    unapplied = filter(None, map(unreadable, (*rendered.mutators, *rendered.node_makers)))
    unread = (record.note for record in (*context.intake.unread, *rendered.unread, *unapplied))
    pods = named_pods(context, rendered).pods if rendered.templates else []
    return pods, rendered.objects, [*rendered.notes, *unread]


@contextmanager
def running(lease: Lease, cluster: Cluster, pods: Sequence[Pod], objects: Sequence[Json]) -> Iterator[Plane]:
    """Entered once the cluster works, and holds `objects` and the pods' workloads."""
    cluster, known = reduce(without_itself, pods, cluster), state.index(cluster.objects, objects)
    workloads = _workloads(pods, known)
    with lease(cluster) as session:
        api, kubelet = session.api, Kubelet(session.plane)
        session.load(cluster, known)
        session.unload()
        session.protect_host()
        session.quotas.enforce()
        for name in _HARNESS:
            session.running.stop(name)
        # Side by side, or the user's first pod would wait for them all.
        each(kubelet.start, api.items("Pod", fieldSelector="spec.nodeName!="), "starting running pods")
        for component in (_SCHEDULER, _CONTROLLERS):
            session.running.ensure(component)
        for namespace in _SYSTEM:
            session.barriers.account(namespace)
        kubelet.tend()
        volumes.start(api)
        try:
            _await_work(api)
            _tidy(api)
            _submit(session, workloads)
            yield session.plane
        finally:
            kubelet.rest()


def _workloads(pods: Sequence[Pod], known: Mapping[Ref, Json]) -> list[tuple[Pod, Json]]:
    """Kubernetes' own kinds go to their controllers. No operator runs, so other kinds become bare pods."""
    found, problems = [], Problems()
    for pod in pods:
        with problems.gather():
            subject, replicas = instance(pod, known), pod.template.replicas
            if subject.owner and not pod.judge_as:
                found.append((pod, subject.owner))
                continue
            for ordinal in range(replicas):
                name = f"{ref(subject.pod)[2]}-{ordinal}" if replicas > 1 else None
                one = instance(pod, known, name, ordinal)
                found += [(pod, item) for item in (*one.claims, one.pod)]
    problems.check()
    return found


def _await_work(api: Api) -> None:
    """A ReplicaSet is seen, a pod that it owns is judged, and the pod goes when its owner does."""
    pod = sentinels.pod("canary", nodeSelector={sentinels.STAMP: "none"})
    labels = {sentinels.STAMP: "canary"}
    template = {"metadata": {"labels": labels}, "spec": pod["spec"]}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    owner = api.create(manifests.bare("ReplicaSet", "canary", sentinels.HOME, "apps/v1", spec=spec))
    uid = owner["metadata"]["uid"]
    pod["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "canary", "uid": uid}
    ]
    api.create(pod)
    wait.until(lambda: scheduling_failure(api.must("GET", url_of(pod))), "the scheduler to start", api.check)
    what = "the controllers to start"
    wait.until(lambda: dig(api.get(url_of(owner)), "status", "observedGeneration"), what, api.check)
    api.delete(url_of(owner))
    wait.until(lambda: api.get(url_of(pod)) is None, what, api.check)


def _tidy(api: Api) -> None:
    """No probe follows, so what served them need not show in kubectl."""
    for item in wipe.listing(api, ["LimitRange", "ResourceQuota", "RuntimeClass", "Namespace"]):
        if wipe.is_harness(item):
            api.delete(url_of(item))


def _submit(session: Session, workloads: list[tuple[Pod, Json]]) -> None:
    for pod, item in workloads:
        spec = pod.manifest.get("spec")
        account = dig(spec, "serviceAccountName") or dig(spec, "serviceAccount") or "default"
        session.barriers.account(namespace_of(item))
        reply = session.barriers.account(namespace_of(item), str(account)) or session.api.request(
            "POST", collection_of(item), item, as_user=True, fieldValidation="Strict"
        )
        if not reply.ok:
            raise input_error(
                pod.template.at, f"the API server refuses {pod.id}: {reply.message}", "Correct it."
            )

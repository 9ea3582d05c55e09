"""A cluster that stays up for kubectl, with a stock scheduler and the workload controllers.

It plays a storage driver's part too: a claim that waits for its pod gets a volume in that pod's zone.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import reduce

from placeproof.controlplane import components, wait
from placeproof.controlplane.api import Api, collection_of, each, url, url_of
from placeproof.controlplane.base import Plane
from placeproof.data import Json, dig, mapping
from placeproof.engine.world import objects_in
from placeproof.errors import ClusterError, Location, Problems, input_error, listed
from placeproof.gitops.context import Setting
from placeproof.model import podspec, queues
from placeproof.model.cluster import ZONE, Cluster
from placeproof.model.codes import Code
from placeproof.model.objects import namespace_of
from placeproof.model.pod import Pod
from placeproof.model.remarks import Caution, Remark, distinct
from placeproof.model.unread import title, unreadable
from placeproof.scenario.kubelet import Kubelet
from placeproof.scheduler import manifests, sentinels, state, wipe
from placeproof.scheduler.ask import scheduling_failure
from placeproof.scheduler.instance import Ref, instance, ref
from placeproof.scheduler.manifests import bare
from placeproof.scheduler.profiles import BINDER, PROBER
from placeproof.scheduler.sentinels import HOME
from placeproof.scheduler.session import Lease, Session
from placeproof.workloads import loose_context, render_loose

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
_CLAIM = "PersistentVolumeClaim"


def caveats(cluster: Cluster) -> list[Remark]:
    """Return a warning if the cluster has policies or queues, which do not run for pods that users create."""
    if not cluster.mutators:
        return []
    names = listed(map(title, cluster.mutators), most=3)
    text = f"pods that you create here are not changed by {names}"
    return [Caution(Code.MUTATORS_NOT_RUN, text, fix="`placeproof where` and `explain` do apply them.")]


def manifests_in(
    names: Sequence[str], judge_as: str | None
) -> tuple[Sequence[Pod], Sequence[Json], list[Remark]]:
    """Return the pods, the other objects and the remarks of some files, which need not hold a pod."""
    context = loose_context(Setting(), judge_as, Location(note=", ".join(names)))
    made = render_loose(objects_in(names, context.intake), context)
    unapplied = filter(None, map(unreadable, (*made.mutators, *made.node_makers)))
    return (
        made.pods,
        made.objects,
        distinct([*made.remarks, *unapplied, *(note for pod in made.pods for note in pod.notes)]),
    )


@contextmanager
def running(lease: Lease, cluster: Cluster, pods: Sequence[Pod], objects: Sequence[Json]) -> Iterator[Plane]:
    """Start a cluster, and yield once it works and holds `objects` and the pods' workloads."""
    known = state.index(cluster.objects, objects)
    cluster = reduce(Cluster.without, (pod.manifest for pod in pods), cluster)
    workloads = _workloads(pods, known)
    with lease(cluster) as session:
        api = session.api
        kubelet = Kubelet(session.plane)
        session.load(cluster, known)
        session.protect_host()
        session.enforce_quotas()
        for name in _HARNESS:
            session.running.stop(name)
        # Side by side, or the user's first pod would wait for them all.
        each(kubelet.start, api.items("Pod", fieldSelector="spec.nodeName!="), "starting running pods")
        for component in (_SCHEDULER, _CONTROLLERS):
            session.running.ensure(component)
        for namespace in _SYSTEM:
            session.ensure_account(namespace)
        kubelet.tend()
        _provide_volumes(api)
        try:
            _await_work(api)
            _tidy(api)
            _submit(session, workloads)
            yield session.plane
        finally:
            kubelet.rest()


def _workloads(pods: Sequence[Pod], known: Mapping[Ref, Json]) -> list[tuple[Pod, Json]]:
    """Return the objects to create. No operator runs, so custom kinds become bare pods."""
    workloads = []
    problems = Problems()
    for pod in pods:
        with problems.gather():
            claims = queues.claims_of(pod.template)
            if claims and not pod.judge_as:
                raise queues.cannot_judge(pod.id, pod.template, claims[0])
            subject = instance(pod, known)
            if subject.error:
                raise subject.error
            replicas = pod.template.replicas
            if subject.owner and not pod.judge_as:
                workloads.append((pod, subject.owner))
                continue
            for ordinal in range(replicas):
                name = f"{ref(subject.pod)[2]}-{ordinal}" if replicas > 1 else None
                replica = instance(pod, known, name, ordinal)
                workloads += [(pod, item) for item in (*replica.claims, replica.pod)]
    problems.check()
    return workloads


def _await_work(api: Api) -> None:
    """Wait until the scheduler has judged a marker pod, and the controllers have removed it."""
    pod = sentinels.pod("canary", nodeSelector={sentinels.STAMP: "none"})
    labels = {sentinels.STAMP: "canary"}
    template = {"metadata": {"labels": labels}, "spec": pod["spec"]}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    owner = api.create(manifests.bare("ReplicaSet", "canary", HOME, "apps/v1", spec=spec))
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
    """Remove the harness's own objects, so that they do not show in kubectl."""
    for item in wipe.listing(api, ["LimitRange", "ResourceQuota", "RuntimeClass", "Namespace"]):
        if wipe.is_harness(item):
            api.delete(url_of(item))


def _submit(session: Session, workloads: list[tuple[Pod, Json]]) -> None:
    for pod, item in workloads:
        account = podspec.service_account(pod.manifest)
        session.ensure_account(namespace_of(item))
        reply = session.ensure_account(namespace_of(item), account) or session.api.request(
            "POST", collection_of(item), item, as_user=True, fieldValidation="Strict"
        )
        if not reply.ok:
            raise input_error(
                pod.template.at, f"the API server refuses {pod.id}: {reply.message}", "Correct it."
            )


def _provide_volumes(api: Api) -> None:
    """Provision volumes in the background, until the control plane closes."""
    events = api.watch(url(_CLAIM), "")
    existing = api.items(_CLAIM)

    def follow() -> None:
        changed = (event["object"] for event in events if event["type"] in ("ADDED", "MODIFIED"))
        with suppress(ClusterError):  # the plane's own check reports it
            for claim in itertools.chain(existing, changed):
                _provision(api, claim)

    threading.Thread(target=follow, daemon=True).start()


def _provision(api: Api, claim: Json) -> None:
    metadata = claim["metadata"]
    spec = claim["spec"]
    annotations = mapping(metadata, "annotations")
    node = annotations.get("volume.kubernetes.io/selected-node")
    driver = annotations.get("volume.kubernetes.io/storage-provisioner")
    if spec.get("volumeName") or not node or not driver:
        return
    name = f"pvc-{metadata['uid']}"
    volume = {
        **{key: spec[key] for key in ("accessModes", "storageClassName", "volumeMode") if key in spec},
        "capacity": spec["resources"]["requests"],
        "claimRef": {key: metadata[key] for key in ("namespace", "name", "uid")},
        # An in-tree provisioner's name is not a valid driver's.
        "csi": {"driver": driver.replace("/", "."), "volumeHandle": name},
    }
    zone = dig(api.get(url("Node", name=node)), "metadata", "labels", ZONE)
    if zone:
        term = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
        volume["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    # If it is refused, the claim stays Pending, as it would with a real driver.
    api.request("POST", url("PersistentVolume"), bare("PersistentVolume", name, spec=volume))

"""What Kueue makes of a job or a pod: whether it manages it, in which queue, and what it counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from placeproof.admission import controllers, matching
from placeproof.admission.draft import Draft
from placeproof.admission.kueue.flavors import PodSet
from placeproof.admission.kueue.objects import Queues
from placeproof.data import Json, dig, mapping, maps, place, plain
from placeproof.errors import located
from placeproof.model import podspec, quantity
from placeproof.model.labels import selects
from placeproof.model.objects import group_of, namespace_of
from placeproof.model.queues import QUEUE_LABEL
from placeproof.model.requests import Amounts, add_up, requests
from placeproof.scheduler.instance import Ref

PRIORITY_LABEL = "kueue.x-k8s.io/priority-class"
# Kueue's integrations. Each is named after its kind and its API group, but for those in _SERVING.
# It changes the template of a job before any pod exists. It holds any other pod behind a scheduling gate.
_SHIPPED_JOBS = (
    "batch/job",
    "kubeflow.org/mpijob",
    "ray.io/rayjob",
    "ray.io/raycluster",
    "ray.io/rayservice",
    "jobset.x-k8s.io/jobset",
    "trainer.kubeflow.org/trainjob",
    "workload.codeflare.dev/appwrapper",
)
_SPARK = "sparkoperator.k8s.io/sparkapplication"
# Kueue 0.19 ships with these off. The versions before it have Kubeflow's on.
_OTHER_JOBS = (_SPARK, *(f"kubeflow.org/{kind}job" for kind in ("pytorch", "tf", "xgboost", "paddle", "jax")))
_SERVING = {
    "apps/deployment": "deployment",
    "apps/statefulset": "statefulset",
    "leaderworkerset.x-k8s.io/leaderworkerset": "leaderworkerset.x-k8s.io/leaderworkerset",
}


class Managed(NamedTuple):
    """The object that Kueue takes as the workload of a pod."""

    item: Json
    queue: str  # empty if it names none, and its namespace has no default
    is_unsure: bool = False  # Kueue's settings could have it either way, and are not given


def managed(draft: Draft, queues: Queues, *, jobs: bool) -> Managed | None:
    """Return the highest job above a pod that Kueue would take, or else the highest other object.

    It follows FindAncestorJobManagedByKueue: Kueue reads one label, on a kind whose integration is on.
    """
    if mapping(draft.source, "spec", "clusterSelector") and jobs:
        return None  # Kueue skips a RayJob that runs on an existing cluster
    has_default = (namespace_of(draft.pod), "default") in queues.local
    takes_all = bool(queues.configuration.get("manageJobsWithoutQueueName"))
    if takes_all and any(_takes_job(owner, queues) for owner in _controllers_of_bare_pod(draft)):
        return None  # Kueue has dealt with this pod's job already
    for item in (*controllers.above(draft), draft.pod):
        is_on = _takes_job(item, queues) if jobs else _takes_other(item, queues)
        if is_on is False:
            continue
        named = str(podspec.labels(item).get(QUEUE_LABEL) or "")
        if named:
            may_be_off = queues.may_be_old and not (jobs or queues.configuration)
            return Managed(item, named, is_on is None or may_be_off)
        if has_default and (is_on or _integration(item) != _SPARK):  # no version ships with Spark's on
            # Before 0.16, Kueue ships with only the jobs on.
            return Managed(item, "default", is_on is None or not (jobs or queues.configuration))
        if takes_all and is_on and (jobs or item is draft.pod):
            return Managed(item, "")
    return None


def _controllers_of_bare_pod(draft: Draft) -> list[Json]:
    written = draft.subject.template.source or {}
    owners = maps(written, "metadata", "ownerReferences") if written.get("kind") == "Pod" else []
    return [owner for owner in owners if owner.get("controller") and {"apiVersion", "kind"} <= owner.keys()]


def _integration(item: Json) -> str:
    return f"{group_of(item)}/{item['kind'].lower()}"


def _frameworks(queues: Queues) -> Sequence[str]:
    if not queues.configuration:
        return (*_SHIPPED_JOBS, *_SERVING.values())
    return matching.texts(queues.configuration, "integrations", "frameworks") or ["batch/job"]


def _takes_job(item: Json, queues: Queues) -> bool | None:
    """Return whether an object is a job whose integration is on, or None if that is not known."""
    name = _integration(item)
    external = matching.texts(queues.configuration, "integrations", "externalFrameworks")
    if f"{item['kind']}.{item['apiVersion'].rpartition('/')[2]}.{group_of(item)}" in external:
        return True
    if name == "kubeflow.org/mpijob" and item["apiVersion"] != "kubeflow.org/v2beta1":
        return False
    if name in _OTHER_JOBS and not queues.configuration:
        return None
    if name not in (*_SHIPPED_JOBS, *_OTHER_JOBS) or name not in _frameworks(queues):
        return False
    if name == _SPARK:  # it is behind a gate too, which a flag may open
        return queues.gates.get("SparkApplicationIntegration", False if queues.flags is not None else None)
    return True


def _takes_other(item: Json, queues: Queues) -> bool:
    frameworks = _frameworks(queues)
    if item["kind"] != "Pod":
        return _SERVING.get(_integration(item)) in frameworks
    selector = mapping(queues.configuration, "integrations", "podOptions", "podSelector")
    is_on = any(name in frameworks for name in ("pod", *_SERVING.values()))  # those turn it on
    return is_on and selects(selector, podspec.labels(item))


def namespace_selectors(workload: Managed, queues: Queues) -> list[Json]:
    """Return the selectors that must pick a workload's namespace, for Kueue to manage it."""
    configuration = queues.configuration
    selector = configuration.get("managedJobsNamespaceSelector")
    if selector is None:
        names = ["kube-system", configuration.get("namespace") or "kueue-system"]
        selector = {"matchExpressions": [{"key": matching.NAME_LABEL, "operator": "NotIn", "values": names}]}
    if workload.item["kind"] == "Pod":
        return [mapping(selector), mapping(configuration, "integrations", "podOptions", "namespaceSelector")]
    is_named = QUEUE_LABEL in podspec.labels(workload.item)
    if is_named and queues.gates.get("ManagedJobsNamespaceSelectorAlwaysRespected") is False:
        return []
    return [mapping(selector)]


def pod_sets(draft: Draft, workload: Json, objects: Mapping[Ref, Json], queues: Queues) -> list[PodSet]:
    """Return the pod sets that Kueue admits together. The draft's own comes first."""
    template = draft.subject.template
    members = [(draft.pod, template.replicas)]
    if workload["kind"] in ("Pod", "Deployment"):
        members = [(draft.pod, 1)]
    elif workload["kind"] == "Job":
        # With partial admission, a Job may start with fewer pods than it asks for.
        least = str(dig(workload, "metadata", "annotations", "kueue.x-k8s.io/job-min-parallelism"))
        if least.isdecimal() and queues.gates.get("PartialAdmission", True):
            members = [(draft.pod, int(least))]
    else:
        for sibling in template.siblings:
            is_outside = workload["kind"] == "RayCluster" and sibling.role == "submitter"
            if sibling.role != template.role and not is_outside:
                members.append((sibling.pod, sibling.replicas))
    return [PodSet(pod, count, _requests(pod, objects, queues.configuration)) for pod, count in members]


def _requests(pod: Json, objects: Mapping[Ref, Json], configuration: Json) -> Amounts:
    pod = _with_defaults(pod, objects)
    # KubeRay adds this container later, so Kueue does not count it.
    starters = maps(pod, "spec", "initContainers")
    pod["spec"]["initContainers"] = [own for own in starters if own.get("name") != "wait-gcs-ready"]
    sides = (
        mapping(own, "resources", side) for own in podspec.containers(pod) for side in ("limits", "requests")
    )
    amounts = {name: Decimal(0) for side in sides for name in side} | requests(pod)
    del amounts["pods"]
    prefixes = tuple(matching.texts(configuration, "resources", "excludeResourcePrefixes"))
    amounts = {name: amount for name, amount in amounts.items() if not name.startswith(prefixes)}
    return _transformed(amounts, maps(configuration, "resources", "transformations"))


def _with_defaults(original: Json, objects: Mapping[Ref, Json]) -> Json:
    """Kueue adds a RuntimeClass's overhead and a LimitRange's defaults, as admission will."""
    pod: Json = plain(original)
    runtime = objects.get(("RuntimeClass", "", str(dig(pod, "spec", "runtimeClassName"))))
    pod["spec"].setdefault("overhead", mapping(runtime, "overhead", "podFixed"))
    defaults: Json = {}
    for (kind, namespace, _), item in objects.items():
        if kind == "LimitRange" and namespace == namespace_of(pod):
            for limit in maps(item, "spec", "limits"):
                # The API server fills a missing defaultRequest from these, the last one first.
                for key in (
                    ("min", "max", "default", "defaultRequest") if limit.get("type") == "Container" else ()
                ):
                    defaults |= mapping(limit, key)
    for container in podspec.containers(pod):
        resources = mapping(container, "resources")
        container["resources"] = {**resources, "requests": defaults | mapping(resources, "requests")}
    return pod


def _transformed(amounts: Amounts, transformations: list[Json]) -> Amounts:
    kept = dict(amounts)
    made = []
    for rule in transformations:
        name = str(rule.get("input"))
        if name not in amounts:
            continue
        amount = amounts[name] * amounts.get(str(rule.get("multiplyBy")), Decimal(1))
        with located(place(rule)):
            made.append(
                {key: amount * quantity.parse(str(own)) for key, own in mapping(rule, "outputs").items()}
            )
        if rule.get("strategy") == "Replace":
            del kept[name]
    return add_up([kept, *made])

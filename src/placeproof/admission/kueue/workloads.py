"""What Kueue makes of a job or a pod: whether it manages it, in which queue, and what it counts."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal

from placeproof.admission import matching
from placeproof.admission.draft import Draft
from placeproof.admission.kueue.flavors import PodSet
from placeproof.data import Json, dig, mapping, maps, place, plain
from placeproof.errors import located
from placeproof.model import podspec, quantity
from placeproof.model.labels import selects
from placeproof.model.objects import namespace_of
from placeproof.model.queues import QUEUE_LABEL
from placeproof.model.requests import Amounts, add_up, requests
from placeproof.scheduler.instance import Ref

# Kueue changes the template of these before any pod exists. It holds any other pod behind a scheduling gate.
_JOB_KINDS = (
    *("Job", "CronJob", "ScaledJob", "JobSet", "TrainJob", "AppWrapper", "SparkApplication"),
    *("RayJob", "RayCluster", "RayService"),
    *("MPIJob", "PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob"),
)
_FRAMEWORKS = {"CronJob": "job", "ScaledJob": "job"}  # any other is named after its kind
_GROUPED_KINDS = ("StatefulSet", "LeaderWorkerSet")  # their pods are admitted together


def is_job(draft: Draft) -> bool:
    return draft.subject.template.kind in _JOB_KINDS


def queue_name(draft: Draft) -> str:
    """Return the LocalQueue that a workload names, if it names one."""
    source = draft.source or {}
    holders = (draft.job, mapping(source, "spec", "jobTemplate") or source, draft.pod)
    names = [dig(own, "metadata", key, QUEUE_LABEL) for key in ("labels", "annotations") for own in holders]
    # A renderer may have taken the name from an object that is not kept.
    claim = draft.subject.template.queue
    if claim and claim.system == "Kueue":
        names.append(claim.queue)
    return str(next(filter(None, names), ""))


def is_enabled(draft: Draft, configuration: Json, namespace_labels: Json) -> bool:
    """Return whether Kueue's configuration lets it manage a workload."""
    selector = mapping(configuration, "managedJobsNamespaceSelector")
    if selector and not selects(selector, namespace_labels):
        return False
    if not selector and namespace_of(draft.pod) in ("kube-system", "kueue-system"):
        return False
    frameworks = [
        name.rpartition("/")[2] for name in matching.texts(configuration, "integrations", "frameworks")
    ]
    kind = draft.subject.template.kind
    wanted = {_FRAMEWORKS.get(kind, kind.lower())} | (set() if is_job(draft) else {"pod"})
    return not frameworks or bool(wanted & set(frameworks))


def pod_sets(draft: Draft, objects: Mapping[Ref, Json], configuration: Json) -> tuple[list[PodSet], int]:
    """Return a workload's pod sets, and the position of the draft's own."""
    template = draft.subject.template
    if not is_job(draft) and template.kind not in _GROUPED_KINDS:
        return [PodSet(draft.pod, 1, _requests(draft.pod, objects, configuration))], 0
    others = [sibling for sibling in template.siblings if sibling.role != template.role]
    members = [(draft.pod, _least_count(draft)), *((sibling.pod, sibling.replicas) for sibling in others)]
    return [PodSet(pod, count, _requests(pod, objects, configuration)) for pod, count in members], 0


def _least_count(draft: Draft) -> int:
    """With partial admission, a Job may start with fewer pods than it asks for."""
    least = str(dig(draft.source, "metadata", "annotations", "kueue.x-k8s.io/job-min-parallelism"))
    return int(least) if least.isdecimal() else draft.subject.template.replicas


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

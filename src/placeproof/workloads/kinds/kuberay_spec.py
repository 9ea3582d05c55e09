"""The parts of a KubeRay object that make pods, and the objects for which the operator would make none."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from placeproof.data import Json, Map, dig, mapping, maps, place
from placeproof.errors import Problems, input_error, suggest
from placeproof.model.account import Account
from placeproof.model.codes import Code
from placeproof.model.objects import name_of
from placeproof.model.remarks import Effect, Note, assumed
from placeproof.model.shapes import count
from placeproof.workloads.kinds.fields import check_keys, flag_at, maps_at, required

MODES = ("K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode")
MOST_REPLICAS = 2**31 - 1
_LONGEST_NAME = {"RayJob": 47, "RayService": 47, "RayCluster": 53, "RayCronJob": 36}
# A slip in one of these keys would drop a pod or a container without a word.
_JOB_KEYS = ("rayClusterSpec", "submitterPodTemplate", "submissionMode", "clusterSelector")
_CLUSTER_KEYS = ("headGroupSpec", "workerGroupSpecs", "enableInTreeAutoscaling", "autoscalerOptions")
_GROUP_KEYS = ("template", "groupName", "replicas", "minReplicas", "maxReplicas", "numOfHosts", "suspend")


@dataclass
class RaySpec:
    account: Account
    job: Json = field(default_factory=dict)
    mode: str = ""  # empty unless there is a job
    cluster: Json = field(default_factory=dict)  # empty when the job runs on an existing cluster
    groups: list[Json] = field(default_factory=list)


def read(item: Json, account: Account) -> RaySpec:
    """Return the parts of an object that make pods. All that the operator would refuse is raised together."""
    kind = item["kind"]
    problems = Problems()
    _check_name(item, problems)
    ray = RaySpec(account)
    with problems.gather():
        spec = required(item, "spec")
        if kind == "RayJob":
            _read_job(spec, ray, problems)
        elif kind == "RayCronJob":
            _read_job(required(spec, "jobTemplate"), ray, problems)
        elif kind == "RayService":
            ray.cluster = required(spec, "rayClusterConfig")
        else:
            ray.cluster = spec
        if ray.cluster:
            _read_cluster(ray, problems)
    problems.check()
    return ray


def _check_name(item: Json, problems: Problems) -> None:
    name = name_of(item)
    longest = _LONGEST_NAME[item["kind"]]
    if not re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", name) or len(name) > longest:
        cause = f"KubeRay refuses the {item['kind']} name {name!r}"
        fix = f"Use up to {longest} lower-case letters, digits and '-', starting with a letter."
        problems.add(place(item["metadata"], "name"), cause, fix)


def _read_job(job: Json, ray: RaySpec, problems: Problems) -> None:
    _check_keys(job, _JOB_KEYS, "a RayJob", problems)
    ray.job = job
    ray.mode = job.get("submissionMode") or "K8sJobMode"
    _check_mode(job, ray.mode, problems)
    if flag_at(job, "suspend") and not flag_at(job, "shutdownAfterJobFinishes"):
        cause = "KubeRay refuses suspend without shutdownAfterJobFinishes"
        problems.add(place(job, "suspend"), cause, "Set shutdownAfterJobFinishes: true.")
    if job.get("submitterPodTemplate") is not None:
        _check_template(job, "submitterPodTemplate")
        if ray.mode in ("HTTPMode", "InteractiveMode"):
            cause = f"submitterPodTemplate is unused, as {ray.mode} has no submitter pod"
            ray.account.gives_way(job, "submitterPodTemplate")
            ray.account.add(Note(Code.UNUSED_FIELD, cause, place(job, "submitterPodTemplate")))
    if job.get("clusterSelector"):
        _read_cluster_selector(job, ray, problems)
    else:
        ray.cluster = required(job, "rayClusterSpec", "Add it, or clusterSelector.")


def _check_mode(job: Json, mode: str, problems: Problems) -> None:
    if mode not in MODES:
        cause = f"submissionMode: cannot be {mode!r}"
        problems.add(place(job, "submissionMode"), cause, suggest(str(mode), MODES))
    if mode == "SidecarMode":
        for key in ("submitterPodTemplate", "submitterConfig"):
            if job.get(key) is not None:
                _refuse(job, key, "in SidecarMode", problems)
        if job.get("clusterSelector"):
            _refuse(job, "clusterSelector", "in SidecarMode", problems)
    if mode == "InteractiveMode" and count(job, "backoffLimit", 0):
        _refuse(job, "backoffLimit", "in InteractiveMode", problems)


def _refuse(job: Json, key: str, circumstance: str, problems: Problems) -> None:
    problems.add(place(job, key), f"KubeRay refuses {key} {circumstance}", "Remove one of the two.")


def _read_cluster_selector(job: Json, ray: RaySpec, problems: Problems) -> None:
    at = place(job, "clusterSelector")
    ray.account.gives_way(job, "rayClusterSpec")
    name = dig(job, "clusterSelector", "ray.io/cluster")
    if not name:
        problems.add(at, "clusterSelector names no cluster", "Write clusterSelector: {ray.io/cluster: NAME}.")
    if job.get("suspend"):
        _refuse(job, "suspend", "beside clusterSelector", problems)
    elif count(job, "backoffLimit", 0):
        _refuse(job, "backoffLimit", "beside clusterSelector", problems)


def _read_cluster(ray: RaySpec, problems: Problems) -> None:
    cluster = ray.cluster
    _check_keys(cluster, _CLUSTER_KEYS, "a Ray cluster", problems)
    autoscaling = flag_at(cluster, "enableInTreeAutoscaling")
    with problems.gather():
        head = required(cluster, "headGroupSpec")
        _check_group(head, problems)
        spec = head["template"]["spec"]
        if ray.mode == "SidecarMode" and (spec.get("restartPolicy") or "Never") != "Never":
            cause = "KubeRay refuses a head that restarts in SidecarMode"
            problems.add(place(spec, "restartPolicy"), cause, "Write Never, or remove the key.")
    if dig(cluster, "gcsFaultToleranceOptions", "backend") == "rocksdb":
        cause = "the head is judged without the volume that the rocksdb backend adds"
        ray.account.add(
            assumed(
                Code.UNKNOWN_VOLUME, cause, place(cluster, "gcsFaultToleranceOptions"), could=Effect.KEEP_OFF
            )
        )
    with problems.gather():
        ray.groups = maps_at(cluster, "workerGroupSpecs")
    for group in ray.groups:
        with problems.gather():
            _check_workers(group, autoscaling, problems)


def _check_workers(group: Json, autoscaling: bool, problems: Problems) -> None:
    name = group.get("groupName")
    if not isinstance(name, str) or not name:
        cause = "this worker group has no name"
        raise input_error(place(group, "groupName"), cause, "Give it a groupName, as text.")
    _check_group(group, problems)
    least = count(group, "minReplicas", 0)
    most = count(group, "maxReplicas", MOST_REPLICAS)
    if least > most:
        cause = f"KubeRay refuses the group {name!r}: minReplicas {least} is above maxReplicas {most}"
        problems.add(place(group, "minReplicas"), cause, "Lower the one, or raise the other.")
    if flag_at(group, "suspend") and autoscaling:
        cause = f"KubeRay refuses to suspend the group {name!r} under enableInTreeAutoscaling"
        problems.add(place(group, "suspend"), cause, "Remove one of the two.")


def _check_group(group: Json, problems: Problems) -> None:
    _check_keys(group, _GROUP_KEYS, "a Ray group", problems)
    _check_template(group, "template")
    if "labels" in mapping(group, "rayStartParams"):
        at = place(group["rayStartParams"], "labels")
        problems.add(at, "KubeRay refuses labels in rayStartParams", "Use the group's own labels key.")


def _check_template(parent: Json, key: str) -> None:
    containers = dig(required(parent, key), "spec", "containers")
    if not containers or containers != maps(parent[key], "spec", "containers"):
        cause = f"{key}: KubeRay needs a container here"
        raise input_error(place(parent, key), cause, "List one in spec.containers.")


def _check_keys(part: Json, known: tuple[str, ...], subject: str, problems: Problems) -> None:
    """Of KubeRay's real keys only authOptions is near one of ours, so a looser likeness is safe."""
    rest = Map(at=place(part))
    rest.update({key: None for key in part if key != "authOptions"})
    rest.places.update({key: place(part, key) for key in rest})
    with problems.gather():
        check_keys(rest, known, subject, "the spec of a pod template", likeness=0.7)

"""The parts of a KubeRay object that make pods, and the objects for which the operator would make none."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from placeproof.data import Json, dig, mapping, maps, place
from placeproof.errors import Problems, closest, input_error, suggest
from placeproof.model.notes import Note, warning
from placeproof.model.objects import name_of
from placeproof.model.template import count

MODES = ("K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode")
MOST_REPLICAS = 2**31 - 1
_LONGEST_NAME = {"RayJob": 47, "RayService": 47, "RayCluster": 53, "RayCronJob": 36}
# A slip in one of these keys would drop a pod or a container without a word.
_JOB_KEYS = ("rayClusterSpec", "submitterPodTemplate", "submissionMode", "clusterSelector")
_CLUSTER_KEYS = ("headGroupSpec", "workerGroupSpecs", "enableInTreeAutoscaling", "autoscalerOptions")
_GROUP_KEYS = ("template", "groupName", "replicas", "minReplicas", "maxReplicas", "numOfHosts", "suspend")
_POD_KEYS = ("nodeSelector", "affinity", "tolerations", "priorityClassName", "schedulerName")


@dataclass
class RaySpec:
    job: Json = field(default_factory=dict)
    mode: str = ""  # empty unless there is a job
    cluster: Json = field(default_factory=dict)  # empty when the job runs on an existing cluster
    groups: list[Json] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def read(item: Json) -> RaySpec:
    kind, name, problems, found = item["kind"], name_of(item), Problems(), RaySpec()
    if not re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", name) or len(name) > _LONGEST_NAME[kind]:
        fix = f"Use up to {_LONGEST_NAME[kind]} lower-case letters, digits and '-', starting with a letter."
        problems.add(place(item["metadata"], "name"), f"KubeRay refuses the {kind} name {name!r}", fix)
    with problems.gather():
        spec = _required(item, "spec")
        if kind in ("RayJob", "RayCronJob"):
            _read_job(spec if kind == "RayJob" else _required(spec, "jobTemplate"), found, problems)
        else:
            found.cluster = spec if kind == "RayCluster" else _required(spec, "rayClusterConfig")
        if found.cluster:
            _read_cluster(found, problems)
    problems.check()
    return found


def _read_job(job: Json, found: RaySpec, problems: Problems) -> None:
    def refuse(key: str, cause: str) -> None:
        problems.add(place(job, key), f"KubeRay refuses {key} {cause}", "Remove one of the two.")

    _check_keys(job, _JOB_KEYS, problems)
    found.job, found.mode = job, job.get("submissionMode") or MODES[0]
    if found.mode not in MODES:
        cause = f"submissionMode: cannot be {found.mode!r}"
        problems.add(place(job, "submissionMode"), cause, suggest(str(found.mode), MODES))
    for key in ("submitterPodTemplate", "submitterConfig", "clusterSelector"):
        if (
            found.mode == "SidecarMode"
            and job.get(key) is not None
            and (job[key] or key != "clusterSelector")
        ):
            refuse(key, "in SidecarMode")
    if _flag(job, "suspend") and not _flag(job, "shutdownAfterJobFinishes"):
        cause = "KubeRay refuses suspend without shutdownAfterJobFinishes"
        problems.add(place(job, "suspend"), cause, "Set shutdownAfterJobFinishes: true.")
    if found.mode == "InteractiveMode" and count(job, "backoffLimit", 0):
        refuse("backoffLimit", "in InteractiveMode")
    if job.get("submitterPodTemplate") is not None:
        _check_template(job, "submitterPodTemplate")
        if found.mode in ("HTTPMode", "InteractiveMode"):
            at = place(job, "submitterPodTemplate")
            found.notes.append(
                Note(
                    "unused-field",
                    f"submitterPodTemplate is unused, as {found.mode} has no submitter pod",
                    at,
                )
            )
    if not job.get("clusterSelector"):
        found.cluster = _required(job, "rayClusterSpec", "Add it, or clusterSelector.")
        return
    at = place(job, "clusterSelector")
    if not (name := dig(job, "clusterSelector", "ray.io/cluster")):
        problems.add(at, "clusterSelector names no cluster", "Write clusterSelector: {ray.io/cluster: NAME}.")
    if job.get("suspend") or count(job, "backoffLimit", 0):
        refuse("suspend" if job.get("suspend") else "backoffLimit", "beside clusterSelector")
    cause = f"the job runs on the existing RayCluster {name!r}, and makes no head or worker"
    found.notes.append(warning("existing-cluster", cause, at, "Give that RayCluster in the same workload."))


def _read_cluster(found: RaySpec, problems: Problems) -> None:
    cluster = found.cluster
    _check_keys(cluster, _CLUSTER_KEYS, problems)
    autoscaling = _flag(cluster, "enableInTreeAutoscaling")
    with problems.gather():
        head = _required(cluster, "headGroupSpec")
        _check_group(head, problems)
        spec = head["template"]["spec"]
        if found.mode == "SidecarMode" and (spec.get("restartPolicy") or "Never") != "Never":
            cause = "KubeRay refuses a head that restarts in SidecarMode"
            problems.add(place(spec, "restartPolicy"), cause, "Write Never, or remove the key.")
    if dig(cluster, "gcsFaultToleranceOptions", "backend") == "rocksdb":
        at = place(cluster, "gcsFaultToleranceOptions")
        cause = "the head is judged without the volume that the rocksdb backend adds"
        found.notes.append(warning("unmodelled-volume", cause, at))
    found.groups = maps(cluster, "workerGroupSpecs")
    if found.groups != (cluster.get("workerGroupSpecs") or []):
        cause = "workerGroupSpecs: expected a list of maps"
        problems.add(place(cluster, "workerGroupSpecs"), cause, "Start each group with '- '.")
    for group in found.groups:
        with problems.gather():
            _check_workers(group, autoscaling, problems)


def _check_workers(group: Json, autoscaling: bool, problems: Problems) -> None:
    if not isinstance(name := group.get("groupName"), str) or not name:
        raise input_error(
            place(group, "groupName"), "this worker group has no name", "Give it a groupName, as text."
        )
    _check_group(group, problems)
    least, most = count(group, "minReplicas", 0), count(group, "maxReplicas", MOST_REPLICAS)
    if least > most:
        cause = f"KubeRay refuses the group {name!r}: minReplicas {least} is above maxReplicas {most}"
        problems.add(place(group, "minReplicas"), cause, "Lower the one, or raise the other.")
    if _flag(group, "suspend") and autoscaling:
        cause = f"KubeRay refuses to suspend the group {name!r} under enableInTreeAutoscaling"
        problems.add(place(group, "suspend"), cause, "Remove one of the two.")


def _check_group(group: Json, problems: Problems) -> None:
    _check_keys(group, _GROUP_KEYS, problems)
    _check_template(group, "template")
    if "labels" in mapping(group, "rayStartParams"):
        at = place(group["rayStartParams"], "labels")
        problems.add(at, "KubeRay refuses labels in rayStartParams", "Use the group's own labels key.")


def _check_template(parent: Json, key: str) -> None:
    containers = dig(_required(parent, key), "spec", "containers")
    if not containers or containers != maps(parent[key], "spec", "containers"):
        raise input_error(
            place(parent, key), f"{key}: KubeRay needs a container here", "List one in spec.containers."
        )


def _check_keys(spec: Json, known: tuple[str, ...], problems: Problems) -> None:
    """Other unknown keys pass: a newer operator may know them."""
    for key in spec:
        if key in _POD_KEYS:
            problems.add(place(spec, key), f"KubeRay has no {key} here", "Move it into a template's spec.")
        elif key not in (*known, "authOptions") and closest(key, known):  # the one real key that is so near
            problems.add(place(spec, key), f"unknown key {key!r}", suggest(key, known))


def _required(parent: Json, key: str, fix: str = "") -> Json:
    if not (value := mapping(parent, key)):
        cause = f"{key}: expected a map" if parent.get(key) else f"{key} is missing or empty"
        raise input_error(place(parent, key), cause, fix or "KubeRay makes no pod without it.")
    return value


def _flag(parent: Json, key: str) -> bool:
    if not isinstance(value := parent.get(key), bool | None):
        raise input_error(
            place(parent, key), f"{key}: cannot be {value!r}", "Write true or false without quotes."
        )
    return bool(value)

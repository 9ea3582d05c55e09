"""Pods as Kubeflow's training operators and JobSet make them."""

from __future__ import annotations

from placeproof.data import Json, copy, dig, mapping, place
from placeproof.errors import Location, Problems, input_error, suggest
from placeproof.model import queues
from placeproof.model.objects import group_of, name_of
from placeproof.model.template import Rendered, Template, child, count, items, pod_from
from placeproof.render.context import Context

# Each kind's key for its replicas, and the roles that its operator knows.
REPLICA_SPECS = {
    "PyTorchJob": ("pytorchReplicaSpecs", ("master", "worker")),
    "TFJob": ("tfReplicaSpecs", ("chief", "master", "ps", "worker", "evaluator")),
    "XGBoostJob": ("xgbReplicaSpecs", ("master", "worker")),
    "PaddleJob": ("paddleReplicaSpecs", ("master", "worker")),
    "JAXJob": ("jaxReplicaSpecs", ("worker",)),
    "MPIJob": ("mpiReplicaSpecs", ("launcher", "worker")),
}
_EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"
_DELIVERY = {"cpu": "100m", "memory": "512Mi", "ephemeral-storage": "5Gi"}
_INIT_RESOURCES = {
    "init-pytorch": {
        "requests": {"cpu": "50m", "memory": "10Mi"},
        "limits": {"cpu": "100m", "memory": "20Mi"},
    },
    "kubectl-delivery": {"requests": _DELIVERY, "limits": _DELIVERY},
}


def render(item: Json, context: Context) -> Rendered:
    return Rendered(templates(item))


def templates(item: Json) -> list[Template]:
    found, problems = [], Problems()
    if item["kind"] == "JobSet":
        for job in items(_spec(item, "replicatedJobs"), "replicatedJobs"):
            with problems.gather():
                found.append(_replicated_job(item, job))
    else:
        key = REPLICA_SPECS[item["kind"]][0]
        specs = child(_spec(item, key), key)
        for role in specs:
            with problems.gather():
                found.append(_replica(item, specs, role))
    problems.check()
    return found


def _spec(item: Json, key: str) -> Json:
    spec = mapping(item, "spec")
    if not spec.get(key):
        raise input_error(
            place(item, "spec"), f"this {item['kind']} has no spec.{key}", "Add it: it holds the pods."
        )
    return spec


def _replica(item: Json, specs: Json, key: str) -> Template:
    kind, name, role, at = item["kind"], name_of(item), key.lower(), place(specs, key)
    if role not in (roles := REPLICA_SPECS[kind][1]):
        raise input_error(
            at, f"a {kind} has no replica type {key!r}", suggest(key, map(str.capitalize, roles))
        )
    replica = mapping(specs, key)
    pod = pod_from(replica.get("template"), item, place(replica, "template") if replica else at, suffix=role)
    standalone = kind == "MPIJob" and item["apiVersion"] != f"{group_of(item)}/v1"
    labels = {
        "job-name": name,
        "operator-name": "mpi-operator" if standalone else f"{kind.lower()}-controller",
    }
    if standalone:
        labels["job-role"] = role
    else:
        labels["replica-type"] = role
    if role != "launcher":
        labels["replica-index"] = "0"
    child(pod["metadata"], "labels").update({f"training.kubeflow.org/{k}": v for k, v in labels.items()})
    # The replica's policy replaces the template's, and ExitCode is the operator's own word.
    if policy := replica.get("restartPolicy"):
        pod["spec"]["restartPolicy"] = "Never" if policy == "ExitCode" else policy
    if kind == "PyTorchJob" and role == "worker" and "master" in map(str.lower, specs):
        _add_init(pod, "init-pytorch")
    if role == "launcher" and not standalone:
        _add_init(pod, "kubectl-delivery")
    replicas = count(replica, "replicas", 0 if (kind, role) == ("MPIJob", "worker") else 1)
    return Template(pod=pod, kind=kind, name=name, role=role, replicas=replicas, at=at)


def _add_init(pod: Json, name: str) -> None:
    container = {"name": name, "image": name, "resources": _INIT_RESOURCES[name]}
    items(pod["spec"], "initContainers").append(copy(container, at=Location(note="training operator")))


def _replicated_job(item: Json, job: Json) -> Template:
    name, role, spec = name_of(item), job.get("name"), mapping(job, "template", "spec")
    if not isinstance(role, str) or not role:
        raise input_error(
            place(job), "this replicated job has no name", "Add one: it is the role of its pods."
        )
    for owner in (item, mapping(job, "template")):
        if dig(owner, "metadata", "annotations", _EXCLUSIVE) is not None:
            at = place(owner["metadata"]["annotations"], _EXCLUSIVE)
            cause = "exclusive-topology makes JobSet add constraints to the pods, and that is not modelled"
            raise input_error(
                at, cause, "Give a dump of its pods (kubectl get pod -o yaml), or leave this out."
            )
    pod = pod_from(spec.get("template"), item, place(spec, "template") if spec else place(job), suffix=role)
    own = {"jobset-name": name, "replicatedjob-name": role, "job-index": "0"}
    labels = {f"jobset.sigs.k8s.io/{key}": value for key, value in own.items()}
    labels |= dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), f"{name}-{role}-0")
    child(pod["metadata"], "labels").update(labels)
    parallelism = count(spec, "parallelism", 1)
    return Template(
        pod=pod,
        kind="JobSet",
        name=name,
        role=role,
        replicas=count(job, "replicas", 1) * min(parallelism, count(spec, "completions", parallelism)),
        at=place(job),
        queue=queues.queue_of(mapping(job, "template")),
    )

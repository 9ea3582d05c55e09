"""Pods as the KubeRay operator makes them, from a RayJob, RayCluster, RayService or RayCronJob."""

from __future__ import annotations

from placeproof.data import Json, copy, dig, mapping, maps, place, put
from placeproof.errors import Location
from placeproof.model.objects import name_of
from placeproof.model.template import Rendered, Template, child, count, items, pod_from
from placeproof.render.context import Context
from placeproof.render.kinds.kuberay_spec import MOST_REPLICAS, RaySpec, read

_OPERATOR = Location(note="KubeRay default")
_CREATED_BY = {"app.kubernetes.io/created-by": "kuberay-operator"}
# The containers that the operator adds: requests, then limits, as CPU and memory.
_SIZES = {
    "ray-job-submitter": ("500m", "200Mi", "1", "1Gi"),
    "autoscaler": ("500m", "512Mi", "500m", "512Mi"),
    "wait-gcs-ready": ("200m", "256Mi", "200m", "256Mi"),
    "collector": ("50m", "64Mi", "200m", "256Mi"),
}


def render(item: Json, context: Context) -> Rendered:
    return Rendered(templates(item), notes=read(item).notes)


def templates(item: Json) -> list[Template]:
    spec = read(item)
    found = (
        [_head(item, spec), *(_worker(item, spec, group) for group in spec.groups)] if spec.cluster else []
    )
    return [*found, _submitter(item, spec)] if spec.mode == "K8sJobMode" else found


def submitter_container(image: object) -> Json:
    return _container("ray-job-submitter", image)


def _head(item: Json, spec: RaySpec) -> Template:
    group = spec.cluster["headGroupSpec"]
    pod = _ray_pod(item, spec, group, "head", "headgroup")
    containers = pod["spec"]["containers"]
    image = containers[0].get("image")
    if spec.mode == "SidecarMode":
        containers.append(submitter_container(image))
        pod["spec"]["restartPolicy"] = "Never"
    if spec.cluster.get("enableInTreeAutoscaling"):
        containers.append(_container("autoscaler", image, mapping(spec.cluster, "autoscalerOptions")))
    return Template(pod=pod, kind=item["kind"], name=name_of(item), role="head", at=place(group))


def _worker(item: Json, spec: RaySpec, group: Json) -> Template:
    name, hosts = group["groupName"], count(group, "numOfHosts", 1)
    pod = _ray_pod(item, spec, group, "worker", name)
    image = pod["spec"]["containers"][0].get("image")
    items(pod["spec"], "initContainers").append(_container("wait-gcs-ready", image))
    labels = pod["metadata"]["labels"]
    labels["ray.io/worker-group-replica-index"] = "0"
    if hosts > 1:
        labels["ray.io/worker-group-replica-name"] = f"{name[:57]}-0"
        labels["ray.io/replica-host-index"] = "0"
    wanted = max(count(group, "replicas", 0), count(group, "minReplicas", 0))
    replicas = 0 if group.get("suspend") else min(wanted, count(group, "maxReplicas", MOST_REPLICAS)) * hosts
    return Template(
        pod=pod,
        kind=item["kind"],
        name=name_of(item),
        role=name,
        worker=True,
        replicas=replicas,
        at=place(group),
    )


def _ray_pod(item: Json, spec: RaySpec, group: Json, node_type: str, group_name: str) -> Json:
    suffix = "head" if node_type == "head" else f"{group_name}-worker"
    pod = pod_from(group["template"], item, place(group, "template"), suffix=suffix)
    cluster = name_of(item)
    labels = child(pod["metadata"], "labels")
    for key in mapping(group, "labels"):
        put(labels, group["labels"], key)
    overridable = {
        "ray.io/is-ray-node": "yes",
        "ray.io/identifier": f"{cluster}-{node_type}"[-63:].lstrip("-."),
        "app.kubernetes.io/name": "kuberay",
    }
    for key, value in (overridable | _CREATED_BY).items():
        labels.setdefault(key, value)
    labels.update({"ray.io/cluster": cluster, "ray.io/node-type": node_type, "ray.io/group": group_name})
    ray = pod["spec"]["containers"][0]
    # On the host's network every container port is a host port, which the scheduler counts.
    if pod["spec"].get("hostNetwork") and all(port.get("name") != "metrics" for port in maps(ray, "ports")):
        items(ray, "ports").append(copy({"name": "metrics", "containerPort": 8080}, at=_OPERATOR))
    if collector := mapping(spec.cluster, "historyServerOptions", "collectorOptions"):
        pod["spec"]["containers"].append(_container("collector", ray.get("image"), collector))
    return pod


def _submitter(item: Json, spec: RaySpec) -> Template:
    template, at = spec.job.get("submitterPodTemplate"), place(spec.job, "submitterPodTemplate")
    if template is None:
        head = maps(spec.cluster, "headGroupSpec", "template", "spec", "containers")
        container = submitter_container(dig(head[0], "image") if head else "rayproject/ray")
        template = copy({"spec": {"containers": [container], "restartPolicy": "Never"}}, at=_OPERATOR)
    pod, name = pod_from(template, item, at, suffix="submitter"), name_of(item)
    child(pod["metadata"], "labels").update(
        {
            "ray.io/originated-from-cr-name": name,
            "ray.io/originated-from-crd": "RayJob",
            **_CREATED_BY,
            "job-name": name,
            "batch.kubernetes.io/job-name": name,
        }
    )
    return Template(pod=pod, kind=item["kind"], name=name, role="submitter", at=at)


def _container(name: str, image: object, options: Json | None = None) -> Json:
    cpu, memory, most_cpu, most_memory = _SIZES[name]
    resources = {
        "requests": {"cpu": cpu, "memory": memory},
        "limits": {"cpu": most_cpu, "memory": most_memory},
    }
    container: Json = copy({"name": name, "image": image, "resources": resources}, at=_OPERATOR)
    for key in ("image", "resources", "securityContext"):
        if options and options.get(key) is not None:
            put(container, options, key)
    return container

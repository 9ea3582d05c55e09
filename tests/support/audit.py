"""Parts of the repositories that the audit's tests make."""

from support import pod, thing

GPU = {"resources": {"nvidia.com/gpu": 2}}
SPOT = {"spot": True, "taints": ["spot=true:NoSchedule"]}


def cluster(**pools):
    """A Cluster with a general pool beside the given ones. Sizes are stated, so that nothing is a guess."""
    sized = {name: {"cpu": 16, "memory": "64Gi", **keys} for name, keys in {"general": {}, **pools}.items()}
    return {"apiVersion": "placeproof/v1", "kind": "Cluster", "provider": "eks", "pools": sized}


def controller(kind, name, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(**spec)["spec"]}
    return thing(
        kind, name, "apps/v1", spec={"selector": {"matchLabels": {"app": name}}, "template": template}
    )


def ray_job(**head):
    spec = {"rayClusterSpec": {"headGroupSpec": {"template": {"spec": pod(**head)["spec"]}}}}
    return thing("RayJob", "tune", "ray.io/v1", spec={"entrypoint": "run", **spec})


def node_pool(name, *families, capacity=("on-demand",), taints=()):
    requirements = [
        {"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": list(families)},
        {"key": "karpenter.k8s.aws/instance-size", "operator": "In", "values": ["xlarge"]},
        {"key": "karpenter.sh/capacity-type", "operator": "In", "values": list(capacity)},
    ]
    spec = {"template": {"spec": {"requirements": requirements, "taints": list(taints)}}}
    return thing("NodePool", name, "karpenter.sh/v1", spec=spec)


def of_check(report, check):
    return [finding for finding in report["findings"] if finding["check"] == check]


def line_of(finding, folder):
    return (folder / finding["file"]).read_text().splitlines()[finding["line"] - 1].strip()


def placed(report):
    """The ids of the pods on each cluster."""
    ids = {cluster["name"]: [] for cluster in report["clusters"]}
    for judged in report["pods"]:
        ids[judged["cluster"]].append(judged["id"])
    return ids

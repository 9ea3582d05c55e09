"""Builds what `kubectl get -o yaml` prints of a cluster on EKS."""

from support import pod, thing

SPOT = {"key": "capacity", "value": "spot", "effect": "NoSchedule"}
GPU = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
ANY_TAINT = {"operator": "Exists"}
PROTECTED = {"karpenter.sh/do-not-disrupt": "true"}
POOL = "eks.amazonaws.com/nodegroup"


def node(pool, number=1, *, spot=False, gpus=0, taints=(), labels=None, machine=None, **sizes):
    name = f"{pool}-{number}"
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": machine or ("g5.2xlarge" if gpus else "m6i.2xlarge"),
        "topology.kubernetes.io/region": "eu-west-1",
        "topology.kubernetes.io/zone": f"eu-west-1{'abc'[(number - 1) % 3]}",
        POOL: pool,
        "eks.amazonaws.com/capacityType": "SPOT" if spot else "ON_DEMAND",
        **(labels or {}),
    }
    size = {"cpu": "7910m", "memory": "31200000Ki", "pods": "58", **sizes}
    size |= {"nvidia.com/gpu": str(gpus)} if gpus else {}
    item = thing("Node", name, spec={"taints": list(taints)}, status={"allocatable": size})
    item["metadata"]["labels"] = {key: value for key, value in labels.items() if value is not None}
    return item


def usual_nodes():
    """The nodes of the pools in policies/gate/repository."""
    return [node("general"), node("cheap", spot=True, taints=[SPOT]), node("accel", gpus=1, taints=[GPU])]


def dumped(item, owner=None):
    """`owner` is a kind and a name, such as Job/train."""
    item["metadata"]["uid"] = "1"
    if owner:
        kind, name = owner.split("/")
        reference = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "2", "controller": True}
        item["metadata"]["ownerReferences"] = [reference]
    return item


def owned(owner, name, on="general-1", *, annotations=None, **keys):
    item = dumped(pod(name, **keys), owner)
    item["metadata"] |= {"annotations": annotations} if annotations else {}
    item["spec"] |= {"nodeName": on} if on else {}
    return item | {"status": {"phase": "Running" if on else "Pending"}}


def replica(deployment, number=1, on="general-1", *, labels=None, revision="7c9d8", **keys):
    labels = {"app": deployment, "pod-template-hash": revision, **(labels or {})}
    owner = f"{deployment}-{revision}"
    return owned(f"ReplicaSet/{owner}", f"{owner}-x{number}", on, labels=labels, **keys)


def required(*terms):
    return {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": list(terms)}}
    }


def on_pool(name):
    return required({"matchExpressions": [{"key": POOL, "operator": "In", "values": [name]}]})


def daemon(name, on, **keys):
    own = required({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]})
    return owned(f"DaemonSet/{name}", f"{name}-{on}", on, labels={"app": name}, affinity=own, **keys)


def owner_object(kind, name, above=None, **spec):
    version = "batch/v1" if "Job" in kind else "apps/v1"
    return dumped(thing(kind, name, version, spec={"template": {"spec": pod(**spec)["spec"]}}), above)


def listing(*items):
    return {"apiVersion": "v1", "kind": "List", "items": list(items)}

"""Builds mutating policies and queues, and the workloads that they act on."""

import json

from placeproof.pools import read_cluster
from support import CLUSTER, SPOT_TAINT, ask, pod, thing, world_of

POD_RULE = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
ADD_SPOT = [{"op": "add", "path": "/spec/tolerations/-", "value": SPOT_TAINT}]
POOL = "placeproof/pool"


def cluster(*objects, **keys):
    return CLUSTER | {"objects": list(objects)} | keys


def namespace(name, **labels):
    return thing("Namespace") | {"metadata": {"name": name, "labels": labels}}


def config_map(name, namespace="default", **data):
    return thing("ConfigMap", data=data) | {"metadata": {"name": name, "namespace": namespace}}


def controller(kind="Deployment", name="app", *, labels=None, namespace="default", replicas=1, **pod_keys):
    """`labels` go on the controller and on its pods."""
    marks = {"app": name, **(labels or {})}
    template = {"metadata": {"labels": marks}, "spec": pod(**pod_keys)["spec"]}
    if kind in ("Job", "CronJob"):
        template["spec"]["restartPolicy"] = "Never"
        spec = {"parallelism": replicas, "template": template}
    else:
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
        spec |= {} if kind == "DaemonSet" else {"replicas": replicas}
    if kind == "CronJob":
        spec = {"schedule": "0 0 * * *", "jobTemplate": {"metadata": {"labels": dict(marks)}, "spec": spec}}
    version = "batch/v1" if "Job" in kind else "apps/v1"
    metadata = {"name": name, "namespace": namespace, "labels": dict(marks)}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def program(name, *flags):
    """The Deployment of Kyverno, Kueue or Gatekeeper."""
    item = controller(name=name, namespace=f"{name}-system")
    item["spec"]["template"]["spec"]["containers"][0] |= {
        "image": f"example.org/{name}:v1.15.2",
        "args": list(flags),
    }
    return item


def beside(where, item, *given):
    """The verdict for an object's first pod. Deployments go among the workloads, the rest to the cluster."""
    programs = [own for own in given if own["kind"] == "Deployment"]
    return where(item, *programs, cluster=cluster(*(own for own in given if own not in programs)))[0]


def kyverno(name, *, kinds=("Pod",), resources=None, spec=None, **rule):
    """A ClusterPolicy with one rule. Without `resources`, it acts in the namespace of its name."""
    selection = {"kinds": list(kinds), **({"namespaces": [name]} if resources is None else resources)}
    rules = [{"name": "r", "match": {"any": [{"resources": selection}]}, **rule}]
    return thing("ClusterPolicy", name, "kyverno.io/v1", spec={"rules": rules, **(spec or {})})


def merge(**spec):
    return {"patchStrategicMerge": {"spec": spec}}


def json_patch(operations):
    return {"patchesJson6902": json.dumps(operations)}


def cel_patch(operations):
    parts = (", ".join(f"{key}: {json.dumps(value)}" for key, value in own.items()) for own in operations)
    return cel("[" + ", ".join(f"JSONPatch{{{part}}}" for part in parts) + "]")


def cel(expression):
    return {"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}


def in_namespace(name):
    return {"matchLabels": {"kubernetes.io/metadata.name": name}}


def admission_policy(name, mutation, *, within=None, rule=POD_RULE, version="v1", binding=None, **spec):
    """A MutatingAdmissionPolicy and its binding. It acts in the namespace `within`, or that of its name."""
    constraints = {"resourceRules": [rule], "namespaceSelector": in_namespace(within or name)}
    spec = {"matchConstraints": constraints, "reinvocationPolicy": "Never", "mutations": [mutation], **spec}
    version = f"admissionregistration.k8s.io/{version}"
    return [
        thing("MutatingAdmissionPolicy", name, version, spec=spec),
        thing("MutatingAdmissionPolicyBinding", name, version, spec={"policyName": name, **(binding or {})}),
    ]


def gatekeeper(kind, name, location, *, match=None, kinds=("Pod",), **parameters):
    spec = {"location": location, "parameters": parameters, "match": match or {}}
    if kind != "AssignMetadata":
        spec["applyTo"] = [{"groups": ["", "apps"], "versions": ["v1"], "kinds": list(kinds)}]
    return thing(kind, name, "mutations.gatekeeper.sh/v1", spec=spec)


def kueue(kind, name, **spec):
    return thing(kind, name, "kueue.x-k8s.io/v1beta2", spec=spec)


def group(**flavors):
    """A resource group, from each flavor's quotas. A quota is a number, or a map with limits."""
    listed = [
        {"name": name, "resources": [{"name": key} | _quota(quota) for key, quota in quotas.items()]}
        for name, quotas in flavors.items()
    ]
    return {"coveredResources": list(next(iter(flavors.values()))), "flavors": listed}


def queue(name, *groups, **spec):
    """A ClusterQueue, and a LocalQueue of the same name in the default namespace."""
    spec = {"namespaceSelector": {}, "resourceGroups": list(groups), **spec}
    return [kueue("ClusterQueue", name, **spec), kueue("LocalQueue", name, clusterQueue=name)]


def doubts(verdict, severity="unproven"):
    return "\n".join(note.text for note in verdict.notes if note.lead == severity)


def _quota(quota):
    return quota if isinstance(quota, dict) else {"nominalQuota": quota}


def verdicts_by_name(engine, described, objects):
    """The verdict for each of some objects, by name. They are asked about in one batch."""
    world = world_of(objects, read_cluster(described))
    pods = world.pods
    return dict(zip((own.template.name for own in pods), ask(engine, world.cluster, pods), strict=True))

"""Scenario steps, and the workloads that they run."""

from support import CLUSTER, pod, thing

RUN = {"run": "w"}
TWO = CLUSTER | {"pools": {"cpu": {"count": 2}}}
APP = {"matchLabels": {"app": "x"}}


def expect(workload=None, **outcome):
    return {"expect": {**({"pods": {"workload": workload}} if workload else {}), **outcome}}


def taint(nodes="all", **change):
    return {"taint": {"nodes": nodes, **change}}


def deployment(replicas, kind="Deployment", **spec):
    template = {"metadata": {"labels": {"app": "x"}}, "spec": pod(**spec)["spec"]}
    size = {} if kind == "DaemonSet" else {"replicas": replicas}
    return thing(kind, "app", "apps/v1", spec={**size, "selector": APP, "template": template})


def timeout_seconds(**seconds):
    return [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": value}
        for key, value in seconds.items()
    ]


def scale(count, pool="cpu"):
    return {"scale": {"pool": pool, "count": count}}

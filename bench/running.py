"""The rows about a large snapshot: `audit` of it, and `verify` against the repository that made it."""

import json

from bench.measure import Row, in_turns
from bench.work import EMBEDDED, PLACEPROOF

_POOLS = 10
_REPLICAS = 30
_SPOT = {"key": "capacity", "value": "spot", "effect": "NoSchedule"}
_POOL = "eks.amazonaws.com/nodegroup"


def running(work):
    count = work.scaled(1000)
    repository, dump = _cluster(work.folder(), count)
    snapshot = work.snapshot(dump)

    def audited(result):
        report = json.loads(result.out)
        checks = {finding["check"] for finding in report["findings"]}
        result.expect(len(report["pods"]) == count, "each owner to be one pod")
        result.expect(checks == {"critical-on-spot", "cpu-on-accelerator"}, "two sorts of finding")

    def verified(result):
        agree = {"nodes": count, "pods": count * _REPLICAS}
        result.expect(result.status == 0 and json.loads(result.out)["agree"] == agree, "all to agree")

    commands = {
        "audit": ([snapshot], audited),
        "verify": ([repository, "--snapshot", snapshot], verified),
    }
    for name, (arguments, check) in commands.items():
        command = [*PLACEPROOF, name, *arguments, "--json", *EMBEDDED]
        explained, got = in_turns(
            work.long_runs,
            work.explain,
            lambda command=command, check=check: work.measure(command, check, runs=1),
        )
        ratio = got.seconds / explained.seconds
        title = f"`{name}` on {count:,} nodes with {count * _REPLICAS:,} pods of {count:,} owners"
        target = "3 times `explain`; under 1.5 GiB"
        yield Row(title, got, f"{ratio:.2f} times `explain`", target, ratio <= 3 and got.mib < 1.5 * 1024)


def _cluster(folder, count):
    """Write a repository and its dump. Odd pools are spot, and the first has GPUs and no taint."""
    groups = [
        {"name": f"pool-{number}", "instanceType": _machine(number)}
        | ({"spot": True, "taints": [_SPOT]} if number % 2 else {})
        for number in range(_POOLS)
    ]
    config = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "managedNodeGroups": groups}
    config["metadata"] = {"name": "large", "region": "eu-west-1"}
    deployments = [_deployment(number) for number in range(count)]
    items = [_node(number) for number in range(count)]
    for number, deployment in enumerate(deployments):
        items += _running(deployment, number, count)
    (repository := folder / "repository").mkdir()
    (repository / "eksctl.yaml").write_text(json.dumps(config))
    (repository / "apps.json").write_text(_list_of(deployments))
    (dump := folder / "dump.json").write_text(_list_of(items))
    return repository, dump


def _list_of(items):
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=1)


def _machine(pool):
    return "m6i.4xlarge" if pool else "g5.4xlarge"


def _node(number):
    pool = number % _POOLS
    labels = {
        "kubernetes.io/hostname": f"node-{number}",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": _machine(pool),
        "topology.kubernetes.io/zone": f"eu-west-1{'abc'[number % 3]}",
        "eks.amazonaws.com/capacityType": "SPOT" if pool % 2 else "ON_DEMAND",
        _POOL: f"pool-{pool}",
    }
    size = {"cpu": "15890m", "memory": "61000000Ki", "pods": "234"} | (
        {} if pool else {"nvidia.com/gpu": "1"}
    )
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": f"node-{number}", "uid": "1", "labels": labels},
        "spec": {"taints": [_SPOT] if pool % 2 else []},
        "status": {"allocatable": size},
    }


def _deployment(number):
    """No two are alike. Half tolerate spot, and a few of those must not be disrupted."""
    labels = {"app": f"app-{number}"}
    requests = {"cpu": f"{100 + number % 400}m", "memory": f"{200 + number}Mi"}
    spec = {"containers": [{"name": "main", "image": "app", "resources": {"requests": requests}}]}
    spec |= {"tolerations": [_SPOT]} if number % 2 else {}
    metadata = {"labels": labels} | (
        {"annotations": {"karpenter.sh/do-not-disrupt": "true"}} if number % 50 == 1 else {}
    )
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": f"app-{number}", "namespace": f"team-{number % 40}"},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": metadata, "spec": spec}},
    }


def _running(deployment, number, count):
    """Yield a Deployment's ReplicaSet and its pods, which are on nodes that they tolerate."""
    home = {"namespace": deployment["metadata"]["namespace"], "uid": "1"}
    name = f"app-{number}-7c9d8f6b5"
    above = {"apiVersion": "apps/v1", "kind": "Deployment", "name": f"app-{number}"}
    yield {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {"name": name, **home, "ownerReferences": [above]},
    }
    template = deployment["spec"]["template"]
    for replica in range(_REPLICAS):
        metadata = template["metadata"] | home
        metadata["name"] = f"{name}-{replica}"
        metadata["labels"] = metadata["labels"] | {"pod-template-hash": "7c9d8f6b5"}
        metadata["ownerReferences"] = [above | {"kind": "ReplicaSet", "name": name}]
        spec = template["spec"] | {"nodeName": f"node-{(number + 2 * replica) % count}"}
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

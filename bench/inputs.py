"""The files that the benchmark's commands are given."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from placeproof.controlplane.embedded import binaries
from placeproof.data import plain
from placeproof.engine.world import from_policy
from placeproof.files import documents
from placeproof.model import versions
from placeproof.options import Options
from placeproof.scheduler import manifests

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "tests" / "data" / "example"
RELEASED = "fc27454"
POLICY = "union.policy.yaml"
POOLS = 10  # of a generated cluster; the first half are spot
_SPOT = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}
_SCENARIO = """
scenarios:
  - name: an interruptible task is evicted when its node is reclaimed
    steps:
      - run: {pods: {variant: thrifty, not: {variant: gpu}}}
      - expect: {pods: {variant: thrifty, not: {variant: gpu}}, placedOn: spot}
      - taint: {nodes: spot, add: "example.com/reclaimed:NoExecute"}
      - expect: {pods: {variant: thrifty, not: {variant: gpu}}, evicted: true}
"""


def objects_of(policy):
    """A policy's nodes and pods, as an API server takes them."""
    [given] = from_policy(policy)
    pods = [plain(pod.manifest) for pod in given.pods]
    for number, pod in enumerate(pods):
        pod["metadata"] |= {"name": f"pod-{number}", "namespace": "default"}
    return [manifests.node(node) for node in given.cluster.at_rest.nodes], pods


def for_floor(folder, policy):
    nodes, pods = objects_of(policy)
    scheduler = binaries.locate(versions.DEFAULT, Options.resolve())["kube-scheduler"]
    path = folder / "floor.json"
    path.write_text(json.dumps({"scheduler": str(scheduler), "nodes": nodes, "pods": pods}))
    return path


def large_policy(folder, pods, nodes, *, unalike=False):
    """Every pod is distinct. Odd ones tolerate spot and fit everywhere; even ones fit on half the nodes."""
    count = nodes if unalike else POOLS
    pools = {}
    for number in range(count):
        size = {"count": nodes // count, "cpu": 16, "memory": f"{65_536 + number}Mi"}
        spot = {"spot": True, "taints": ["spot=true:NoSchedule"]} if number < count // 2 else {}
        pools[f"pool-{number}"] = size | spot
    items = (
        _pod(f"job-{number}", f"{number + 1}m", {"tier": ("steady", "thrifty")[number % 2]})
        for number in range(pods)
    )
    (folder / "pods.yaml").write_text("---\n".join(map(documents.dump, items)))
    rules = [
        {"pods": {"labels": "tier=steady"}, "never": "spot", "covers": "onDemand"},
        {"pods": {"labels": "tier=thrifty"}, "covers": "all"},
    ]
    return _policy(folder, pools, {"jobs": {"manifest": "pods.yaml"}}, rules)


def many_rules(folder, count):
    """One rule for each workload."""
    workloads = {f"job-{number}": {"manifest": _pod("job", "1", {})} for number in range(count)}
    rules = [
        {"name": f"{name} stays off spot", "pods": {"workload": name}, "never": "spot"} for name in workloads
    ]
    return _policy(folder, {"general": {}, "cheap": {"spot": True}}, workloads, rules)


def wide_range(folder, scale):
    """A Flyte task whose affinity keeps it off spot, whatever its author tolerates or selects."""
    pools = {f"pool-{number}": {"cpu": 16, "memory": "64Gi"} for number in range(POOLS)}
    for number, pool in enumerate(list(pools.values())[: POOLS // 2]):
        pool |= {"spot": True, "taints": [f"spot-{number}=true:NoSchedule"]}
    pools[f"pool-{POOLS - 1}"]["taints"] = ["team=vision:NoSchedule"]
    on_demand = {"key": "eks.amazonaws.com/capacityType", "operator": "In", "values": ["ON_DEMAND"]}
    values = {
        "config": {"k8s": {"plugins": {"k8s": {"non-interruptible-node-selector-requirement": on_demand}}}}
    }
    (folder / "values.yaml").write_text(documents.dump(values))
    choices = ["tolerations", "affinity", "gpu", "priorityClassName"]
    task = {
        "flyte": {"version": "2.0.43", "values": ["values.yaml"]},
        "authorsMaySet": choices[: 4 if scale > 0.5 else 2],
    }
    return _policy(folder, pools, {"task": task}, [{"never": "spot"}])


def _policy(folder, pools, workloads, rules):
    header = {"apiVersion": "placeproof/v1", "kind": "Policy", "cluster": {"provider": "eks", "pools": pools}}
    path = folder / "bench.policy.yaml"
    path.write_text(documents.dump(plain(header | {"workloads": workloads, "rules": rules})))
    return path


def incident(folder, pods, nodes):
    """A dump in which the pod `stuck` would fit on any node, if the running pods were not there."""
    size = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    items = []
    for number in range(nodes):
        name = f"node-{number}"
        labels = {"kubernetes.io/hostname": name, "eks.amazonaws.com/nodegroup": f"pool-{number % POOLS}"}
        metadata = {"name": name, "labels": labels}
        items.append(
            {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": size}}
        )
    for number in range(pods):
        pod = _pod(f"app-{number}", "1", {"app": f"app-{number % 200}"}, nodeName=f"node-{number % nodes}")
        items.append(pod | {"status": {"phase": "Running"}})
    items.append(_pod("stuck", "16", {}) | {"status": {"phase": "Pending"}})
    for number, item in enumerate(items):
        item["metadata"]["uid"] = f"{number:08}-0000-0000-0000-000000000000"
    path = folder / "dump.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return path


def changed_repository(folder):
    """The example under git. Its working tree has lost the taint that keeps the submitter off spot."""
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add the example"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True, capture_output=True)
    _edit(folder / "cluster.yaml", '    taints: ["union.ai/capacity-type=interruptible:NoSchedule"]\n', "")


def resize_tasks(folder, number):
    """Edit the example, so that none of its pods is one that has been asked about."""
    text = (EXAMPLE / POLICY).read_text()
    resized = re.sub(r"cpu: \w+", f"cpu: {101 + number}m", text)
    assert resized != text
    (folder / "draft").write_text(resized)
    (folder / "draft").replace(folder / POLICY)


def with_scenario(folder):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    (folder / POLICY).write_text((EXAMPLE / POLICY).read_text() + _SCENARIO)


def with_misspelling(folder):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    _edit(folder / POLICY, "only: spot", "onyl: spot")


def _edit(path, old, new):
    text = path.read_text()
    assert old in text, f"{path} has no {old!r}"
    path.write_text(text.replace(old, new))


def _pod(name, cpu, labels, **spec):
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu, "memory": "1Gi"}}}
    if labels.get("tier") == "thrifty":
        spec["tolerations"] = [_SPOT]
    metadata = {"name": name, "namespace": "default", "labels": labels}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"containers": [container], **spec},
    }

"""What people do today: `kind create cluster`, `kubectl apply`, and wait to see where each pod lands."""

import json
import os
import secrets
import shutil
import subprocess
import time

from bench.measure import Measured, Wrong
from placeproof import tools
from placeproof.controlplane.embedded.binaries import PATCHES
from placeproof.model.versions import DEFAULT

_GPU = "nvidia.com/gpu"


def image():
    return os.environ.get("PLACEPROOF_KIND_IMAGE") or f"kindest/node:v{PATCHES[DEFAULT]}"


def available():
    """The image must be there already, so that no pull is timed."""
    inspect = ["docker", "image", "inspect", image()]
    return bool(shutil.which("docker")) and subprocess.run(inspect, capture_output=True).returncode == 0


def place(folder, nodes, pods):
    """The time until every pod is bound, and each pod's node. Deleting the cluster is not timed."""
    kind = tools.on_path_or_fetched(tools.Package("kubernetes-kind", "0.31.0", ("kind",)))
    kubectl = tools.fetch(tools.Package("kubernetes-client", PATCHES[DEFAULT], ("kubectl",))) / "kubectl"
    name = f"--name=placeproof-bench-{secrets.token_hex(4)}"
    config = {
        "apiVersion": "kind.x-k8s.io/v1alpha4",
        "kind": "Cluster",
        "nodes": [{"role": "control-plane"}, *map(_worker, nodes)],
    }

    def run(*command, given=None):
        flags = [
            f"--kubeconfig={folder / 'kubeconfig'}",
            *([f"--cache-dir={folder}"] * (command[0] == kubectl)),
        ]
        done = subprocess.run([*command, *flags], input=json.dumps(given), capture_output=True, text=True)
        if done.returncode:
            raise Wrong(f"{' '.join(map(str, command))} failed: {' '.join(done.stderr[-600:].split())}")
        return done.stdout

    start = time.perf_counter()
    try:
        run(kind, "create", "cluster", name, f"--image={image()}", "--config=-", given=config)
        for node in nodes:
            if count := node["status"]["capacity"].get(_GPU):
                change = json.dumps({"status": {"capacity": {_GPU: count}, "allocatable": {_GPU: count}}})
                run(kubectl, "patch", "node", node["metadata"]["name"], "--subresource=status", "-p", change)
        run(kubectl, "wait", "--for=condition=Ready", "nodes", "--all", "--timeout=5m")
        run(kubectl, "wait", "--for=create", "serviceaccount/default", "--timeout=5m")
        run(
            kubectl, "apply", "-f-", given={"apiVersion": "v1", "kind": "List", "items": [*map(_small, pods)]}
        )
        run(kubectl, "wait", "--for=condition=PodScheduled", "pods", "--all", "--timeout=5m")
        found = json.loads(run(kubectl, "get", "pods", "-ojson"))["items"]
        seconds = time.perf_counter() - start
    finally:
        run(kind, "delete", "cluster", name)
    hosts = {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in found}
    return Measured(seconds), [hosts[pod["metadata"]["name"]] for pod in pods]


def _worker(node):
    labels = {key: value for key, value in node["metadata"]["labels"].items() if "kubernetes.io/" not in key}
    registration = {"name": node["metadata"]["name"], "taints": node["spec"]["taints"]}
    patch = json.dumps({"kind": "JoinConfiguration", "nodeRegistration": registration})
    return {"role": "worker", "labels": labels, "kubeadmConfigPatches": [patch]}


def _small(pod):
    """Real workers have the host's size. Only the binding matters, so no image is pulled."""
    containers = []
    for each in pod["spec"]["containers"]:
        gpus = {
            key: value for key, value in each.get("resources", {}).get("limits", {}).items() if key == _GPU
        }
        containers.append(each | {"resources": {"limits": gpus}, "imagePullPolicy": "Never"})
    return pod | {"spec": pod["spec"] | {"containers": containers, "initContainers": []}}

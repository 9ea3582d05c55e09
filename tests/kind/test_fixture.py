"""The `placeproof` fixture, in a pytest run of its own so that its cluster is free for the next test."""

import subprocess
import sys

import pytest

from support import DATA, write
from support.kind import UNPULLABLE, WORKERS

pytestmark = pytest.mark.kind
REGISTRY = DATA / "kind" / "own-registry.yaml"
TESTS = f"""
import pytest
from kubernetes import client, watch

POD = client.V1Pod(
    metadata=client.V1ObjectMeta(name="train"),
    spec=client.V1PodSpec(
        containers=[
            client.V1Container(
                name="main",
                image={UNPULLABLE!r},
                command=["false"],
                resources=client.V1ResourceRequirements(limits={{"nvidia.com/gpu": "1"}}),
            )
        ]
    ),
)


def test_a_gpu_pod_runs(placeproof):
    cluster = placeproof.cluster({str(WORKERS)!r})
    assert cluster.where(POD).eligible == cluster.nodes("gpu") == ["accelerator-1"]
    core = client.CoreV1Api(cluster.api)
    core.create_namespaced_pod("default", POD)
    events = watch.Watch().stream(core.list_namespaced_pod, "default", timeout_seconds=60)
    pod = next(event["object"] for event in events if event["object"].status.phase == "Running")
    assert pod.spec.node_name == "accelerator-1"
    [status] = pod.status.container_statuses
    assert status.container_id.startswith("containerd://")
    assert "pause" in status.image


def test_an_admission_policy_judges_the_image_as_written(placeproof):
    cluster = placeproof.cluster({{"nodes": {str(WORKERS)!r}, "objects": {str(REGISTRY)!r}}})
    core = client.CoreV1Api(cluster.api)
    assert "pause" in core.create_namespaced_pod("default", POD).spec.containers[0].image
    stranger = {{"metadata": {{"name": "a"}}, "spec": {{"containers": [{{"name": "a", "image": "a"}}]}}}}
    with pytest.raises(client.ApiException, match="images come from our registry"):
        core.create_namespaced_pod("default", stranger)


def test_pods_are_gone_afterwards(placeproof):
    core = client.CoreV1Api(placeproof.cluster({str(WORKERS)!r}).api)
    assert core.list_namespaced_pod("default").items == []
"""


def test_a_gpu_pod_reaches_running_on_the_accelerator_worker(tmp_path):
    write(tmp_path / "test_gpu.py", TESTS)
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "3 passed" in done.stdout) == (0, True), done.stdout + done.stderr

"""`placeproof up`, driven by the real kubectl."""

import json
import signal

import psutil
import pytest

from support import CLUSTER, pod, policy, run, write
from support.kubectl import up, workload

DUMPED = pod("old", namespace="prod", labels={"app": "old"}, gpu=1, nodeName="accel-1")
DUMPED["metadata"] |= {
    "uid": "1",
    "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "gone", "uid": "2"}],
}
QUOTA = {
    "apiVersion": "v1",
    "kind": "ResourceQuota",
    "metadata": {"name": "two", "namespace": "small"},
    "spec": {"hard": {"pods": 2}},
}
DISKS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "disk"},
    "provisioner": "disk.example.com",
    "volumeBindingMode": "WaitForFirstConsumer",
}
GENERAL = {"general-1", "general-2"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("up")
    write(folder / "a.policy.yaml", policy(CLUSTER | {"objects": [DUMPED, QUOTA]}, {"unused": pod()}))
    write(folder / "first.yaml", (workload("Deployment", "first", pod(), "given", replicas=2), pod("lone")))
    write(folder / "second.yaml", DISKS)
    with up(folder, "a.policy.yaml", "-f", "first.yaml", "second.yaml") as running:
        yield running


def test_it_starts_with_its_nodes_namespaces_and_manifests(cluster):
    rows = [line.split()[:2] for line in cluster.kubectl("get nodes --no-headers").splitlines()]
    assert rows == [[name, "Ready"] for name in ("accel-1", "cheap-1", "general-1", "general-2")]
    cluster.kubectl("get namespace default kube-system kube-public kube-node-lease")
    assert set(cluster.pods("-n given", 2).values()) <= GENERAL
    assert cluster.pods("lone", 1)["lone"] in GENERAL


def test_apply_scale_and_delete(cluster):
    cluster.kubectl("apply -f -", workload("Deployment", "web", pod(), replicas=3))
    cluster.kubectl("rollout status deployment/web")
    assert set(cluster.pods("-l app=web", 3).values()) <= GENERAL
    cluster.kubectl("scale deployment/web --replicas=1")
    [first] = cluster.pods("-l app=web", 1)
    cluster.kubectl(f"delete pod {first}")
    assert first not in cluster.pods("-l app=web", 1)
    cluster.kubectl("delete deployment web")
    assert cluster.pods("-l app=web", 0) == {}


def test_a_dumped_pod_stays_and_holds_its_gpu_until_it_is_deleted(cluster):
    cluster.kubectl("apply -f -", workload("Job", "train", pod(gpu=2)))
    cluster.pods("-l app=train", 1, "Pending")
    cluster.kubectl("wait pod -l app=train --for=condition=PodScheduled=false")
    cluster.kubectl("wait event --all --field-selector reason=FailedScheduling --for=create")
    assert "Insufficient nvidia.com/gpu" in cluster.kubectl("describe pod -l app=train")
    assert cluster.pods("-n prod", 1) == {"old": "accel-1"}
    cluster.kubectl("delete namespace prod")
    assert [*cluster.pods("-l app=train", 1).values()] == ["accel-1"]


def test_a_daemon_set_covers_what_it_tolerates_and_a_taint_evicts_it(cluster):
    tolerant = pod(tolerations=[{"key": "spot", "operator": "Exists"}])
    cluster.kubectl("apply -f -", workload("DaemonSet", "agent", tolerant, "kube-system"))
    assert set(cluster.pods("-n kube-system", 3).values()) == {*GENERAL, "cheap-1"}
    cluster.kubectl("apply -f -", pod("victim", nodeName="cheap-1"))
    cluster.pods("victim", 1)
    cluster.kubectl("taint node cheap-1 reclaimed:NoExecute")
    cluster.kubectl("wait pod/victim --for=delete")
    assert set(cluster.pods("-n kube-system", 2).values()) == GENERAL


def test_a_stateful_set_gets_volumes_in_its_zone(cluster):
    spec = {
        "storageClassName": "disk",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": 1}},
    }
    claims = [{"metadata": {"name": "data"}, "spec": spec}]
    stateful = workload("StatefulSet", "db", pod(), replicas=2, serviceName="db", volumeClaimTemplates=claims)
    cluster.kubectl("apply -f -", stateful)
    assert [*cluster.pods("-l app=db", 2)] == ["db-0", "db-1"]
    assert cluster.kubectl("describe pv").count("topology.kubernetes.io/zone in [zone-a]") == 2


def test_quotas_hold(cluster):
    cluster.kubectl("apply -f -", workload("ReplicaSet", "many", pod(), "small", replicas=3))
    cluster.kubectl("wait -n small replicaset/many --for=condition=ReplicaFailure")
    assert "exceeded quota: two" in cluster.kubectl("get -n small replicaset/many -o yaml")
    assert cluster.kubectl("get -n small quota -o name").split() == ["resourcequota/two"]


def test_drain_moves_pods(cluster):
    cluster.kubectl("drain general-1 --ignore-daemonsets --force --pod-selector app=first")
    assert set(cluster.pods("-n given", 2).values()) == {"general-2"}
    cluster.kubectl("uncordon general-1")


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "crash"])
def test_every_ending_removes_everything(tmp_path, ending):
    (temporary := tmp_path / "it's $HOME").mkdir()
    flags = ["--json"] if ending == "SIGTERM" else []
    with up(
        tmp_path, "--cluster", write(tmp_path / "c.yaml", CLUSTER), *flags, env={"TMPDIR": str(temporary)}
    ) as running:
        assert running.kubeconfig.is_file()
        assert not flags or json.loads(running.line)["backend"] == "embedded"
        children = psutil.Process(running.process.pid).children(recursive=True)
        if ending == "crash":
            next(child for child in children if child.name() == "kube-scheduler").kill()
        else:
            running.process.send_signal(signal.Signals[ending])
        assert running.process.wait(60) == (3 if ending == "crash" else 0), running.errors()
    assert ("kube-scheduler was killed" in running.errors()) == (ending == "crash")
    assert "Traceback" not in running.errors()
    assert (psutil.wait_procs(children, 10)[1], [*temporary.iterdir()]) == ([], [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "there is no cluster to start"),
        ("-f bad.yaml", "there is no cluster to start"),
        ("two.policy.yaml", "Choose one with --cluster: c.yaml, inline-2"),
        ("--cluster c.yaml c.yaml", "there are several clusters"),
        ("--cluster c.yaml -f missing.yaml", "missing.yaml does not exist"),
        ("--cluster c.yaml -f bad.yaml", "bad.yaml:1: the API server refuses p: "),
    ],
)
def test_bad_input(tmp_path, arguments, message):
    write(tmp_path / "c.yaml", CLUSTER)
    write(tmp_path / "bad.yaml", pod(nodeSelectors={}))
    write(tmp_path / "two.policy.yaml", policy(["c.yaml", CLUSTER], {"p": pod()}))
    result = run("up", *arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr

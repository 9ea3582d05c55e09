"""The plane's own contract, on a cluster with real workers."""

import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from placeproof.controlplane import components, wait
from placeproof.controlplane.api import url
from placeproof.controlplane.kind import docker
from placeproof.errors import InputError
from placeproof.model.labels import Taint
from placeproof.pools import read_cluster
from support.kind import WORKERS, pod, programs_in

pytestmark = pytest.mark.kind
NODES = read_cluster(str(WORKERS)).by_name
GPU = "nvidia.com/gpu"


def names(plane, kind):
    return {item["metadata"]["name"] for item in plane.api.items(kind)}


def seen(plane, name):
    return plane.api.get(url("Node", name=name))


def after_a_kubelet_update(plane, name):
    """The kubelet puts its pod capacity back, which shows that it has rewritten the status."""
    plane.api.patch(url("Node", name=name) + "/status", {"status": {"capacity": {"pods": "1"}}})
    wait.until(lambda: seen(plane, name)["status"]["capacity"]["pods"] != "1", "the kubelet", plane.check)
    return seen(plane, name)["status"]


def test_a_new_plane_has_only_its_workers(plane):
    assert names(plane, "Node") == {"general-1", "spot-1", "accelerator-1"}
    assert all(node["status"]["nodeInfo"]["kubeletVersion"] for node in plane.api.items("Node"))
    for kind in ("Pod", "DaemonSet", "Deployment", "ReplicaSet", "StorageClass"):
        assert names(plane, kind) == set()
    assert "local-path-storage" not in names(plane, "Namespace")
    programs = set(programs_in(f"{plane.name}-control-plane"))
    assert "kube-apiserver" in programs
    assert not programs & {"kube-scheduler", "kube-controller-manager", "kubelet"}


def test_the_shapes_admission_plugins_apply(plane):
    asking = pod("asks", {"resources": {"limits": {GPU: 1}}})
    admitted = plane.api.must("POST", url("Pod", "default"), asking, dryRun="All")
    assert GPU in [toleration["key"] for toleration in admitted["spec"]["tolerations"]]
    node = plane.api.must("POST", url("Node"), {"metadata": {"name": "new"}}, dryRun="All")
    assert "taints" not in node["spec"]


def test_dressing_replaces_the_last_dressing(plane):
    plain = NODES["general-1"]
    taint = Taint("team", "a", "NoSchedule")
    plane.configure_worker(
        replace(plain, labels={**plain.labels, "team": "a"}, taints=(taint,), cordoned=True)
    )
    node = seen(plane, plain.name)
    assert node["metadata"]["labels"]["team"] == "a"
    assert node["spec"]["unschedulable"]
    assert [each["key"] for each in node["spec"]["taints"]] == ["team", "node.kubernetes.io/unschedulable"]
    plane.configure_worker(plain)
    node = seen(plane, plain.name)
    assert node["metadata"]["labels"].keys() == plain.labels.keys()
    assert not node["spec"].keys() & {"taints", "unschedulable"}


def test_fake_gpus_come_and_go_whatever_the_kubelet_writes(plane):
    with_gpus = NODES["accelerator-1"]
    plane.configure_worker(replace(with_gpus, allocatable=NODES["general-1"].allocatable))
    status = after_a_kubelet_update(plane, with_gpus.name)
    assert GPU not in status["capacity"] | status["allocatable"]
    plane.configure_worker(with_gpus)
    assert seen(plane, with_gpus.name)["status"]["allocatable"][GPU] == "2"
    status = after_a_kubelet_update(plane, with_gpus.name)
    assert (status["capacity"][GPU], status["allocatable"][GPU]) == ("2", "2")


def test_a_label_that_the_kubelet_would_undo_is_refused(plane):
    plain = NODES["general-1"]
    with pytest.raises(InputError, match=r"workers\.yaml:5: general-1 cannot have kubernetes\.io/os=windows"):
        plane.configure_worker(replace(plain, labels={**plain.labels, "kubernetes.io/os": "windows"}))


def test_a_component_starts_with_an_empty_log_and_is_gone_once_stopped(plane):
    for _ in range(2):
        plane.start(components.scheduler("twice", {}))
        wait.until(lambda: b"Golang settings" in plane.log("twice", 0), "the scheduler", plane.check)
        plane.stop("twice")
        log = plane.log("twice", 0)
        assert log.count(b"Starting Kubernetes Scheduler") == 1
        assert log.startswith(b"I")  # klog's own first byte
        assert plane.log("twice", 10) == log[10:]
        assert "kube-scheduler" not in programs_in(f"{plane.name}-control-plane")
    plane.check()


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.together.wait(30)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


# Four connections, each with two large requests. All four must be open before any is answered.
CLIENT = r"""
use IO::Socket::INET;
my @sockets = map { IO::Socket::INET->new("127.0.0.1:$ARGV[0]") or die $! } 1 .. 4;
for my $round (1, 2) {
    my @bodies = map { "$round$_" x 200_000 } 0 .. 3;
    print { $sockets[$_] } "POST / HTTP/1.1\r\nContent-Length: 400000\r\n\r\n$bodies[$_]" for 0 .. 3;
    for (0 .. 3) {
        my $socket = $sockets[$_];
        { local $/ = "\r\n\r\n"; <$socket> }
        read($socket, my $body, 400_000);
        print $body eq $bodies[$_] ? "true\n" : "false\n";
    }
}
"""


def test_exposed_ports_carry_several_lasting_connections_at_once(plane):
    for _ in range(2):
        with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
            server.together = threading.Barrier(4)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            port = plane.expose(server.server_address[1]).removeprefix("http://127.0.0.1:")
            said = docker.must("exec", f"{plane.name}-control-plane", "perl", "-e", CLIENT, port)
            server.shutdown()
        assert list(map(json.loads, said.split())) == [True] * 8

"""`placeproof up` with real kubelets."""

import json
import signal

import pytest

from placeproof.controlplane.kind import docker
from placeproof.pools import read_cluster
from support import pod
from support.kind import WORKERS
from support.kubectl import up, workload

pytestmark = pytest.mark.kind


def test_kubectl_works_and_ctrl_c_removes_the_cluster(tmp_path):
    workers = read_cluster(str(WORKERS)).nodes
    with up(tmp_path, "--cluster", WORKERS, "--backend", "kind", "--json") as cluster:
        assert json.loads(cluster.line)["backend"] == "kind"
        assert cluster.kubectl("get nodes -o name").split() == sorted(f"node/{each.name}" for each in workers)
        cluster.kubectl("create namespace shop")
        cluster.kubectl("apply -f -", workload("Deployment", "web", pod(), "shop", replicas=2))
        cluster.kubectl("rollout status -n shop deployment/web")
        assert set(cluster.pods("-n shop", 2).values()) <= {each.name for each in workers if not each.taints}
        assert "Successfully assigned shop/web-" in cluster.kubectl("describe pods -n shop")
        cluster.kubectl("delete namespace shop")
        name = cluster.kubeconfig.parent.name
        assert docker.node_states(name)
        cluster.process.send_signal(signal.SIGINT)
        assert cluster.process.wait(180) == 0, cluster.errors()
    assert (docker.node_states(name), cluster.kubeconfig.exists()) == ([], False)

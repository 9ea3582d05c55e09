"""Karpenter's node classes count wherever they are found."""

import json

import pytest

from support import pod, write
from support.nodes import node_pool

REFERENCE = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "own"}
POOL = node_pool("burst", {"node.kubernetes.io/instance-type": ["m5.xlarge"]}, nodeClassRef=REFERENCE)
WINDOWS = {"amiSelectorTerms": [{"alias": "windows2022@latest"}]}
TAINTING = {"userData": "bootstrap.sh --kubelet-extra-args --register-with-taints=a=b:NoSchedule"}
LINUX_POD = pod(cpu=3, nodeSelector={"kubernetes.io/os": "linux"})
CASES = [
    ({"amiSelectorTerms": [{"alias": "al2023@latest"}]}, "passed"),
    (WINDOWS, "failed"),
    (TAINTING, "unproven"),
    ({"kubelet": {"systemReserved": {"cpu": "2"}}}, "failed"),
]


def node_class(settings):
    head = {"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "own"}}
    return head | {"spec": settings}


@pytest.mark.parametrize(("settings", "expected"), CASES)
def test_a_node_class_among_a_workload_s_manifests(findings, settings, expected):
    cluster = {"pools": {"small": {"cpu": 1}}}
    rule = {"can": "karpenter.sh/nodepool=burst"}
    [finding] = findings(cluster=cluster, pods={"w": [LINUX_POD, POOL, node_class(settings)]}, rules=[rule])
    assert finding.status == expected, finding.detail


@pytest.mark.parametrize(("settings", "expected"), CASES[:3])
def test_a_node_class_in_terraform(findings, tmp_path, settings, expected):
    blocks = (
        f'resource "kubernetes_manifest" "{item["kind"]}" {{\nmanifest = {json.dumps(item)}\n}}\n'
        for item in (POOL, node_class(settings))
    )
    write(tmp_path / "infra/main.tf", "".join(blocks))
    [finding] = findings(cluster="infra", pods={"w": LINUX_POD}, rules=[{"can": "burst"}])
    assert finding.status == expected, finding.detail


@pytest.mark.parametrize(("settings", "expected"), [({"role": "nodes"}, "passed"), (WINDOWS, "failed")])
def test_a_workload_s_node_class_for_the_cluster_s_pool(findings, settings, expected):
    pods = {"w": [LINUX_POD, node_class(settings)]}
    [finding] = findings(cluster={"nodes": [POOL]}, pods=pods, rules=[{"can": "burst"}])
    assert finding.status == expected, finding.detail


def test_a_cluster_s_variables_fill_its_own_pools(findings):
    pools = {"general": {}, "cheap": {"spot": True, "taints": ["${key}=true:NoSchedule"]}}
    cluster = {"variables": {"key": "spot"}, "pools": pools}
    [finding] = findings(cluster=cluster, pods={"w": pod()}, rules=[{"never": "spot"}])
    assert finding.status == "passed"


@pytest.mark.parametrize("by_class", [True, False])
def test_windows_nodes_have_a_build_label(findings, by_class):
    required = node_pool("burst", {"kubernetes.io/os": ["windows"]})
    build = {"node.kubernetes.io/windows-build": "10.0.20348"}
    nodes = [POOL, node_class(WINDOWS)] if by_class else [required]
    cluster = {"nodes": nodes, "pools": {"steady": {"labels": build}}}
    [finding] = findings(cluster=cluster, pods={"w": pod(nodeSelector=build)}, rules=[{"never": "spot"}])
    assert finding.status == "unproven"
    assert "its label node.kubernetes.io/windows-build is not stated" in finding.detail


def test_an_isolated_node_class_cannot_change_the_cluster_s_pool(findings):
    workloads = {"w": {"manifest": [LINUX_POD, node_class(WINDOWS)], "isolated": True}}
    [finding] = findings(cluster={"nodes": [POOL]}, workloads=workloads, rules=[{"can": "burst"}])
    assert finding.status == "unproven"
    assert "which other pods use without it" in finding.detail

"""What real nodes have that a file does not show, and what a dump shows that will not last."""

import json

import pytest

from placeproof.model import providers
from placeproof.pools import read_cluster
from support.nodes import node, node_pool

ZONE, GPU = "topology.kubernetes.io/zone", "nvidia.com/gpu"
GROUP = "eks.amazonaws.com/nodegroup"


def read(*items, **keys):
    return read_cluster({"nodes": [{"apiVersion": "v1", "kind": "List", "items": list(items)}], **keys})


@pytest.mark.parametrize(
    ("key", "lasts"),
    [
        ("node.kubernetes.io/disk-pressure", False),
        ("node.cilium.io/agent-not-ready", False),
        ("efs.csi.aws.com/agent-not-ready", False),
        ("status-taint.cluster-autoscaler.kubernetes.io/x", False),
        ("readiness.k8s.io/cni", False),
        ("remediator.kubernetes.azure.com/unschedulable", False),
        ("example.com/warming-up", False),  # the NodePool lists it
        ("node.kubernetes.io/os", True),
        ("node.kubernetes.io/lifecycle", True),
        ("example.com/reserved", True),
    ],
)
def test_only_a_lasting_taint_is_a_guard(key, lasts):
    starting = node_pool("k", startupTaints=[{"key": "example.com/warming-up", "effect": "NoSchedule"}])
    cluster = read(node("n", {"karpenter.sh/nodepool": "k"}, taints=[f"{key}=x:NoSchedule"]), starting)
    assert bool(cluster.at_rest.by_name["n"].taints) == lasts
    assert cluster.by_name["n"].taints


def test_at_rest_a_node_has_the_devices_of_its_capacity():
    ailing = node("n", size={GPU: "3"})
    ailing["status"]["capacity"] = {"cpu": "8", GPU: "4"}
    cluster = read(ailing)
    assert cluster.by_name["n"].allocatable[GPU] == "3"
    assert cluster.at_rest.by_name["n"].allocatable[GPU] == "4"
    assert cluster.at_rest.by_name["n"].allocatable["cpu"] == "4"


@pytest.mark.parametrize(
    ("kubelets", "stated", "minor", "is_noted"),
    [
        (["v1.31.2-eks-1", "v1.32.0"], {}, "1.32", False),
        (["v1.27.4"], {}, "1.29", True),
        (["v1.27.4"], {"kubernetes": "1.30"}, "1.30", False),
    ],
)
def test_a_dump_runs_the_version_of_its_newest_kubelet(kubelets, stated, minor, is_noted):
    nodes = [node(f"n{index}") for index in range(len(kubelets))]
    for item, version in zip(nodes, kubelets, strict=True):
        item["status"]["nodeInfo"] = {"kubeletVersion": version}
    cluster = read(*nodes, **stated)
    assert cluster.kubernetes == minor
    assert any(note.code == "other-version" for note in cluster.remarks) == is_noted


def test_a_pool_named_as_in_the_dump_describes_its_nodes():
    cluster = read(
        node("n", {GROUP: "batch", ZONE: "a"}), pools={"batch": {"spot": True, "zones": ["a", "b"]}}
    )
    assert list(cluster.by_name) == ["n"]
    assert [member.labels[ZONE] for member in cluster.at_rest.pools["batch"]] == ["a", "b"]
    assert all(map(providers.is_spot, cluster.at_rest.nodes))


def test_an_empty_list_says_that_there_is_none():
    entry = {"spot": True, "taints": [], "zones": []}
    [made] = read_cluster({"provider": "aks", "pools": {"a": entry}}).nodes
    [dumped] = read(node("n", {GROUP: "a", ZONE: "z"}, taints=["k:NoSchedule"]), pools={"a": entry}).nodes
    for member in (made, dumped):
        assert member.taints == ()
        assert ZONE not in member.labels


@pytest.mark.parametrize(
    ("size", "labels", "expected"),
    [
        ({}, {}, False),
        ({GPU: "1"}, {}, True),
        ({"google.com/tpu": "4"}, {}, True),
        ({"aws.amazon.com/neuroncore": "2"}, {}, True),
        ({}, {"cloud.google.com/gke-tpu-accelerator": "tpu-v5p-slice"}, True),
    ],
)
def test_the_set_accelerator_holds_more_than_gpus(size, labels, expected):
    assert providers.is_accelerator(read(node("n", labels, size=size)).nodes[0]) == expected


def kind_worker(patch, **keys):
    worker = {"role": "worker", "kubeadmConfigPatches": [json.dumps(patch)], **keys}
    return read_cluster({"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": [worker]})


@pytest.mark.parametrize(
    ("head", "applied"),
    [
        ({"kind": "JoinConfiguration"}, True),
        ({"kind": "JoinConfiguration", "apiVersion": "kubeadm.k8s.io/v1beta3"}, True),
        ({"kind": "JoinConfiguration", "apiVersion": "kubeadm.k8s.io/v1beta2"}, False),
        ({}, False),
    ],
)
def test_a_patch_that_kind_skips_is_skipped_with_a_warning(head, applied):
    cluster = kind_worker(head | {"nodeRegistration": {"taints": [{"key": "a", "effect": "NoSchedule"}]}})
    assert bool(cluster.nodes[0].taints) == applied
    assert [note.code for note in cluster.remarks] == ([] if applied else ["skipped-patch"])


def test_node_labels_in_a_patch_replace_the_node_s_labels():
    patch = {"kind": "JoinConfiguration", "nodeRegistration": {"kubeletExtraArgs": {"node-labels": "b=2"}}}
    cluster = kind_worker(patch, labels={"a": "1"})
    assert "a" not in cluster.nodes[0].labels
    assert cluster.nodes[0].labels["b"] == "2"
    assert [note.code for note in cluster.remarks] == ["dropped-labels"]

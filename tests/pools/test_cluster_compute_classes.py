"""GKE's ComputeClasses as pools, and pools among a workload's own manifests."""

import pytest

from placeproof.model import providers
from placeproof.pools import read_cluster
from placeproof.report.findings import as_text
from support import CLUSTER, pod, thing
from support.nodes import node_pool

LABEL = "cloud.google.com/compute-class"
MACHINE = "node.kubernetes.io/instance-type"
N4 = {"machineType": "n4-standard-8"}


def compute_class(name, *priorities, **spec):
    spec = {"priorities": [*priorities], "nodePoolAutoCreation": {"enabled": True}, **spec}
    return thing("ComputeClass", name, "cloud.google.com/v1", spec=spec)


def nodes(*priorities, **spec):
    return read_cluster(compute_class("c", *priorities, **spec)).at_rest.nodes


@pytest.mark.parametrize(
    ("priority", "machines"),
    [
        (N4, {"n4-standard-8"}),
        ({"machineFamily": "t2d", "minCores": 48}, {"t2d-standard-48", "t2d-standard-60"}),
        ({"gpu": {"type": "nvidia-l4", "count": 2}}, {"g2-standard-24"}),
        ({"tpu": {"type": "tpu-v5p-slice", "count": 4, "topology": "2x2x1"}}, {"ct5p-hightpu-4t"}),
    ],
)
def test_a_priority_chooses_the_machines(priority, machines):
    assert {machine.name for node in nodes(priority) for machine in node.machines} == machines


def test_gpus_are_attached_and_shared():
    sharing = {"sharingStrategy": "TIME_SHARING", "maxSharedClientsPerGPU": 4}
    [node] = nodes({"gpu": {"type": "nvidia-tesla-t4", "count": 2, "gpuSharing": sharing}})
    assert node.labels[MACHINE].startswith("n1-")
    assert node.allocatable["nvidia.com/gpu"] == "8"
    assert "nvidia.com/gpu=present:NoSchedule" in map(str, node.taints)


def test_a_node_has_the_class_s_label_and_taints():
    config = {"nodeLabels": {"team": "ml"}, "taints": [{"key": "team", "value": "ml", "effect": "NoExecute"}]}
    [node] = nodes(N4 | {"spot": True}, nodePoolConfig=config)
    assert node.labels.items() >= {LABEL: "c", "team": "ml"}.items()
    assert [*map(str, node.taints)] == [f"{LABEL}=c:NoSchedule", "team=ml:NoExecute"]
    assert providers.is_spot(node)


def test_scaling_up_anyway_adds_e2_machines():
    made = nodes(N4 | {"spot": True}, whenUnsatisfiable="ScaleUpAnyway")
    assert [node.labels["cloud.google.com/machine-family"] for node in made] == ["n4", "e2"]


@pytest.mark.parametrize(
    ("name", "item", "expected"),
    [
        ("cheap", pod(), "passed"),
        ("cheap", pod(nodeSelector={LABEL: "cheap"}), "failed"),
        ("cheap", pod(namespace="batch"), "failed"),
        ("default", pod(), "failed"),
    ],
)
def test_which_pods_use_a_class(findings, name, item, expected):
    batch = thing("Namespace", "batch")
    batch["metadata"]["labels"] = {"cloud.google.com/default-compute-class": "cheap"}
    cluster = {"objects": [compute_class(name, N4 | {"spot": True}), batch], "pools": {"web": {}}}
    [finding] = findings(cluster=cluster, pods={"w": item}, rules=[{"never": "spot"}])
    assert finding.status == expected


def test_a_named_node_pool_must_be_described(findings):
    cluster = {"objects": [compute_class("c", {"nodepools": ["web", "cheap"]})], "pools": {"web": {}}}
    [finding] = findings(cluster=cluster, pods={"w": pod()}, rules=[{"can": "web"}])
    assert finding.status == "unproven"
    assert "uses the node pool 'cheap'" in as_text(finding)


def test_a_workload_s_own_pool_is_there_for_every_workload(findings):
    burst = node_pool("burst", {"karpenter.sh/capacity-type": ["spot"], MACHINE: ["g5.xlarge"]})
    pods = {"owner": [pod(), burst], "other": pod(), "agent": pod(tolerations=[{"operator": "Exists"}])}
    rules = [
        {"name": "owner", "pods": {"workload": "owner"}, "never": "spot"},
        {"name": "other", "pods": {"workload": "other"}, "never": "spot"},
        {"name": "agent", "pods": {"workload": "agent"}, "covers": "all"},
    ]
    owner, other, agent = findings(cluster=CLUSTER, pods=pods, rules=rules)
    assert "can land on the NodePool burst, as a spot g5.xlarge" in as_text(owner)
    assert "can land on the NodePool burst" in as_text(other)
    assert agent.status == "passed"

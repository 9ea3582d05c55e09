"""Karpenter NodePools as spare nodes."""

import pytest

from placeproof.errors import InputError
from placeproof.model import providers
from placeproof.read.nodes import read_cluster
from support import pod, texts, write
from support.explain import required
from support.nodes import node, node_pool

TYPE, ZONE, ARCH = "karpenter.sh/capacity-type", "topology.kubernetes.io/zone", "kubernetes.io/arch"
POOL, GPU = "karpenter.sh/nodepool", "karpenter.k8s.aws/instance-gpu-name"
ONE = {TYPE: ["spot"], ZONE: ["a"], ARCH: ["amd64"]}


def read(*items, **pool):
    return read_cluster({"objects": [*items], "pools": {"burst": pool}})


def values(nodes, key):
    return [each.labels.get(key) for each in nodes]


@pytest.mark.parametrize(
    ("requirements", "key", "expected"),
    [
        ({TYPE: ["reserved", "on-demand"]}, TYPE, ["reserved", "on-demand"]),
        ({TYPE: ("NotIn", "spot")}, TYPE, ["on-demand", "reserved"]),
        ({TYPE: ("Exists",)}, TYPE, ["on-demand", "spot", "reserved"]),
        ({ZONE: ["x", "y"]}, ZONE, ["x", "y"]),
        ({ZONE: ("NotIn", "b")}, ZONE, ["a", "c"]),
        ({ARCH: ("Exists",)}, f"beta.{ARCH}", ["amd64", "arm64"]),
        ({"kubernetes.io/os": ["windows"]}, "kubernetes.io/os", ["windows"]),
        ({GPU: ["t4", "a10g"]}, GPU, ["t4", "a10g"]),
        ({"team": ["ml", "web"]}, "team", ["ml", "web"]),
        ({"node.kubernetes.io/instance-type": ["m5", "c5"]}, "node.kubernetes.io/instance-type", ["m5"]),
    ],
)
def test_there_is_a_node_for_each_allowed_value(requirements, key, expected):
    others = [node(zone, {ZONE: zone}) for zone in "abc"]
    assert values(read(*others, node_pool("burst", ONE | requirements)).spare, key) == expected


def test_what_is_not_required_is_allowed():
    cluster = read(node_pool("burst"), zones=["a", "b"])
    assert len({tuple(map(each.labels.get, (TYPE, ZONE, ARCH))) for each in cluster.spare}) == 12
    assert (cluster.nodes, cluster.pools, len(cluster.at_rest.pools["burst"])) == ((), {"burst": []}, 12)


def test_a_node_has_the_template_and_the_size_of_its_pool():
    item = node_pool(
        "burst",
        ONE | {"karpenter.k8s.aws/instance-generation": ("Gte", "3")},
        labels={"team": "ml"},
        taints=["team=ml:NoSchedule"],
        startupTaints=[{"key": "starting", "effect": "NoExecute"}],
        nodeClassRef={"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
    )
    cluster = read(item, cpu=8, resources={"nvidia.com/gpu": 1})
    [made] = cluster.spare
    assert made.labels.items() >= {POOL: "burst", "team": "ml", "kubernetes.io/hostname": "burst-1"}.items()
    assert [*map(str, made.taints)] == ["team=ml:NoSchedule"]
    assert made.allocatable.items() >= {"cpu": "8", "memory": "64Gi", "nvidia.com/gpu": "1"}.items()
    assert (cluster.provider, providers.is_spot(made)) == ("eks", True)
    assert texts(cluster.notes)[0].endswith("that pods ask for, of: karpenter.k8s.aws/instance-generation")


def test_with_no_size_it_is_like_the_largest_node_of_the_pool(tmp_path):
    labels = {POOL: "burst", TYPE: "spot", ZONE: "a", "topology.ebs.csi.aws.com/zone": "a", "old": "yes"}
    labels |= {"eks.amazonaws.com/capacityType": "SPOT", "nvidia.com/gpu.product": "T4"}
    large = node("burst-1", labels, size={"cpu": "32"}, taints=["manual:NoSchedule"], unschedulable=True)
    item = node_pool("burst", ONE | {TYPE: ["on-demand"], ZONE: ["b"], "old": ("DoesNotExist",)})
    cluster = read_cluster(str(write(tmp_path / "dump.yaml", (node("small", labels), large, item))))
    [made] = cluster.spare
    assert "the NodePool burst is sized like burst-1" in texts(cluster.notes)[0]
    assert (made.name, made.allocatable["cpu"], made.taints, made.cordoned) == ("burst-2", "32", (), False)
    assert (
        made.labels.items() >= {"topology.ebs.csi.aws.com/zone": "b", "nvidia.com/gpu.product": "T4"}.items()
    )
    assert "old" not in made.labels
    assert not providers.is_spot(made)


@pytest.mark.parametrize(("count", "running", "spare"), [(0, 0, 2), (1, 1, 1), (3, 3, 0)])
def test_a_count_starts_nodes_of_the_node_pool(count, running, spare):
    cluster = read(node_pool("burst", ONE | {ZONE: ["a", "b"]}, taints=["a:NoSchedule"]), count=count)
    assert (len(cluster.nodes), len(cluster.spare)) == (running, spare)
    assert all(each.taints for each in cluster.at_rest.nodes)


def test_with_neither_a_node_nor_a_size_it_is_an_error(tmp_path):
    with pytest.raises(
        InputError, match=r"dump.yaml:\d+: the NodePool 'burst' has no node(?s:.*)pools: \{burst"
    ):
        read_cluster(str(write(tmp_path / "dump.yaml", (node("a"), node_pool("burst")))))


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (node_pool("burst", {TYPE: ("in", "spot")}), "Did you mean 'In'"),
        (node_pool("burst", {"a": [1]}), "values are text"),
        (node_pool("burst", {"a": ["b"]}, labels={"a": "c"}), "allows none of these values of a"),
        (node_pool("burst", {ZONE: ("NotIn", "zone-a")}), "list its zones under pools.burst"),
        (node_pool("burst", {key: [*"abcdefghij"] for key in "vwxyz"}), "over the limit"),
        (node_pool("burst") | {"spec": {}}, "has no spec.template"),
    ],
)
def test_a_bad_node_pool(item, message):
    with pytest.raises(InputError, match=message):
        read(item)


def test_a_pool_scaled_to_zero_breaks_a_never(findings):
    items = [node("steady", {POOL: "base", TYPE: "on-demand"}), node_pool("burst", ONE)]
    pods = {"loose": pod(), "pinned": pod(nodeSelector={TYPE: "on-demand"})}
    rules = [{"name": name, "pods": {"workload": name}, "never": "spot"} for name in pods]
    found = findings(cluster={"objects": items, "pools": {"burst": {"cpu": 4}}}, pods=pods, rules=rules)
    assert [each.status for each in found] == ["failed", "passed"]


FAMILY, GENERATION = "karpenter.k8s.aws/instance-category", "karpenter.k8s.aws/instance-generation"


@pytest.mark.parametrize(
    ("allowed", "wish", "reached"),
    [
        ({FAMILY: ["c", "m", "r"]}, (FAMILY, "In", "r"), True),
        ({FAMILY: ["c", "m"]}, (FAMILY, "In", "r"), False),
        ({}, (FAMILY, "In", "r"), True),
        ({GENERATION: ("Gt", "2")}, (GENERATION, "Gt", "6"), True),
        ({"team": ("Exists",)}, ("team", "In", "ml"), True),
        ({}, ("team", "In", "ml"), False),
    ],
)
def test_karpenter_would_pick_a_machine_to_suit_the_pod(findings, allowed, wish, reached):
    steady = node("steady", {TYPE: "on-demand", FAMILY: "r", GENERATION: "7", "team": "ml"})
    cluster = {"objects": [steady, node_pool("burst", ONE | allowed)], "pools": {"burst": {"cpu": 4}}}
    [found] = findings(cluster=cluster, pods={"w": pod(affinity=required([wish]))}, rules=[{"never": "spot"}])
    assert found.status == ("failed" if reached else "passed")

"""The text of `kubectl get nodes --show-labels`, and the pools that complete it."""

import pytest

from placeproof.errors import InputError
from placeproof.model import providers
from placeproof.pools import read_cluster
from support import pod, texts, write
from support.nodes import node

LISTING = """\
NAME    STATUS                     ROLES    AGE   VERSION   LABELS
cpu     Ready                      <none>   9d    v1.31.4   site=a,empty=
gpu     Ready,SchedulingDisabled   <none>   9d    v1.31.4   site=a,nvidia.com/gpu.product=T4,\
nvidia.com/gpu.count=2
cheap   NotReady                   worker   9d    v1.31.4   site=b,karpenter.sh/capacity-type=spot,\
karpenter.sh/nodepool=burst
"""
ROWS = LISTING.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def cluster(text=LISTING, **pools):
        path = str(write(tmp_path / "nodes.txt", text))
        return read_cluster({"nodes": path, "pools": pools} if pools else path)

    return cluster


@pytest.mark.parametrize(
    "text",
    [
        LISTING,
        ROWS,
        f"$ kubectl get nodes --show-labels\n{LISTING}\n".replace("\n", "\r\n"),
        LISTING.replace("VERSION", "VERSION OS-IMAGE").replace("v1.31.4", "v1.31.4 Ubuntu 22.04.4 LTS"),
    ],
    ids=["plain", "no headers", "pasted", "wide"],
)
def test_names_states_and_labels_are_read(read, text):
    cpu, gpu, cheap = read(text).nodes
    assert (cpu.labels, cpu.taints, cpu.cordoned) == ({"site": "a", "empty": ""}, (), False)
    assert (gpu.pool, gpu.cordoned, gpu.allocatable["nvidia.com/gpu"]) == ("gpu", True, "2")
    assert (cheap.pool, {taint.key for taint in cheap.taints}) == ("burst", {"node.kubernetes.io/not-ready"})


def test_reports_say_what_is_unknown_until_it_is_supplied(read):
    taints, sizes = texts(read().remarks)
    assert taints.startswith("taints are unknown for 3 nodes (cpu, gpu, cheap)")
    assert sizes.startswith("sizes are unknown for 3 nodes")
    size = {"cpu": 8, "memory": "32Gi"}
    taints, sizes = texts(read(cpu={"taints": []}, burst={"taints": [], **size}).remarks)
    assert ("1 node (gpu)" in taints, "2 nodes (cpu, gpu)" in sizes) == (True, True)
    assert texts(read(every={"match": "site", "taints": [], **size}).remarks) == ()


def test_pools_describe_nodes_by_pool_name_or_selector_and_add_none(read):
    cpu, gpu, cheap = read(
        big={"match": "nvidia.com/gpu.product=T4", "resources": {"nvidia.com/t4": 4}},
        campus={"match": "site=a", "cpu": 8, "taints": ["reserved:NoSchedule"]},
        burst={"labels": {"team": "ml"}},
    ).nodes
    assert [each.pool for each in (cpu, gpu, cheap)] == ["campus", "big", "burst"]
    assert [(each.allocatable["cpu"], str(*each.taints)) for each in (cpu, gpu)] == [
        ("8", "reserved:NoSchedule")
    ] * 2
    assert [key for key in gpu.allocatable if "/" in key] == ["nvidia.com/t4"]
    assert cheap.labels["team"] == "ml"


def test_a_count_adds_nodes_like_them(read):
    _, added = read(burst={"count": 1}).pools["burst"]
    assert (added.name, added.labels["site"], added.taints) == ("burst-1", "b", ())


def test_match_describes_dumped_nodes_too():
    pools = {"lab": {"match": "site=a", "taints": ["lab:NoSchedule"]}}
    a, b = read_cluster(
        {"nodes": [node("a", {"site": "a"}, taints=["x:NoSchedule"]), node("b")], "pools": pools}
    ).nodes
    assert (a.pool, len(a.taints), a.allocatable, b.pool) == ("lab", 2, b.allocatable, "b")


def test_only_labels_put_a_node_of_unknown_size_in_the_gpu_set(read):
    assert [each.name for each in read().at_rest.nodes if providers.is_gpu(each)] == ["gpu"]


@pytest.mark.parametrize("asked", [pod(cpu="500"), pod(gpu=1), pod(gpu=8)], ids=["large", "gpu", "many gpus"])
def test_an_unknown_size_is_no_guard(findings, tmp_path, asked):
    write(tmp_path / "nodes.txt", LISTING)
    keys = {"pods": {"p": asked}, "rules": [{"never": "spot"}]}
    [unknown] = findings(cluster="nodes.txt", **keys)
    assert unknown.status == "unproven"
    assert "could break the rule on the pool burst" in unknown.detail
    [sized] = findings(cluster={"nodes": "nodes.txt", "pools": {"burst": {"cpu": 8}}}, **keys)
    assert sized.status == "passed"


@pytest.mark.parametrize(
    ("text", "pools", "message"),
    [
        ("NAME STATUS ROLES AGE VERSION\na Ready <none> 9d v1.31.4", {}, "nodes.txt:1: .* no LABELS column"),
        ("a Ready <none> 9d v1.31.4", {}, "nodes.txt:1: this row does not end with the node's labels"),
        (LISTING + "rch=amd64,a=b", {}, "nodes.txt:5: this is not a node's row"),
        (LISTING.replace("site=b", "site=b!"), {}, "nodes.txt:4: 'b!' is not a valid label value"),
        (LISTING + ROWS, {}, "two nodes named 'cpu'"),
        (LISTING.partition("\n")[0], {}, "has no node"),
        (LISTING, {"lab": {"match": "site=c"}}, "'site=c' matches none of the nodes"),
        (LISTING, {"burst": {"zones": ["a"]}}, "describes nodes that exist already"),
    ],
    ids=range(8),
)
def test_bad_listings(read, text, pools, message):
    with pytest.raises(InputError, match=message):
        read(text, **pools)

"""The catalog of machine types, and hand-written pools that name them."""

from importlib import resources

import pytest

from placeproof.errors import InputError
from placeproof.model import providers, quantity
from placeproof.pools import catalog, read_cluster
from placeproof.pools.catalog import allocatable
from support import pod, write


@pytest.mark.parametrize(
    ("cloud", "name", "cpus", "gib", "arch", "accelerator"),
    [
        ("eks", "m7g.2xlarge", 8, 32, "arm64", None),
        ("eks", "g5.12xlarge", 48, 192, "amd64", ("nvidia.com/gpu", 4, "a10g")),
        ("eks", "trn1.32xlarge", 128, 512, "amd64", ("aws.amazon.com/neuron", 16, "trainium")),
        ("gke", "n2-highmem-4", 4, 32, "amd64", None),
        ("gke", "n2-custom-6-20480", 6, 20, "amd64", None),
        ("gke", "g2-standard-24", 24, 96, "amd64", ("nvidia.com/gpu", 2, "nvidia-l4")),
        ("gke", "ct5lp-hightpu-4t", 112, 192, "amd64", ("google.com/tpu", 4, "tpu-v5-lite-podslice")),
        ("aks", "standard_d4ps_v5", 4, 16, "arm64", None),
        ("aks", "Standard_E16-4s_v5", 4, 128, "amd64", None),
        ("aks", "Standard_NC24ads_A100_v4", 24, 220, "amd64", ("nvidia.com/gpu", 1, "A100")),
    ],
)
def test_a_machine(cloud, name, cpus, gib, arch, accelerator):
    machine = catalog.find(cloud, name)
    assert machine.cpus == cpus
    assert machine.memory_mib == gib * 1024
    assert machine.arch == arch
    assert machine.accelerator == accelerator


@pytest.mark.parametrize(
    ("cloud", "name", "millicores"),
    [("eks", "m5.xlarge", 3920), ("gke", "e2-medium", 940), ("aks", "Standard_D4s_v5", 3860)],
)
def test_allocatable_cpu_follows_the_cloud_s_formula(cloud, name, millicores):
    assert allocatable.millicores(catalog.find(cloud, name)).least == millicores


@pytest.mark.parametrize("cloud", catalog.CLOUDS)
def test_every_range_lies_within_its_machine(cloud):
    for machine in catalog.machines(cloud):
        least, most = allocatable.memory_mib(machine)
        assert 0 <= least <= most < machine.memory_mib


def test_the_catalog_is_small():
    parts = [path for path in resources.files(catalog).iterdir() if path.is_file()]
    assert sum(len(path.read_bytes()) for path in parts) < 200_000


def test_a_pool_offers_each_of_its_types():
    cluster = read_cluster({"pools": {"mixed": {"instanceTypes": ["m7g.large", "g5.12xlarge"]}}})
    small, large = cluster.at_rest.nodes
    assert cluster.provider == "eks"
    assert small.labels["kubernetes.io/arch"] == "arm64"
    assert large.labels["node.kubernetes.io/instance-type"] == "g5.12xlarge"
    assert large.allocatable["nvidia.com/gpu"] == "4"
    assert len(cluster.nodes) == 1


def test_gke_labels_and_taints_its_machines():
    types = {
        "web": "e2-standard-4",
        "arm": "t2a-standard-4",
        "l4": "g2-standard-8",
        "tpu": "ct6e-standard-4t",
    }
    cluster = read_cluster({"pools": {name: {"instanceTypes": [types[name]]} for name in types}})
    assert {node.pool: [*map(str, node.taints)] for node in cluster.nodes} == {
        "web": [],
        "arm": ["kubernetes.io/arch=arm64:NoSchedule"],
        "l4": ["nvidia.com/gpu=present:NoSchedule"],
        "tpu": ["google.com/tpu=present:NoSchedule"],
    }
    assert cluster.by_name["l4-1"].labels["cloud.google.com/gke-accelerator"] == "nvidia-l4"
    assert [node.pool for node in cluster.nodes if providers.is_accelerator(node)] == ["l4", "tpu"]


def test_a_stated_size_wins_over_the_type_s():
    [node] = read_cluster({"pools": {"web": {"instanceTypes": ["m5.xlarge"], "memory": "12Gi"}}}).nodes
    assert node.allocatable["memory"] == "12Gi"
    assert node.allocatable["cpu"] == "3920m"


def test_a_type_gives_a_listed_node_its_size(tmp_path):
    listing = write(tmp_path / "nodes.txt", "a Ready <none> 1d v1.34.0 eks.amazonaws.com/nodegroup=web\n")
    [node] = read_cluster({"nodes": str(listing), "pools": {"web": {"instanceTypes": ["m5.large"]}}}).nodes
    assert quantity.parse(node.allocatable["cpu"]) < 2


def test_a_type_of_another_cloud_is_an_error():
    with pytest.raises(InputError, match=r"m5\.large is a machine type of eks"):
        read_cluster({"provider": "gke", "pools": {"web": {"instanceTypes": ["m5.large"]}}})


@pytest.mark.parametrize(("name", "expected"), [("m5.large", "passed"), ("m99.large", "unproven")])
def test_a_type_that_the_catalog_lacks_is_a_guess(findings, name, expected):
    pools = {"big": {"cpu": 64}, "cheap": {"spot": True, "instanceTypes": [name]}}
    [finding] = findings(cluster={"pools": pools}, pods={"w": pod(cpu="32")}, rules=[{"never": "spot"}])
    assert finding.status == expected

"""What each version of the EKS and GKE modules makes of its arguments, as their own source shows."""

import pytest

from support.terraform import read, said, spot_pools, taints

GKE = "terraform-google-modules/kubernetes-engine/google"
BETA = f"{GKE}//modules/beta-private-cluster"
EKS = "terraform-aws-modules/eks/aws"
T4 = 'machine_type = "n1-standard-8", accelerator_type = "nvidia-tesla-t4", accelerator_count = 1'
REGION = "topology.kubernetes.io/region"


def module(source, version, *arguments):
    return "\n".join(['module "m" {', f'source = "{source}"', f'version = "{version}"', *arguments, "}\n"])


def pool(keys):
    return f'node_pools = [{{ name = "a", {keys} }}]'


def group(keys):
    return f"eks_managed_node_groups = {{ a = {{ {keys} }} }}"


def node(cluster, name="a"):
    return next(iter(cluster.pools[name]))


@pytest.mark.parametrize(
    ("before", "since", "keys", "label"),
    [
        ("21.2.0", "22.0.0", "spot = true", "spot=true"),
        ("28.0.0", "29.0.0", f'{T4}, gpu_driver_version = "LATEST"', "gpu-driver-version=latest"),
        ("30.2.0", "30.3.0", "local_nvme_ssd_count = 1", "local-nvme-ssd=true"),
        ("~> 30.0", "31.0.0", "queued_provisioning = true", "queued=true"),
        ("30.3.0", "31.0.0", f'{T4}, gpu_sharing_strategy = "MPS"', "gpu-sharing-strategy=mps"),
        ("30.3.0", "31.0.0", "local_ssd_ephemeral_storage_count = 1", "ephemeral-storage-local-ssd=true"),
        ("36.3.0", "37.0.0", 'placement_policy = "COMPACT", tpu_topology = "2x4"', "tpu-topology=2x4"),
        ("37.1.0", ">= 30.0", "flex_start = true", "flex-start=true"),
    ],
)
def test_an_older_gke_module_drops_a_key(tmp_path, before, since, keys, label):
    key, value = f"cloud.google.com/gke-{label}".split("=")
    old = read(tmp_path, module(GKE, before, pool(keys)))
    assert node(old).labels.get(key) != value
    assert "since its version is too old" in said(old)
    assert node(read(tmp_path, module(GKE, since, pool(keys)))).labels[key] == value


def test_the_beta_modules_had_spot_earlier(tmp_path):
    assert spot_pools(read(tmp_path, module(BETA, "21.2.0", pool("spot = true")))) == {"a"}


def test_only_its_image_makes_a_pool_one_of_windows(tmp_path):
    pools = 'windows_node_pools = [{ name = "a" }, { name = "b", image_type = "WINDOWS_LTSC_CONTAINERD" }]'
    cluster = read(tmp_path, module(GKE, "44.2.0", "node_pools = []", pools))
    assert taints(cluster) == {"a": [], "b": ["node.kubernetes.io/os=windows:NoSchedule"]}


def test_the_default_pool_copies_the_first_one_s_sandbox_and_flex_start(tmp_path):
    first = pool("sandbox_enabled = true, flex_start = true")
    cluster = read(tmp_path, module(BETA, "44.2.0", first, "initial_node_count = 1", 'region = "us-east1"'))
    assert taints(cluster)["default-pool"] == ["sandbox.gke.io/runtime=gvisor:NoSchedule"]
    assert node(cluster, "default-pool").labels["cloud.google.com/gke-flex-start"] == "true"
    assert node(cluster, "default-pool").labels[REGION] == "us-east1"


def test_a_zonal_cluster_is_in_the_region_of_its_zone(tmp_path):
    place = ("regional = false", 'region = "us-central1"', 'zones = ["us-east1-b"]')
    assert node(read(tmp_path, module(GKE, "44.2.0", pool(""), *place))).labels[REGION] == "us-east1"


@pytest.mark.parametrize(
    ("keys", "count"),
    [("node_count = 4", 1), ("autoscaling = false, node_count = 3, initial_node_count = 5", 3)],
)
def test_autoscaling_decides_which_count_is_used(tmp_path, keys, count):
    assert (
        len(read(tmp_path, module(GKE, "44.2.0", pool(keys), 'zones = ["us-east1-b"]')).pools["a"]) == count
    )


def test_an_unspecified_metadata_mode_drops_the_pool_s_own(tmp_path):
    text = module(GKE, "44.2.0", pool('node_metadata = "GKE_METADATA"'), 'node_metadata = "UNSPECIFIED"')
    assert "iam.gke.io/gke-metadata-server-enabled" in node(read(tmp_path, text)).label_guesses


def test_a_machine_with_gpus_of_its_own_likely_gets_the_default_driver(tmp_path):
    text = 'resource "google_container_node_pool" "a" {\nnode_config { machine_type = "g2-standard-8" }\n}\n'
    assert node(read(tmp_path, text)).labels["cloud.google.com/gke-gpu-driver-version"] == "default"


def test_the_eks_module_takes_no_default_for_create(tmp_path):
    text = module(EKS, "20.37.2", group(""), "eks_managed_node_group_defaults = { create = false }")
    assert list(read(tmp_path, text).pools) == ["a"]


@pytest.mark.parametrize(("version", "has_efa"), [("20.3.0", False), ("20.4.0", True)])
def test_efa_needs_a_version_that_reads_it(tmp_path, version, has_efa):
    text = module(EKS, version, group('instance_types = ["p4d.24xlarge"], enable_efa_support = true'))
    assert ("vpc.amazonaws.com/efa" not in node(read(tmp_path, text)).spec.shortfalls) is has_efa


@pytest.mark.parametrize(
    ("version", "keys", "is_used"),
    [
        ("21.19.0", "", False),
        ("21.19.0", "use_custom_launch_template = false", True),
        ("18.31.2", "use_custom_launch_template = false", False),
        ("18.31.2", 'create_launch_template = false, launch_template_name = ""', True),
    ],
)
def test_disk_size_counts_only_without_a_launch_template(tmp_path, version, keys, is_used):
    def storage(size):
        cluster = read(tmp_path, module(EKS, version, group(f"disk_size = {size}, {keys}")))
        return node(cluster).allocatable.get("ephemeral-storage")

    assert (storage(50) != storage(500)) is is_used


def test_a_fargate_profile_takes_the_default_selectors(tmp_path):
    defaults = 'fargate_profile_defaults = { selectors = [{ namespace = "jobs" }] }'
    cluster = read(tmp_path, module(EKS, "20.37.2", group(""), "fargate_profiles = { f = {} }", defaults))
    assert [diversion.namespace for diversion in cluster.diversions] == ["jobs"]


def test_a_group_finds_a_template_whose_name_is_left_to_the_provider(tmp_path):
    text = """resource "aws_launch_template" "own" {
      name = null
      instance_type = "c5.xlarge"
    }
    resource "aws_eks_node_group" "a" {
      launch_template { name = aws_launch_template.own.name }
    }\n"""
    assert node(read(tmp_path, text)).labels["node.kubernetes.io/instance-type"] == "c5.xlarge"

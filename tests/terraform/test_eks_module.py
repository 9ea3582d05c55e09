"""Which of the EKS module's arguments reach a node, and which devices the node offers."""

import pytest

from placeproof.model import providers
from support import pod, write
from support.terraform import read, said, taints

FLAG = "--register-with-taints=team=a:NoSchedule"
ARGUMENTS = f"bootstrap_extra_args = \"--kubelet-extra-args '{FLAG}'\""
TOML = 'bootstrap_extra_args = "[settings.kubernetes.node-taints]\\nteam = \\"a:NoSchedule\\""'
NODEADM = f'cloudinit_pre_nodeadm = [{{ content = "kind: NodeConfig\\nflags:\\n- {FLAG}" }}]'
AL2023 = 'ami_type = "AL2023_x86_64_STANDARD"'
BOTTLEROCKET = 'ami_type = "BOTTLEROCKET_x86_64"'
GPU = "nvidia.com/gpu"
EFA = "vpc.amazonaws.com/efa"
OPERATOR = 'resource "helm_release" "a" {\n  chart = "gpu-operator"\n%s\n}\n'


def module(version, kind, *arguments):
    constraint = f'version = "{version}"' if version[0] != "c" else version
    return f"""module "eks" {{
      source = "terraform-aws-modules/eks/aws"
      {constraint}
      {kind}_managed_node_groups = {{ a = {{
        {chr(10).join(arguments)}
      }} }}
    }}\n"""


@pytest.mark.parametrize(
    ("version", "kind", "arguments", "is_tainted"),
    [
        ("~> 21.0", "self", [ARGUMENTS], False),
        ("~> 21.0", "self", [NODEADM], True),
        ("~> 21.0", "self", [NODEADM.replace("_pre_", "_post_")], True),
        ("~> 21.0", "eks", [NODEADM.replace("_pre_", "_post_")], False),
        ("~> 21.0", "self", [ARGUMENTS, 'ami_type = "AL2_x86_64"'], True),
        ("~> 21.0", "self", [NODEADM, "create_launch_template = false"], False),
        ("~> 21.0", "eks", [TOML, BOTTLEROCKET], True),
        ("~> 21.0", "eks", [NODEADM, "use_custom_launch_template = false"], False),
        (">= 20.0", "self", [ARGUMENTS], False),
        (">= 20.0, < 21.0", "self", [ARGUMENTS], True),
        ('cluster_name = "prod"', "self", [ARGUMENTS], True),
        ("~> 20.0", "self", [ARGUMENTS, AL2023], False),
        ("~> 20.0", "self", [NODEADM], False),
        ("~> 20.0", "eks", [ARGUMENTS], False),
        ("~> 20.0", "eks", [ARGUMENTS, "enable_bootstrap_user_data = true"], True),
        ("20.8.5", "eks", [NODEADM, AL2023], False),
        ("20.8.5", "eks", [NODEADM, AL2023, 'platform = "al2023"'], True),
        ("~> 19.21", "eks", [TOML, BOTTLEROCKET], False),
        ("~> 19.21", "eks", [TOML, BOTTLEROCKET, 'platform = "bottlerocket"'], True),
    ],
)
def test_user_data_goes_by_version_and_image(tmp_path, version, kind, arguments, is_tainted):
    cluster = read(tmp_path, module(version, kind, *arguments))
    assert taints(cluster) == {"a": ["team=a:NoSchedule"] if is_tainted else []}
    assert ("the module drops" in said(cluster)) is not is_tainted


@pytest.mark.parametrize(
    ("arguments", "more", "resource", "amount", "is_sure"),
    [
        ([], "", GPU, "0", True),
        ([BOTTLEROCKET], "", GPU, "0", True),
        (['ami_type = "AL2023_x86_64_NVIDIA"'], "", GPU, "8", True),
        (['ami_id = "ami-1"'], "", GPU, "8", False),
        (['ami_id = "ami-1"'], OPERATOR % "", GPU, "8", False),
        ([], OPERATOR % "", GPU, "8", False),
        ([], OPERATOR % 'set = [{ name = "driver.enabled", value = "false" }]', GPU, "0", True),
        (['cloudinit_pre_nodeadm = [{ content = "dnf install nvidia-open" }]'], "", GPU, "8", False),
        ([], "", EFA, "0", True),
        (["enable_efa_support = true"], "", EFA, "32", True),
        (['network_interfaces = [{ interface_type = "efa" }]'], "", EFA, "32", True),
        (["enable_efa_support = data.a_b.c.d"], "", EFA, "32", False),
    ],
)
def test_a_device_needs_its_driver_or_its_interface(tmp_path, arguments, more, resource, amount, is_sure):
    [node] = read(
        tmp_path, module("~> 21.0", "eks", 'instance_types = ["p5.48xlarge"]', *arguments) + more
    ).nodes
    assert node.allocatable[resource] == amount
    assert (node.size_guess(resource) is None) is is_sure
    assert providers.is_gpu(node)


def test_a_neuron_chip_needs_its_driver_too(tmp_path):
    cluster = read(tmp_path, module("~> 21.0", "eks", 'instance_types = ["inf2.xlarge"]'))
    assert cluster.nodes[0].allocatable["aws.amazon.com/neuron"] == "0"
    assert providers.is_accelerator(cluster.nodes[0])
    assert "its image has no Neuron driver" in said(cluster)


@pytest.mark.parametrize(
    ("has_installer", "pools", "status"),
    [(False, {}, "failed"), (True, {}, "unproven"), (True, {"a": {"resources": {GPU: 1}}}, "passed")],
)
def test_a_workload_may_install_the_driver(findings, tmp_path, has_installer, pools, status):
    write(tmp_path / "infra/main.tf", module("~> 21.0", "eks", 'instance_types = ["g5.xlarge"]'))
    template = {"metadata": {"labels": {"a": "b"}}, "spec": pod()["spec"]}
    daemons = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "nvidia-driver-daemonset" if has_installer else "logs"},
        "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template},
    }
    train = pod(containers=[{"name": "a", "image": "a", "resources": {"limits": {GPU: 1}}}])
    [finding] = findings(
        cluster={"nodes": str(tmp_path / "infra"), "pools": pools},
        pods={"train": train, "daemons": daemons},
        rules=[{"pods": {"workload": "train"}, "can": "gpu"}],
    )
    assert finding.status == status


def test_a_taint_may_have_the_operator_of_a_toleration(tmp_path):
    taint = 'taints = [{ key = "team", value = "a", effect = "NO_SCHEDULE", operator = "EXISTS" }]'
    assert taints(read(tmp_path, module("20.31.0", "eks", taint))) == {"a": ["team=a:NoSchedule"]}

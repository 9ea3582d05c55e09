"""An argument, a label or a module that is on no list is a guess, and never absent."""

import pytest

from placeproof.model.remarks import doubts_in
from placeproof.pools.terraform import resources
from support import pod, write
from support.terraform import read

STEADY = 'resource "aws_eks_node_group" "steady" {\n  instance_types = ["m6i.xlarge"]\n}\n'
TAINT = 'key = "spot"\n value = "true"\n effect = "NO_SCHEDULE"\n'
SOURCES = {
    "aws": 'resource "aws_eks_node_group" "cheap" {\n capacity_type = "SPOT"\n taint {\n'
    + TAINT
    + "}\n%s\n}",
    "google": 'resource "google_container_node_pool" "cheap" {\n node_config {\n spot = true\n taint {\n'
    + TAINT
    + "}\n%s\n}\n}",
    "azure": 'resource "azurerm_kubernetes_cluster_node_pool" "cheap" {\n vm_size = "Standard_D4s_v5"\n'
    'node_taints = ["a=b:NoSchedule"]\n node_labels = { "node-lifecycle" = "spot" }\n%s\n}',
    "eks module": 'module "a" {\n source = "terraform-aws-modules/eks/aws"\n'
    'eks_managed_node_groups = { cheap = {\n capacity_type = "SPOT"\n taints = { a = {\n'
    + TAINT
    + "} }\n%s\n} }\n}",
    "gke module": 'module "a" {\n source = "terraform-google-modules/kubernetes-engine/google"\n'
    "node_pools_taints = { cheap = [{\n"
    + TAINT
    + '}] }\n node_pools = [{\n name = "cheap"\n spot = true\n%s\n}]\n}',
}
RULES = [{"never": "spot"}, {"can": "steady"}]


def statuses(findings, tmp_path, source, **keys):
    write(tmp_path / "infra/main.tf", f"{STEADY}{source}\n")
    cluster = {"nodes": str(tmp_path / "infra"), **keys}
    return [finding.status for finding in findings(cluster=cluster, pods={"w": pod()}, rules=RULES)]


@pytest.mark.parametrize("name", SOURCES)
def test_an_unknown_argument_stops_only_the_rules_about_its_pool(findings, tmp_path, name):
    assert statuses(findings, tmp_path, SOURCES[name] % "tags = {}") == ["passed", "passed"]
    assert statuses(findings, tmp_path, SOURCES[name] % "next_year = true") == ["unproven", "passed"]
    ignore = [{"kind": "Argument", "name": "next_year", "because": "it is about billing"}]
    assert statuses(findings, tmp_path, SOURCES[name] % "next_year = true", ignore=ignore) == ["passed"] * 2


@pytest.mark.parametrize(
    ("ignored", "status"),
    [("[taint]", "unproven"), ("all", "unproven"), ("[scaling_config[0].desired_size, tags]", "passed")],
)
def test_a_taint_whose_changes_are_ignored_may_be_missing(findings, tmp_path, ignored, status):
    source = SOURCES["aws"] % f"lifecycle {{\n ignore_changes = {ignored}\n}}"
    assert statuses(findings, tmp_path, source) == [status, "passed"]
    ignore = [{"kind": "IgnoredChanges", "name": "cheap", "because": "it was created with its taint"}]
    assert statuses(findings, tmp_path, source, ignore=ignore) == ["passed", "passed"]


@pytest.mark.parametrize(
    ("name", "key", "is_guessed"),
    [
        ("google", "cloud.google.com/gke-confidential-nodes", True),
        ("google", "disk-type.gke.io/pd-ssd", True),
        ("google", "cloud.google.com/gke-accelerator", False),
        ("google", "cloud.google.com/compute-class", False),
        ("azure", "kubernetes.azure.com/kata-vm-isolation", True),
        ("azure", "kubernetes.azure.com/scalesetpriority", False),
        ("aws", "eks.amazonaws.com/sourceLaunchTemplateId", True),
        ("aws", "eks.amazonaws.com/compute-type", False),
        ("aws", "example.com/team", False),
    ],
)
def test_a_cloud_s_own_label_is_a_guess_unless_it_is_listed(tmp_path, name, key, is_guessed):
    [node] = read(tmp_path, SOURCES[name] % "").nodes
    assert (node.label_guess(key) is not None) is is_guessed


@pytest.mark.parametrize(
    ("header", "body", "may_make_nodes"),
    [
        ('module "a"', 'source = "castai/eks-cluster/castai"\n aws_cluster_name = var.name', True),
        ('module "a"', 'source = "acme/burst/aws"\n cluster_name = module.main.cluster_name', True),
        ('module "a"', 'source = "acme/spot-workers/aws"\n cluster_name = "prod"', True),
        (
            'resource "aws_batch_compute_environment" "a"',
            "eks_configuration {\n eks_cluster_arn = var.a\n}",
            True,
        ),
        ('resource "aws_instance" "a"', 'user_data = "/etc/eks/bootstrap.sh prod"', True),
        ('module "a"', 'source = "acme/eks-irsa/aws"\n cluster_name = module.eks.cluster_name', False),
        ('module "a"', 'source = "acme/addons/aws"\n cluster_endpoint = module.eks.cluster_endpoint', False),
        ('module "a"', 'source = "acme/app/aws"\n vm_size = "a"\n db = module.eks.cluster_endpoint', True),
        ('module "a"', 'source = "acme/app/aws"\n vm_size = "a"\n db_cluster_endpoint = var.a', False),
        ('module "a"', 'source = "acme/search/aws"\n cluster_name = "books"', False),
        ('module "a"', 'source = "acme/queue/aws"\n tags = { cluster = module.eks.cluster_name }', False),
        ('resource "aws_eks_addon" "a"', "cluster_name = module.eks.cluster_name", False),
        ('resource "aws_efs_file_system" "a"', "creation_token = module.eks.cluster_name", False),
    ],
)
def test_what_is_handed_the_cluster_may_make_nodes(tmp_path, header, body, may_make_nodes):
    cluster = read(tmp_path, f"{STEADY}{header} {{\n{body}\n}}\n")
    assert bool(doubts_in(cluster.remarks)) is may_make_nodes


WAY_IN = "cluster_endpoint = module.eks.cluster_endpoint\n cluster_ca_certificate = var.a"
MACHINE = "terraform-aws-modules/ec2-instance/aws"


@pytest.mark.parametrize(
    ("source", "body", "may_make_nodes"),
    [
        ("git::https://example.com/modules.git//argocd?ref=v1", WAY_IN, False),
        ("gitops-bridge-dev/gitops-bridge/helm", WAY_IN, False),
        ("aws-ia/eks-blueprints-addons/aws", 'cluster_endpoint = var.a\n domain = "example.ca"', False),
        ("acme/argocd-capacity/aws", WAY_IN, True),
        ("acme/worker-addons/aws", WAY_IN, True),
        ("acme/argocd/aws", f'{WAY_IN}\n instance_type = "a"', True),
        ("acme/monitoring/aws", "cluster_endpoint = var.a\n b = {\n wait = true # for the CA\n}", False),
        (MACHINE, 'instance_type = "a"\n name = "apiserver"', False),
        (MACHINE, 'instance_type = "a"\n api_server = var.a', True),
        (MACHINE, 'instance_type = "a"\n groups = [aws_security_group.eks_endpoint.id]', False),
        (
            MACHINE,
            'instance_type = "a"\n b = data.terraform_remote_state.rds.outputs.cluster_endpoint',
            False,
        ),
        (
            MACHINE,
            'instance_type = "a"\n b = data.terraform_remote_state.main.outputs.cluster_endpoint',
            True,
        ),
        (MACHINE, 'instance_type = "a"\n b = {\n cluster_endpoint = var.a # for the db pods\n}', True),
        (MACHINE, 'instance_type = "a"\n user_data = local.main.url', True),
        (MACHINE, 'instance_type = "a"\n user_data = local.main.arn', False),
    ],
)
def test_a_way_into_the_cluster_is_told_from_what_looks_like_one(tmp_path, source, body, may_make_nodes):
    outputs = 'locals {\n main = { arn = "a", url = module.eks.cluster_endpoint }\n}\n'
    cluster = read(tmp_path, f'{STEADY}{outputs}module "a" {{\n source = "{source}"\n {body}\n}}\n')
    assert bool(doubts_in(cluster.remarks)) is may_make_nodes


@pytest.mark.parametrize(("value", "may_make_nodes"), [("local.eks", True), ("local.eks.arn", False)])
def test_one_key_of_a_cluster_s_outputs_lets_no_node_join(tmp_path, value, may_make_nodes):
    outputs = '{ arn = "a", url = module.eks.cluster_endpoint, ca = var.a }'
    source = f'locals {{\n eks = {outputs}\n}}\nmodule "a" {{\n source = "acme/irsa/aws"\n a = {value}\n}}\n'
    assert bool(doubts_in(read(tmp_path, STEADY + source).remarks)) is may_make_nodes


@pytest.mark.parametrize(
    ("kind", "values", "row"),
    [
        ("awscc_sagemaker_cluster", {"orchestrator": {"eks": {"cluster_arn": "arn:aws:eks:a"}}}, "handed"),
        ("aws_subnet", {"tags": {"cluster": "prod-eks"}, "tags_all": {"cluster": "prod-eks"}}, None),
    ],
)
def test_a_state_shows_what_is_handed_the_cluster(kind, values, row):
    assert resources.row_of_stored(kind, values, "") == row


@pytest.mark.parametrize("is_by_hand", [True, False])
@pytest.mark.parametrize(("absent", "status"), [([], "unproven"), (["cloud.google.com/gke-new"], "passed")])
def test_a_pool_can_say_that_it_lacks_a_label(findings, tmp_path, is_by_hand, absent, status):
    write(tmp_path / "infra/main.tf", SOURCES["google"] % "")
    entry = {"labels": {"team": "ml"}, "absentLabels": absent}
    cluster = {"provider": "gke", "pools": {"cheap": entry}} | ({} if is_by_hand else {"nodes": "infra"})
    terms = [{"matchExpressions": [{"key": "cloud.google.com/gke-new", "operator": "DoesNotExist"}]}]
    affinity = {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    }
    item = pod(affinity=affinity, tolerations=[{"operator": "Exists"}])
    [finding] = findings(cluster=cluster, pods={"w": item}, rules=[{"can": "cheap"}])
    assert finding.status == status

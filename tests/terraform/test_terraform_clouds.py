"""The three clouds' resources, the two public modules, and manifests in Terraform."""

import pytest

from support.terraform import machines, read, said, spot_pools, taints


def test_the_eks_module(tmp_path):
    source = """
        module "eks" {
          source  = "terraform-aws-modules/eks/aws"
          version = "~> 20.0"
          eks_managed_node_group_defaults = {
            instance_types = ["m6i.large"]
            taints         = [{ key = "shared", value = true, effect = "NO_SCHEDULE" }]
          }
          eks_managed_node_groups = {
            plain = { subnet_ids = module.vpc.private_subnets }
            own = {
              name            = "cheap"
              use_name_prefix = false
              capacity_type   = "SPOT"
              taints          = { spot = { key = "spot", effect = "PREFER_NO_SCHEDULE" } }
            }
            off = { create = false }
          }
          self_managed_node_groups = {
            mixed = {
              bootstrap_extra_args = "--kubelet-extra-args '--register-with-taints=mixed=yes:NoSchedule'"
              use_mixed_instances_policy = true
              mixed_instances_policy = {
                instances_distribution = { on_demand_percentage_above_base_capacity = 20 }
                override               = [{ instance_type = "c5.large" }, { instance_type = "c6i.large" }]
              }
            }
          }
        }
        module "role" { source = "terraform-aws-modules/iam/aws//modules/iam-role-for-service-accounts-eks" }
        """
    cluster = read(tmp_path, source)
    assert taints(cluster) == {
        "cheap": ["spot:PreferNoSchedule"],
        "plain": ["shared=true:NoSchedule"],
        "mixed": ["mixed=yes:NoSchedule"],
    }
    assert machines(cluster) == {
        "cheap": ["m6i.large"],
        "plain": ["m6i.large"],
        "mixed": ["c5.large", "c6i.large"],
    }
    assert spot_pools(cluster) == {"cheap", "mixed"}
    assert cluster.pools["cheap"][0].labels["eks.amazonaws.com/nodegroup"] == "cheap"
    assert cluster.pools["plain"][0].labels["eks.amazonaws.com/nodegroup"] != "plain"
    assert "unproven" not in said(cluster)


def test_a_launch_template_gives_the_machine_and_may_hide_taints(tmp_path):
    source = """
        resource "aws_launch_template" "plain" { instance_type = "g5.xlarge" }
        resource "aws_launch_template" "scripted" {
          user_data = base64encode("${aws_eks_cluster.main.endpoint} --register-with-taints=a:NoSchedule")
        }
        resource "aws_eks_node_group" "plain" {
          launch_template { id = aws_launch_template.plain.id }
        }
        resource "aws_eks_node_group" "scripted" {
          launch_template { id = aws_launch_template.scripted.id }
        }
        """
    cluster = read(tmp_path, source)
    assert machines(cluster) == {"plain": ["g5.xlarge"], "scripted": ["t3.medium"]}
    assert [node.pool for node in cluster.nodes if node.guesses] == ["scripted"]


def test_gke_s_resources_and_module(tmp_path):
    source = """
        resource "google_container_cluster" "main" { location = "us-east1-b" }
        resource "google_container_node_pool" "t4" {
          name           = "t4"
          node_locations = ["us-east1-c", "us-east1-d"]
          node_config {
            machine_type = "n1-standard-8"
            preemptible  = true
            guest_accelerator {
              type  = "nvidia-tesla-t4"
              count = 2
              gpu_driver_installation_config { gpu_driver_version = "LATEST" }
            }
          }
        }
        module "gke" {
          source            = "terraform-google-modules/kubernetes-engine/google//modules/private-cluster"
          name              = "orchard"
          node_pools = [{ name = "web" }, { name = "arm", machine_type = "t2a-standard-4", spot = true }]
          node_pools_labels = { all = { env = "prod" }, web = { env = "web" } }
          node_pools_taints = { all = [], web = [{ key = "web", value = true, effect = "NO_EXECUTE" }] }
        }
        """
    cluster = read(tmp_path, source)
    assert cluster.provider == "gke"
    assert taints(cluster) == {
        "default-pool": [],
        "t4": ["nvidia.com/gpu=present:NoSchedule"],
        "web": ["web=true:NoExecute"],
        "arm": ["kubernetes.io/arch=arm64:NoSchedule"],
    }
    assert spot_pools(cluster) == {"t4", "arm"}
    assert [node.allocatable["nvidia.com/gpu"] for node in cluster.pools["t4"]] == ["2", "2"]
    assert cluster.pools["t4"][0].labels["cloud.google.com/gke-gpu-driver-version"] == "latest"
    assert cluster.pools["web"][0].labels["iam.gke.io/gke-metadata-server-enabled"] == "true"
    assert cluster.pools["web"][0].labels.items() >= {"env": "web", "node_pool": "web"}.items()
    assert cluster.pools["default-pool"][0].labels["topology.kubernetes.io/zone"] == "us-east1-b"
    assert "several clusters" in said(cluster)


def test_aks_s_resources(tmp_path):
    source = """
        resource "azurerm_kubernetes_cluster" "main" {
          location = "West Europe"
          default_node_pool {
            name                         = "system"
            vm_size                      = "Standard_D4s_v5"
            only_critical_addons_enabled = true
          }
        }
        resource "azurerm_kubernetes_cluster_node_pool" "cheap" {
          name        = "cheap"
          vm_size     = "Standard_NC4as_T4_v3"
          priority    = "Spot"
          zones       = ["2"]
          node_taints = ["sku=gpu:NoSchedule"]
        }
        """
    cluster = read(tmp_path, source)
    assert taints(cluster) == {
        "system": ["CriticalAddonsOnly=true:NoSchedule"],
        "cheap": ["kubernetes.azure.com/scalesetpriority=spot:NoSchedule", "sku=gpu:NoSchedule"],
    }
    expected = {"agentpool": "cheap", "accelerator": "nvidia", "topology.kubernetes.io/zone": "westeurope-2"}
    assert cluster.pools["cheap"][0].labels.items() >= expected.items()


def manifest(name, value="ml"):
    return (
        f"apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata:\n  name: {name}\nspec:\n  template:\n"
        f"    metadata:\n      labels:\n        team: {value}\n"
        "    spec:\n      taints:\n        - {key: busy, effect: NoSchedule}\n"
    )


MANIFESTS = """
resource "kubectl_manifest" "template" {
  yaml_body = templatefile("${path.module}/t.tftpl", { name = "template", team = module.eks.team })
}
resource "kubernetes_manifest" "decoded" { manifest = yamldecode(file("one.yaml")) }
locals { both = provider::kubernetes::manifest_decode_multi(file("two.yaml")) }
resource "kubernetes_manifest" "multi" {
  for_each = { for item in local.both : item.metadata.name => item }
  manifest = each.value
}
data "kubectl_path_documents" "all" {
  pattern = "${path.module}/more/*.yaml"
  vars    = { team = "web" }
}
resource "kubectl_manifest" "split" {
  for_each  = data.kubectl_path_documents.all.manifests
  yaml_body = each.value
}
resource "kubectl_manifest" "other" { yaml_body = "kind: Secret\\nx: ${random_password.a.result}" }
"""


def test_node_pools_in_manifests(tmp_path):
    heredoc = manifest("heredoc", "${module.eks.team}")
    source = f'resource "kubectl_manifest" "heredoc" {{\nyaml_body = <<YAML\n{heredoc}YAML\n}}\n{MANIFESTS}'
    files = {
        "t.tftpl": manifest("${name}", "${team}"),
        "one.yaml": manifest("decoded"),
        "two.yaml": f"# Two pools.\n---\n{manifest('first')}---\n{manifest('second')}",
        "more/a.yaml": f"{manifest('third', '${team}')}---\n{manifest('fourth')}",
    }
    cluster = read(tmp_path, source, files)
    names = ["heredoc", "template", "decoded", "first", "second", "third", "fourth"]
    assert taints(cluster) == {name: ["busy:NoSchedule"] for name in names}
    assert cluster.pools["third"][0].labels["team"] == "web"
    origins = {name: nodes[0].origin(nodes[0].taints[0]) for name, nodes in cluster.pools.items()}
    assert str(origins["heredoc"]).endswith("main.tf:14")
    assert str(origins["template"]).endswith("t.tftpl:12")
    assert "the label team depends on module.eks" in said(cluster)
    assert "unproven" not in said(cluster)
    assert "warning" not in said(cluster)


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        ('module "aks" { source = "Azure/aks/azurerm" }', "module.aks may make nodes"),
        (
            'module "own" {\nsource = "git::ssh://git@example.com/x.git"\nnode_groups = {}\n}',
            "module.own may make",
        ),
        (
            'resource "helm_release" "pools" { values = ["nodePool:\\n  a: b"] }',
            "helm_release.pools may make",
        ),
        ('resource "kubectl_manifest" "p" { yaml_body = var.y }\nvariable "y" {}', "variable y"),
        ('resource "helm_release" "k" { chart = "karpenter" }', "hold no NodePool"),
        ('resource "google_container_cluster" "c" { enable_autopilot = true }', "with Autopilot"),
        (
            'resource "kubectl_manifest" "p" { yaml_body = "kind: NodePool\\n${var.x}" }\nvariable "x" {}',
            "variable x",
        ),
    ],
)
def test_what_could_make_nodes_and_is_not_read_is_unproven(tmp_path, source, phrase):
    cluster = read(tmp_path, source, pools={"web": {}})
    [note] = (note for note in cluster.remarks if note.lead == "unproven")
    assert phrase in note.text


def test_a_pool_that_the_source_does_not_apply_must_be_named_or_ignored(tmp_path):
    source = 'module "aks" { source = "Azure/aks/azurerm" }'
    ignore = [{"kind": "module", "name": "aks", "because": "it is another cluster"}]
    cluster = read(tmp_path, source, {"k8s/pool.yaml": manifest("loose")}, pools={"web": {}}, ignore=ignore)
    assert "pool.yaml:1: this file holds the pool 'loose'" in said(cluster)
    both = read(tmp_path, source, nodes=[str(tmp_path), str(tmp_path / "k8s")], ignore=ignore)
    assert "unproven" not in said(both)


@pytest.mark.parametrize(
    ("head", "body", "is_flagged"),
    [
        ('module "a"', 'source = "cloudposse/eks-workers/aws"\ninstance_type = "m5.large"', True),
        ('module "a"', 'source = "a/spot/aws"\ncluster_name = module.eks.name\ncapacity_type = "SPOT"', True),
        ('module "a"', 'source = "a/autoscaling/aws"\ntags = { "kubernetes.io/cluster/a" = "owned" }', True),
        ('module "a"', 'source = "a/redis/aws"\ncluster_name = "cache"\ninstance_type = "small"', False),
        ('resource "aws_cloudformation_stack" "a"', 'template_body = "Type: AWS::EKS::Nodegroup"', True),
        ('resource "azapi_resource" "a"', 'type = "Microsoft.ContainerService/managedClusters@2025"', True),
        ('resource "azapi_resource" "a"', 'type = "Microsoft.Storage/storageAccounts@2025"', False),
    ],
)
def test_other_code_that_starts_nodes_is_flagged(tmp_path, head, body, is_flagged):
    cluster = read(tmp_path, f'resource "aws_eks_node_group" "web" {{}}\n{head} {{\n{body}\n}}\n')
    assert ("may make nodes" in said(cluster)) == is_flagged


@pytest.mark.parametrize(
    ("setting", "severities"),
    [("role: nodes", []), ("userData: mkdir /data", ["unproven"]), ("amiFamily: Windows2022", ["unproven"])],
)
def test_an_unknown_node_class_counts_by_what_its_source_says(tmp_path, setting, severities):
    source = """
        variable "tags" {}
        resource "aws_eks_node_group" "web" {}
        resource "kubectl_manifest" "class" { yaml_body = templatefile("class.yaml", { tags = var.tags }) }
        """
    text = f"apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nspec:\n  {setting}\n  ${{tags}}\n"
    cluster = read(tmp_path, source, {"class.yaml": text})
    assert [record.lead for record in cluster.remarks] == severities

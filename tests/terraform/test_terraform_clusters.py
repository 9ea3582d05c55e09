"""A root module that creates several clusters."""

from support import pod, write
from support.terraform import read, said

TWO = """
    resource "aws_eks_cluster" "prod" { name = "prod" }
    resource "aws_eks_cluster" "test" { name = "test" }
    resource "aws_eks_node_group" "web" {
      cluster_name    = aws_eks_cluster.prod.name
      node_group_name = "web"
    }
    resource "aws_eks_node_group" "gpus" {
      cluster_name    = "test"
      node_group_name = "gpus"
    }
    """


def without(name, kind="KubernetesCluster"):
    return [{"kind": kind, "name": name, "because": "nothing here is deployed to it"}]


def doubted(cluster):
    return {node.pool for node in cluster.nodes if node.guesses}


def test_can_does_not_rest_on_another_cluster_s_pool(findings, tmp_path):
    write(tmp_path / "infra/main.tf", TWO)
    rules = [{"can": "gpus"}, {"never": "a=b"}]
    cluster = {"nodes": "infra", "pools": {"other": {"labels": {"a": "b"}, "taints": ["a:NoSchedule"]}}}
    can, never = findings(cluster=cluster, pods={"w": pod()}, rules=rules)
    assert can.status == "unproven"
    assert "kind: KubernetesCluster" in can.detail
    assert never.status == "passed"


def test_an_ignored_cluster_takes_its_pools_with_it(tmp_path):
    cluster = read(tmp_path, TWO, ignore=without("prod"))
    assert set(cluster.pools) == {"gpus"}
    assert not doubted(cluster)


def test_ignoring_only_a_cluster_s_resource_leaves_its_pools_in_doubt(tmp_path):
    cluster = read(tmp_path, TWO, ignore=without("prod", "aws_eks_cluster"))
    assert doubted(cluster) == {"web", "gpus"}


def test_a_pool_of_an_unknown_cluster_stays_in_doubt(tmp_path):
    source = TWO + 'resource "aws_eks_node_group" "stray" { cluster_name = data.aws_eks_cluster.a.name }'
    assert doubted(read(tmp_path, source, ignore=without("test"))) == {"stray"}


def test_a_module_that_is_called_twice_makes_two_clusters(tmp_path):
    module = """
        variable "pool" {}
        resource "google_container_cluster" "main" { remove_default_node_pool = true }
        resource "google_container_node_pool" "main" {
          name    = var.pool
          cluster = google_container_cluster.main.id
        }
        """
    source = "".join(f'module "{name}" {{\nsource = "./gke"\npool = "{name}"\n}}\n' for name in "ab")
    files = {"gke/main.tf": module}
    assert "several clusters" in said(read(tmp_path, source, files))
    assert set(read(tmp_path, source, files, ignore=without("module.b.*")).pools) == {"a"}

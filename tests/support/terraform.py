"""Terraform root modules for tests."""

from placeproof.model import providers
from placeproof.pools import read_cluster
from support import write


def read(folder, source, files=None, **keys):
    """Write a root module, and return its cluster at rest. `files` are more files, by their paths."""
    for name, text in {"main.tf": source, **(files or {})}.items():
        write(folder / name, text)
    return read_cluster({"nodes": str(folder), **keys}).at_rest


def taints(cluster):
    return {
        pool: sorted({str(taint) for node in nodes for taint in node.taints})
        for pool, nodes in cluster.pools.items()
    }


def machines(cluster):
    key = "node.kubernetes.io/instance-type"
    return {pool: sorted({node.labels[key] for node in nodes}) for pool, nodes in cluster.pools.items()}


def spot_pools(cluster):
    return {node.pool for node in cluster.nodes if providers.is_spot(node)}


def said(cluster):
    """Return every note, with its advice."""
    return "\n".join(f"{note.lead}: {note.problem}" for note in cluster.remarks)


POOLS = """
resource "aws_eks_node_group" "steady" {
  cluster_name   = "shop"
  instance_types = ["m6i.xlarge"]
}
resource "aws_eks_node_group" "cheap" {
  cluster_name   = "shop"
  instance_types = ["m6i.xlarge"]
  capacity_type  = "SPOT"
  taint {
    key    = "spot"
    effect = "NO_SCHEDULE"
  }
}
resource "aws_s3_bucket" "b" {}
"""
# The spot pool has the taints that the variable `taints` names.
POOLS_WITH_GIVEN_TAINTS = """
    resource "aws_eks_cluster" "c" { name = "shop" }
    resource "aws_eks_node_group" "steady" { instance_types = ["m6i.xlarge"] }
    resource "aws_eks_node_group" "cheap" {
      instance_types = ["m6i.xlarge"]
      capacity_type  = "SPOT"
      dynamic "taint" {
        for_each = var.taints
        content {
          key    = taint.value
          effect = "NO_SCHEDULE"
        }
      }
    }
"""
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "chart/values.yaml": "tolerations: []\nnodeSelector: {}\nbucket: none\nmode: calm\n",
    "chart/templates/web.yaml": """
        apiVersion: v1
        kind: Pod
        metadata: {name: {{ .Release.Name }}}
        spec:
          nodeSelector: {{ toJson .Values.nodeSelector }}
          {{- if eq .Values.mode "cheap" }}
          tolerations: [{operator: Exists}]
          {{- else }}
          tolerations: {{ toJson .Values.tolerations }}
          {{- end }}
          containers: [{name: main, image: web, args: [{{ toJson .Values.bucket | quote }}]}]
    """,
}


def release(body="", label="web"):
    """A helm_release of the chart in CHART, for a root module beside that."""
    return f'resource "helm_release" "{label}" {{\nname = "{label}"\nchart = "../chart"\n{body}\n}}\n'


def typed_pod(spec="", label="p", metadata=""):
    container = 'container {\nname = "main"\nimage = "app"\n}'
    about = f'metadata {{\nname = "{label}"\n{metadata}\n}}'
    return f'resource "kubernetes_pod_v1" "{label}" {{\n{about}\nspec {{\n{container}\n{spec}\n}}\n}}\n'

"""Pools that are read from code, against the five-rule example."""

import yaml

from bench.measure import Row

SPOT_TAINT = {"key": "spot", "value": "true", "effect": "NoSchedule"}
TERRAFORM = """
variable "groups" { type = number }

locals {
  types  = ["m6i.2xlarge", "c6i.4xlarge", "r6g.2xlarge", "g5.2xlarge", "m7a.4xlarge"]
  groups = { for index in range(var.groups) : "group-${index}" => index }
}

resource "aws_eks_node_group" "this" {
  for_each        = local.groups
  node_group_name = each.key
  subnet_ids      = aws_subnet.private[*].id
  capacity_type   = each.value % 2 == 0 ? "ON_DEMAND" : "SPOT"
  instance_types  = [element(local.types, each.value)]
  labels          = { team = "team-${each.value}" }

  dynamic "taint" {
    for_each = each.value % 2 == 0 ? [] : ["spot"]
    content {
      key    = taint.value
      value  = "true"
      effect = "NO_SCHEDULE"
    }
  }
}
"""


def _pod(index):
    requests = {"cpu": f"{100 + 50 * index}m", "memory": f"{128 + 64 * index}Mi"}
    containers = [{"name": "main", "image": "app", "resources": {"requests": requests}}]
    metadata = {"name": f"pod-{index}"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": containers}}


def _node_pool(index):
    """Return a NodePool with no requirements. Every other one has a taint."""
    spec = {"requirements": [], "taints": [SPOT_TAINT] * (index % 2)}
    head = {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": f"pool-{index}"}}
    return head | {"spec": {"template": {"spec": spec}}}


def _row(work, title, folder, cluster, rules):
    count = max(2, round(100 * work.scale))
    policy = {
        "apiVersion": "placeproof/v1",
        "kind": "Policy",
        "cluster": cluster,
        "workloads": {"app": {"manifest": "pods.yaml"}},
        "rules": rules,
    }
    (folder / "pods.yaml").write_text(yaml.safe_dump_all(map(_pod, range(count))))
    (folder / "pools.policy.yaml").write_text(yaml.safe_dump(policy))
    measured = work.test(folder, tests=len(rules), pods=count)
    ratio = measured.seconds / work.example.seconds
    is_met = ratio < 3 and measured.mib < 1024
    return Row(
        f"{count} pods on {title}",
        measured,
        f"{ratio:.2f} times the example",
        "under 3 times; under 1 GiB",
        is_met,
    )


def node_pools(work):
    folder = work.folder()
    (folder / "nodepools.yaml").write_text(yaml.safe_dump_all(map(_node_pool, range(10))))
    rules = [{"never": [f"pool-{index}" for index in range(1, 10, 2)]}, {"can": "onDemand"}]
    yield _row(work, "ten NodePools with no requirements", folder, "nodepools.yaml", rules)


def terraform(work):
    folder = work.folder()
    (folder / "infra").mkdir()
    (folder / "infra" / "main.tf").write_text(TERRAFORM)
    cluster = {"nodes": "infra", "variables": {"groups": 30}}
    yield _row(
        work, "a Terraform root with 30 pools", folder, cluster, [{"never": "spot"}, {"can": "onDemand"}]
    )

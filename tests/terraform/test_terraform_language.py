"""What the real OpenTofu evaluates for us, and what stays unknown."""

import pytest

from placeproof.errors import InputError
from placeproof.pools import format_of, read_cluster
from placeproof.report.findings import as_text
from support import pod, write
from support.terraform import machines, read, said, spot_pools, taints

GROUP_MODULE = """
variable "group" {
  type = object({ name = string, spot = optional(bool, false), taints = optional(list(string), []) })
  validation {
    condition     = data.aws_region.here.name != ""
    error_message = "No region."
  }
}
resource "aws_eks_node_group" "this" {
  node_group_name = var.group.name
  capacity_type   = var.group.spot ? "SPOT" : "ON_DEMAND"
  subnet_ids      = aws_subnet.all[*].id
  dynamic "taint" {
    for_each = toset(var.group.taints)
    iterator = one_taint
    content {
      key    = one_taint.value
      effect = "NO_SCHEDULE"
    }
  }
}
"""


def group(name, body=""):
    return f'resource "aws_eks_node_group" "{name}" {{\n  node_group_name = "{name}"\n{body}\n}}\n'


def test_local_modules_take_their_variables_and_give_their_outputs(tmp_path):
    source = """
        module "settings" { source = "./settings" }
        module "groups" {
          source   = "./group"
          for_each = module.settings.groups
          group    = merge(each.value, { name = each.key })
        }
        """
    settings = """
        output "groups" { value = yamldecode(file("${path.module}/groups.yaml")) }
        output "unused" { value = file("/no/such/file") }
        """
    files = {
        "group/main.tf": GROUP_MODULE,
        "settings/main.tf": settings,
        "settings/groups.yaml": "steady: {}\ncheap: {spot: true, taints: [spot]}",
    }
    cluster = read(tmp_path, source, files)
    assert taints(cluster) == {"cheap": ["spot:NoSchedule"], "steady": []}
    assert spot_pools(cluster) == {"cheap"}
    assert "unknown" not in said(cluster)
    assert format_of(tmp_path) == "terraform"
    assert format_of(tmp_path / "settings") is None


def test_later_variables_win(tmp_path):
    names = "abcde"
    source = "".join(f'variable "{name}" {{ default = "m5.large" }}\n' for name in names)
    source += "".join(group(name, f"instance_types = [var.{name}]") for name in names)
    files = {
        "terraform.tfvars": "\n".join(f'{name} = "m5.xlarge"' for name in "bcde"),
        "z.auto.tfvars.json": dict.fromkeys("cde", "m5.2xlarge"),
        "prod.tfvars": 'd = "m5.4xlarge"\ne = "m5.4xlarge"',
    }
    cluster = read(tmp_path, source, files, variables=[str(tmp_path / "prod.tfvars"), {"e": "m5.8xlarge"}])
    sizes = [types[0].removeprefix("m5.") for types in machines(cluster).values()]
    assert sizes == ["large", "xlarge", "2xlarge", "4xlarge", "8xlarge"]


def test_count_overrides_and_relative_paths(tmp_path):
    source = """
        resource "aws_eks_node_group" "zonal" {
          count           = 2
          node_group_name = "zonal-${count.index}"
          instance_types  = [trimspace(file("type.txt"))]
        }
        resource "aws_eks_node_group" "off" { count = 0 }
        """
    files = {
        "type.txt": "c5.large\n",
        "override.tf": 'resource "aws_eks_node_group" "zonal" { capacity_type = "SPOT" }',
    }
    cluster = read(tmp_path, source, files)
    assert machines(cluster) == {"zonal-0": ["c5.large"], "zonal-1": ["c5.large"]}
    assert spot_pools(cluster) == {"zonal-0", "zonal-1"}


def test_taints_and_labels_keep_their_lines(tmp_path):
    source = """
        locals {
          groups = {
            a = { labels = { team = "a" }, taints = [{ key = "busy", effect = "NO_SCHEDULE" }] }
            b = {
              labels = { team = "b" }
              taints = [{ key = "busy", effect = "NO_SCHEDULE" }]
            }
          }
        }
        module "eks" {
          source                  = "terraform-aws-modules/eks/aws"
          eks_managed_node_groups = local.groups
        }
        """
    nodes = read(tmp_path, source).nodes
    assert [node.origin("team").line for node in nodes] == [3, 5]
    assert [node.origin(node.taints[0]).line for node in nodes] == [3, 6]


UNKNOWNS = (
    'variable "unset" {}\n'
    + group("steady")
    + group(
        "taint", 'capacity_type = "SPOT"\ndynamic "taint" {\nfor_each = var.unset\ncontent { key = "a" }\n}'
    )
    + group("capacity", 'capacity_type = try(data.aws_ssm_parameter.kind.value, "ON_DEMAND")')
    + group("machine", 'instance_types = [file("missing.txt")]\nlabels = { kept = "yes" }')
    + group("label", "labels = { team = aws_iam_role.node.name }")
    + group("counted", "count = var.unset ? 1 : 0")
    + 'resource "aws_eks_node_group" "many" {\nfor_each = var.unset\ncapacity_type = each.value\n}\n'
    + 'module "maybe" {\nsource = "./group"\ncount = length(var.unset)\ngroup = { name = "inner" }\n}\n'
)


def test_an_unknown_value_is_never_dropped_or_invented(findings, tmp_path):
    cluster = read(tmp_path / "infra", UNKNOWNS, {"group/main.tf": GROUP_MODULE})
    assert set(cluster.pools) == {
        "steady",
        "taint",
        "capacity",
        "machine",
        "label",
        "counted",
        "many",
        "inner",
    }
    assert spot_pools(cluster) == {"taint", "capacity", "many"}
    assert cluster.pools["machine"][0].labels["kept"] == "yes"
    pods = {
        "w": pod(),
        "big": pod(cpu="8"),
        "team": pod(nodeSelector={"eks.amazonaws.com/nodegroup": "label"}),
    }
    rules = {
        "its taints depend on the variable unset": {"never": "taint"},
        "variables: {unset: VALUE}": {"can": "taint"},
        "data.aws_ssm_parameter.kind": {"never": "capacity"},
        "whether it exists depends on the variable unset": {"can": "counted"},
        "the pool inner, since whether it exists": {"can": "inner"},
        "cannot be evaluated": {"pods": {"workload": "big"}, "can": "machine"},
        "aws_iam_role.node": {"pods": {"workload": "team"}, "never": ["steady", "team!=unknown"]},
    }
    tests = [
        {"name": str(index), "pods": {"workload": "w"}} | rule for index, rule in enumerate(rules.values())
    ]
    *unproven, sure = findings(
        cluster="infra", pods=pods, rules=[*tests, {"pods": {"workload": "w"}, "can": "steady"}]
    )
    for phrase, finding in zip(rules, unproven, strict=True):
        assert finding.status == "unproven", as_text(finding)
        assert phrase in finding.detail
    assert sure.status == "passed"


def test_unknown_ids_do_not_hide_the_rest_of_a_map(tmp_path):
    source = """
        module "eks" {
          source = "terraform-aws-modules/eks/aws"
          eks_managed_node_groups = merge(try(local.by_env["prod"], {}), try(local.by_env.test, {}))
        }
        locals {
          by_env = { prod = local.groups }
          groups = var.enabled ? {
            a = { instance_types = ["m5.large"], subnet_ids = module.vpc.private_subnets }
            b = { instance_types = ["c5.large"], subnet_ids = [module.vpc.private_subnets[0]] }
          } : {}
        }
        variable "enabled" { default = true }
        """
    assert machines(read(tmp_path, source)) == {"a": ["m5.large"], "b": ["c5.large"]}


def test_a_sensitive_value_is_never_shown(tmp_path):
    source = 'variable "token" { sensitive = true }\n' + group(
        "g", "labels = { token = var.token }\ndisk_size = tonumber(var.token)"
    )
    cluster = read(tmp_path, source, variables={"token": "hunter2"})
    assert "hunter2" not in repr(cluster.nodes) + said(cluster)
    assert "the label token depends on a sensitive value" in said(cluster)


def test_nothing_of_the_user_s_is_run_or_changed(tmp_path):
    source = group(
        "g", 'provisioner "local-exec" { command = "touch ran" }\nlabels = { a = data.external.run.result.a }'
    )
    source += 'data "external" "run" { program = ["touch", "ran"] }\nterraform {\nbackend "s3" {}\n}\n'
    assert list(read(tmp_path, source).pools) == ["g"]
    assert [path.name for path in tmp_path.iterdir()] == ["main.tf"]


def test_variables_that_look_forgotten_get_a_warning(tmp_path):
    source = 'variable "use_spot" { default = false }\n' + group(
        "g", 'capacity_type = var.use_spot ? "SPOT" : null'
    )
    assert "prod.tfvars:1: this file sets use_spot" in said(
        read(tmp_path, source, {"prod.tfvars": "use_spot = true"})
    )
    assert "Did you mean 'use_spot'?" in said(read(tmp_path, source, variables={"usespot": True}))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('locals {\n  a = "b\n}\n', r"main\.tf:\d: this is not valid Terraform"),
        ("locals {\n  a = 1\n  b 2\n}\n", r"main\.tf:3: this is not valid Terraform"),
        ("<<<<<<< HEAD\nlocals {}\n", r"main\.tf:1: this is a merge conflict marker"),
        ("locals { a = " + "[" * 200 + "]" * 200 + " }", "nested more than 100 levels"),
        ("#" * 5_000_000, "over the limit of 4 MiB"),
        ('module "m" { source = "./" }', "this module calls itself"),
        ('module "m" { source = "./gone" }', "gone does not exist"),
        (group("g") + group("g"), r"main\.tf:5: .* is also declared at"),
        ("locals {\na = local.b\nb = local.a\n}\n" + group("g", "labels = local.a"), "Cycle: local"),
        (
            'variable "n" { type = bool }\n' + group("g", "count = var.n ? 1 : 0"),
            "variable n cannot take this value",
        ),
        (group("g", 'taint {\nkey = "a"\neffect = "NEVER"\n}'), r"main\.tf:4: unknown taint effect"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_source(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, source, variables={"n": "many"})


def test_an_ignored_file_is_not_parsed(tmp_path):
    ignore = [{"file": str(tmp_path / "draft.tf"), "because": "it is a draft"}]
    assert list(read(tmp_path, group("g"), {"draft.tf": "not { valid"}, ignore=ignore).pools) == ["g"]


def test_a_folder_may_hold_the_root_further_down(tmp_path):
    write(tmp_path / "modules/group/main.tf", GROUP_MODULE)
    call = 'module "g" {\nsource = "../modules/group"\ngroup = { name = "web" }\n}'
    write(tmp_path / "prod/main.tf", call)
    assert list(read_cluster(str(tmp_path)).pools) == ["web"]
    write(tmp_path / "dev/main.tf", call)
    with pytest.raises(InputError, match="several Terraform root modules"):
        read_cluster(str(tmp_path))

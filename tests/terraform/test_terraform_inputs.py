"""Values that lie in the repository and are not loaded, and what a root applies beside its pools."""

import pytest

from placeproof.engine import world
from placeproof.model.remarks import Effect, doubts_in
from placeproof.terraform import modules
from support import pod, policy, write
from support.git import commit
from support.terraform import taints

ROOT = """
    variable "taint_spot" { default = true }
    variable "disk_label" { default = "a" }
    resource "aws_eks_node_group" "cheap" {
      instance_types = ["m6i.xlarge"]
      capacity_type  = var.disk_label != "" ? "SPOT" : "ON_DEMAND"
      dynamic "taint" {
        for_each = var.taint_spot ? [1] : []
        content {
          key    = "spot"
          effect = "NO_SCHEDULE"
        }
      }
    }
"""
UNTAINT = "taint_spot = false"
CALLER = 'variable "taint_spot" {}\nmodule "a" { source = "../../infra" }'
UNIT = 'terraform { source = "../../..//infra" }\n'


@pytest.fixture
def load(tmp_path):
    def first_cluster(files, cluster="infra", **keys):
        for name, text in {"infra/main.tf": ROOT, **files}.items():
            write(tmp_path / name, text)
        commit(tmp_path)
        path = write(tmp_path / "a.policy.yaml", policy(cluster, pods={"w": pod()}, **keys))
        return world.from_policy(path)[0].cluster

    return first_cluster


@pytest.mark.parametrize(
    "files",
    [
        {"deep/down/there/prod.tfvars": UNTAINT},
        {".github/vars/prod.tfvars": UNTAINT, "Chart.yaml": "name: a"},
        {"envs/prod/terraform.tfvars": UNTAINT, "envs/prod/main.tf": CALLER},
        {"live/terragrunt.hcl": 'terraform { source = "../${local.a}//." }\ninputs = { taint_spot = false }'},
        {
            "live/terragrunt.hcl": 'terraform {\nsource = "../infra"\n'
            'extra_arguments "a" { arguments = ["taint_spot=no"] }\n}'
        },
        {"prod.tfvars.json": '{"taint_spot": false}'},
        {"prod.tfvars": 'a = <<T\nb\nT\n  taint_spot=false # é\nrégion = "nord"'},
        {"prod.tfvars": "taint_spot = {{ taint }}"},
        {"live/prod/eks/terragrunt.hcl": UNIT + "inputs = { taint_spot = false }"},
        {"live/prod/eks/terragrunt.hcl": UNIT + "inputs = { taint_spot = local.taint }"},
        {"live/prod/eks/terragrunt.hcl": UNIT + "inputs = merge(local.common, {})"},
        {
            "live/prod/eks/terragrunt.hcl": UNIT + 'include { path = find_in_parent_folders("root.hcl") }',
            "live/root.hcl": "inputs = { taint_spot = false }",
        },
    ],
)
def test_a_file_that_would_change_the_pools_is_a_doubt_until_it_is_ignored_or_overridden(load, files):
    [doubt] = doubts_in(load(files).remarks)
    name = next(iter(files))
    assert doubt.at.file.endswith(name)
    assert doubts_in(load(files, ignore=[{"file": name, "because": "it is another cluster's"}]).remarks) == []
    stated = {"nodes": "infra", "variables": {"taint_spot": True, "disk_label": "a"}}
    assert doubts_in(load(files, stated).remarks) == []


@pytest.mark.parametrize(
    "files",
    [
        {"prod.tfvars": "taint_spot = true"},
        {f"{name}.tfvars": f'disk_label = "{name}"' for name in "bcde"},
        {"live/terragrunt.hcl": UNIT + "inputs = merge({ a = 1 }, { b = 2 })"},
        {"prod.tfvars": "tags = {\ntaint_spot = false\n}\n# taint_spot = false"},
        {"other/main.tf": 'variable "taint_spot" {}', "other/prod.tfvars": UNTAINT},
        {"tests/prod.tfvars": UNTAINT, "prod.tfvars.example": UNTAINT},
        {"live/vpc/terragrunt.hcl": 'terraform { source = "../../vpc" }\ninputs = { taint_spot = false }'},
    ],
)
def test_one_that_would_not_is_none(load, files):
    assert doubts_in(load(files).remarks) == []


def test_a_file_that_another_cluster_of_the_policy_loads_is_none(load):
    clusters = ["infra", {"nodes": "infra", "variables": "dev.tfvars"}]
    assert doubts_in(load({"dev.tfvars": UNTAINT}, clusters).remarks) == []


def test_naming_the_file_loads_it_whatever_letters_it_has(load):
    cluster = load(
        {"prod.tfvars": f'{UNTAINT}\nrégion = "é"'}, {"nodes": "infra", "variables": "prod.tfvars"}
    )
    assert doubts_in(cluster.remarks) == []
    assert taints(cluster.at_rest) == {"cheap": []}


def test_a_misspelt_name_in_a_file_that_terraform_loads_itself_is_a_doubt(load):
    [doubt] = doubts_in(load({"infra/terraform.tfvars": "taint_spt = false"}).remarks)
    assert "Did you mean 'taint_spot'" in str(doubt.fix)


@pytest.mark.parametrize(
    ("resource", "could"),
    [
        ('"helm_release" "a" { chart = "policy-reporter" }', None),
        ('"helm_release" "a" { chart = "kyverno-policies" }', Effect.ANY),
        ('"kubernetes_namespace_v1" "a" {\nmetadata { name = "a" }\n}', None),
        ('"kubernetes_resource_quota_v1" "a" {\nmetadata { namespace = "a" }\n}', Effect.KEEP_OFF),
        ('"kubernetes_node_taint" "a" {}', Effect.ANY),
        ('"kubectl_manifest" "gateway_crds" { yaml_body = data.http.a.response_body }', None),
    ],
)
def test_what_the_cluster_s_root_deploys_counts_by_what_it_could_do(load, resource, could):
    doubts = doubts_in(load({"infra/more.tf": f"resource {resource}"}).remarks)
    assert [doubt.could for doubt in doubts] == ([could] if could else [])


def test_a_quota_in_a_manifest_resource_is_applied(load):
    quota = '{apiVersion = "v1", kind = "ResourceQuota", metadata = {name = "q"}, spec = {hard = {pods = 0}}}'
    cluster = load({"infra/more.tf": f'resource "kubernetes_manifest" "a" {{ manifest = {quota} }}'})
    assert [item["kind"] for item in cluster.objects] == ["ResourceQuota"]


@pytest.mark.parametrize(
    ("source", "is_called"),
    [
        ('"../../modules/eks"', True),
        ('"./modules/eks"', True),
        ("local.source", True),
        ('"../../modules/${local.name}"', True),
        ('"../../modules/network"', False),
        ('"git::https://example.com/network.git?ref=${local.tag}"', False),
    ],
)
def test_a_module_may_be_called_through_a_link_or_a_computed_source(tmp_path, source, is_called):
    write(tmp_path / "modules/eks/main.tf", "")
    write(tmp_path / "envs/prod/main.tf", f'module "a" {{\n  source = {source}\n}}\n')
    (tmp_path / "envs/prod/modules").symlink_to(tmp_path / "modules")
    assert modules.calls(tmp_path / "envs/prod", tmp_path / "modules/eks") is is_called


@pytest.mark.parametrize("is_in_git", [True, False])
@pytest.mark.parametrize(
    ("source", "is_called"),
    [
        ("git::https://example.com/infra.git//modules/eks?ref=v1", True),
        ("git::ssh://git@example.com/infra.git//modules/eks/", True),
        ("git@example.com:team/infra.git//modules/eks?ref=${local.tag}", True),
        ("git::codecommit::us-east-1://infra//modules/eks?ref=v1", True),
        ("org-1@example.com:team/infra.git//modules/eks", True),
        ("git::https://example.com/infra.git//mod*/eks", True),
        ("github.com/team/infra/modules/eks?ref=v1", True),
        ("git::${local.modules}/eks?ref=v1", True),
        ("git::github.com/team/infra/modules/eks", True),
        ("github.com/${local.repository}//modules/eks?ref=v1", True),
        ("github.com/${local.repository}?ref=v1", True),
        ("github.com/${local.owner}/infra/modules//eks", True),
        ("github.com/team/infra//modules/[e]ks", True),
        ("github.com/team/infra//modules/platform", True),
        ("github.com/team/infra//modules/${local.name}", True),
        ("github.com/team/infra//modules/network", False),
        ("git::https://example.com/network.git", False),
        ("team/infra/aws//modules/eks", False),
    ],
)
def test_a_module_may_be_called_through_its_own_repository_s_address(tmp_path, source, is_called, is_in_git):
    if is_in_git:
        (tmp_path / ".git").mkdir()
    write(tmp_path / "modules/eks/main.tf", "")
    write(tmp_path / "modules/platform/main.tf", 'module "a" {\n  source = "../eks"\n}\n')
    write(tmp_path / "envs/prod/main.tf", f'module "a" {{\n  source = "{source}"\n}}\n')
    assert modules.calls(tmp_path / "envs/prod", tmp_path / "modules/eks") is is_called


@pytest.mark.parametrize("is_in_git", [True, False])
@pytest.mark.parametrize(
    ("source", "is_called"),
    [
        ("github.com/team/infra?ref=v1", True),
        ("git::https://example.com/team/infra-fork.git", True),
        ("github.com/team/infra//modules/network", False),
    ],
)
def test_an_address_with_no_folder_may_be_the_top_of_this_repository(tmp_path, source, is_called, is_in_git):
    if is_in_git:
        (tmp_path / ".git").mkdir()
    write(tmp_path / "main.tf", "")
    write(tmp_path / "envs/prod/main.tf", f'module "a" {{\n  source = "{source}"\n}}\n')
    assert modules.calls(tmp_path / "envs/prod", tmp_path) is is_called


@pytest.mark.parametrize(
    ("text", "is_called"), [('resource "a_b" "c" {}\n', True), ("terraform {}\n", False)]
)
def test_a_folder_that_links_to_a_module_s_resources_calls_it(tmp_path, text, is_called):
    write(tmp_path / "infra/main.tf", text)
    (tmp_path / "prod").mkdir()
    (tmp_path / "prod/main.tf").symlink_to(tmp_path / "infra/main.tf")
    assert modules.calls(tmp_path / "prod", tmp_path / "infra") is is_called

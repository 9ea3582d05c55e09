"""Terragrunt's units, and a cluster for each set of a root module's variables."""

import pytest

from placeproof import InputError
from placeproof.engine import world
from placeproof.engine.suite import load_cases
from placeproof.model.remarks import doubts_in
from placeproof.pools import read_cluster
from support import pod, write
from support.git import commit
from support.terraform import CHART, release, taints

MODULE = """
    variable "taints" { default = [] }
    variable "mode" { default = "calm" }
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
SOURCE = 'terraform { source = "../../..//infra" }\n'
INCLUDE = 'include "root" {\npath = find_in_parent_folders("root.hcl")\nexpose = true\nSTRATEGY\n}\n'
IN_BOTH = {"apps/dev/web.yaml": pod(), "apps/prod/web.yaml": pod()}
UNIT = "live/prod/eks/terragrunt.hcl"


def save(folder, files):
    for name, text in {"infra/main.tf": MODULE, **files}.items():
        write(folder / name, text)
    commit(folder)


def cluster_of(folder, files):
    save(folder, files)
    return read_cluster(str(folder / "live/prod/eks")).at_rest


def include(strategy=""):
    return INCLUDE.replace("STRATEGY", f'merge_strategy = "{strategy}"' if strategy else "")


@pytest.mark.parametrize(
    ("unit", "wanted"),
    [
        (SOURCE, []),
        (
            SOURCE + 'locals { a = "x" }\ninputs = { taints = [local.a], id = dependency.vpc.outputs.id }',
            ["x"],
        ),
        (include(), ["root"]),
        (include() + 'inputs = { taints = ["x"] }', ["x"]),
        (include("deep") + 'inputs = { taints = ["x"] }', ["root", "x"]),
        (include("no_merge") + SOURCE, []),
        (include() + "inputs = { taints = [include.root.locals.stage] }", ["prod"]),
        (include() + 'inputs = { taints = [replace(path_relative_to_include(), "/", "-")] }', ["prod-eks"]),
        (SOURCE + 'inputs = yamldecode(file("../inputs.yaml"))', ["file"]),
        (
            SOURCE
            + 'inputs = { taints = try(read_terragrunt_config(find_in_parent_folders("no.hcl")), ["x"]) }',
            ["x"],
        ),
        (
            'terraform {\nsource = "${get_repo_root()}/infra"\nextra_arguments "a" {\n'
            'required_var_files = ["../a.tfvars"]\n}\n}\ninputs = { taints = ["x"] }',
            ["flag"],
        ),
    ],
)
def test_a_unit_gives_its_module_its_inputs(tmp_path, unit, wanted):
    root = """
        locals {
          env   = read_terragrunt_config(find_in_parent_folders("env.hcl"))
          stage = local.env.locals.stage
        }
        terraform { source = "${get_parent_terragrunt_dir()}/..//infra" }
        inputs = merge(local.env.locals, { taints = ["root"] })
    """
    files = {
        UNIT: unit,
        "live/root.hcl": root,
        "live/prod/env.hcl": 'locals { stage = "prod" }',
        "live/prod/inputs.yaml": "taints: [file]",
        "live/prod/a.tfvars": 'taints = ["flag"]',
    }
    cluster = cluster_of(tmp_path, files)
    assert taints(cluster)["cheap"] == [f"{key}:NoSchedule" for key in wanted]
    assert doubts_in(cluster.remarks) == []


@pytest.fixture
def statuses(engine, tmp_path):
    """Writes files and a gate, and returns the status of `never: spot` by the name of each cluster."""

    def run(files, **keys):
        gate = {
            "apiVersion": "placeproof/v1",
            "kind": "Policy",
            "discover": ".",
            "rules": [{"never": "spot"}],
        }
        save(tmp_path, {"web.yaml": pod(), "gate.policy.yaml": gate | keys, **files})
        names = [own.cluster.name for own in world.from_policy(tmp_path / "gate.policy.yaml")]
        found = [engine.run(case).status for case in load_cases(tmp_path / "gate.policy.yaml")]
        return dict(zip(names, found, strict=True))

    return run


@pytest.mark.parametrize(
    "value",
    [
        '[run_cmd("touch", "${get_terragrunt_dir()}/ran")]',
        '[get_env("TAINT", "x")]',
        "dependency.vpc.outputs.taints",
        'yamldecode(sops_decrypt_file("a.yaml"))',
    ],
)
def test_nothing_of_a_unit_is_run_and_what_it_would_give_is_unknown(statuses, tmp_path, value):
    hook = f'before_hook "a" {{\ncommands = ["plan"]\nexecute = ["touch", "{tmp_path}/ran"]\n}}'
    unit = f'terraform {{\nsource = "../../../infra"\n{hook}\n}}\ninputs = {{ taints = {value} }}'
    assert statuses({UNIT: unit}) == {"live/prod/eks": "unproven"}
    assert list(tmp_path.rglob("ran")) == []


def test_each_unit_is_a_cluster_and_its_module_is_none(statuses):
    files = {UNIT: SOURCE + 'inputs = { taints = ["x"] }', "live/dev/eks/terragrunt.hcl": SOURCE}
    assert statuses(files | IN_BOTH) == {"live/dev/eks": "failed", "live/prod/eks": "passed"}


def test_a_unit_may_deploy_the_public_module_with_inputs_that_it_lacks(statuses):
    unit = """
        terraform { source = "tfr:///terraform-aws-modules/eks/aws?version=20.31.0" }
        inputs = {
          eks_managed_node_groups = {
            steady = {}
            cheap  = { capacity_type = "SPOT", taints = TAINTS }
          }
        }
    """
    files = {"infra/main.tf": "", "live/root.hcl": 'inputs = { account = "a" }'}
    files[UNIT] = include() + unit.replace("TAINTS", '[{ key = "a", effect = "NO_SCHEDULE" }]')
    files["live/dev/eks/terragrunt.hcl"] = include() + unit.replace("TAINTS", "[]")
    assert statuses(files | IN_BOTH) == {"live/dev/eks": "failed", "live/prod/eks": "passed"}


TAINTED = 'taints = ["x"]\n'
CALM = 'mode = "calm"\n'


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"infra/a.tfvars": TAINTED, "infra/b.tfvars": CALM}, {"infra (a)": "passed", "infra (b)": "failed"}),
        (
            {"envs/a/terraform.tfvars": TAINTED, "envs/b/terraform.tfvars": TAINTED + 'mode = "cheap"'},
            {"infra (a)": "passed", "infra (b)": "failed"},
        ),
        (
            {"infra/common.tfvars": TAINTED, "infra/a.tfvars": CALM, "infra/b.tfvars": "taints = []"},
            {"infra (a)": "passed", "infra (b)": "failed"},
        ),
        (
            {"infra/envs/prod/pools.tfvars": TAINTED, "infra/envs/prod/apps.tfvars": CALM},
            {"infra (prod)": "passed"},
        ),
        (
            {"infra/prod.tfvars": TAINTED, "infra/example.tfvars": 'mode = "cheap"'},
            {"infra (prod)": "passed"},
        ),
        ({"infra/option.tfvars": TAINTED}, {"infra (option)": "passed", "infra": "failed"}),
        (
            {"infra/prod.tfvars": TAINTED, "infra/dev.tfvars": "mode = {{ mode }}"},
            {"infra (prod)": "unproven"},
        ),
    ],
)
def test_each_set_of_variables_is_a_cluster_with_its_own_releases(statuses, files, wanted):
    web = release("values = [yamlencode({ mode = var.mode })]")
    assert statuses({"infra/web.tf": web, **CHART, **files}) == wanted


def test_a_stated_cluster_says_with_which_variables_its_root_deploys(statuses):
    files = {"infra/web.tf": release("values = [yamlencode({ mode = var.mode })]"), **CHART}
    files |= {"infra/a.tfvars": TAINTED + CALM, "infra/b.tfvars": TAINTED + 'mode = "cheap"'}
    for name, wanted in {"a": "passed", "b": "failed"}.items():
        cluster = {"nodes": "infra", "variables": f"infra/{name}.tfvars"}
        assert list(statuses(files, cluster=cluster).values()) == [wanted]


@pytest.mark.parametrize(
    ("unit", "message"),
    [
        ('terraform { source = "../nowhere" }', r"terragrunt.hcl:1: the module's folder .* does not exist"),
        ('terraform { source = run_cmd("pwd") }', "the source of this unit depends on"),
        ('include { path = "../gone.hcl" }', "terragrunt.hcl:1: the file that this includes does not exist"),
        ('locals { a = read_terragrunt_config("terragrunt.hcl") }', "read each other without end"),
        ("inputs = {", "not valid Terraform"),
    ],
)
def test_a_broken_unit_gets_its_cause(tmp_path, unit, message):
    with pytest.raises(InputError, match=message):
        cluster_of(tmp_path, {UNIT: unit})

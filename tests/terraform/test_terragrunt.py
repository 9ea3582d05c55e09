"""Terragrunt's units, and a cluster for each set of a root module's variables."""

import pytest

from placeproof import InputError
from placeproof.engine import world
from placeproof.engine.suite import load_cases
from placeproof.model.remarks import doubts_in
from placeproof.pools import read_cluster
from support import pod, write
from support.git import commit
from support.terraform import CHART, POOLS_WITH_GIVEN_TAINTS, release, taints

MODULE = f"""
    variable "taints" {{ default = [] }}
    variable "mode" {{ default = "calm" }}{POOLS_WITH_GIVEN_TAINTS}"""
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
PLAIN = "infra (with its defaults)"


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (
            {"infra/a.tfvars": TAINTED, "infra/b.tfvars": CALM},
            {"infra (a)": "passed", "infra (b)": "failed", PLAIN: "unproven"},
        ),
        (
            {"envs/a/terraform.tfvars": TAINTED, "envs/b/terraform.tfvars": TAINTED + 'mode = "cheap"'},
            {"infra (a)": "passed", "infra (b)": "failed", PLAIN: "unproven"},
        ),
        (
            {"infra/common.tfvars": TAINTED, "infra/a.tfvars": CALM, "infra/b.tfvars": "taints = []"},
            {
                "infra (a)": "passed",
                "infra (b)": "failed",
                PLAIN: "passed",
                "infra (a without common.tfvars)": "unproven",
                "infra (with its defaults without common.tfvars)": "unproven",
            },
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


def included(name, strategy="shallow"):
    return f'include "{name}" {{\npath = "../../{name}.hcl"\nmerge_strategy = "{strategy}"\n}}\n'


def extra(body, commands="get_terraform_commands_that_need_vars()"):
    arguments = f'extra_arguments "a" {{\ncommands = {commands}\n{body}\n}}'
    return f'terraform {{\nsource = "../../../infra"\n{arguments}\n}}\n'


def generate(path, contents, more=""):
    return f'generate "a" {{\npath = "{path}"\nif_exists = "overwrite"\n{more}\ncontents = {contents}\n}}\n'


def heredoc(text):
    return f"<<-EOF\n{text}\nEOF"


X = 'inputs = { taints = ["x"] }\n'
READS = 'locals { other = read_terragrunt_config("../../other.hcl") }\n'
POOL = 'resource "aws_eks_node_group" "burst" {\ninstance_types = ["m6i.xlarge"]\ncapacity_type = "SPOT"\n}'
PROVIDER = heredoc('provider "aws" {\n# }\nregion = "${get_env("A", "b")}"\n${get_env("ROLE")}\n}')
SHARED = {
    "live/list.hcl": 'inputs = { taints = ["list"] }',
    "live/empty.hcl": "",
    "live/unknown.hcl": "inputs = dependency.a.outputs",
    "live/flag.hcl": extra('required_var_files = ["../../a.tfvars"]'),
    "live/pool.hcl": generate("a.tf", 'file("pool.txt")'),
    "live/file.hcl": 'inputs = { taints = try([trimspace(file("name.txt"))], []) }',
    "live/other.hcl": 'dependency "a" { config_path = "../a" }\n' + generate("a.tf", PROVIDER),
    "live/pool.txt": POOL,
    "live/name.txt": "file",
    "live/a.tfvars": 'taints = ["a"]',
    "live/b.vars": 'taints = ["b"]',
}


@pytest.mark.parametrize(
    ("unit", "wanted"),
    [
        (included("empty", "deep") + included("list") + SOURCE + X, ["x"]),
        (included("list") + included("empty", "deep") + SOURCE + X, ["x"]),
        (included("list", "deep") + included("empty") + SOURCE + X, ["list", "x"]),
        (included("unknown") + SOURCE + X, ["x"]),
        (included("file") + SOURCE, ["file"]),
        (included("flag") + X, ["a"]),
        (included("flag") + extra('arguments = ["-lock-timeout=${get_env("A")}"]') + X, ["x"]),
        (extra('required_var_files = ["../../a.tfvars"]', '["destroy"]') + X, ["x"]),
        (extra('arguments = ["-var-file", "../../b.vars"]') + X, ["b"]),
        (extra('arguments = ["-var-file=../../b.vars"]\nrequired_var_files = ["../../a.tfvars"]'), ["a"]),
        (extra('arguments = ["-var", "mode=${get_env("A")}"]') + X, ["x"]),
        (SOURCE + READS + 'inputs = { taints = ["x"], mode = local.other.dependency.a.outputs.b }', ["x"]),
        (SOURCE + 'inputs = { taints = ["x"], mode = local.missing }', ["x"]),
        (
            SOURCE
            + "inputs = { taints = [trimspace("
            + heredoc("${basename(get_terragrunt_dir())}")
            + "\n)] }",
            ["eks"],
        ),
        (SOURCE + X + generate("provider.tf", PROVIDER), ["x"]),
        (SOURCE + X + READS + "generate = local.other.generate", ["x"]),
        (SOURCE + X + generate("a.tf.json", 'jsonencode({ provider = { aws = get_env("A") } })'), ["x"]),
        (SOURCE + X + generate("a.auto.tfvars", heredoc('mode = "${get_env("A")}"')), ["x"]),
        (included("pool") + SOURCE + X + generate("a.tf", '""', "disable = true"), ["x"]),
    ],
)
def test_files_and_blocks_are_merged_as_terragrunt_does(tmp_path, unit, wanted):
    cluster = cluster_of(tmp_path, SHARED | {UNIT: unit})
    assert taints(cluster)["cheap"] == [f"{key}:NoSchedule" for key in wanted]
    assert doubts_in(cluster.remarks) == []


@pytest.mark.parametrize(
    "unit",
    [
        included("unknown", "deep") + SOURCE + X,
        included("list") + included("unknown") + SOURCE,
        extra('arguments = ["-var-file=${get_env("A", "b")}.tfvars"]') + X,
        extra('optional_var_files = [get_env("A", "b")]') + X,
        extra('required_var_files = ["../../a.tfvars"]', '["plan"]') + X,
        extra('env_vars = { TF_CLI_ARGS_plan = "-var-file=a" }') + X,
        SOURCE + READS + 'inputs = { taints = try(local.other.dependency.a.outputs.b, ["x"]) }',
        SOURCE + X + generate("a.auto.tfvars.json", "jsonencode(merge({ taints = [] }))"),
        SOURCE + X + generate("a.auto.tfvars", 'run_cmd("a")'),
    ],
)
def test_what_may_replace_an_input_makes_it_unknown(tmp_path, unit):
    cluster = cluster_of(tmp_path, SHARED | {UNIT: unit})
    assert taints(cluster)["cheap"] == []
    assert all(node.guesses for node in cluster.pools["cheap"])


@pytest.mark.parametrize(
    "unit",
    [
        included("pool"),
        generate("a.tf", heredoc(POOL)),
        generate("a.tf", 'run_cmd("a")'),
        generate("a.tf", heredoc('provider "aws" {}\n${run_cmd("a")}')),
        generate("main.tf", PROVIDER),
        generate("a_override.tf", heredoc("locals {\na = 1\n}")),
        generate("values.yaml", '"a: b"'),
        "generate = dependency.a.outputs.files\n",
    ],
)
def test_a_generated_file_that_could_matter_is_a_doubt(tmp_path, unit):
    [doubt] = doubts_in(cluster_of(tmp_path, SHARED | {UNIT: unit + SOURCE + X}).remarks)
    assert "this generates" in doubt.text


REMOTE = """
    terraform { source = "tfr:///terraform-aws-modules/eks/aws?version=20.31.0" }
    inputs = { eks_managed_node_groups = { steady = {} } }
"""


def test_a_unit_adds_its_own_code_to_a_remote_module(tmp_path):
    cluster = cluster_of(tmp_path, {UNIT: REMOTE, "live/prod/eks/burst.tf": POOL})
    assert set(taints(cluster)) == {"steady", "burst"}


@pytest.mark.parametrize(
    "files",
    [
        {UNIT: REMOTE, "live/prod/eks/a_override.tf": "locals { create = false }"},
        {UNIT: SOURCE, "infra/chart/Chart.yaml": "name: a", "live/prod/eks/chart/values.yaml": "a: b"},
    ],
)
def test_a_copied_file_that_is_not_read_is_a_doubt(tmp_path, files):
    [doubt] = doubts_in(cluster_of(tmp_path, files).remarks)
    assert "Terragrunt copies this file" in doubt.text


def test_a_module_sees_the_files_of_its_unit_over_its_own(tmp_path):
    names = '[for name in fileset(path.module, "keys/*") : trimspace(templatefile("./${name}", {}))]'
    files = {"infra/main.tf": MODULE.replace("var.taints", names), UNIT: SOURCE}
    files |= {"infra/keys/1": "a", "infra/keys/2": "old"}
    files |= {"live/prod/eks/keys/2": "b", "live/prod/eks/keys/3": "c"}
    assert taints(cluster_of(tmp_path, files))["cheap"] == ["a:NoSchedule", "b:NoSchedule", "c:NoSchedule"]


def test_a_file_that_may_not_be_copied_is_a_doubt(tmp_path):
    unit = 'terraform {\nsource = "../../../infra"\nexclude_from_copy = ["**/*.tfvars", "*.md"]\n}'
    files = {UNIT: unit, "live/prod/eks/a.auto.tfvars": TAINTED, "live/prod/eks/README.md": "a"}
    [doubt] = doubts_in(cluster_of(tmp_path, files).remarks)
    assert "exclude_from_copy" in doubt.text


def test_a_manifest_among_the_inputs_is_searched(tmp_path):
    script = 'variable "body" {}\nresource "null_resource" "a" { triggers = { body = var.body } }'
    body = heredoc("apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: burst}")
    files = {"infra/script.tf": script, UNIT: SOURCE + f"inputs = {{\nbody = {body}\n}}"}
    [doubt] = doubts_in(cluster_of(tmp_path, files).remarks)
    assert "null_resource" in doubt.text

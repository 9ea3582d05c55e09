"""Remote modules that `terraform init` has installed are read from their own source."""

import json
from textwrap import dedent

import pytest

from placeproof import InputError
from placeproof.terraform import modules, versions
from support import render_whole, write
from support.command import call
from support.git import commit
from support.terraform import read, said, taints

SOURCE = "acme/node-pool/google"
WEB = "acme/web/kubernetes"
POOL = """variable "team" {}
resource "google_container_node_pool" "this" {
  name = "batch"
  node_config {
    taint {
      key = "team"
      value = var.team
      effect = "NO_SCHEDULE"
    }
  }
}
"""
CLUSTER = """resource "google_container_cluster" "this" {
  name = "prod"
  node_pool { name = "base" }
  node_pool {
    name = "cheap"
    node_config { spot = true }
  }
}
"""
APP = """variable "pool" {}
resource "kubernetes_pod_v1" "this" {
  metadata { name = "web" }
  spec {
    node_selector = { "cloud.google.com/gke-nodepool" = var.pool }
    container {
      name = "web"
      image = "web"
    }
  }
}
"""
POLICY = """apiVersion: placeproof/v1
kind: Policy
cluster: .
workloads: {app: {terraform: .}}
rules: [{name: not on spot, never: cheap}]
"""
READ = {"batch": ["team=a:NoSchedule"]}
UNREAD = "module.pool may make nodes, and placeproof cannot read it"


def calling(name="pool", source=SOURCE, version="~> 1.2", arguments='team = "a"'):
    constraint = f'version = "{version}"' if version else ""
    return f'module "{name}" {{\n  source = "{source}"\n  {constraint}\n  {arguments}\n}}\n'


def install(root, key="pool", text=POOL, **changes):
    """Do what `terraform init` would do for one call."""
    path = root / ".terraform/modules/modules.json"
    records = json.loads(path.read_text())["Modules"] if path.exists() else [{"Key": "", "Dir": "."}]
    folder = f".terraform/modules/{key}"
    record = {"Key": key, "Source": f"registry.terraform.io/{SOURCE}", "Version": "1.4.0", "Dir": folder}
    write(root / folder / "main.tf", text)
    others = [own for own in records if own["Key"] != key]
    return write(path, json.dumps({"Modules": [*others, record | changes]}))


def test_a_remote_module_is_read_once_it_is_installed(tmp_path):
    assert UNREAD in said(read(tmp_path, CLUSTER + calling()))
    install(tmp_path)
    cluster = read(tmp_path, calling())
    assert taints(cluster) == READ
    assert UNREAD not in said(cluster)


@pytest.mark.parametrize(
    ("written", "recorded"),
    [
        (SOURCE, f"registry.opentofu.org/{SOURCE}"),
        (f"app.terraform.io/{SOURCE}", f"app.terraform.io/{SOURCE}"),
        ("github.com/acme/node-pool?ref=v1", "git::https://github.com/acme/node-pool.git?ref=v1"),
        ("github.com/acme/all/node-pool", "git::https://github.com/acme/all.git//node-pool"),
        (
            "git@example.com:acme/node-pool.git?ref=a/b",
            "git::ssh://git@example.com/acme/node-pool.git?ref=a%2Fb",
        ),
    ],
)
def test_a_short_source_matches_the_form_that_is_recorded(tmp_path, written, recorded):
    install(tmp_path, Source=recorded, Version="")
    assert taints(read(tmp_path, calling(source=written, version=""))) == READ


def test_calls_inside_local_and_installed_modules_are_followed(tmp_path):
    wrapper = "acme/wrapper/google"
    install(tmp_path, "own.outer", calling("inner", "./inner", "", ""), Source=wrapper)
    write(tmp_path / ".terraform/modules/own.outer/inner/main.tf", calling())
    install(tmp_path, "own.outer.inner.pool")
    files = {"own/main.tf": calling("outer", wrapper, arguments="")}
    assert taints(read(tmp_path, calling("own", "./own", "", ""), files)) == READ


@pytest.mark.parametrize(
    "changes",
    [
        {"Source": "registry.terraform.io/other/node-pool/google"},
        {"Source": f"app.terraform.io/{SOURCE}"},
        {"Version": "2.0.0"},
        {"Version": ""},
        {"Key": "renamed"},
        {"Dir": ".terraform/modules/gone"},
        {"Dir": ".terraform/modules"},
        {"Dir": ".terraform/modules/../../elsewhere"},
        {"Dir": ".terraform/modules/link"},
        {"Dir": ".terraform/modules/a\0"},
        {"Dir": 3},
        {"text": "this is not Terraform"},
        {"text": calling("out", "../../../elsewhere", "")},
    ],
    ids=str,
)
def test_a_stale_or_broken_entry_is_as_if_nothing_were_installed(tmp_path, changes):
    write(tmp_path / "elsewhere/main.tf", POOL)
    install(tmp_path, **changes)
    (tmp_path / ".terraform/modules/link").symlink_to(tmp_path / "elsewhere")
    cluster = read(tmp_path, CLUSTER + calling())
    assert "batch" not in cluster.pools
    assert UNREAD in said(cluster)


def test_a_module_of_pools_stays_in_doubt_if_its_source_shows_none(tmp_path):
    install(tmp_path, text='resource "hcloud_server" "agent" {}\n')
    assert UNREAD in said(read(tmp_path, CLUSTER + calling()))


def test_another_tag_is_stale(tmp_path):
    source = "git::https://example.com/node-pool.git?ref="
    install(tmp_path, Source=f"{source}v1", Version="")
    assert UNREAD in said(read(tmp_path, CLUSTER + calling(source=f"{source}v2", version="")))


@pytest.mark.parametrize("text", ["", "{", "[]", '{"Modules": null}', '{"Modules": [1]}', "[" * 5000])
def test_a_broken_manifest_is_as_if_nothing_were_installed(tmp_path, text):
    install(tmp_path).write_text(text)
    assert UNREAD in said(read(tmp_path, CLUSTER + calling()))


@pytest.mark.parametrize(
    ("constraint", "allowed", "refused"),
    [
        ("1.2.3", "1.2.3", "1.2.4"),
        ("= 1.2", "1.2.0", "1.2.1"),
        ("~> 1.2", "1.10.0", "2.0.0"),
        ("~> 1.2", "1.2.0", "1.1.9"),
        ("~> 1.2.3", "1.2.9", "1.3.0"),
        (">= 1.0, < 2.0, != 1.5.0", "1.9.0", "1.5.0"),
        (">= 1.0", "3.0.0", "3.0.0-rc1"),
        ("2.0.0-rc1", "2.0.0-rc1", "2.0.0"),
    ],
)
def test_constraints(constraint, allowed, refused):
    assert versions.allows(constraint, allowed)
    assert not versions.allows(constraint, refused)


def test_a_computed_constraint_allows_nothing():
    assert not versions.allows("var.v1", "1.0.0")


def test_a_module_that_is_ignored_stays_left_out(tmp_path):
    install(tmp_path)
    ignore = [{"kind": "module", "name": "pool", "because": "its nodes are described elsewhere"}]
    cluster = read(tmp_path, CLUSTER + calling(), ignore=ignore)
    assert sorted(cluster.pools) == ["base", "cheap"]
    assert "matches nothing" not in said(cluster)


@pytest.mark.parametrize(("kind", "is_read"), [("aws_vpc", False), ("helm_release", True)])
def test_a_large_module_is_parsed_only_if_it_could_matter(tmp_path, kind, is_read):
    install(tmp_path, text=f'resource "{kind}" "this" {{}}\n' + "# filler\n" * 5000)
    write(tmp_path / "main.tf", calling())
    assert ("pool" in modules.load(tmp_path).children) is is_read


@pytest.mark.parametrize(("version", "pools"), [("20.37.2", ["a"]), ("17.24.0", ["batch"])])
def test_the_eks_module_is_read_by_its_arguments_if_its_version_is_known(tmp_path, version, pools):
    source = "terraform-aws-modules/eks/aws"
    install(tmp_path, Source=source, Version=version)
    arguments = 'team = "a"\neks_managed_node_groups = { a = {} }'
    assert list(read(tmp_path, calling(source=source, version="", arguments=arguments)).pools) == pools


def test_the_installed_version_counts_in_place_of_the_newest(tmp_path):
    source = "terraform-google-modules/kubernetes-engine/google"
    text = calling(
        source=source, version=">= 30", arguments='node_pools = [{ name = "a", queued_provisioning = true }]'
    )
    assert taints(read(tmp_path, text)) == {"a": ["cloud.google.com/gke-queued=true:NoSchedule"]}
    install(tmp_path, Source=source, Version="30.3.0")
    assert taints(read(tmp_path, text)) == {"a": []}


@pytest.mark.parametrize("is_on", [True, False])
def test_karpenter_is_noticed_when_a_module_takes_its_chart_from_a_variable(tmp_path, is_on):
    release = 'variable "on" {}\nvariable "chart" {}\n'
    release += 'resource "helm_release" "this" {\n  count = var.on ? 1 : 0\n  chart = var.chart\n}\n'
    install(tmp_path, text=release)
    cluster = read(tmp_path, CLUSTER + calling(arguments=f'on = {str(is_on).lower()}\nchart = "karpenter"'))
    assert ("installs Karpenter" in said(cluster)) is is_on


def app(pool, version="1.4.0"):
    return calling("app", WEB, version=version, arguments=f'pool = "{pool}"')


@pytest.fixture
def root(tmp_path):
    """A root whose cluster and whose one pod both come from installed modules."""
    install(tmp_path, "cluster", CLUSTER, Source="acme/platform/google")
    install(tmp_path, "app", APP, Source=WEB)
    write(tmp_path / "cluster.tf", calling("cluster", "acme/platform/google", arguments=""))
    return write(tmp_path / "app.tf", app("base")).parent


@pytest.mark.parametrize(("pool", "status"), [("base", 0), ("cheap", 1)])
def test_a_policy_judges_what_an_installed_module_deploys(root, pool, status):
    write(root / "app.tf", app(pool))
    write(root / "a.policy.yaml", POLICY)
    result = call("test", cwd=root)
    assert result.returncode == status, result.stdout + result.stderr


def test_discovery_finds_the_cluster_and_the_pod(root):
    assert "Judged 1 pod on 2 pools" in call("audit", ".", cwd=root).stdout


def test_discovery_doubts_a_script_in_an_installed_module(root):
    install(root, "app", APP + 'resource "helmfile_release_set" "more" {}\n', Source=WEB)
    assert "helmfile_release_set.more deploys pods" in call("audit", ".", cwd=root).stdout


def committed(root, gitignore=".terraform/"):
    write(root / ".gitignore", ".terraform/")
    write(root / "a.policy.yaml", POLICY)
    commit(root)
    write(root / ".gitignore", gitignore)


def diff(root):
    report = json.loads(call("diff", "HEAD", "--json", cwd=root).stdout)
    gained = [[move["pool"] for move in change["gained"]] for change in report["pods"]]
    return gained, [event["text"] for event in report["events"]]


@pytest.mark.parametrize("gitignore", [".terraform/", "**/.terraform/*", ""])
def test_diff_shares_what_is_installed_with_the_revision(root, gitignore):
    committed(root, gitignore)
    assert diff(root) == ([], [])
    write(root / "app.tf", app("cheap"))
    assert diff(root) == ([["cheap"]], [])


def test_diff_lists_a_new_version_and_still_compares_the_arguments(root):
    committed(root)
    write(root / "app.tf", app("base", "2.0.0"))
    install(root, "app", APP, Source=WEB, Version="2.0.0")
    gained, [event] = diff(root)
    assert gained == []
    assert f"module.app changes from {WEB} 1.4.0 to {WEB} 2.0.0. Both sides are read" in event
    write(root / "app.tf", app("cheap", "2.0.0"))
    assert diff(root) == ([["cheap"]], [event])


def test_diff_does_not_take_pods_as_gone_when_the_new_version_is_not_installed(root):
    write(
        root / "other.tf",
        APP.replace('"web" }', '"other" }').replace('"pool" {}', '"pool" { default = "base" }'),
    )
    committed(root)
    write(root / "app.tf", app("base", "2.0.0"))
    gained, [event] = diff(root)
    assert gained == []
    assert "What it makes is not compared" in event


def test_one_pool_that_is_read_does_not_explain_an_argument_that_reaches_none(tmp_path):
    groups = 'variable "node_groups" {}\nresource "hcloud_server" "a" { for_each = var.node_groups }\n'
    install(tmp_path, text=dedent(POOL) + groups)
    assert UNREAD in said(read(tmp_path, CLUSTER + calling(arguments="node_groups = { a = {} }")))


def test_tolerations_that_reach_nothing_which_is_read_stay_a_doubt(tmp_path):
    addon = 'variable "settings" {}\nresource "aws_eks_addon" "a" { configuration_values = var.settings }\n'
    install(tmp_path, text=addon)
    write(tmp_path / "main.tf", calling(arguments='settings = { tolerations = [{ operator = "Exists" }] }'))
    with pytest.raises(InputError, match=r"module\.pool deploys pods"):
        render_whole(tmp_path, {"terraform": "."})

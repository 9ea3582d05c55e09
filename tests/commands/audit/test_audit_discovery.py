"""What an audit finds in a repository, what it pairs, and what it says that it left out."""

import json
import os
import shutil

import pytest
import yaml

from placeproof.discovery import terraform
from support import DATA, pod, thing, write
from support.audit import GPU, cluster, controller, node_pool, placed
from support.command import call

WEB = controller("Deployment", "web")


def test_a_base_is_not_judged_beside_its_overlay(audit):
    selector = {"op": "add", "path": "/spec/template/spec/nodeSelector", "value": {"tier": "web"}}
    patch = {"target": {"kind": "Deployment"}, "patch": json.dumps([selector])}
    files = {
        "cluster.yaml": cluster(front={"labels": {"tier": "web"}}),
        "app/base/web.yaml": WEB,
        "app/base/kustomization.yaml": {"resources": ["web.yaml"]},
        "app/base/forgotten.yaml": pod("forgotten"),
        "app/live/kustomization.yaml": {"resources": ["../base"], "patches": [patch]},
    }
    report = audit(files)
    assert [(judged["id"], judged["pools"]) for judged in report["pods"]] == [("live/web", ["front"])]
    assert [record["name"] for record in report["notJudged"]] == ["forgotten"]


def test_flux_roots_go_to_the_clusters_of_their_names(audit):
    def root(path):
        source = {"kind": "GitRepository", "name": "flux-system"}
        spec = {"path": path, "sourceRef": source, "interval": "1m", "prune": True}
        return thing("Kustomization", "apps", "kustomize.toolkit.fluxcd.io/v1", spec=spec)

    files = {
        "infra/tokyo.yaml": cluster(),
        "infra/paris.yaml": cluster(),
        "clusters/tokyo/apps.yaml": root("./apps/a"),
        "clusters/paris/apps.yaml": root("./apps/b"),
        "apps/a/pod.yaml": pod("a"),
        "apps/b/pod.yaml": pod("b"),
    }
    report = audit(files)
    assert placed(report) == {"infra/paris.yaml": ["paris/b"], "infra/tokyo.yaml": ["tokyo/a"]}
    assert report["clusters"][0]["workloads"] == [
        {"file": "clusters/paris", "reason": "both are named 'paris'"}
    ]


STAGES = {
    "infra/production.yaml": cluster(),
    "infra/staging.yaml": cluster(),
    "apps/prod/pod.yaml": pod("a"),
    "apps/stg/pod.yaml": pod("b"),
    "apps/dev/pod.yaml": pod("c"),
    "shared/pod.yaml": pod("d"),
}


def test_stages_are_paired_and_one_with_no_cluster_is_not_judged(audit):
    report = audit(STAGES)
    assert placed(report) == {
        "infra/production.yaml": ["prod/a", "shared/d"],
        "infra/staging.yaml": ["stg/b", "shared/d"],
    }
    [record] = report["notJudged"]
    assert record["file"] == "apps/dev"
    assert "--cluster" in record["step"]


def test_the_flag_overrides_the_pairing(audit):
    everything = audit(STAGES, "--cluster", "infra/staging.yaml")
    assert placed(everything) == {"infra/staging.yaml": ["dev/c", "prod/a", "stg/b", "shared/d"]}
    one_folder = audit({}, "--cluster", "apps/dev=infra/staging.yaml")
    assert placed(one_folder) == {
        "infra/production.yaml": ["prod/a", "shared/d"],
        "infra/staging.yaml": ["dev/c", "stg/b", "shared/d"],
    }


def test_node_pools_with_one_name_are_two_clusters(audit):
    files = {
        "east/pools/default.yaml": node_pool("default", "m6i"),
        "east/web.yaml": pod("a"),
        "west/pools/default.yaml": node_pool("default", "c6i"),
        "west/web.yaml": pod("b"),
    }
    assert sorted(placed(audit(files)).values()) == [["east/a"], ["west/b"]]


def test_a_node_pool_is_judged_as_its_overlay_patches_it(audit):
    taint = {
        "op": "add",
        "path": "/spec/template/spec/taints/-",
        "value": {"key": "gpu", "effect": "NoSchedule"},
    }
    files = {
        "pools/base/all.yaml": (node_pool("cpu", "m6i"), node_pool("gpu", "g5")),
        "pools/base/kustomization.yaml": {"resources": ["all.yaml"]},
        "pools/live/kustomization.yaml": {
            "resources": ["../base"],
            "patches": [{"target": {"name": "gpu"}, "patch": json.dumps([taint])}],
        },
        "k8s/web.yaml": pod("web"),
    }
    assert [judged["pools"] for judged in audit(files)["pods"]] == [["cpu"]]


@pytest.mark.parametrize(("stage", "own"), [("prod", []), ("qa", ["chart/default"])])
def test_a_chart_is_judged_with_each_environment_s_values(audit, stage, own):
    template = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{ .Values.name }}\n"
    template += "spec: {containers: [{name: a, image: a}]}\n"
    files = {
        "cluster.yaml": cluster(),
        "chart/Chart.yaml": {"apiVersion": "v2", "name": "app", "version": "1.0.0"},
        "chart/templates/pod.yaml": template,
        "chart/values.yaml": {"name": "default"},
        f"chart/values-{stage}.yaml": {"name": "live"},
        "chart/values.schema.yaml": {"type": "object"},
    }
    report = audit(files)
    assert placed(report) == {"cluster.yaml": [*own, f"values-{stage}/live"]}
    assert report["notJudged"] == []


def test_a_hub_s_profiles_are_judged(audit):
    profiles = [
        {"display_name": "Big", "slug": "big", "kubespawner_override": {"node_selector": {"size": "big"}}}
    ]
    report = audit({"cluster.yaml": cluster(), "hub/config.yaml": {"singleuser": {"profileList": profiles}}})
    assert ["jupyterhub/big"] in [finding["pods"] for finding in report["findings"]]


def test_what_git_or_the_user_ignores_is_left_out(audit):
    files = {
        "cluster.yaml": cluster(),
        ".gitignore": "out/\n*.local.yaml\n",
        "out/pod.yaml": pod("built"),
        "k8s/.gitignore": "!kept.local.yaml\n",
        "k8s/mine.local.yaml": pod("mine"),
        "k8s/kept.local.yaml": pod("kept"),
        "docs/samples/pod.yaml": pod("sample"),
    }
    report = audit(files, "--ignore", "samples")
    assert placed(report) == {"cluster.yaml": ["k8s/kept"]}
    assert report["ignored"] == ["docs/samples"]


def test_what_cannot_be_read_is_listed_with_its_step_and_stops_nothing(audit, tmp_path):
    source = {"repoURL": "https://charts.example.invalid", "chart": "db", "targetRevision": "1.0.0"}
    files = {
        "cluster.yaml": cluster(gpu=GPU),
        "k8s/web.yaml": pod("web"),
        "k8s/broken.yaml": "apiVersion: v1\nkind: Pod\nmetadata: [\n",
        "k8s/open.yaml": pod("open", nodeSelector={"team": "${TEAM}"}),
        "k8s/queued.yaml": pod("queued", schedulerName="my-scheduler"),
        "argo/db.yaml": thing(
            "Application", "db", "argoproj.io/v1alpha1", spec={"source": source, "destination": {}}
        ),
        "overlay/kustomization.yaml": {"resources": ["absent.yaml"]},
        "notes.yaml": "this: [is not Kubernetes",
    }
    (tmp_path / "binary.yaml").write_bytes(b"\x81\x82\x83\x84")
    os.mkfifo(tmp_path / "pipe.yaml")
    (tmp_path / "loop").symlink_to(tmp_path)
    report = audit(files)
    steps = {record["file"]: record["step"] for record in report["notJudged"]}
    assert placed(report) == {"cluster.yaml": ["k8s/web"]}
    assert set(steps) == {
        "binary.yaml",
        *(name for name in files if name not in ("cluster.yaml", "k8s/web.yaml", "notes.yaml")),
    }
    assert "--var TEAM=" in steps["k8s/open.yaml"]
    assert "--fetch" in steps["argo/db.yaml"]
    assert "--judge-as" in steps["k8s/queued.yaml"]
    again = audit({}, "--var", "TEAM=ml", "--judge-as", "default-scheduler")
    assert placed(again) == {"cluster.yaml": ["k8s/open", "k8s/queued", "k8s/web"]}


def test_a_broken_node_pool_or_class_costs_only_itself(audit):
    files = {
        "pools/good.yaml": node_pool("good", "m6i"),
        "pools/bad.yaml": node_pool("bad", "m6i", taints=[{"key": "a", "effect": "Sometimes"}]),
        "classes/bad.yaml": thing("PriorityClass", "system-mine", "scheduling.k8s.io/v1", value=5),
        "k8s/web.yaml": (pod("web"), pod("urgent", priorityClassName="system-mine")),
    }
    report = audit(files)
    assert [judged["pools"] for judged in report["pods"]] == [["good"], []]
    assert report["findings"] == []
    assert [record["file"] for record in report["notJudged"]] == ["classes/bad.yaml", "pools/bad.yaml"]


@pytest.mark.parametrize("files", [{}, {"cluster.yaml": cluster()}, {"k8s/web.yaml": WEB}], ids=len)
def test_an_audit_that_judged_nothing_exits_2(audit, files):
    report = audit(files)
    assert report["exit"] == 2
    assert "judged no pod" in report["stderr"]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["absent"], "absent is not a folder"),
        (["--cluster", "absent.yaml"], "'absent.yaml' does not exist"),
        (["--var", "NAME"], "Write NAME=VALUE"),
        (["--sarif", "values.yaml"], "would replace values.yaml"),
    ],
)
def test_a_bad_flag_says_what_to_do(tmp_path, arguments, phrase):
    result = call("audit", *arguments, cwd=tmp_path)
    assert result.returncode == 2
    assert phrase in result.stderr


def test_terraform_roots_are_told_from_their_modules(tmp_path):
    texts = {
        "live/main.tf": 'module "eks" {\n  source = "../modules/eks"\n}\n',
        "modules/eks/main.tf": 'resource "aws_eks_cluster" "this" {}\n',
        "pools/main.tf": 'data "aws_eks_cluster" "this" {}\nresource "aws_eks_node_group" "a" {}\n',
        "other/main.tf": 'resource "oci_containerengine_node_pool" "a" {}\n',
        "network/main.tf": '# resource "aws_eks_cluster" "old" {}\nresource "aws_vpc" "this" {}\n',
    }
    paths = [write(tmp_path / name, text) for name, text in texts.items()]
    stacks = terraform.Sources(paths, {}).stacks()
    assert [stack.path.name for stack in stacks if stack.creates_cluster] == ["live"]
    assert [stack.path.name for stack in stacks if stack.adds_pools] == ["pools", "other"]


def test_one_bad_line_on_two_clusters_is_one_finding(audit):
    files = {
        "infra/a.yaml": cluster(),
        "infra/b.yaml": cluster(),
        "k8s/all.yaml": (pod("ok"), pod("huge", cpu="99")),
    }
    report = audit(files)
    [finding] = report["possible"]
    assert report["judged"]["pods"] == 2
    assert finding["alsoOn"] == ["infra/b.yaml"]
    assert "may not run on this cluster" in finding["guesses"][0]


def test_a_flux_root_takes_in_its_subfolders(audit):
    source = {"kind": "GitRepository", "name": "flux-system"}
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]}
    spec = {"path": "./apps", "sourceRef": source, "postBuild": variables}
    files = {
        "cluster.yaml": cluster(),
        "clusters/one/apps.yaml": thing("Kustomization", "apps", "kustomize.toolkit.fluxcd.io/v1", spec=spec),
        "clusters/one/more/settings.yaml": thing("ConfigMap", "settings", data={"NAME": "filled"}),
        "apps/pod.yaml": pod("${NAME}"),
    }
    assert placed(audit(files)) == {"cluster.yaml": ["one/filled"]}


@pytest.mark.parametrize("case", sorted((DATA / "audits").iterdir()), ids=lambda path: path.name)
def test_a_small_repository_gets_the_report_that_is_expected(audit, tmp_path, case):
    """The expectations are model-labelled."""
    expected = yaml.safe_load((case / "expected.yaml").read_text())
    shutil.copytree(case / "repository", tmp_path, dirs_exist_ok=True)
    report = audit({})
    certain = {finding["check"] for finding in report["findings"]}
    assert set(expected.get("findings", ())) <= certain
    assert set(expected.get("reported", ())) <= certain | {finding["check"] for finding in report["possible"]}
    assert certain.isdisjoint(expected.get("noFindings", ()))
    assert len(report["pods"]) >= expected.get("pods", 0)
    assert len(report["notJudged"]) >= expected.get("notJudged", 0)


def test_one_open_pool_of_two_clusters_is_one_finding_whichever_pods_they_have(audit):
    critical = {"priorityClassName": "system-cluster-critical"}
    files = {
        "infra/main.tf": """
            variable "name" {}
            resource "aws_eks_cluster" "a" { name = var.name }
            resource "aws_eks_node_group" "steady" { instance_types = ["m6i.large"] }
            resource "aws_eks_node_group" "cheap" {
              instance_types = ["m6i.large"]
              capacity_type  = "SPOT"
            }
        """,
    }
    for name in ("heron", "otter"):
        files[f"infra/{name}.tfvars"] = f'name = "{name}"'
        files[f"clusters/{name}/db.yaml"] = pod(name, **critical)
    [finding] = audit(files)["findings"]
    assert len(finding["pods"]) == 2
    assert finding["alsoOn"] == ["infra (otter)"]


def test_a_hub_whose_values_may_go_on_top_of_a_charts_is_only_possibly_pending(audit):
    files = {"cluster.yaml": cluster(), "hubs/a.yaml": {"jupyterhub": {"singleuser": {"cpu": {"limit": 99}}}}}
    assert [own["check"] for own in audit(files)["findings"]] == ["pending"]
    files["base/Chart.yaml"] = {"apiVersion": "v2", "name": "base", "version": "1.0.0"}
    files["base/values.yaml"] = {"jupyterhub": {"singleuser": {"cpu": {"guarantee": 0.1}}}}
    report = audit(files)
    assert report["findings"] == []
    assert "pending" in [own["check"] for own in report["possible"]]


def test_an_unknown_field_is_only_possibly_refused_if_helm_installs_it(audit):
    chart = {"apiVersion": "v2", "name": "web", "version": "1.0.0"}
    report = audit({"cluster.yaml": cluster(), "web/Chart.yaml": chart, "web/templates/a.yaml": pod(stray=1)})
    assert report["findings"] == []
    assert "rejected" in [own["check"] for own in report["possible"]]

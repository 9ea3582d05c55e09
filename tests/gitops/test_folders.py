"""Folders with more in them than manifests, placeholders, entry points, and `diff` through the layers."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from placeproof.commands.diff import run as diff
from placeproof.commands.diff.report import as_json
from placeproof.engine.loading import load_policy
from placeproof.errors import InputError
from placeproof.gitops.context import Setting
from placeproof.workloads import render_all
from support import CLUSTER, pod, thing, write
from support.command import call
from support.git import commit, edit
from support.layers import SPOT, deployment, flux, release, tolerate


def test_stray_files_are_counted_and_passed_over(repository):
    strays = {
        "k8s/config.json": '{"kind": "cron"}',
        "k8s/values.yaml": {"tolerations": []},
        "k8s/list.yaml": "[1]",
    }
    repository.add({"k8s/web.yaml": pod("web"), **strays})
    result = repository.render("k8s")
    assert list(result.pods) == ["web"]
    assert [note.code for note in result.notes] == ["stray-file"] * 3


def test_a_named_file_must_hold_objects(repository):
    repository.add({"values.yaml": {"replicas": 1}})
    with pytest.raises(InputError, match="this is not a Kubernetes object"):
        repository.render("values.yaml")


def test_broken_files_are_reported_together_each_with_its_ignore_line(repository):
    headless = {key: value for key, value in deployment().items() if key != "apiVersion"}
    repository.add({"k8s/web.yaml": pod("web"), "k8s/a.yaml": "a: [", "k8s/b.yaml": headless})
    with pytest.raises(InputError) as raised:
        repository.render("k8s")
    assert 'ignore: [{file: "k8s/a.yaml", because: …}]' in str(raised.value.problems[0].fix)
    assert 'ignore: [{file: "k8s/b.yaml", because: …}]' in str(raised.value.problems[1].fix)
    ignore = [{"file": f"k8s/{name}.yaml", "because": "a draft"} for name in "ab"]
    assert list(repository.render("k8s", ignore=ignore).pods) == ["web"]


def test_a_secret_s_syntax_error_does_not_quote_it(repository):
    repository.add({"secret.yaml": "apiVersion: v1\nkind: Secret\nstringData:\n  password: *hunter22\n"})
    with pytest.raises(InputError, match=r"secret.yaml:4: the alias \*… has"):
        repository.render("secret.yaml")


def test_a_chart_in_a_folder_is_unproven_until_something_deploys_it(repository):
    repository.add_chart("charts/web")
    assert "this folder is a Helm chart" in repository.render(".").said("unproven")
    repository.add({"web.yaml": release()})
    assert repository.render(".").said("unproven") == ""


def test_variables_fill_files_before_they_are_parsed(repository):
    repository.add(
        {"web.yaml": json.dumps(pod("web", tolerations="TOLERATIONS")).replace('"TOLERATIONS"', "${spot}")}
    )
    assert repository.render({"manifest": "web.yaml", "variables": {"spot": [SPOT]}}).tolerations == [SPOT]


def test_variables_fill_the_files_of_other_sources(repository):
    repository.add({"values.yaml": "plugins: {k8s: {default-node-selector: {pool: '${pool}'}}}"})
    source = {"flyte": {"version": "1.16.0", "values": "values.yaml"}}
    assert "variables: {pool: …}" in repository.render(source).said("unproven")
    result = repository.render(source | {"variables": {"pool": "cheap"}})
    assert result.pod["spec"]["nodeSelector"] == {"pool": "cheap"}


@pytest.mark.parametrize(
    "item",
    [
        pod(nodeSelector={"${name}": "a"}),
        pod(tolerations=[{"key": "${name}"}]),
        pod(cpu="${name}"),
        pod(namespace="${name}"),
        pod(priorityClassName="${name:=low}"),
        thing("NodePool", version="karpenter.sh/v1", spec={"template": {"spec": {"taints": "${name}"}}}),
    ],
)
def test_a_placeholder_that_bears_on_placement_is_unproven(repository, item):
    assert "variables: {name: …}" in repository.render([item]).said("unproven")


def test_other_placeholders_do_not_matter(findings):
    web = pod(serviceAccountName="${ACCOUNT}", volumes=[{"name": "v", "secret": {"secretName": "${SECRET}"}}])
    web["spec"]["containers"][0] |= {"image": "${IMAGE}", "args": ["echo ${HOME}"]}
    [finding] = findings(pods={"web": web}, rules=[{"never": "spot"}])
    assert finding.status == "passed"


def test_an_entry_point_goes_on_past_what_is_broken_and_says_what_it_included(repository):
    repository.add(
        {
            "prod/all.yaml": (flux("good", "good"), flux("bad", "bad")),
            "prod/broken.yaml": "a: [",
            "good/kustomization.yaml": {"resources": ["../base/web.yaml"]},
            "bad/kustomization.yaml": {"resources": ["gone.yaml"]},
            "base/web.yaml": deployment(),
        }
    )
    [variant] = load_policy(repository.policy("prod")).variants
    [made], _ = render_all([replace(variant, is_discovered=True)], Setting(root=repository.root))
    included = set(map(Path, made.files_read))
    assert [pod.id for pod in made.pods] == ["w/web"]
    assert [gap.code for gap in made.remarks] == ["broken", "broken"]
    assert {repository.root / "base/web.yaml", repository.root / "bad/kustomization.yaml"} <= included


def test_an_overlay_on_the_command_line(repository):
    repository.add(
        {"k8s/base/web.yaml": deployment(), "k8s/base/kustomization.yaml": {"resources": ["web.yaml"]}}
    )
    repository.add({"k8s/prod/kustomization.yaml": {"resources": ["../base"], "patches": [tolerate()]}})
    [shown] = json.loads(call("render", "-f", "k8s", "--json", cwd=repository.root).stdout)["pods"]
    assert shown["pod"]["spec"]["tolerations"] == [SPOT]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("version: 1.0.0", "version: 2.0.0"),
        ("tolerations: []", "tolerations: [{operator: Exists, key: spot}]"),
    ],
)
def test_diff_follows_the_layers_on_both_revisions(engine, repository, server, old, new):
    for version, tolerations in (("1.0.0", []), ("2.0.0", [SPOT])):
        repository.add_chart(f"../{version}/web", version, values={"extra": tolerations})
        edit(
            repository.root.parent / version / "web/templates/pod.yaml",
            "| default list",
            "| default .Values.extra",
        )
        server.publish(repository.root.parent / version / "web")
        repository.render(
            {"helm": {"chart": "web", "version": version, "repository": server.http}}, fetch=True
        )
    source = thing("HelmRepository", "source", "source.toolkit.fluxcd.io/v1", spec={"url": server.http})
    web = release("web", "web", "HelmRepository", "1.0.0", values={"tolerations": []})
    repository.add({"prod/apps.yaml": flux("apps", "./apps"), "apps/web.yaml": web})
    # git does not track this file, so the earlier revision gets a link to it.
    repository.add({"apps/source.yaml": source, ".gitignore": "source.yaml\n"})
    repository.policy("prod")
    commit(repository.root)
    edit(repository.root / "apps/web.yaml", old, new)
    [change] = as_json(diff.run(engine, "HEAD", [repository.root]), {})["pods"]
    assert [move["pool"] for move in change["gained"]] == ["cheap"]


def test_a_setting_that_is_given_twice_takes_the_last_value(repository):
    text = """
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: main, image: web}]
          nodeSelector: {KEY: first, KEY: last}
    """
    repository.add({"web.yaml": text.replace("KEY", "app.node.pool")})
    result = repository.render("web.yaml")
    assert result.pod["spec"]["nodeSelector"] == {"app.node.pool": "last"}
    assert "web.yaml:6: app.node.pool is given two values" in result.said("warning")
    repository.add({"web.yaml": text.replace("KEY", "pool")})
    with pytest.raises(InputError, match="the key 'pool' is already on line 6"):
        repository.render("web.yaml")


def test_an_empty_file_that_an_overlay_lists_is_a_warning(repository):
    repository.add({"k8s/kustomization.yaml": {"resources": ["web.yaml", "export.yaml"]}})
    repository.add({"k8s/web.yaml": pod("web"), "k8s/export.yaml": ""})
    assert "k8s/export.yaml:1: this file is empty" in repository.render("k8s").said("warning")


def test_broken_files_objects_and_overlays_are_reported_in_one_run(repository):
    repository.add({"k8s/a.yaml": "a: [", "k8s/b/kustomization.yaml": {"resources": ["gone.yaml"]}})
    with pytest.raises(InputError, match=r"(?s)a\.yaml.*gone\.yaml"):
        repository.render("k8s")
    repository.add({"k8s/b/gone.yaml": pod(), "k8s/c.yaml": thing("Deployment", "c", "apps/v1")})
    with pytest.raises(InputError, match=r'(?s)a\.yaml.*has no pod template.*file: "k8s/c\.yaml"'):
        repository.render("k8s")


def test_a_cluster_s_kustomization_gives_its_objects(tmp_path, findings):
    write(tmp_path / "platform/low.yaml", thing("PriorityClass", "low", "scheduling.k8s.io/v1", value=1))
    write(tmp_path / "platform/kustomization.yaml", {"resources": ["low.yaml"], "namePrefix": "team-"})
    pods = {"web": pod(priorityClassName="team-low")}
    [finding] = findings(cluster=CLUSTER | {"objects": "platform"}, pods=pods, rules=[{"never": "spot"}])
    assert finding.status == "passed"

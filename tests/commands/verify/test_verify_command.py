"""`verify` as a command: its inputs and its reports, and a cluster that really runs."""

import pytest

from support import ROOT, policy, write
from support.audit import controller
from support.command import call
from support.drift import check_that_each_drift_is_named
from support.running import dumped, listing, node, replica, usual_nodes

EKSCTL = (ROOT / "policies/gate/repository/infra/eksctl.yaml").read_text()


def test_the_example_agrees_with_its_cluster_until_that_drifts(tmp_path):
    check_that_each_drift_is_named(tmp_path, "embedded")


def test_a_snapshot_in_the_repository_does_not_agree_with_itself(tmp_path):
    write(tmp_path / "eksctl.yaml", EKSCTL)
    write(tmp_path / "prod.yaml", listing(node("cheap", spot=True)))
    result = call("verify", "--snapshot", "prod.yaml", cwd=tmp_path)
    assert result.returncode == 1
    assert "eksctl.yaml:10: node-differs" in result.stdout
    assert "the snapshot holds no pod" in result.stdout


def test_a_dump_s_controllers_in_the_repository_give_no_pod(tmp_path):
    write(tmp_path / "dump/nodes.yaml", listing(node("general"), replica("web")))
    write(tmp_path / "dump/apps.yaml", dumped(controller("Deployment", "web")))
    write(tmp_path / "app.yaml", controller("Deployment", "other"))
    assert "unknown-pod" in call("verify", "--snapshot", "dump", cwd=tmp_path).stdout


def test_the_running_workload_that_is_suggested_works_in_a_gate(tmp_path):
    write(tmp_path / "eksctl.yaml", EKSCTL)
    write(tmp_path / "prod.yaml", listing(*usual_nodes(), replica("stray")))
    gate = {"apiVersion": "placeproof/v1", "kind": "Policy", "discover": "."}
    write(tmp_path / "a.policy.yaml", gate | {"workloads": {"running": {"running": "prod.yaml"}}})
    assert call("verify", "--snapshot", "prod.yaml", cwd=tmp_path).returncode == 0


def test_a_snapshot_that_could_not_list_pods_proves_nothing(tmp_path):
    write(tmp_path / "eksctl.yaml", EKSCTL)
    header = {"apiVersion": "placeproof/v1", "kind": "Snapshot", "unreadable": ["pods"]}
    write(tmp_path / "prod.yaml", (header, *usual_nodes()))
    assert call("verify", "--snapshot", "prod.yaml", cwd=tmp_path).returncode == 2


def test_one_of_several_clusters_must_be_picked(verify, tmp_path):
    files = {
        "eu/eksctl.yaml": EKSCTL,
        "us/eksctl.yaml": EKSCTL.replace("research", "us").replace("cheap", "low"),
    }
    assert verify(files, usual_nodes(), "--cluster", "eu/eksctl.yaml")["kinds"] == []
    assert verify(files, usual_nodes(), "--cluster", "us/eksctl.yaml")["kinds"] == ["unknown-node"]
    for flags in ((), ("--cluster", "asia")):
        result = call("verify", "--snapshot", "../prod.yaml", *flags, cwd=tmp_path / "repository")
        assert result.returncode == 2
        assert "eu/eksctl.yaml, us/eksctl.yaml" in result.stderr


def test_the_policies_of_one_cluster_count_together(verify):
    files = {
        "eksctl.yaml": EKSCTL,
        "a.policy.yaml": policy("eksctl.yaml", {"a": controller("Deployment", "a")}),
        "more/b.policy.yaml": policy("../eksctl.yaml", {"b": controller("Deployment", "b")}),
    }
    assert verify(files, [*usual_nodes(), replica("a"), replica("b")])["agree"] == {"nodes": 3, "pods": 2}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "does not exist"),
        ("a: [", "prod.yaml:"),
        (listing(replica("web")), "no node"),
        (EKSCTL, "holds no Node"),
    ],
)
def test_a_bad_snapshot_is_refused(tmp_path, content, words):
    write(tmp_path / "repository/eksctl.yaml", EKSCTL)
    if content:
        write(tmp_path / "prod.yaml", content)
    result = call("verify", "repository", "--snapshot", "prod.yaml", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_the_page_shows_a_name_as_text(tmp_path):
    write(tmp_path / "repository/eksctl.yaml", EKSCTL)
    write(tmp_path / "prod.yaml", listing(*usual_nodes(), replica("<b>web")))
    result = call("verify", "repository", "--snapshot", "prod.yaml", "--html", "a.html", cwd=tmp_path)
    assert result.returncode == 1
    assert "default/&lt;b&gt;web" in (tmp_path / "a.html").read_text()

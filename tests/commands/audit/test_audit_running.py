"""`audit` on a snapshot or a dump."""

import json

import pytest

from support import thing, write
from support.audit import cluster, controller, of_check
from support.command import call
from support.running import (
    ANY_TAINT,
    PROTECTED,
    SPOT,
    daemon,
    dumped,
    listing,
    node,
    owned,
    owner_object,
    replica,
    usual_nodes,
)

OPEN_NODES = [node("general"), node("cheap", spot=True), node("accel", gpus=1)]
DNS = {"namespace": "kube-system", "priorityClassName": "system-cluster-critical", "cpu": "250m"}


def test_a_finding_says_what_runs_there_now(audit):
    pods = [replica("ledger", number, "cheap-1", annotations=PROTECTED) for number in (1, 2, 3)]
    pods += [replica("web", number, "accel-1", cpu="2") for number in (1, 2)]
    pods += [
        replica("coredns", 1, "accel-1", **DNS),
        daemon("logs", "accel-1"),
        replica("big", on=None, cpu="99"),
    ]
    report = audit({"prod.yaml": listing(*OPEN_NODES, *pods)})
    assert {finding["check"]: finding["now"] for finding in report["findings"]} == {
        "critical-on-spot": "3 of these run on spot now, with each replica counted.",
        "cpu-on-accelerator": "3 CPU pods hold 4.25 CPUs on GPU nodes now.",
        "pending": "1 of these is Pending now.",
    }
    assert "running/coredns" in of_check(report, "cpu-on-accelerator")[0]["pods"]


def test_a_guarded_cluster_has_no_finding(audit):
    pods = [daemon("logs", own["metadata"]["name"], tolerations=[ANY_TAINT]) for own in usual_nodes()]
    pods += [replica("coredns", **DNS), owned("Node/accel-1", "kube-proxy-accel-1", "accel-1", **DNS)]
    report = audit({"prod.yaml": listing(*usual_nodes(), *pods)}, "--check")
    assert (report["exit"], report["findings"], len(report["pods"])) == (0, [], 2)


def test_a_file_is_audited_without_its_neighbours(audit):
    files = {
        "prod.yaml": listing(*usual_nodes(), replica("web")),
        "app.yaml": controller("Deployment", "web"),
    }
    assert [own["id"] for own in audit(files, "prod.yaml")["pods"]] == ["running/web"]
    assert [own["id"] for own in audit(files)["pods"]] == ["top/web", "running/web"]
    assert [own["id"] for own in audit(files, "--cluster", "prod.yaml")["pods"]] == ["top/web", "running/web"]


def test_a_dump_in_several_files_is_one(audit):
    pods = [daemon("logs", own["metadata"]["name"], tolerations=[ANY_TAINT]) for own in usual_nodes()]
    files = {
        "nodes.yaml": listing(*usual_nodes()),
        "pods/a.yaml": listing(*pods),
        "pods/b.yaml": replica("web"),
    }
    report = audit(files)
    assert (report["findings"], [own["id"] for own in report["pods"]]) == (
        [],
        ["running/logs", "running/web"],
    )


def test_pods_go_with_the_dump_that_has_their_nodes(audit):
    files = {
        "a/nodes.yaml": listing(node("a")),
        "a/old.yaml": listing(node("b")),
        "ns/pods.yaml": replica("web", on="a-1"),
    }
    assert [(own["cluster"], own["id"]) for own in audit(files)["pods"]] == [("a/nodes.yaml", "running/web")]


def test_a_dump_takes_no_exported_manifest_from_another_cluster(audit):
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    files = {
        "prod/cluster.yaml": cluster(cheap={"spot": True}),
        "prod/web.yaml": controller("Deployment", "web"),
        "prod/budget.yaml": dumped(thing("PodDisruptionBudget", "web", "policy/v1", spec=spec)),
        "nodes.yaml": listing(node("general")),
        "debug/pod.yaml": replica("other"),
    }
    assert [own["cluster"] for own in of_check(audit(files), "critical-on-spot")] == ["prod/cluster.yaml"]


def test_a_task_that_may_be_interruptible_is_only_possibly_critical(audit):
    report = audit({"prod.yaml": listing(*usual_nodes(), owned("TaskAction/a", "a-0", tolerations=[SPOT]))})
    assert (report["findings"], report["possible"][0]["check"]) == ([], "critical-on-spot")


def test_pods_that_wait_for_room_are_counted(audit):
    report = audit({"prod.yaml": listing(node("general"), replica("web", 1, on=None), replica("web", 2))})
    assert report["findings"] == []
    assert "an empty node would take each: 1 pod" in report["notes"][0]


def test_a_dumped_controller_with_no_pod_is_still_judged(audit, tmp_path):
    idle = dumped(controller("Deployment", "idle", tolerations=[SPOT]))
    idle["spec"]["template"]["metadata"]["annotations"] = PROTECTED
    logs = daemon("logs", "accel-1", tolerations=[ANY_TAINT])
    report = audit({"nodes.yaml": listing(*usual_nodes()), "all.yaml": listing(idle, logs)}, "--write", ".")
    assert [own["id"] for own in report["pods"]] == ["top/idle", "running/logs"]
    assert [own["check"] for own in report["findings"]] == ["critical-on-spot"]
    judged = json.loads(call("where", "placement.policy.yaml", "--json", cwd=tmp_path).stdout)["pods"]
    assert sorted(own["id"] for own in judged) == ["running/logs", "top/idle"]
    dumped_alone = audit({"all.yaml": listing(idle, replica("web"))})
    assert "unused-pool" in [own["check"] for own in dumped_alone["possible"]]


def test_a_gap_is_certain_only_with_the_daemon_set_at_hand(audit):
    items = [*usual_nodes(), daemon("logs", "general-1")]
    assert audit({"prod.yaml": listing(*items)})["findings"] == []
    assert of_check(audit({"prod.yaml": listing(*items, owner_object("DaemonSet", "logs"))}), "daemonset-gap")


def test_an_autoscaler_may_have_a_group_that_the_dump_does_not_show(audit):
    report = audit(
        {"prod.yaml": listing(node("general"), replica("cluster-autoscaler"), replica("a", on=None, gpu=1))}
    )
    assert (report["findings"], report["possible"][0]["check"]) == ([], "pending")


def test_a_pod_whose_node_is_gone_is_judged(audit):
    assert len(audit({"prod.yaml": listing(node("general"), replica("web", on="gone"))})["pods"]) == 1


def test_each_dump_has_its_own_pods(audit):
    files = {f"{name}.yaml": listing(*usual_nodes(), replica(name)) for name in ("eu", "us")}
    judged = [(own["cluster"], own["id"].rpartition("/")[2]) for own in audit(files)["pods"]]
    assert judged == [("eu.yaml", "eu"), ("us.yaml", "us")]


@pytest.mark.parametrize("path", [".", "prod.yaml"])
def test_the_written_gate_judges_the_running_pods(tmp_path, path):
    ledger = replica("ledger", tolerations=[SPOT], annotations=PROTECTED)
    write(tmp_path / "prod.yaml", listing(*usual_nodes(), ledger))
    assert call("audit", path, "--write", ".", cwd=tmp_path).returncode == 0
    assert "name: ledger" in (tmp_path / "placement.policy.yaml").read_text()
    assert call("where", "placement.policy.yaml", cwd=tmp_path).stdout.count("running/ledger") == 1


def test_a_file_that_is_no_dump_is_refused(tmp_path):
    write(tmp_path / "app.yaml", controller("Deployment", "web"))
    result = call("audit", "app.yaml", cwd=tmp_path)
    assert result.returncode == 2
    assert "holds no node" in result.stderr

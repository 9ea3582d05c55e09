"""What rules, and the commands around them, make of a range."""

import pytest

from placeproof import InputError, limits
from placeproof.commands.diff import report as diff_report
from placeproof.commands.diff import run as diff
from placeproof.commands.mutate import run as mutate
from placeproof.engine import views, world
from placeproof.report import where as where_report
from placeproof.report.findings import as_text
from support import CLUSTER, pod, policy, texts, write
from support.git import commit
from support.ranges import UNTAINTED, any_pod, any_task, guard, simplest

NEVER_SPOT = [{"never": "spot"}]


def test_a_pass_says_what_was_asked(findings):
    [finding] = findings(workloads=any_pod("nodeSelector", "gpu"), rules=NEVER_SPOT)
    assert finding.status == "passed"
    [note] = (text for text in texts(finding.notes) if text.startswith("asked about"))
    assert note.startswith(f"asked about {len(finding.pods)} distinct pods of app")
    assert "gpu (2 ways)" in note


def test_pods_that_land_nowhere_break_can(findings):
    [finding] = findings(workloads=any_pod("nodeSelector"), rules=[{"never": "spot", "can": "general"}])
    assert finding.status == "failed"


def test_a_range_in_which_no_pod_lands_fails(findings):
    cluster = CLUSTER | {"objects": guard("false")}
    [finding] = findings(cluster=cluster, workloads=any_pod("gpu"), rules=NEVER_SPOT)
    assert "none of the 2 pods in its range can land" in as_text(finding)
    assert finding.status == "failed"


def test_a_gate_is_not_taken_for_a_guard(findings):
    workloads = any_pod("gpu", item=pod(schedulingGates=[{"name": "example.com/wait"}]))
    [finding] = findings(workloads=workloads, rules=NEVER_SPOT)
    assert "scheduling gate" in finding.failures[0].problem


def test_an_xfail_needs_one_pod_that_breaks_the_rule(findings):
    rules = [{"never": "spot", "xfail": "authors can tolerate spot"}]
    [broken] = findings(workloads=any_pod("tolerations"), rules=rules)
    [mended] = findings(workloads=any_pod("gpu"), rules=rules)
    assert broken.status == "xfailed"
    assert mended.status == "failed"


def test_a_range_past_the_limit_is_unproven(findings, monkeypatch):
    monkeypatch.setattr(limits, "COMBINATIONS", 3)
    [finding] = findings(
        workloads=any_task("interruptible", "gpu"), rules=[{"never": "spot", "pods": {"interruptible": True}}]
    )
    assert [note.code for note in finding.unproven] == ["range-too-large"]


def test_a_pool_with_many_taints_is_refused_before_it_is_listed(findings):
    taints = [f"key{number}=x:NoSchedule" for number in range(20)]
    cluster = {"pools": {"general": {}, "fort": {"taints": taints}}}
    [finding] = findings(cluster=cluster, workloads=any_pod("tolerations"), rules=[{"never": "fort"}])
    assert [note.code for note in finding.unproven] == ["range-too-large"]


def test_a_combination_that_cannot_be_rendered_is_unproven(findings):
    templates = [{"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "empty"}}]
    [finding] = findings(workloads=any_task("podTemplateName", podTemplates=templates), rules=NEVER_SPOT)
    assert [note.code for note in finding.unproven] == ["unrendered-choice"]


def test_a_choice_that_the_source_lacks_is_an_error(findings):
    with pytest.raises(
        InputError, match=r"a manifest workload has no choice 'plugin'\n.*tolerations, nodeSelector"
    ):
        findings(workloads=any_pod("plugin"), rules=NEVER_SPOT)


def test_equal_pods_are_asked_about_once(findings):
    rules = [{"never": "spot", "pods": {"role": "submitter"}}]
    [finding] = findings(workloads=any_task("gpu", "affinity", task={"ray": {}}), rules=rules)
    assert finding.pods == ["task/submitter"]


def test_failures_are_grouped_by_cause(findings):
    [finding] = findings(workloads=any_pod("tolerations", "nodeName", "priorityClassName"), rules=NEVER_SPOT)
    choices = [failure.pods[0].partition("(")[2].partition(":")[0] for failure in finding.failures]
    assert choices == ["tolerations", "nodeName"]
    assert f"The same cause accounts for {finding.failures[0].others} more pods" in as_text(finding)
    assert "app-regression:" in as_text(finding)


def test_the_pasted_workload_leaves_the_defaults_out(findings):
    [task] = any_task("plugin").values()
    workloads = {"task": {"flyte": {}, "authorsMaySet": ["plugin"]}}
    keys = {"cluster": UNTAINTED, "defaults": {"flyte": task["flyte"]}, "rules": NEVER_SPOT}
    [finding] = findings(workloads=workloads, **keys)
    assert "ray" in finding.failures[0].workload
    assert "values" not in finding.failures[0].workload


def test_a_scenario_runs_the_workload_as_it_is_written(findings):
    steps = [{"run": "app"}, {"expect": {"pods": {"workload": "app"}, "placedOn": "general", "count": 1}}]
    [finding] = findings(workloads=any_pod("tolerations"), scenarios=[{"name": "once", "steps": steps}])
    assert finding.status == "passed"


def test_a_node_pool_starts_nodes_for_the_pods_of_a_range(findings):
    requirements = [{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot", "on-demand"]}]
    node_pool = {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "default"},
        "spec": {"template": {"spec": {"requirements": requirements}}},
    }
    cluster = {"provider": "eks", "nodes": [node_pool], "pools": {"default": {"cpu": 8, "memory": "32Gi"}}}
    item = pod(nodeSelector={"karpenter.sh/capacity-type": "on-demand"})
    [finding] = findings(cluster=cluster, workloads=any_pod("nodeSelector", item=item), rules=NEVER_SPOT)
    assert simplest(finding) == "app/p (no nodeSelector)"


def test_where_shows_the_simplest_pod_for_each_pool(engine, tmp_path):
    path = write(
        tmp_path / "a.policy.yaml", policy(workloads=any_pod("tolerations", "nodeSelector"), rules=NEVER_SPOT)
    )
    [loaded] = world.from_policy(path)
    view = views.of_world(engine, loaded, "a")
    view = views.summarised(engine, view)
    view.ask(engine, list(view.by_id))
    assert sorted(verdict.likely_pools for verdict in view.reaches.values()) == [
        [],
        ["accel", "general"],
        ["cheap", "general"],
        ["general"],
    ]
    assert "distinct pods, these can land" in where_report.as_text([view], {"kubernetes": "", "backend": ""})


def test_diff_reports_what_a_change_opens_to_any_author(engine, tmp_path):
    def with_spot_gpus(*taints):
        labels = {"k8s.amazonaws.com/accelerator": "nvidia-tesla-t4"}
        spot = {"spot": True, "resources": {"nvidia.com/gpu": 1}, "labels": labels, "taints": list(taints)}
        cluster = {"provider": "eks", "pools": {"general": {}, "cheap": spot}}
        workloads = any_task("accelerator", "priorityClassName", settings={})
        return write(tmp_path / "a.policy.yaml", policy(cluster, workloads=workloads, rules=NEVER_SPOT))

    commit(with_spot_gpus("spot=true:NoSchedule").parent)
    assert not diff.run(engine, "HEAD", [tmp_path])
    with_spot_gpus("k8s.amazonaws.com/accelerator=nvidia-tesla-t4:NoSchedule")
    changed = diff.run(engine, "HEAD", [tmp_path])
    assert [change.pod.id for change in changed.changes if change.opens] == ["task (accelerator: T4)"]
    assert "passed, and now fails" in diff_report.as_text(changed)


def test_mutate_counts_a_rule_that_only_a_range_can_fail(engine, tmp_path):
    def survivors(*choices):
        pools = {"general": {}, "cheap": {"spot": True, "taints": ["spot=true:NoSchedule"]}}
        workloads = any_task(*choices)
        rules = [{"never": "spot", "pods": {"interruptible": False}}]
        path = write(
            tmp_path / "a.policy.yaml", policy(CLUSTER | {"pools": pools}, workloads=workloads, rules=rules)
        )
        score = mutate.run(engine, mutate.load([path], engine.options))
        return score.caught, [survivor.mutation.kind for survivor in score.survivors]

    caught_alone, _ = survivors("gpu")
    caught_with_ray, left = survivors("plugin")
    assert caught_with_ray == caught_alone + 2  # the taint removed, and the taint softened
    assert left == []

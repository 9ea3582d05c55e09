"""Flyte's Spark, Dask and PyTorch plugins."""

import pytest

from support import render_workload
from support.flyte import (
    CAPACITY,
    affinity,
    error,
    nest,
    noted,
    pods,
    severities,
    sizes,
    spec,
    terms,
    tolerated,
    toleration,
)
from support.kinds import replicas

SPOT = ["capacity=spot"]
ON_DEMAND = ["capacity=on-demand"]
GPU_TOLERATIONS = {"resource-tolerations": [{"nvidia.com/gpu": [toleration("gpu")]}]}


@pytest.mark.parametrize("version", ["1.16.8", "2.0.43"])
@pytest.mark.parametrize(
    ("plugin", "expected"),
    [
        ("spark", {"driver": ON_DEMAND, "executor": SPOT}),
        ("dask", {"scheduler": ON_DEMAND, "runner": ON_DEMAND, "worker": SPOT}),
        ("pytorch", {"master": SPOT, "worker": SPOT}),
    ],
)
def test_which_roles_of_an_interruptible_task_go_to_spot(tmp_path, version, plugin, expected):
    by_role = pods(tmp_path, CAPACITY, {plugin: None}, version=version, interruptible=True)
    assert {role: terms(pod) for role, pod in by_role.items()} == expected
    for role, pod in by_role.items():
        assert ("spot" in tolerated(pod)) == (expected[role] == SPOT)


def test_the_scheduler_keeps_only_the_steady_roles_off_spot(findings):
    k8s = {"interruptible-tolerations": [toleration("spot")]}
    workloads = {
        plugin: {
            "interruptible": True,
            "flyte": {"version": "1.16.8", "values": nest("plugins.k8s", k8s), "task": {plugin: {}}},
        }
        for plugin in ("spark", "dask", "pytorch")
    }
    roles = ("driver", "scheduler", "runner", "executor", "worker", "master")
    results = findings(
        workloads=workloads, rules=[{"name": role, "pods": {"role": role}, "never": "spot"} for role in roles]
    )
    assert [finding.status for finding in results] == ["passed"] * 3 + ["failed"] * 3


def test_sparks_sizes_come_from_its_settings_and_not_from_the_task(tmp_path):
    defaults = [{"spark.driver.cores": "2"}, {"spark.driver.memory": "2g"}, {"spark.executor.cores": "2"}]
    values = nest("plugins.spark.spark-config-default", defaults)
    own = {"spark.executor.cores": 4, "spark.executor.instances": "3"}
    by_role = pods(tmp_path, task={"cpu": 9, "spark": {"sparkConf": own}}, values=values)
    assert sizes(by_role["driver"]) == {"cpu": "2", "memory": "2867Mi"}
    assert sizes(by_role["executor"], "limits") == {"cpu": "4", "memory": "1433Mi"}
    assert replicas(by_role) == {"driver": 1, "executor": 3}


def test_a_spark_feature_brings_its_settings(tmp_path):
    feature = {"name": "big", "spark-config": {"spark.kubernetes.node.selector.size": "big"}}
    task = {"spark": {"sparkConf": {"spark.flyte.big.enabled": "true"}}}
    by_role = pods(tmp_path, task=task, values=nest("plugins.spark.features", [feature]))
    assert spec(by_role["driver"])["nodeSelector"] == {"size": "big"}


@pytest.mark.parametrize(
    ("version", "expected", "is_tolerated"),
    [
        ("1.14.1", ON_DEMAND, False),
        ("1.16.8", ["capacity=on-demand", "zone=a"], True),
        ("2.0.24", ["capacity=on-demand", "zone=a,capacity=on-demand"], True),
        ("2.0.43", ON_DEMAND, True),
    ],
)
def test_a_spark_roles_own_pod_spec(tmp_path, version, expected, is_tolerated):
    own = {"podSpec": {"affinity": affinity("zone=a"), "tolerations": [toleration("own")]}}
    by_role = pods(tmp_path, CAPACITY, {"spark": {"driver": own}}, version=version)
    assert terms(by_role["driver"]) == expected
    assert ("own" in tolerated(by_role["driver"])) == is_tolerated
    assert terms(by_role["executor"]) == ON_DEMAND


def test_the_webhook_replaces_a_templates_affinity_even_with_an_empty_one(tmp_path):
    own = {"podSpec": {"affinity": affinity("zone=a")}}
    driver = pods(tmp_path, task={"spark": {"driver": own}})["driver"]
    assert terms(driver) == []
    assert severities(driver)["usual-version"] == "note"


@pytest.mark.parametrize(
    ("version", "kept"), [("1.16.7", None), ("1.16.8", "p"), ("2.0.38", None), ("2.0.39", "p")]
)
def test_which_releases_pass_a_priority_class_to_spark(tmp_path, version, kept):
    driver = pods(tmp_path, task={"spark": {}, "podSpec": {"priorityClassName": "p"}}, version=version)[
        "driver"
    ]
    assert spec(driver).get("priorityClassName") == kept
    assert noted(driver, "does not pass priorityClassName") == (kept is None)


def test_a_dask_roles_sizes_replace_the_tasks_and_earn_no_toleration(tmp_path):
    task = {"cpu": 3, "dask": {"workers": {"replicas": 4, "gpu": 1}}}
    by_role = pods(tmp_path, GPU_TOLERATIONS, task, version="1.16.8")
    assert sizes(by_role["worker"]) == {"cpu": "1000m", "memory": "1024Mi", "nvidia.com/gpu": "1"}
    assert tolerated(by_role["worker"]) == []
    assert sizes(by_role["runner"])["cpu"] == "3"
    assert replicas(by_role) == {"scheduler": 1, "worker": 4, "runner": 1}


def test_the_dask_runner_keeps_the_tasks_gpus(tmp_path):
    by_role = pods(tmp_path, GPU_TOLERATIONS, {"gpu": 2, "dask": {"scheduler": {"cpu": 1}}})
    assert sizes(by_role["runner"])["nvidia.com/gpu"] == "2"
    assert "nvidia.com/gpu" not in sizes(by_role["scheduler"])
    assert tolerated(by_role["scheduler"]) == ["gpu"]


@pytest.mark.parametrize("version", ["1.16.8", "2.0.43"])
def test_a_pytorch_roles_gpu_earns_its_toleration(tmp_path, version):
    task = {"cpu": 3, "ephemeralStorage": "5Gi", "pytorch": {"workers": {"replicas": 2, "gpu": 1}}}
    by_role = pods(tmp_path, GPU_TOLERATIONS, task, version=version)
    expected = {"cpu": "1000m", "memory": "1024Mi", "ephemeral-storage": "5Gi", "nvidia.com/gpu": "1"}
    assert sizes(by_role["worker"]) == expected
    assert tolerated(by_role["worker"]) == ["gpu"]
    assert tolerated(by_role["master"]) == []


def test_an_elastic_job_has_no_master_to_wait_for(tmp_path):
    by_role = pods(tmp_path, task={"pytorch": {"elastic": True}})
    assert list(by_role) == ["worker"]
    assert "initContainers" not in spec(by_role["worker"])


@pytest.mark.parametrize(
    ("task", "said"),
    [
        ({"spark": {}, "ray": {}}, "a task has one plugin"),
        ({"pytorch": {"workers": {"replicas": 0}}}, "with no workers"),
        ({"pytorch": {"elastic": True, "master": {}}}, "has no master"),
        ({"spark": {"sparkConf": {"spark.kubernetes.node.selector.a": "{{ x }}"}}}, "unrendered template"),
    ],
)
def test_what_flyte_cannot_run_is_refused(tmp_path, task, said):
    assert said in error(tmp_path, task=task)


def test_variants_that_share_values_keep_their_own_notes_and_settings(tmp_path):
    options = {
        "noted": {"flyte": {"task": {"accelerator": "T4"}}},
        "plain": {},
        "other": {"flyte": {"values": [nest("plugins.k8s.default-tolerations", [toleration("other")])]}},
    }
    source = {"version": "2.0.43", "values": [nest("plugins.k8s.misspelt", "x")]}
    variants = render_workload(tmp_path, {"flyte": source, "matrix": {"case": options}}).values()
    assert [noted(pod, "ignores the accelerator") for pod in variants] == [True, False, False]
    assert [noted(pod, "misspelt") for pod in variants] == [True, True, True]
    assert [tolerated(pod) for pod in variants] == [[], [], ["other"]]

"""SparkApplications: what the operator submits, what Spark builds, and what the webhook adds."""

import pytest

from placeproof.data import place
from support import SPOT_TAINT, thing
from support.kinds import (
    affinity,
    field,
    labels,
    names,
    pod_spec,
    pods_of,
    refusal,
    replicas,
    resources,
    running,
    terms,
    tolerated,
    toleration,
    unproven,
    warnings,
)

VERSION = "sparkoperator.k8s.io/v1beta2"
PYTHON = {"mainApplicationFile": "local:///job.py"}


def application(**spec):
    defaults = {"type": "Scala", "image": "spark", "mainApplicationFile": "local:///job.jar"}
    return thing("SparkApplication", "job", VERSION, spec=defaults | spec)


EXTRAS = {
    "spark.executor.pyspark.memory": "1g",
    "spark.memory.offHeap.enabled": "true",
    "spark.memory.offHeap.size": "2g",
}


# The first six rows are what Spark's own pod builders give.
@pytest.mark.parametrize(
    ("spec", "own", "driver", "executor"),
    [
        ({}, {}, "1408Mi", "1408Mi"),
        (PYTHON, {}, "1433Mi", "1433Mi"),
        ({}, {"memory": "8g"}, "9011Mi", "9011Mi"),
        (PYTHON, {"memory": "8g"}, "11468Mi", "11468Mi"),
        (PYTHON | {"sparkConf": EXTRAS}, {"memory": "8g"}, "11468Mi", "14540Mi"),
        (PYTHON | {"memoryOverheadFactor": "0.2"}, {"memory": "8g"}, "9830Mi", "9830Mi"),
        ({}, {"memory": "512m", "memoryOverhead": "100"}, "612Mi", "612Mi"),
        ({"sparkConf": {"spark.driver.memory": "2G"}}, {}, "2432Mi", "1408Mi"),
        ({"sparkConf": {"spark.driver.memory": "2g"}}, {"memory": "1g"}, "1408Mi", "1408Mi"),
        ({"type": "Python"}, {}, "1408Mi", "1408Mi"),
    ],
)
def test_memory_is_the_heap_and_what_spark_adds(tmp_path, spec, own, driver, executor):
    pods = pods_of(tmp_path, application(driver=own, executor=own, **spec))
    assert resources(pods["driver"])["requests"]["memory"] == driver
    assert resources(pods["executor"])["requests"]["memory"] == executor
    assert resources(pods["executor"])["limits"]["memory"] == executor


def test_spark_overwrites_a_templates_sizes_and_keeps_the_rest(tmp_path):
    own_sizes = {"requests": {"cpu": "9", "memory": "9Gi"}, "limits": {"cpu": "9", "example.com/fpga": 1}}
    template = {"spec": {"containers": [{"name": "any", "resources": own_sizes}]}}
    driver = {"template": template, "cores": 4, "coreRequest": "500m", "memoryLimit": "3g"}
    assert resources(pods_of(tmp_path, application(driver=driver))["driver"]) == {
        "requests": {"cpu": "500m", "memory": "1408Mi"},
        "limits": {"cpu": "9", "example.com/fpga": 1, "memory": "3Gi"},
    }


def test_gpus_come_from_the_webhook_or_from_sparks_settings(tmp_path):
    conf = {"spark.executor.resource.gpu.amount": "2", "spark.executor.resource.gpu.vendor": "amd.com"}
    pods = pods_of(
        tmp_path, application(sparkConf=conf, driver={"gpu": {"name": "nvidia.com/gpu", "quantity": 1}})
    )
    assert resources(pods["driver"])["limits"]["nvidia.com/gpu"] == 1
    assert resources(pods["executor"])["limits"]["amd.com/gpu"] == "2"


def layered(**keys):
    """An application whose driver has placement in its template, its settings and its own fields."""
    in_template = pod_spec(
        nodeSelector=dict.fromkeys("abcd", "template"),
        tolerations=[toleration("template")],
        affinity=affinity("from=template"),
    )
    conf = {f"spark.kubernetes.node.selector.{key}": "both" for key in "bcd"}
    conf |= {f"spark.kubernetes.driver.node.selector.{key}": "driver" for key in "cd"}
    driver = {
        "template": {"spec": in_template},
        "nodeSelector": {"d": "field"},
        "tolerations": [toleration("field")],
        "affinity": affinity("from=field"),
    }
    return application(sparkConf=conf, driver=driver, **keys)


def test_the_webhook_merges_selectors_appends_tolerations_and_replaces_affinity(tmp_path):
    pods = pods_of(tmp_path, layered())
    assert field(pods["driver"], "nodeSelector") == {
        "a": "template",
        "b": "both",
        "c": "driver",
        "d": "field",
    }
    assert tolerated(pods["driver"]) == ["template", "field"]
    assert terms(pods["driver"]) == ["from=field"]
    assert field(pods["executor"], "nodeSelector") == dict.fromkeys("bcd", "both")


def test_a_selector_from_a_setting_keeps_its_line(tmp_path):
    driver = pods_of(tmp_path, layered())["driver"]
    at = place(driver.manifest["spec"]["nodeSelector"], "c")
    line = (tmp_path / "workload.yaml").read_text().splitlines()[at.line - 1]
    assert "spark.kubernetes.driver.node.selector.c" in line


@pytest.mark.parametrize(
    ("operator", "expected", "warned"),
    [
        ({}, ["template", "field"], []),
        ({"webhook": True}, ["template", "field"], []),
        ({"webhook": True, "jobNamespaces": [""]}, ["template", "field"], []),
        ({"webhook": False}, ["template"], []),
        ({"webhook": True, "jobNamespaces": ["spark"]}, ["template"], ["no-webhook"]),
    ],
)
def test_a_roles_own_fields_need_the_webhook(tmp_path, operator, expected, warned):
    driver = pods_of(tmp_path, layered(), sparkOperator=operator)["driver"]
    assert tolerated(driver) == expected
    assert warnings(driver) == warned


@pytest.mark.parametrize(("webhook", "status"), [(True, "passed"), (False, "failed")])
def test_executors_reach_spot_only_through_the_webhook(findings, webhook, status):
    workload = {
        "manifest": application(executor={"tolerations": [SPOT_TAINT]}),
        "sparkOperator": {"webhook": webhook},
    }
    [finding] = findings(workloads={"w": workload}, rules=[{"pods": {"role": "executor"}, "can": "spot"}])
    assert finding.status == status


def test_the_batch_scheduler_beats_a_roles_own(tmp_path):
    driver = {"schedulerName": "own", "priorityClassName": "high"}
    pods = pods_of(tmp_path, application(batchScheduler="volcano", driver=driver))
    assert field(pods["driver"], "schedulerName") == "volcano"
    assert field(pods["driver"], "priorityClassName") == "high"
    assert field(pods["executor"], "priorityClassName") is None


def test_sidecars_and_the_volumes_that_a_role_mounts(tmp_path):
    volumes = [{"name": name, "hostPath": {"path": "/"}} for name in ("data", "unused")]
    prefix = "spark.kubernetes.executor.volumes.persistentVolumeClaim.scratch.options"
    conf = {f"{prefix}.claimName": "OnDemand", f"{prefix}.storageClass": "gp3", f"{prefix}.sizeLimit": "1Gi"}
    driver = {
        "sidecars": [{"name": "side", "image": "x"}],
        "volumeMounts": [{"name": "data", "mountPath": "/d"}],
    }
    pods = pods_of(tmp_path, application(volumes=volumes, sparkConf=conf, driver=driver))
    assert names(pods["driver"]) == ["spark-kubernetes-driver", "side"]
    assert names(pods["driver"], "volumes") == ["spark-local-dir-1", "data"]
    claim = field(pods["executor"], "volumes")[0]["ephemeral"]["volumeClaimTemplate"]["spec"]
    assert claim["storageClassName"] == "gp3"


@pytest.mark.parametrize(
    ("spec", "executors"),
    [
        ({}, 1),
        ({"executor": {"instances": 5}}, 5),
        ({"dynamicAllocation": {"enabled": True}}, 0),
        ({"dynamicAllocation": {"enabled": True, "minExecutors": 2, "initialExecutors": 3}}, 3),
    ],
)
def test_executors_are_judged_however_few_there_are(tmp_path, spec, executors):
    assert replicas(pods_of(tmp_path, application(**spec))) == {"driver": 1, "executor": executors}


def test_a_schedule_hands_on_its_labels_but_for_kueues(tmp_path):
    schedule = thing("ScheduledSparkApplication", "job", VERSION, spec={"template": application()["spec"]})
    schedule["metadata"]["labels"] = {"team": "a", "kueue.x-k8s.io/queue-name": "q"}
    driver = pods_of(tmp_path, schedule)["driver"]
    assert labels(driver)["team"] == "a"
    assert labels(driver)["spark-role"] == "driver"
    assert "kueue.x-k8s.io/queue-name" not in labels(driver)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"tolerations": [SPOT_TAINT]}, "Move it to driver.tolerations and executor.tolerations."),
        ({"driver": {"runtimeClassName": "x"}}, "Move it to driver.template.spec.runtimeClassName."),
        ({"driver": {"toleration": [SPOT_TAINT]}}, "Did you mean 'tolerations'?"),
        ({"driver": {"nodeAffinity": {}}}, "Move it under affinity."),
        ({"executors": {}}, "Did you mean 'executor'?"),
        ({"nodeSelector": {"a": "b"}, "executor": {"nodeSelector": {}}}, "refuses a nodeSelector on both"),
        ({"driver": {"memory": "1.5g"}}, "Spark cannot read the size '1.5g'"),
        ({"driver": {"tolerations": SPOT_TAINT}}, "expected a list of maps"),
        ({"sparkConf": {"spark.executor.resource.gpu.amount": "1"}}, "without a vendor"),
    ],
)
def test_a_slip_is_refused_with_its_remedy(tmp_path, spec, said):
    assert said in refusal(tmp_path, application(**spec))


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"sparkConf": {"spark.kubernetes.driver.podTemplateFile": "/t.yaml"}}, "to driver.template"),
        ({"sparkConf": {"spark.kubernetes.executor.pod.featureSteps": "a.B"}}, "featureSteps"),
        ({"mode": "client"}, "no pod of its own"),
        ({"driver": {"newField": {"tolerations": [SPOT_TAINT]}}}, "tolerations is set here"),
    ],
)
def test_what_cannot_be_seen_is_unproven(tmp_path, spec, said):
    assert said in unproven(tmp_path, application(**spec))


def test_what_is_unproven_in_an_application_leaves_other_objects_alone(tmp_path):
    pods = pods_of(tmp_path, application(mode="client"), thing("Pod", spec=pod_spec()))
    assert [note.lead for note in pods["driver"].notes] == ["unproven"]
    assert pods["main"].notes == ()


@pytest.mark.parametrize(("version", "selector"), [("3.1.1", None), ("3.5.0", {"pool": "a"})])
def test_an_older_spark_gives_executors_no_selector_of_their_own(tmp_path, version, selector):
    conf = {"spark.kubernetes.executor.node.selector.pool": "a"}
    pod = pods_of(tmp_path, application(sparkVersion=version, sparkConf=conf))["executor"]
    assert field(pod, "nodeSelector") == selector


@pytest.mark.parametrize(
    ("lines", "stated", "is_placed"),
    [
        (["controller start"], {}, False),
        (["controller start"], {"sparkOperator": {"webhook": True}}, True),
        (["controller start", "webhook start --namespaces=default,ml"], {}, True),
        (["controller start", "webhook start --namespaces=ml"], {}, False),
        (["-enable-webhook=false"], {}, False),
    ],
)
def test_the_operators_deployments_say_whether_its_webhook_acts(tmp_path, lines, stated, is_placed):
    operator = [running(f"o{n}", "kubeflow/spark-operator/controller", line) for n, line in enumerate(lines)]
    pods = pods_of(tmp_path, application(driver={"nodeSelector": {"pool": "a"}}), *operator, **stated)
    assert bool(field(pods["driver"], "nodeSelector")) == is_placed


@pytest.mark.parametrize(("master", "is_doubted"), [("k8s://https://kubernetes", True), ("local", False)])
def test_spark_submit_starts_pods_that_are_not_judged(tmp_path, master, is_doubted):
    item = running("submit", "spark", f"/opt/spark/bin/spark-submit --master {master} job.py")
    assert ("has Spark start pods" in unproven(tmp_path, item)) == is_doubted

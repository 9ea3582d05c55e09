"""Custom resources that are read by the paths of their placement fields."""

import pytest

from support import SPOT_TAINT, thing
from support.kinds import (
    affinity,
    assumptions,
    field,
    pod_spec,
    pods_of,
    refusal,
    rendered,
    replicas,
    resources,
    terms,
    tolerated,
    toleration,
    unproven,
)

SPOT = {"tolerations": [SPOT_TAINT]}
STRIMZI = "kafka.strimzi.io/v1beta2"


def prometheus(**spec):
    return thing("Prometheus", "main", "monitoring.coreos.com/v1", spec=spec)


def postgres(**spec):
    return thing("Cluster", "db", "postgresql.cnpg.io/v1", spec=spec)


def kafka(**spec):
    return thing("Kafka", "events", STRIMZI, spec=spec)


def kafka_pool(name, **spec):
    item = thing("KafkaNodePool", name, STRIMZI, spec={"roles": ["broker"], **spec})
    item["metadata"]["labels"] = {"strimzi.io/cluster": "events"}
    return item


def elasticsearch(*node_sets):
    return thing(
        "Elasticsearch", "logs", "elasticsearch.k8s.elastic.co/v1", spec={"nodeSets": list(node_sets)}
    )


def flink(**spec):
    return thing("FlinkDeployment", "stream", "flink.apache.org/v1beta1", spec=spec)


def nim(kind="NIMService", **spec):
    return thing(kind, "llm", "apps.nvidia.com/v1alpha1", spec=spec)


def widget(**spec):
    return thing("Widget", "w", "example.com/v1", spec=spec)


@pytest.mark.parametrize(
    ("item", "on_spot"),
    [
        (prometheus(**SPOT), [True]),
        (thing("Alertmanager", "main", "monitoring.coreos.com/v1", spec={}), [False]),
        (postgres(affinity=SPOT), [True]),
        (kafka(kafka={"replicas": 3, "template": {"pod": SPOT}}, entityOperator={}), [True, False]),
        (elasticsearch({"name": "hot"}, {"name": "cold", "podTemplate": {"spec": SPOT}}), [False, True]),
        (flink(taskManager={"podTemplate": {"spec": SPOT}}), [False, True]),
        (nim("NIMCache", nodeSelector={}, **SPOT), [True]),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_each_role_of_a_shipped_operator_lands_by_its_own_fields(where, item, on_spot):
    verdicts = where(item)
    assert ["cheap" in verdict.likely_pools for verdict in verdicts] == on_spot
    assert all("general" in verdict.likely_pools for verdict in verdicts)


def test_a_rule_that_rests_on_an_operators_size_is_unproven(findings):
    cluster = {"pools": {"small": {"resources": {"cpu": 2}}, "large": {"resources": {"cpu": 64}}}}
    item = prometheus(resources={"requests": {"cpu": 4}})
    rules = [{"never": "small"}, {"can": "large"}]
    by_size, with_room = findings(cluster=cluster, pods={"w": item}, rules=rules)
    assert by_size.status == "unproven"
    assert with_room.status == "passed"


def test_postgres_keeps_placement_in_a_shape_of_its_own(tmp_path):
    own = affinity("zone=a") | {"nodeSelector": {"a": "b"}, "podAntiAffinityType": "required"}
    pods = pods_of(tmp_path, postgres(instances=3, affinity=own))
    assert terms(pods["main"]) == ["zone=a"]
    assert field(pods["main"], "nodeSelector") == {"a": "b"}
    assert "podAntiAffinity" in field(pods["main"], "affinity")
    assert replicas(pods) == {"main": 3}


def test_a_kafka_pool_takes_the_kafkas_template_unless_it_has_one(tmp_path):
    cluster = kafka(kafka={"template": {"pod": SPOT}, "rack": {"topologyKey": "zone"}})
    own = kafka_pool("own", template={"pod": {"priorityClassName": "high"}})
    workloads = rendered(tmp_path, cluster, kafka_pool("plain"), own)
    assert {pod.id: tolerated(pod) for pod in workloads.pods} == {"w/plain": ["spot"], "w/own": []}
    assert terms(workloads.pods[1]) == ["zone=Exists"]
    assert workloads.remarks == []


def test_flink_merges_templates_by_position_and_then_adds_its_settings(tmp_path):
    common = {"spec": {"tolerations": [toleration("a"), toleration("b")]}}
    own = {
        "podTemplate": {"spec": {"tolerations": [toleration("c")]}},
        "resource": {"cpu": 2, "memory": "2048m"},
    }
    settings = {
        "kubernetes.taskmanager.node-selector": "pool:flink,zone:a",
        "kubernetes.taskmanager.tolerations": "key:d,operator:Exists;key:e,operator:Exists",
    }
    pods = pods_of(tmp_path, flink(podTemplate=common, taskManager=own, flinkConfiguration=settings))
    assert tolerated(pods["jobmanager"]) == ["a", "b"]
    assert tolerated(pods["taskmanager"]) == ["c", "b", "d", "e"]
    assert field(pods["taskmanager"], "nodeSelector") == {"pool": "flink", "zone": "a"}
    assert resources(pods["taskmanager"]) == {"requests": {"cpu": "2", "memory": "2048Mi"}}


def test_a_nim_service_takes_a_gpu_unless_it_says_how_many(tmp_path):
    pod = pods_of(tmp_path, nim())["main"]
    assert resources(pod) == {"limits": {"nvidia.com/gpu": 1}}
    assert assumptions(pod) == ["unknown-size"]


def test_a_storage_class_that_narrows_placement_is_a_doubt(tmp_path):
    local = thing("StorageClass", "local", "storage.k8s.io/v1", provisioner="kubernetes.io/no-provisioner")
    pod = pods_of(tmp_path, postgres(storage={"storageClass": "local"}), local)["main"]
    assert assumptions(pod) == ["unknown-volume"]


@pytest.mark.parametrize(
    ("item", "said"),
    [
        (postgres(**SPOT), "Move it to spec.affinity.tolerations."),
        (
            kafka(kafka={"replicas": 1, "template": {"pod": {"nodeSelector": {"a": "b"}}}}),
            "nodeSelector is set here",
        ),
        (kafka(kafka={}), "come from KafkaNodePools"),
        (kafka_pool("lost"), "the Kafka 'events', which is not given"),
        (flink(flinkConfiguration={"kubernetes.pod-template-file": "/t.yaml"}), "pod-template-file"),
        (nim(multiNode={"backendType": "lws"}), "multiNode"),
    ],
)
def test_what_no_path_reads_is_unproven(tmp_path, item, said):
    assert said in unproven(tmp_path, item)


PATHS = {
    "api": {"under": "spec.api"},
    "worker": {
        "tolerations": "spec.workerTolerations",
        "nodeSelector": "spec.pools.0.nodes",
        "replicas": "spec.n",
    },
}


def test_a_workload_gives_the_paths_of_another_operator(tmp_path):
    item = widget(
        api={"affinity": affinity("zone=a")},
        workerTolerations=[SPOT_TAINT],
        pools=[{"nodes": {"a": "b"}}],
        n=4,
    )
    pods = pods_of(tmp_path, item, thing("Service", spec={"api": {}}), placementPaths=PATHS)
    assert replicas(pods) == {"api": 1, "worker": 4}
    assert terms(pods["api"]) == ["zone=a"]
    assert tolerated(pods["worker"]) == ["spot"]
    assert field(pods["worker"], "nodeSelector") == {"a": "b"}
    assert pods["worker"].template.size_is_guessed
    assert unproven(tmp_path, item, placementPaths=PATHS) == ""


def test_a_field_that_the_workloads_paths_miss_is_unproven(tmp_path):
    assert "tolerations is set here" in unproven(tmp_path, widget(api={}, cache=SPOT), placementPaths=PATHS)


def test_paths_that_no_object_has_are_refused(tmp_path):
    assert "no custom resource of this workload has any" in refusal(tmp_path, widget(), placementPaths=PATHS)


def test_template_paths_beat_a_shipped_entry(tmp_path):
    item = elasticsearch({"name": "hot", "podTemplate": {"spec": pod_spec()}})
    assert list(pods_of(tmp_path, item, templatePaths={"es": "spec.nodeSets.hot.podTemplate"})) == ["es"]

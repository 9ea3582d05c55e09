"""What cannot be read makes the tests that it could affect unproven, unless the policy says why not."""

import pytest

from placeproof import InputError
from placeproof.engine.suite import load_cases
from placeproof.model.placement import placement_field_in
from placeproof.options import Options
from placeproof.report.findings import Results
from support import CLUSTER, pod, policy, thing, write

NEVER = {"never": "spot"}
TEMPLATE = {"spec": {"containers": [{"name": "main", "image": "app"}]}}
CACHE = thing("Cache", "c", "example.com/v1", spec={"tolerations": [{"operator": "Exists"}]})
RABBIT = thing("RabbitmqCluster", "events-1", "rabbitmq.com/v1beta1", spec={})
DASHBOARD = thing("Dashboard", "d", "example.com/v1", spec={"title": "Queue depth"})
UNREADABLE = {
    "an unknown kind with a placement field": CACHE,
    "an unknown kind with a pod template": thing("Flow", "f", "example.com/v1", spec={"template": TEMPLATE}),
    "a kind that makes pods": RABBIT,
    "a kind that deploys others": thing("HelmChart", "h", "helm.cattle.io/v1", spec={"chart": "x"}),
    "a kind that changes pods": thing("JsPolicy", "j", "policy.jspolicy.com/v1beta1", spec={}),
    "a kind that makes nodes": thing("MachineDeployment", "m", "cluster.x-k8s.io/v1beta1", spec={}),
    "a pod in a ConfigMap": thing("ConfigMap", data={"pod.yaml": "containers: []\ntolerations:\n- key: a\n"}),
}
FLYTE = {"version": "1.16.8", "task": {}}
PLACES = {
    "a workload's manifests": lambda item: {"pods": {"w": [pod(), item]}},
    "a cluster's objects": lambda item: {"cluster": CLUSTER | {"objects": [item]}, "pods": {"w": pod()}},
    "a cluster's nodes": lambda item: {"cluster": CLUSTER | {"nodes": [item]}, "pods": {"w": pod()}},
}


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize("item", UNREADABLE.values(), ids=UNREADABLE)
def test_it_is_unproven_wherever_it_is_found_until_it_is_ignored(findings, item, place):
    [finding] = findings(**place(item), rules=[NEVER])
    assert finding.status == "unproven"
    assert finding.unproven[0].at.line > 1
    assert item["kind"] in finding.to_json()["unproven"][0]
    [ignoring] = findings(
        **place(item), rules=[NEVER], ignore=[{"kind": item["kind"], "because": "it is elsewhere"}]
    )
    assert ignoring.status == "passed"
    assert (
        str(Results([ignoring]).coverage) == "Judged 1 pod on 3 pools; 1 object was not judged (1 ignored)."
    )


def test_it_is_unproven_beside_flyte_s_templates_and_in_a_scenario(findings):
    [rule] = findings(workloads={"w": {"flyte": FLYTE | {"podTemplates": [CACHE]}}}, rules=[NEVER])
    steps = [{"apply": [CACHE, thing("Namespace")]}, {"run": "w"}, {"expect": {"placedOn": "general"}}]
    [scenario] = findings(pods={"w": pod()}, scenarios=[{"name": "s", "steps": steps}])
    assert rule.status == "unproven"
    assert scenario.status == "unproven"


@pytest.mark.parametrize(
    ("item", "selector", "expected"),
    [
        (RABBIT, {"workload": "other"}, "passed"),
        (RABBIT, {"kind": "Pod"}, "passed"),
        (RABBIT, {"name": "p"}, "passed"),
        (RABBIT, {"not": {"kind": "RabbitmqCluster"}}, "passed"),
        (RABBIT, {"interruptible": False}, "unproven"),
        (RABBIT, {"name": "events-*"}, "unproven"),
        (RABBIT, {"role": "broker"}, "unproven"),
        (RABBIT, {"not": {"requests": "nvidia.com/gpu"}}, "unproven"),
        (CACHE, {"not": {"workload": "w"}}, "unproven"),
        (CACHE, {"kind": "Pod"}, "unproven"),  # an unknown kind may change any pod of the cluster
    ],
)
def test_only_the_rules_that_it_could_affect_are_unproven(findings, item, selector, expected):
    [finding] = findings(pods={"w": [pod(), item], "other": pod()}, rules=[{"pods": selector, **NEVER}])
    assert finding.status == expected


def test_a_workload_with_nothing_readable_is_unproven(findings):
    [finding] = findings(pods={"w": RABBIT}, rules=[NEVER])
    assert finding.status == "unproven"


def test_a_failure_stays_a_failure_and_an_xfail_absorbs_nothing(findings):
    rules = [{"name": "plain", "can": "spot"}, {"name": "marked", "can": "spot", "xfail": "tainted"}]
    plain, marked = findings(pods={"w": [pod(), CACHE]}, rules=rules)
    assert plain.status == "failed"
    assert marked.status == "unproven"


@pytest.mark.parametrize(
    "keys",
    [
        {"pods": {"w": pod()}, "ignore": [{"kind": "Kafka", "because": "it is gone"}]},
        {"pods": {"w": pod()}, "cluster": CLUSTER | {"ignore": [{"name": "x*", "because": "it is gone"}]}},
    ],
    ids=["a policy's idle entry", "a Cluster's idle entry"],
)
def test_a_warning_is_unproven_only_under_strict(engine, findings, monkeypatch, keys):
    [lenient] = findings(**keys, rules=[NEVER])
    assert lenient.status == "passed"
    assert len(lenient.to_json()["warnings"]) == 1
    assert lenient.to_json()["warnings"][0] in lenient.to_json()["notes"]
    monkeypatch.setattr(engine, "options", Options(strict=True))
    [strict] = findings(**keys, rules=[NEVER])
    assert strict.status == "unproven"


@pytest.mark.parametrize(
    ("pattern", "ignored"),
    [
        ("k8s/examples/**", True),
        ("k8s/examples", True),
        ("./k8s/**/*.yaml", True),
        ("**/broken.yaml", True),
        ("k8s/*.yaml", False),
        ("broken.yaml", False),
    ],
)
def test_an_ignored_file_is_not_parsed(tmp_path, pattern, ignored):
    write(tmp_path / "k8s" / "app.json", pod())
    write(tmp_path / "k8s" / "examples" / "deep" / "broken.yaml", "a: [")
    ignore = [{"file": pattern, "because": "these are never deployed"}]
    path = write(tmp_path / "a.policy.yaml", policy(pods={"w": "k8s"}, rules=[NEVER], ignore=ignore))
    if ignored:
        [case] = load_cases(path)
        assert [gap.code for gap in case.world.cluster.remarks] == ["ignored"]
    else:
        with pytest.raises(InputError, match=r"broken\.yaml"):
            load_cases(path)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"kind": "RabbitmqCluster", "name": "events-*", "namespace": "def*"}, "passed"),
        ({"file": "*.policy.yaml", "kind": "RabbitmqCluster"}, "passed"),
        ({"kind": "RabbitmqCluster", "name": "logs-*"}, "unproven"),
        ({"kind": "Rabbit*"}, "unproven"),
        ({"name": "events-1", "namespace": "other"}, "unproven"),
    ],
)
def test_every_key_of_an_entry_must_match(findings, entry, expected):
    [finding] = findings(pods={"w": [pod(), RABBIT]}, rules=[NEVER], ignore=[entry | {"because": "why"}])
    assert finding.status == expected


@pytest.mark.parametrize(
    ("entry", "cause"),
    [({"kind": "Kafka"}, "'because' is missing"), ({"because": "why"}, "ignore everything")],
)
def test_an_entry_needs_a_subject_and_a_reason(findings, entry, cause):
    with pytest.raises(InputError, match=cause):
        findings(pods={"w": pod()}, rules=[NEVER], ignore=[entry])


@pytest.mark.parametrize("key", ["nodes", "objects"])
def test_an_empty_file_that_a_cluster_names_is_unproven(findings, tmp_path, key):
    write(tmp_path / "dump.yaml", "# kubectl printed nothing\n")
    [finding] = findings(cluster=CLUSTER | {key: "dump.yaml"}, pods={"w": pod()}, rules=[NEVER])
    assert "dump.yaml:1: this file is empty" in finding.detail


@pytest.mark.parametrize(
    ("spec", "holds"),
    [
        ({"pools": [{"workerTolerations": [{"key": "a"}]}]}, True),
        ({"node_selector": {"a": "b"}}, True),
        ({"conf": {"spark.kubernetes.node.selector.pool": "spot"}}, True),
        ({"values": "web:\n  nodeSelector:\n    a: b\n"}, True),
        ({"override": '{"spec": {"tolerations": [{"operator": "Exists"}]}}'}, True),
        ({"patch": [{"op": "add", "path": "/spec/template/spec/affinity"}]}, True),
        ({"set": [{"name": "web.tolerations[0].key", "value": "a"}]}, True),
        ({"tolerations": [], "nodeSelector": {}}, False),
        ({"sessionAffinity": "ClientIP"}, False),
        ({"values": "tolerations: []\n# nodeSelector: {a: b}\n"}, False),
        ({"title": "How tolerations and affinity work"}, False),
    ],
)
def test_a_placement_field_is_found_anywhere(spec, holds):
    assert bool(placement_field_in(thing("X", spec=spec, status={"nodeName": "n"}))) == holds

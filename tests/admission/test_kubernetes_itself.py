"""What GKE, feature gates, kubelets and controllers do to a pod, apart from any policy."""

import pytest

from placeproof.report.findings import as_text
from placeproof.scheduler import fields
from support import pod, thing
from support.admission import controller, doubts

ARM = {"kubernetes.io/arch": "arm64"}
GKE = {
    "provider": "gke",
    "pools": {"x86": {}, "arm": {"labels": ARM, "taints": ["kubernetes.io/arch=arm64:NoSchedule"]}},
}
TWO = {
    "provider": "eks",
    "pools": {"large": {"cpu": 64, "memory": "256Gi"}, "small": {"cpu": 8, "memory": "32Gi"}},
}
UNKNOWN = thing("Kafka", "events", "kafka.strimzi.io/v1beta2", spec={})


def scenario(*steps):
    return [{"name": "s", "steps": list(steps)}]


def test_gke_lets_only_a_pod_that_selects_arm_onto_arm(where):
    selecting, plain = where(pod("a", nodeSelector=ARM), pod("b"), cluster=GKE)
    assert selecting.likely_pools == ["arm"]
    assert plain.likely_pools == ["x86"]


def test_gke_admits_a_critical_pod_only_where_a_quota_covers_it(where):
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-node-critical"]}
    quota = thing(
        "ResourceQuota", spec={"hard": {"pods": 10}, "scopeSelector": {"matchExpressions": [scope]}}
    )
    spaces = ("default", "kube-system", "other")
    pods = (pod(name, namespace=name, priorityClassName="system-node-critical") for name in spaces)
    verdicts = where(*pods, cluster=GKE | {"objects": [quota]})
    assert [verdict.outcome for verdict in verdicts] == ["schedulable", "schedulable", "rejected"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"nodeSelector": {"disk": "ssd"}}, "affinity"),
        ({"cpu": "999"}, "resources"),
        ({"os": {"name": "windows"}}, "operating system"),
    ],
)
def test_a_kubelet_refuses_a_pod_that_skips_the_scheduler(where, keys, words):
    [verdict] = where(pod(nodeName="general-1", **keys))
    assert verdict.outcome == "rejected"
    assert words in verdict.message


def test_a_field_of_a_newer_kubernetes_is_named_as_such(where):
    [verdict] = where(pod(tolerations=[{"key": "a", "operator": "Gt", "value": "1"}]))
    assert "the operator Gt or Lt needs Kubernetes 1.35" in verdict.message
    assert "needs Kubernetes 1.35" in doubts(verdict)


def test_a_newer_cluster_is_judged_with_a_note(where):
    [verdict] = where(pod(), cluster={"pools": {"a": {}}, "kubernetes": "1.36"})
    assert verdict.likely_pools == ["a"]
    assert "runs Kubernetes 1.36, and is judged on 1.34" in doubts(verdict, "note")


def test_only_a_dropped_field_that_bears_on_placement_is_noted():
    sent = pod(resources={"requests": {"cpu": "8"}}, hostUsers=True)
    [note] = fields.dropped_from_pod(sent, pod(), "1.33.4")
    assert "drops spec.resources" in note.text
    assert note.lead == "unproven"


@pytest.mark.parametrize(("kind", "on_small"), [("StatefulSet", 1), ("Job", 0)])
def test_the_scheduler_spreads_the_pods_of_some_owners(findings, kind, on_small):
    steps = scenario({"run": "w"}, {"expect": {"placedOn": "small", "count": on_small}})
    [finding] = findings(cluster=TWO, pods={"w": controller(kind, replicas=2, cpu="2")}, scenarios=steps)
    assert finding.status == "passed", as_text(finding)


def test_the_scheduler_spreads_the_pods_of_a_service(findings):
    service = thing("Service", spec={"selector": {"app": "a"}})
    steps = scenario(
        {"run": {"pods": {"workload": "w"}, "count": 2}}, {"expect": {"placedOn": "small", "count": 1}}
    )
    [finding] = findings(
        cluster=TWO, pods={"w": [pod(labels={"app": "a"}, cpu="2"), service]}, scenarios=steps
    )
    assert finding.status == "passed", as_text(finding)


@pytest.mark.parametrize(
    ("more", "status"), [([], "unproven"), ([{"expect": {"rejected": "unknown field"}}], "passed")]
)
def test_a_count_of_a_rejected_pod_is_unproven_unless_the_rejection_is_expected(findings, more, status):
    steps = scenario({"run": "w"}, {"expect": {"placedOn": "spot", "count": 0}}, *more)
    [finding] = findings(pods={"w": pod(toleration=[])}, scenarios=steps)
    assert finding.status == status


@pytest.mark.parametrize(
    ("ignore", "is_unproven"), [([], True), ([{"kind": "Kafka", "because": "a test"}], False)]
)
def test_an_apply_step_of_unreadable_objects_is_unproven_unless_they_are_ignored(
    findings, ignore, is_unproven
):
    steps = scenario({"run": "w"}, {"apply": UNKNOWN}, {"expect": {"placedOn": "general"}})
    [finding] = findings(pods={"w": pod()}, scenarios=steps, ignore=ignore)
    assert bool(finding.unproven) == is_unproven
    assert (finding.status == "passed") != is_unproven


@pytest.mark.parametrize("keys", [{"os": {"name": "windows"}}, {"labels": {"kubernetes.io/os": "windows"}}])
def test_a_kubelet_refuses_a_pod_of_another_system_that_the_scheduler_sends(where, keys):
    [verdict] = where(pod(**keys))
    assert verdict.outcome == "rejected"
    assert "operating system" in verdict.message
    mixed = {"pools": {"linux": {}, "win": {"labels": {"kubernetes.io/os": "windows"}}}}
    [verdict] = where(pod(**keys), cluster=mixed)
    assert verdict.likely_pools == ["win"]
    assert [note.lead for note in verdict.notes] == ["warning"]


def test_rules_and_scenarios_see_that_refusal(findings):
    steps = [{"run": "w"}, {"expect": {"rejected": "operating system"}}]
    can, played = findings(
        pods={"w": pod(os={"name": "windows"})},
        rules=[{"name": "r", "can": "general"}],
        scenarios=[{"name": "s", "steps": steps}],
    )
    assert can.status == "failed"
    assert played.status == "passed"

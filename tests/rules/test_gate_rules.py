"""The selectors that a gate needs, lists of selectors, `except` and `allowEmpty`."""

import pytest

from placeproof import InputError
from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod, thing
from support.admission import cluster, kyverno
from support.audit import controller, ray_job

NO_SPOT = {"pools": {"general": {}}}
EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"


def annotated(annotations, item=None):
    item = item or pod("app")
    item.get("spec", {}).get("template", item)["metadata"]["annotations"] = annotations
    return item


def budgeted(replicas, *more, **spec):
    deployment = controller("Deployment", "app")
    deployment["spec"]["replicas"] = replicas
    spec = {"selector": {"matchLabels": {"app": "app"}}, **spec}
    return [deployment, thing("PodDisruptionBudget", version="policy/v1", spec=spec), *more]


def asking_for(resource):
    item = pod("app")
    item["spec"]["containers"][0]["resources"]["limits"] = {resource: 1}
    return item


def scaler(least):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "app"}, "minReplicas": least, "maxReplicas": 9}
    return thing("HorizontalPodAutoscaler", version="autoscaling/v2", spec=spec)


@pytest.fixture
def picked(findings):
    def ids(selector, items, **keys):
        [finding] = findings(
            pods={"w": items}, rules=[{"pods": selector, "can": "all", "allowEmpty": True}], **keys
        )
        return finding.pods

    return ids


@pytest.mark.parametrize(
    ("items", "is_critical"),
    [
        (pod("app"), False),
        (annotated({"karpenter.sh/do-not-disrupt": "true"}), True),
        (annotated({"karpenter.sh/do-not-disrupt": "false"}), False),
        (annotated({EVICT: "false"}), True),
        (annotated({EVICT: "true"}), False),
        (pod("app", priorityClassName="system-cluster-critical"), True),
        (controller("DaemonSet", "app", priorityClassName="system-node-critical"), False),
        (budgeted(1, minAvailable=1), True),
        (budgeted(2, minAvailable=1), False),
        (budgeted(3, minAvailable="67%"), True),
        (budgeted(3, minAvailable="66%"), False),
        (budgeted(3, maxUnavailable=0), True),
        (budgeted(3, maxUnavailable="1%"), False),
        (budgeted(1, scaler(2), minAvailable=1), False),
        (budgeted(3, scaler(1), minAvailable=1), True),
        (budgeted(1, minAvailable=1, selector={"matchLabels": {"app": "other"}}), False),
    ],
)
def test_what_is_critical(picked, items, is_critical):
    assert picked({"critical": True}, items) == (["w/app"] if is_critical else [])
    assert picked({"critical": False}, items) == ([] if is_critical else ["w/app"])


def test_a_job_s_coordinators_are_critical(picked):
    assert picked({"critical": True}, ray_job()) == ["w/tune/head", "w/tune/submitter"]


def test_only_a_flyte_task_that_does_not_ask_for_spot_is_critical(findings):
    matrix = {"capacity": {"steady": {}, "thrifty": {"interruptible": True}}}
    task = {"flyte": {"version": "1.16.0", "task": {"cpu": 1}}, "matrix": matrix}
    [finding] = findings(workloads={"task": task}, rules=[{"pods": {"critical": True}, "never": "spot"}])
    assert finding.pods == ["task[steady]"]


def test_a_selector_sees_the_annotation_that_a_policy_adds(picked):
    adding = kyverno(
        "default", mutate={"patchStrategicMerge": {"metadata": {"annotations": {EVICT: "false"}}}}
    )
    assert picked({"critical": True}, pod("app"), cluster=cluster(adding)) == ["w/app"]
    assert picked({"annotations": {EVICT: False}}, pod("app"), cluster=cluster(adding)) == ["w/app"]


def test_a_budget_that_cannot_be_read_could_make_a_pod_critical(findings):
    items = budgeted(1, minAvailable=1, selector={"matchLabels": {"app": "${APP}"}})
    [finding] = findings(
        pods={"w": items}, rules=[{"pods": {"critical": True}, "never": "spot", "allowEmpty": True}]
    )
    assert finding.status == "unproven"


@pytest.mark.parametrize(
    ("item", "asks"),
    [
        *((asking_for(name), True) for name in ("nvidia.com/mig-1g.5gb", "amd.com/gpu", "google.com/tpu")),
        *((asking_for(name), True) for name in ("aws.amazon.com/neuroncore", "volcano.sh/vgpu-number")),
        (annotated({"gpu-fraction": "0.5"}), True),
        (asking_for("vpc.amazonaws.com/efa"), False),
        (pod("app"), False),
    ],
)
def test_what_asks_for_an_accelerator(picked, item, asks):
    assert picked({"accelerator": True}, item) == (["w/app"] if asks else [])


def test_a_priority_class_may_be_the_cluster_s_default(picked):
    usual = thing("PriorityClass", "usual", "scheduling.k8s.io/v1", value=5, globalDefault=True)
    assert picked({"priorityClass": "usual"}, [pod("app"), usual]) == ["w/app"]
    assert picked({"priorityClass": "other"}, [pod("app"), usual]) == []


def test_a_list_picks_the_pods_of_each_selector_and_names_the_line_of_a_slip(picked):
    items = [pod("a"), pod("b", namespace="ml"), pod("c")]
    assert picked([{"name": "a"}, {"namespace": "ml"}], items) == ["w/a", "w/b"]
    with pytest.raises(InputError, match=r"yaml:\d+: unknown key 'nmae'\n.*Did you mean 'name'"):
        picked([{"name": "a"}, {"nmae": "b"}], items)


@pytest.mark.parametrize(
    ("name", "status", "is_unused"),
    [("batch", "passed", False), ("web", "failed", True), ("gone", "failed", True)],
)
def test_an_exception_leaves_out_only_its_pods_and_must_be_needed(findings, name, status, is_unused):
    pods = {"w": [pod("web"), pod("batch", tolerations=[SPOT_TAINT])]}
    rule = {"never": "spot", "except": [{"pods": {"name": name}, "because": "it is so"}]}
    [finding] = findings(pods=pods, rules=[rule])
    codes = [note.code for note in finding.notes]
    assert finding.status == status
    assert ("unused-exception" in codes) == is_unused
    assert "this rule has 1 exception" in str(finding.to_json())


@pytest.mark.parametrize(
    "rule",
    [
        {"never": "spot"},
        {"only": "accelerator"},
        {"can": ["all", "spot"]},
        {"prefers": "spot"},
        {"pods": {"namespace": "trial"}, "pending": True},
        {"pods": {"kind": "RayJob"}, "pending": True},
        {"pods": {"accelerator": True}, "pending": True},
    ],
)
def test_a_rule_may_wait_for_its_first_pod_or_node_and_says_so(findings, rule):
    [finding] = findings(cluster=NO_SPOT, pods={"w": pod()}, rules=[rule | {"allowEmpty": True}])
    assert finding.status == "passed", as_text(finding)
    assert "empty-rule" in [note.code for note in finding.notes]


@pytest.mark.parametrize(
    "rule",
    [
        {"never": "sopt"},
        {"never": {"pool": "cheap"}},
        {"pods": {"workload": "other"}, "never": "spot"},
        {"pods": {"kind": "Deploymnet"}, "never": "spot"},
        {"pods": {"namespace": "defualt"}, "never": "spot"},
    ],
)
def test_an_unknown_name_is_an_error_all_the_same(findings, rule):
    with pytest.raises(InputError):
        findings(cluster=NO_SPOT, pods={"w": pod()}, rules=[rule | {"allowEmpty": True}])

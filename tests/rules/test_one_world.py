"""What makes nodes, changes pods or is applied counts for every workload, unless its own is isolated."""

import pytest

from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod, thing
from support.audit import node_pool

OTHER = {"name": "other", "pods": {"workload": "other"}, "never": "spot"}
DEFAULT_TOLERATION = thing("RuntimeClass", "fast", "node.k8s.io/v1", handler="runc")
TOLERATING = DEFAULT_TOLERATION | {"scheduling": {"tolerations": [SPOT_TAINT]}}
BURST = node_pool("burst", "m5", capacity=["spot"])


def assign(location, value, kind="Assign"):
    spec = {"location": location, "parameters": {"assign": {"value": value}}}
    if kind == "Assign":
        spec["applyTo"] = [{"groups": [""], "versions": ["v1"], "kinds": ["Pod"]}]
    return thing(kind, "a", "mutations.gatekeeper.sh/v1", spec=spec)


@pytest.mark.parametrize("item", [BURST, assign("spec.tolerations", [SPOT_TAINT])], ids=["pool", "mutator"])
@pytest.mark.parametrize(("isolated", "expected"), [(False, "failed"), (True, "passed")])
def test_one_workload_s_object_reaches_another_s_pod(findings, item, isolated, expected):
    workloads = {"owner": {"manifest": [pod(), item], "isolated": isolated}}
    own_rule = {"pods": {"workload": "owner"}, "never": "spot"}
    other, owner = findings(pods={"other": pod()}, workloads=workloads, rules=[OTHER, own_rule])
    assert other.status == expected, as_text(other)
    assert owner.status == "failed"


def test_a_workload_may_hold_only_what_the_others_need(findings):
    [finding] = findings(pods={"pools": BURST, "other": pod()}, rules=[OTHER])
    assert "can land on the NodePool burst" in as_text(finding)


@pytest.mark.parametrize(
    ("theirs", "isolated", "expected"),
    [(DEFAULT_TOLERATION, False, "passed"), (TOLERATING, False, "unproven"), (TOLERATING, True, "passed")],
    ids=["the same", "different", "different and isolated"],
)
def test_two_objects_of_one_name(findings, theirs, isolated, expected):
    user = pod(runtimeClassName="fast")
    workloads = {"rival": {"manifest": [user, theirs], "isolated": isolated}}
    [finding] = findings(pods={"other": [user, DEFAULT_TOLERATION]}, workloads=workloads, rules=[OTHER])
    assert finding.status == expected, as_text(finding)


def test_the_variants_of_a_matrix_are_alternatives(findings):
    options = {"plain": {"manifest": [pod()]}, "bursting": {"manifest": [pod(), BURST]}}
    rules = [{"name": name, "pods": {"variant": name}, "never": "spot"} for name in options]
    workloads = {"w": {"matrix": {"way": options}}}
    plain, bursting, other = findings(pods={"other": pod()}, workloads=workloads, rules=[*rules, OTHER])
    assert plain.status == "passed"
    assert bursting.status == "failed"
    assert other.status == "failed"


def test_an_object_may_name_one_in_another_workload(findings):
    step = {"name": "main", "container": {"image": "step"}, "tolerations": [SPOT_TAINT]}
    library = thing("WorkflowTemplate", "steps", "argoproj.io/v1alpha1", spec={"templates": [step]})
    spec = {"entrypoint": "main", "workflowTemplateRef": {"name": "steps"}}
    flow = thing("Workflow", "flow", "argoproj.io/v1alpha1", spec=spec)
    [finding] = findings(pods={"library": library, "other": flow}, rules=[OTHER])
    assert finding.status == "failed", as_text(finding)


def test_a_selector_sees_a_label_that_admission_adds(findings):
    label = assign("metadata.labels.tier", "critical", kind="AssignMetadata")
    rule = {"pods": {"labels": "tier=critical"}, "never": "spot"}
    [finding] = findings(pods={"w": [pod(tolerations=[SPOT_TAINT]), label]}, rules=[rule])
    assert finding.status == "failed"


def test_a_slip_in_a_selector_is_warned_of_although_admission_adds_labels(findings):
    label = assign("metadata.labels.tier", "critical", kind="AssignMetadata")
    rule = {"pods": {"labels": "tier in (critical, databse)"}, "never": "spot"}
    [finding] = findings(pods={"w": [pod(), label]}, rules=[rule])
    [warning] = finding.to_json()["warnings"]
    assert "no pod has tier=databse" in warning


def test_a_variant_s_pool_replaces_the_cluster_s(findings):
    fenced = node_pool("burst", "m5", capacity=["spot"], taints=[{"key": "a", "effect": "NoSchedule"}])
    workloads = {"w": {"manifest": [pod(), fenced], "isolated": True}}
    cluster = {"nodes": [BURST], "pools": {"general": {}}}
    own_rule = {"pods": {"workload": "w"}, "never": "spot"}
    own, other = findings(
        cluster=cluster, pods={"other": pod()}, workloads=workloads, rules=[own_rule, OTHER]
    )
    assert own.status == "passed", as_text(own)
    assert other.status == "failed"

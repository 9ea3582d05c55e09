"""MutatingAdmissionPolicies in the real API server. Each acts in its own namespace, to share one batch."""

import pytest

from placeproof.admission import admission_policies
from placeproof.model import podspec
from support import SPOT_TAINT, pod, thing
from support.admission import (
    ADD_SPOT,
    POD_RULE,
    POOL,
    admission_policy,
    cel,
    cel_patch,
    cluster,
    config_map,
    controller,
    doubts,
    verdicts_by_name,
)

SPOT = cel_patch(ADD_SPOT)
PARAMETER = {
    "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
    "binding": {"paramRef": {"name": "settings", "namespace": "default", "parameterNotFoundAction": "Deny"}},
}
FROM_PARAMETER = cel(
    f'[JSONPatch{{op: "add", path: "/spec/nodeSelector", value: {{"{POOL}": params.data.pool}}}}]'
)


def selecting(pool):
    return cel_patch([{"op": "add", "path": "/spec/nodeSelector", "value": {POOL: pool}}])


def configuration(expression):
    return {"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}


@pytest.fixture(scope="module")
def verdicts(engine):
    on_jobs = POD_RULE | {"apiGroups": ["batch"], "resources": ["jobs"]}
    to_template = [{"op": "add", "path": "/spec/template/spec/tolerations", "value": [SPOT_TAINT]}]
    gpu = [{"op": "add", "path": "/spec/containers/0/resources/limits", "value": {"nvidia.com/gpu": "1"}}]
    atomic = configuration('Object{spec: Object.spec{tolerations: [Object.spec.tolerations{key: "a"}]}}')
    typed = cel(
        '[JSONPatch{op: "add", path: "/spec/tolerations", value: [Object.spec.tolerations{key: "a"}]}]'
    )
    by_user = [{"name": "u", "expression": "request.userInfo.username != 'someone'"}]
    replace = cel_patch([{"op": "replace", "path": "/spec/tolerations", "value": [SPOT_TAINT]}])
    objects = [
        config_map("settings", pool="general"),
        *admission_policy("spot", SPOT),
        *admission_policy("beta", SPOT, version="v1beta1"),
        *admission_policy("jobs", cel_patch(to_template), rule=on_jobs),
        *admission_policy("gpu", cel_patch(gpu)),
        *admission_policy("parameter", FROM_PARAMETER, **PARAMETER),
        *admission_policy("atomic", atomic),
        *admission_policy("typed", typed),
        *admission_policy("user", SPOT, matchConditions=by_user),
        *admission_policy("once", replace),
        *admission_policy("again", replace, reinvocationPolicy="IfNeeded"),
        *admission_policy("first", selecting("general"), within="order"),
        *admission_policy("second", selecting("cheap"), within="order"),
    ]
    workloads = [
        pod("plain"),
        *(pod(name, namespace=name) for name in ("spot", "beta", "gpu", "atomic", "typed", "user")),
        *(pod(name, namespace=name, tolerations=[SPOT_TAINT]) for name in ("parameter", "order")),
        *(pod(name, namespace=name, gpu=1) for name in ("once", "again")),
        controller("Job", "job", namespace="jobs"),
        controller("CronJob", "cron", namespace="jobs"),
    ]
    return verdicts_by_name(engine, cluster(*objects), workloads)


@pytest.mark.parametrize(
    ("name", "pools"),
    [
        ("plain", ["general"]),
        ("spot", ["cheap", "general"]),
        ("beta", ["cheap", "general"]),
        ("job", ["cheap", "general"]),
        ("cron", ["cheap", "general"]),
        ("gpu", ["accel"]),  # the plugins run again, and add the GPU's toleration
        ("parameter", ["general"]),
        ("once", ["accel"]),  # they give back the toleration that the policy took
        ("again", []),  # and this policy takes it a second time
    ],
)
def test_a_policy_decides_where_a_pod_can_land(verdicts, name, pools):
    assert verdicts[name].likely_pools == pools
    assert verdicts[name].is_scheduled
    assert doubts(verdicts[name]) == ""


def test_a_policy_is_applied_once(verdicts):
    assert podspec.tolerations(verdicts["spot"].admitted).count(SPOT_TAINT) == 1


@pytest.mark.parametrize(
    ("name", "words"), [("atomic", "may not mutate atomic"), ("typed", "write plain maps")]
)
def test_a_faulty_policy_is_blamed_for_the_refusal(verdicts, name, words):
    assert verdicts[name].outcome == "rejected"
    assert f"the MutatingAdmissionPolicy '{name}'" in verdicts[name].message
    assert words in verdicts[name].message


def test_a_policy_that_reads_the_user_is_unproven(verdicts):
    assert "reads the user or dryRun" in doubts(verdicts["user"])


def test_two_policies_that_write_one_field_leave_the_pool_open(verdicts):
    assert verdicts["order"].possible_pools == ["cheap", "general"]
    assert verdicts["order"].sure_pools == []


def test_a_rule_must_hold_in_every_order(findings):
    objects = [*admission_policy("a", selecting("general"), within="default")]
    objects += admission_policy("b", selecting("cheap"), within="default")
    rules = [
        {"name": "can", "can": "general"},
        {"name": "never", "never": "accel"},
        {"name": "other", "can": "cheap"},
    ]
    can, never, other = findings(
        cluster=cluster(*objects), pods={"w": pod(tolerations=[SPOT_TAINT])}, rules=rules
    )
    assert can.status == "failed"
    assert "this happens when the policies run in the order a, b" in can.failures[0].reasons
    assert "this happens when the policies run in the order b, a" in other.failures[0].reasons
    assert never.status == "passed"


def test_a_changed_parameter_is_seen(where):
    for pool in ("cheap", "general"):
        objects = [
            config_map("settings", pool=pool),
            *admission_policy("default", FROM_PARAMETER, **PARAMETER),
        ]
        [verdict] = where(pod(tolerations=[SPOT_TAINT]), cluster=cluster(*objects))
        assert verdict.likely_pools == [pool]


def test_a_scenario_applies_a_policy_from_its_step_on(findings):
    cheap_only = pod(nodeSelector={POOL: "cheap"})
    steps = [
        {"run": "w"},
        {"apply": admission_policy("default", SPOT)},
        {"expect": {"pending": True}},
        {"run": "w"},
        {"expect": {"placedOn": "cheap", "count": 1}},
    ]
    [finding] = findings(pods={"w": cheap_only}, scenarios=[{"name": "s", "steps": steps}])
    assert finding.status == "passed"


def test_a_version_without_the_feature_is_named():
    [policy], _ = admission_policies.read(admission_policy("p", SPOT))
    assert "needs Kubernetes 1.32 or later, and this is 1.31.4" in policy.obstacle("1.31.4").text


def test_half_of_a_pair_is_reported():
    policy, binding = admission_policy("p", SPOT)
    assert [note.lead for note in admission_policies.read([policy])[1]] == ["warning"]
    assert [note.lead for note in admission_policies.read([binding])[1]] == ["unproven"]


def test_a_validating_policy_reads_its_parameter(where):
    version = "admissionregistration.k8s.io/v1"
    validation = {
        "expression": "object.metadata.name != params.data.banned",
        "message": "that name is banned",
    }
    spec = {"paramKind": PARAMETER["paramKind"], "matchConstraints": {"resourceRules": [POD_RULE]}}
    binding = {"policyName": "v", "validationActions": ["Deny"], **PARAMETER["binding"]}
    objects = [
        config_map("settings", banned="a"),
        thing("ValidatingAdmissionPolicy", "v", version, spec=spec | {"validations": [validation]}),
        thing("ValidatingAdmissionPolicyBinding", "v", version, spec=binding),
    ]
    banned, allowed = where(pod("a"), pod("b"), cluster=cluster(*objects))
    assert "that name is banned" in banned.message
    assert allowed.likely_pools == ["general"]
    assert doubts(allowed) == ""
    [unsure] = where(pod("a"), cluster=cluster(*objects[1:]))
    assert unsure.possible_pools == ["general"]
    assert "takes parameters from a ConfigMap that is not given" in doubts(unsure)


def test_a_mutating_policy_whose_parameter_is_missing_is_unproven():
    [policy], _ = admission_policies.read(admission_policy("p", FROM_PARAMETER, **PARAMETER))
    assert "from a ConfigMap that is not given" in policy.obstacle("1.34.3").text


def test_a_controllers_pod_has_no_name_while_it_is_mutated(where):
    named = [{"name": "named", "expression": "has(object.metadata.name) && object.metadata.name != ''"}]
    objects = admission_policy("p", SPOT, within="default", matchConditions=named)
    items = [controller(), controller("StatefulSet", "db"), pod()]
    verdicts = where(*items, cluster=cluster(*objects))
    assert ["cheap" in verdict.likely_pools for verdict in verdicts] == [False, True, True]

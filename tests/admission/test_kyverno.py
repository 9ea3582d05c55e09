"""Kyverno's real CLI. Each policy acts in a namespace of its own, so that one batch serves every test."""

import json

import pytest

from placeproof.model import podspec
from support import SPOT_TAINT, pod, thing
from support.admission import (
    ADD_SPOT,
    POD_RULE,
    POOL,
    beside,
    cel,
    cel_patch,
    cluster,
    config_map,
    controller,
    doubts,
    in_namespace,
    json_patch,
    kyverno,
    merge,
    namespace,
    program,
    verdicts_by_name,
)

SPOT = json_patch(ADD_SPOT)
NO_SELECTOR = {"message": "no selectors", "pattern": {"spec": {"X(nodeSelector)": "null"}}}
PICK_GENERAL = {"nodeSelector": {POOL: "general"}}
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def from_config_map(name, source):
    context = [{"name": "c", "configMap": {"name": source, "namespace": "{{request.namespace}}"}}]
    return kyverno(name, context=context, mutate=merge(nodeSelector={POOL: "{{ c.data.pool || 'general' }}"}))


def cel_policy(kind, name, **spec):
    constraints = {"resourceRules": [POD_RULE], "namespaceSelector": in_namespace(name)}
    return thing(kind, name, "policies.kyverno.io/v1", spec={"matchConstraints": constraints, **spec})


def only_for_daemons():
    kinds = "{{ request.object.metadata.ownerReferences[].kind || `[]` }}"
    conditions = {"all": [{"key": "DaemonSet", "operator": "AnyIn", "value": kinds}]}
    return kyverno("owner", preconditions=conditions, mutate=SPOT)


@pytest.fixture(scope="module")
def verdicts(engine):
    labelled = {"namespaceSelector": {"matchLabels": {"spot": "y"}}}
    own = kyverno("own", resources={}, mutate=SPOT) | {"kind": "Policy"}
    own["metadata"]["namespace"] = "own"
    call = [{"name": "nodes", "apiCall": {"urlPath": "/api/v1/nodes"}}]
    user = kyverno("user", mutate=SPOT)
    user["spec"]["rules"][0]["match"]["any"][0]["subjects"] = [{"kind": "User", "name": "someone"}]
    exception = {
        "exceptions": [{"policyName": "excepted", "ruleNames": ["r"]}],
        "match": {"any": [{"resources": {"kinds": ["Pod"], "names": ["excepted"]}}]},
    }
    objects = [
        namespace("labelled", spot="y"),
        namespace("guarded", **{"pod-security.kubernetes.io/enforce": "restricted"}),
        config_map("pools", "mapped", pool="accel"),
        kyverno("by-label", resources=labelled, mutate=SPOT),
        own,
        from_config_map("mapped", "pools"),
        from_config_map("unmapped", "absent"),
        kyverno("calls", context=call, mutate=SPOT),
        user,
        only_for_daemons(),
        kyverno("replace", mutate=merge(tolerations=[SPOT_TAINT])),
        kyverno("if-absent", mutate=merge(**{"+(tolerations)": [SPOT_TAINT]})),
        kyverno("jobs", kinds=["Job"], mutate=merge(template={"spec": {"tolerations": [SPOT_TAINT]}})),
        kyverno("guarded", mutate=merge(containers=[{"(name)": "*", "securityContext": RESTRICTED}])),
        kyverno("kube-system", mutate=SPOT),
        kyverno("excepted", mutate=SPOT),
        thing("PolicyException", "x", "kyverno.io/v2", spec=exception),
        kyverno("enforced", validate=NO_SELECTOR | {"failureAction": "Enforce"}),
        kyverno("audited", validate=NO_SELECTOR),
        cel_policy(
            "MutatingPolicy",
            "cel",
            mutations=[
                cel('[JSONPatch{op: "add", path: "/spec/nodeSelector", value: {"placeproof/pool": "accel"}}]')
            ],
        ),
        cel_policy("MutatingPolicy", "cel-calls", mutations=[cel("http.Get(variables.address).patch")]),
        cel_policy(
            "ValidatingPolicy", "cel-denies", validations=[{"expression": "false", "message": "never"}]
        ),
    ]
    spaces = ["labelled", "own", "unmapped", "calls", "user", "owner", "if-absent", "guarded", "kube-system"]
    workloads = [
        program("kyverno", "--enablePolicyException", "--exceptionNamespace=default"),
        pod("plain"),
        *(pod(name, namespace=name) for name in (*spaces, "excepted", "cel-calls", "cel-denies")),
        pod("large-numbers", namespace="own", priorityClassName="system-cluster-critical"),
        pod("long-numbers", namespace="own", priorityClassName="system-node-critical"),
        pod("not-excepted", namespace="excepted"),
        *(pod(name, namespace=name, gpu=1) for name in ("mapped", "replace", "cel")),
        *(pod(name, namespace=name, **PICK_GENERAL) for name in ("enforced", "audited")),
        controller("Deployment", "if-absent-controller", namespace="if-absent"),
        controller("DaemonSet", "daemon", namespace="owner"),
        controller("DaemonSet", "early-daemon", namespace="if-absent"),
        controller("CronJob", "cron", namespace="jobs"),
        controller("Deployment", "enforced-controller", namespace="enforced", **PICK_GENERAL),
    ]
    given = {"labelled", "guarded", "unmapped"}
    objects += map(
        namespace, sorted({item["metadata"].get("namespace", "default") for item in workloads} - given)
    )
    return verdicts_by_name(engine, cluster(*objects), workloads)


@pytest.mark.parametrize(
    ("name", "pools"),
    [
        ("plain", ["general"]),
        ("labelled", ["cheap", "general"]),  # the label's value, y, is text
        ("own", ["cheap", "general"]),
        ("large-numbers", ["cheap", "general"]),  # the CLI prints its priority as 2e+09
        ("long-numbers", ["cheap", "general"]),  # and this one's as 2.000001e+09
        ("mapped", ["accel"]),
        ("if-absent", ["general"]),  # a webhook sees the two default tolerations
        ("if-absent-controller", ["cheap", "general"]),  # a template has none
        ("cron", ["cheap", "general"]),  # through the Job that the CronJob makes
        ("owner", ["general"]),
        ("daemon", ["general"]),  # the controller chose before the pod was changed
        ("early-daemon", ["cheap", "general"]),
        ("guarded", ["general"]),  # the policy satisfies the namespace's pod security
        ("excepted", ["general"]),
        ("not-excepted", ["cheap", "general"]),
        ("audited", ["general"]),
        ("cel", ["accel"]),
    ],
)
def test_a_policy_decides_where_a_pod_can_land(verdicts, name, pools):
    assert verdicts[name].likely_pools == pools
    assert doubts(verdicts[name]) == ""


def test_a_policy_sees_a_pods_owner(verdicts):
    assert SPOT_TAINT in podspec.tolerations(verdicts["daemon"].admitted)


def test_a_second_call_takes_away_the_toleration_that_a_plugin_gave_back(verdicts):
    assert podspec.tolerations(verdicts["replace"].admitted) == [SPOT_TAINT]
    assert verdicts["replace"].outcome == "unschedulable"


def test_a_change_names_its_policy(verdicts):
    [change] = verdicts["labelled"].changes
    assert change.at.note == "the ClusterPolicy 'by-label'"
    assert change.added == (("toleration", "spot=*:NoSchedule"),)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("enforced", "denies the Pod: validation error: no selectors"),
        ("enforced-controller", "denies the Deployment"),
        ("cel-denies", "the ValidatingPolicy 'cel-denies' denies the Pod: never"),
    ],
)
def test_an_enforced_rule_rejects(verdicts, name, words):
    assert verdicts[name].outcome == "rejected"
    assert words in verdicts[name].message


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("unmapped", "reads the ConfigMap unmapped/absent, which is not given"),
        ("calls", "calls an API, so it is not run"),
        ("cel-calls", "calls an API or a registry, so it is not run"),
        ("user", "depends on who creates the object"),
    ],
)
def test_a_rule_that_cannot_be_run_leaves_its_pods_unproven(verdicts, name, words):
    assert words in doubts(verdicts[name])


def test_a_namespace_whose_labels_are_not_given_is_a_doubt(verdicts):
    assert "the Namespace unmapped is not given" in doubts(verdicts["unmapped"])
    assert doubts(verdicts["labelled"]) == ""


def test_kube_system_is_skipped_as_by_default(verdicts):
    assert verdicts["kube-system"].likely_pools == ["general"]
    assert "skip the namespace kube-system" in doubts(verdicts["kube-system"], "note")


def test_a_policy_that_does_not_load_is_named_and_the_others_run(where):
    misspelt = kyverno("misspelt", resources={}, mutate={"patchStrategicMerg": {}})
    [verdict] = where(pod(), cluster=cluster(misspelt, kyverno("default", mutate=SPOT)))
    assert "'misspelt' cannot be run by Kyverno" in doubts(verdict)
    assert "patchStrategicMerg" in doubts(verdict)
    assert verdict.likely_pools == ["cheap", "general"]


def test_a_policy_that_fails_on_a_pod_is_named_and_the_others_run(where):
    failing = kyverno("failing", resources={}, mutate=merge(hostname="{{ request.object.spec.absent }}"))
    [verdict] = where(pod(), cluster=cluster(failing, kyverno("default", mutate=SPOT)))
    assert "'failing' fails on a Pod" in doubts(verdict)
    assert verdict.likely_pools == ["cheap", "general"]


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (kyverno("p", resources={"operations": ["UPDATE"]}, mutate=SPOT), "changes existing objects"),
        (
            kyverno("p", kinds=["Node"], resources={}, mutate=merge(taints=[])),
            "changes objects of the kind Node",
        ),
        (kyverno("p", kinds=["Namespace"], generate={"kind": "Job"}), "generates objects of the kind Job"),
    ],
    ids=["updates", "nodes", "jobs"],
)
def test_a_policy_with_other_effects_on_placement_is_unproven(where, policy, words):
    [verdict] = where(pod(), cluster=cluster(policy))
    assert words in doubts(verdict)


def test_a_change_to_a_custom_resource_is_unproven(where):
    ray = thing("RayCluster", "r", "ray.io/v1", spec={"headGroupSpec": {"template": {"spec": pod()["spec"]}}})
    patch = merge(headGroupSpec={"template": {"spec": {"tolerations": [SPOT_TAINT]}}})
    [verdict] = where(ray, cluster=cluster(kyverno("default", kinds=["RayCluster"], mutate=patch)))
    assert "changes the RayCluster that makes a pod" in doubts(verdict)


def own_settings(**data):
    return config_map("kyverno", "kyverno", **data)


def webhooks(**selectors):
    return own_settings(webhooks=json.dumps(selectors))


def conditions(expression):
    return own_settings(matchConditions=json.dumps([{"name": "c", "expression": expression}]))


ON_PODS = kyverno("shop", mutate=SPOT)
EXCEPTION = thing(
    "PolicyException",
    "x",
    "kyverno.io/v2",
    spec={
        "exceptions": [{"policyName": "shop", "ruleNames": ["r"]}],
        "match": {"any": [{"resources": {"kinds": ["Pod"], "names": ["app*"]}}]},
    },
)
CEL_EXCEPTION = thing(
    "PolicyException",
    "x",
    "policies.kyverno.io/v1alpha1",
    spec={
        "policyRefs": [{"name": "shop", "kind": "MutatingPolicy"}],
        "matchConditions": [{"name": "all", "expression": "true"}],
    },
)
CEL_ON_PODS = cel_policy(
    "MutatingPolicy", "shop", mutations=[cel_patch(ADD_SPOT)], autogen={"podControllers": {"controllers": []}}
)
ENABLED = "--enablePolicyException=true"
BY_NAME = {
    "all": [{"key": "{{ request.object.metadata.name || '' }}", "operator": "Equals", "value": "app*"}]
}
CONTROLLERS = "system:serviceaccounts:kube-system"
# Each row has the cluster's objects, whether the policy acts on a Deployment's pod, and words of a doubt.
SETTINGS = {
    "no flags are given": ([ON_PODS, EXCEPTION], False, "unless its flags turn them on"),
    "the same, in CEL": ([CEL_ON_PODS, CEL_EXCEPTION], False, "unless its flags turn them on"),
    "exceptions are off": ([ON_PODS, EXCEPTION, program("kyverno")], True, ""),
    "on": ([ON_PODS, EXCEPTION, program("kyverno", ENABLED, "--exceptionNamespace=*")], False, ""),
    "on elsewhere": (
        [ON_PODS, EXCEPTION, program("kyverno", ENABLED, "--exceptionNamespace", "a")],
        True,
        "",
    ),
    "on nowhere": ([ON_PODS, EXCEPTION, program("kyverno", ENABLED)], True, ""),
    "another namespace": ([ON_PODS, webhooks(namespaceSelector=in_namespace("other"))], False, ""),
    "a namespace's label": (
        [ON_PODS, webhooks(namespaceSelector={"matchLabels": {"a": "b"}})],
        False,
        "the Namespace shop is not given",
    ),
    "an object's label": ([ON_PODS, webhooks(objectSelector={"matchLabels": {"a": "b"}})], False, ""),
    "the controllers": ([ON_PODS, own_settings(excludeGroups=f"system:nodes,{CONTROLLERS}")], False, ""),
    "but for one": (
        [ON_PODS, own_settings(excludeGroups=CONTROLLERS, excludeUsernames="!*:replicaset-controller")],
        True,
        "",
    ),
    "a user makes no such pod": ([ON_PODS, own_settings(excludeUsernames="ci")], True, ""),
    "a condition": ([ON_PODS, conditions("request.namespace != 'shop'")], True, "matchConditions may hide"),
    "a usual condition": ([ON_PODS, conditions("!('system:nodes' in request.userInfo.groups)")], True, ""),
    "a filter with a version": ([ON_PODS, own_settings(resourceFilters="[v1/Pod,shop,*]")], False, ""),
    "a filter on a name": ([ON_PODS, own_settings(resourceFilters="[Pod,shop,app*]")], True, ""),
    "a pod has no name yet": ([kyverno("shop", mutate=SPOT, preconditions=BY_NAME)], False, ""),
    "names fit its prefix": ([kyverno("shop", mutate=SPOT, resources={"names": ["app-*"]})], True, ""),
}


@pytest.mark.parametrize("case", SETTINGS)
def test_kyverno_acts_only_where_its_settings_let_it(where, case):
    objects, acts, doubt = SETTINGS[case]
    verdict = beside(where, controller(namespace="shop"), *objects)
    assert ("cheap" in verdict.likely_pools) == acts
    assert doubt in doubts(verdict)
    assert bool(doubt) == bool(doubts(verdict))


def test_an_excluded_user_may_have_made_a_bare_pod(where):
    [verdict] = where(pod(namespace="shop"), cluster=cluster(ON_PODS, own_settings(excludeUsernames="ci")))
    assert "excludeUsernames may hide a Pod" in doubts(verdict)


@pytest.mark.parametrize(
    "remedy",
    [
        {"ignore": [{"doubt": "assumed-exception", "because": "they are on"}]},
        {"workloads": {"k": {"manifest": program("kyverno", ENABLED, "--exceptionNamespace=default")}}},
    ],
    ids=["ignore", "flags"],
)
def test_the_doubt_about_exceptions_can_be_settled(findings, remedy):
    workloads = {"w": {"manifest": controller(namespace="shop")}} | remedy.get("workloads", {})
    keys = remedy | {"workloads": workloads, "rules": [{"name": "r", "never": "spot"}]}
    [finding] = findings(cluster=cluster(ON_PODS, EXCEPTION), **keys)
    assert finding.status == "passed"

"""Admission's verdict, and the caches that could make it stale."""

import pytest

from support import CLUSTER, pod, texts, thing, world_of


def quota(**hard):
    return thing("ResourceQuota", spec={"hard": hard})


def guard(expression):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}]}
    version = "admissionregistration.k8s.io/v1"
    return [
        thing("ValidatingAdmissionPolicy", version=version, spec=spec),
        thing(
            "ValidatingAdmissionPolicyBinding",
            version=version,
            spec={"policyName": "x", "validationActions": ["Deny"]},
        ),
    ]


def restricted():
    namespace = thing("Namespace", "default")
    namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    return namespace


def test_a_misspelt_field_is_refused(where):
    [verdict] = where(pod(nodeSelectors={"a": "b"}))
    assert verdict.outcome == "rejected"
    assert 'unknown field "spec.nodeSelectors"' in verdict.message


def test_a_field_misplaced_on_the_owner_is_refused(where):
    template = {"metadata": {"labels": {"a": "b"}}, "spec": pod()["spec"]}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    [good] = where(thing("Deployment", version="apps/v1", spec=spec))
    [bad] = where(thing("Deployment", version="apps/v1", spec=spec | {"nodeSelector": {"a": "b"}}))
    assert (good.outcome, bad.outcome) == ("schedulable", "rejected")


def test_missing_namespaces_and_accounts_are_made(where):
    [verdict] = where(pod(namespace="brand-new", serviceAccountName="trainer"))
    assert verdict.likely_pools == ["general"]


def test_only_providers_tolerate_the_gpu_taint(where):
    assert where(pod(gpu=1))[0].likely_pools == ["accel"]
    assert where(pod(gpu=1), cluster=CLUSTER | {"provider": "none"})[0].outcome == "unschedulable"


REFUSERS = {
    "quota": ([quota(pods=0)], "exceeded quota"),
    "limit range": (
        [thing("LimitRange", spec={"limits": [{"type": "Container", "max": {"cpu": "50m"}}]})],
        "cpu",
    ),
    "admission policy": (guard("false"), "ValidatingAdmissionPolicy 'x'"),
    "pod security": ([restricted()], "violates PodSecurity"),
}


@pytest.mark.parametrize(("objects", "said"), REFUSERS.values(), ids=REFUSERS)
def test_an_object_applies_at_once_and_not_a_moment_longer(where, objects, said, request):
    for turn in range(2):
        name = f"{request.node.callspec.id.replace(' ', '-')}-{turn}"  # a new question each time
        [refused] = where(*objects, pod(name))
        [after] = where(pod(name))
        assert (refused.outcome, after.outcome) == ("rejected", "schedulable")
        assert said in refused.message


def test_probes_are_not_charged_to_a_quota(where):
    pods = [pod(f"p{number}", cpu=f"{number + 1}m") for number in range(12)]
    assert {verdict.outcome for verdict in where(quota(pods=1), *pods)} == {"schedulable"}


def test_a_quota_counts_a_dump_s_pods(where):
    objects = [quota(**{"requests.cpu": "2"}), pod("old", cpu="1500m", nodeName="general-1")]
    large, small = where(
        pod("large", cpu=1), pod("small", cpu="400m"), cluster=CLUSTER | {"objects": objects}
    )
    assert (large.outcome, small.outcome) == ("rejected", "schedulable")


def test_guards_do_not_touch_a_dump_s_pods_or_the_probes(where):
    limits = thing("LimitRange", spec={"limits": [{"type": "Container", "default": {"memory": "60Gi"}}]})
    objects = [limits, *guard("object.metadata.name == 'mine'"), pod("old", nodeName="general-1")]
    [verdict] = where(pod("mine"), cluster=CLUSTER | {"objects": objects})
    assert sorted(verdict.likely) == ["general-1", "general-2"]


def test_new_priority_and_runtime_classes_are_seen(where):
    for pool in ("cheap", "accel"):
        scheduling = {"nodeSelector": {"placeproof/pool": pool}, "tolerations": [{"operator": "Exists"}]}
        runtime = thing("RuntimeClass", version="node.k8s.io/v1", handler="h", scheduling=scheduling)
        priority = thing("PriorityClass", pool, "scheduling.k8s.io/v1", value=5)
        [verdict] = where(runtime, priority, pod(runtimeClassName="x", priorityClassName=pool))
        assert verdict.likely_pools == [pool]
    assert where(pod(priorityClassName="accel"))[0].outcome == "rejected"
    assert where(pod(priorityClassName="system-node-critical"))[0].outcome == "schedulable"


def test_a_webhook_is_never_applied():
    hook = {"name": "a.example.com", "clientConfig": {"url": "https://127.0.0.1:1"}, "failurePolicy": "Fail"}
    hooks = thing(
        "ValidatingWebhookConfiguration", version="admissionregistration.k8s.io/v1", webhooks=[hook]
    )
    world = world_of([hooks, pod()])
    assert world.cluster.objects == ()
    assert texts(world.pods[0].notes) == ("skipped, and not applied: 1 ValidatingWebhookConfiguration",)

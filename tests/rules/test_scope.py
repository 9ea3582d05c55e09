"""A doubt stops only the tests that it could change."""

import pytest

from placeproof.report.findings import as_text
from support import SPOT_TAINT, pod, thing
from support.admission import POD_RULE, cluster, kyverno, merge, namespace

ADMISSION = "admissionregistration.k8s.io/v1"
RULES = [{"name": "never", "never": "spot"}, {"name": "can", "can": "general"}]


def validating(kind):
    spec = {
        "paramKind": kind,
        "matchConstraints": {"resourceRules": [POD_RULE]},
        "validations": [{"expression": "true"}],
    }
    wanted = {"name": "absent", "parameterNotFoundAction": "Deny"}
    binding = {"policyName": "x", "validationActions": ["Deny"], "paramRef": wanted}
    return [
        thing("ValidatingAdmissionPolicy", version=ADMISSION, spec=spec),
        thing("ValidatingAdmissionPolicyBinding", version=ADMISSION, spec=binding),
    ]


def webhook(name, **keys):
    return thing(
        "MutatingWebhookConfiguration",
        version=ADMISSION,
        webhooks=[{"name": name, "rules": [POD_RULE], **keys}],
    )


def constraint(**match):
    return thing("K8sRule", version="constraints.gatekeeper.sh/v1beta1", spec={"match": match})


CAN_ONLY_KEEP_OFF = {
    "a quota that is refused": [thing("ResourceQuota", spec={"hard": {"cpu": "plenty"}})],
    "missing parameters": validating({"apiVersion": "v1", "kind": "ConfigMap"}),
    "parameters of a custom kind": validating({"apiVersion": "example.com/v1", "kind": "Limits"}),
    "a binding with no policy": validating({"apiVersion": "v1", "kind": "ConfigMap"})[1:],
    "a Rego constraint": [constraint()],
    "a sidecar": [webhook("namespace.sidecar-injector.istio.io")],
    "a generated quota": [
        kyverno("a", kinds=["Namespace"], resources={}, generate={"kind": "ResourceQuota"})
    ],
}
LEAVE_IT_ALONE = {
    "another namespace's quota": [
        thing("ResourceQuota", spec={"hard": {"cpu": "plenty"}})
        | {"metadata": {"name": "q", "namespace": "other"}}
    ],
    "another namespace's constraint": [constraint(namespaces=["team-*"])],
    "a cloud's own webhook": [webhook("iam-for-pods.amazonaws.com")],
    "a webhook for other pods": [webhook("a.example.com", objectSelector={"matchLabels": {"inject": "yes"}})],
    "a webhook for other namespaces": [
        webhook("a.example.com", namespaceSelector={"matchLabels": {"inject": "yes"}}),
        namespace("default"),
    ],
}


@pytest.mark.parametrize("name", [*CAN_ONLY_KEEP_OFF, *LEAVE_IT_ALONE])
def test_what_cannot_open_a_pool_never_stops_never(findings, name):
    objects = (CAN_ONLY_KEEP_OFF | LEAVE_IT_ALONE)[name]
    never, can = findings(cluster=cluster(*objects), pods={"w": pod()}, rules=RULES)
    assert never.status == "passed", as_text(never)
    assert "unproven" not in [note.lead for note in never.notes]
    assert can.status == ("passed" if name in LEAVE_IT_ALONE else "unproven"), as_text(can)


def test_one_run_names_all_that_stands_in_the_way(findings):
    kafka = thing("Kafka", version="kafka.strimzi.io/v1beta2")
    pods = {"a": pod(schedulerName="home-made"), "b": pod(nodeName="gone"), "c": [pod(), kafka]}
    [finding] = findings(pods=pods, rules=RULES[:1])
    for cause in ("home-made", "'gone' is not in the cluster", "the Kafka"):
        assert cause in finding.detail


def test_a_pod_that_cannot_be_judged_hides_no_failure(findings):
    pods = {"a": pod(schedulerName="home-made"), "b": pod(tolerations=[SPOT_TAINT])}
    [finding] = findings(pods=pods, rules=RULES[:1])
    assert [failure.pods for failure in finding.failures] == [["b/p"]]


@pytest.mark.parametrize(("taints", "status"), [([], "unproven"), (["a=b:NoSchedule"], "passed")])
def test_a_pool_that_may_be_spot_matters_only_if_a_pod_reaches_it(findings, taints, status):
    pools = {
        "general": {},
        "spot-2": {"taints": taints},
        "cheap": {"spot": True, "taints": ["c=d:NoSchedule"]},
    }
    [finding] = findings(cluster={"pools": pools}, pods={"w": pod()}, rules=RULES[:1])
    assert finding.status == status


def test_or_if_a_check_alone_must_keep_the_pod_off_it(findings):
    pools = {"general": {}, "spot-2": {}, "cheap": {"spot": True, "taints": ["c=d:NoSchedule"]}}
    pods = {"w": pod(nodeSelector={"placeproof/pool": "general"})}
    [finding] = findings(
        cluster={"pools": pools}, pods=pods, rules=[{"never": "spot", "blockedBy": ["taint"]}]
    )
    assert finding.status == "unproven"


def volume_on(pool):
    term = {"matchExpressions": [{"key": "placeproof/pool", "operator": "In", "values": [pool]}]}
    spec = {"capacity": {"storage": 1}, "accessModes": ["ReadWriteOnce"], "storageClassName": "local"}
    spec |= {"local": {"path": "/a"}, "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    return thing("PersistentVolume", pool.strip("${}").lower(), spec=spec)


TO_ANOTHER_CLASS = kyverno(
    "a", kinds=["PersistentVolumeClaim"], resources={}, mutate=merge(storageClassName="a")
)


@pytest.mark.parametrize(
    ("more", "status"), [([], "passed"), ([volume_on("${POOL}")], "failed"), ([TO_ANOTHER_CLASS], "failed")]
)
def test_a_volume_upholds_never_only_if_all_storage_is_known(findings, more, status):
    settings = {"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"}
    local = thing("StorageClass", "local", "storage.k8s.io/v1", **settings)
    wanted = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": 1}},
        "storageClassName": "local",
    }
    mounting = pod(
        tolerations=[SPOT_TAINT], volumes=[{"name": "a", "persistentVolumeClaim": {"claimName": "x"}}]
    )
    pods = {"w": [mounting, thing("PersistentVolumeClaim", spec=wanted)]}
    [finding] = findings(cluster=cluster(local, volume_on("general"), *more), pods=pods, rules=RULES[:1])
    assert finding.status == status, as_text(finding)


def test_a_refusal_that_rests_on_a_namespace_s_unknown_labels_proves_nothing(findings):
    refusing = {"failureAction": "Enforce", "message": "closed", "deny": {}}
    unless_open = {"namespaceSelector": {"matchExpressions": [{"key": "open", "operator": "DoesNotExist"}]}}
    objects = [kyverno("a", resources=unless_open, validate=refusing)]
    keys = {"pods": {"w": pod(namespace="ml")}, "rules": [{"rejected": "closed"}]}
    assert findings(cluster=cluster(*objects), **keys)[0].status == "unproven"
    assert findings(cluster=cluster(*objects, namespace("ml")), **keys)[0].status == "passed"

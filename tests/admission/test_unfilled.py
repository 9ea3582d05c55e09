"""A placeholder that places no pod itself, and that a policy could read."""

import re

import pytest

from placeproof.admission import unknowns
from placeproof.model.mutator_kinds import could_write
from placeproof.model.placement import speaks_of_placement
from placeproof.pools import read_cluster
from placeproof.report.findings import as_text
from support import CLUSTER, SPOT_TAINT, pod, thing
from support.admission import POD_RULE, admission_policy, cel, cluster, json_patch, kyverno, merge

RULES = [
    {"name": "never", "never": "spot"},
    {"name": "can", "can": "general"},
    {"name": "rejected", "rejected": "bad image"},
]


def with_image(image, **keys):
    item = pod(**keys)
    item["spec"]["containers"][0]["image"] = image
    return item


def in_server(name, test):
    version = "admissionregistration.k8s.io/v1"
    validation = {"expression": f"object.spec.containers.all(c, {test})", "message": f"bad {name}"}
    spec = {"matchConstraints": {"resourceRules": [POD_RULE]}, "validations": [validation]}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    return [
        thing("ValidatingAdmissionPolicy", name, version, spec=spec),
        thing("ValidatingAdmissionPolicyBinding", name, version, spec=binding),
    ]


def by_kyverno(image):
    pattern = {"spec": {"containers": [{"image": image}]}}
    validate = {"failureAction": "Enforce", "message": "bad image", "pattern": pattern}
    return [kyverno("default", validate=validate)]


def statuses(findings, objects, item, rules=RULES):
    return [own.status for own in findings(cluster=cluster(*objects), pods={"w": item}, rules=rules)]


@pytest.mark.parametrize(
    "objects",
    [
        in_server("image", "!c.image.endsWith(':latest')"),
        in_server("image", "c.image.endsWith(':v1')"),
        by_kyverno("!*:latest"),
        by_kyverno("*:v1"),
    ],
    ids=["server admits", "server refuses", "kyverno admits", "kyverno refuses"],
)
def test_a_validating_policy_that_reads_it_decides_nothing(findings, objects):
    assert statuses(findings, objects, with_image("app:${TAG}")) == ["passed", "unproven", "unproven"]
    assert statuses(findings, objects, with_image("app:v1")) == ["passed", "passed", "failed"]


def test_another_policy_still_refuses_the_pod(findings):
    objects = [*in_server("image", "c.image.endsWith(':v1')"), *in_server("probe", "has(c.livenessProbe)")]
    rules = [{"name": "never", "never": "spot"}]
    [finding] = findings(cluster=cluster(*objects), pods={"w": with_image("app:${TAG}")}, rules=rules)
    assert finding.status == "failed"
    assert "bad probe" in as_text(finding)


def if_image(mutation):
    condition = {
        "key": "{{ request.object.spec.containers[0].image }}",
        "operator": "Equals",
        "value": "*:v1",
    }
    return [kyverno("default", preconditions={"all": [condition]}, mutate=mutation)]


LABEL = {"patchStrategicMerge": {"metadata": {"labels": {"tier": "critical"}}}}


@pytest.mark.parametrize(
    ("mutation", "wanted"),
    [
        (LABEL, ["passed", "passed"]),
        (merge(hostNetwork=True), ["passed", "unproven"]),
        (merge(tolerations=[SPOT_TAINT]), ["unproven", "unproven"]),
    ],
)
def test_a_mutating_policy_that_reads_it_stops_what_its_writing_could_change(findings, mutation, wanted):
    assert statuses(findings, if_image(mutation), with_image("app:${TAG}"), RULES[:2]) == wanted


def test_a_label_that_it_may_write_stops_a_rule_that_selects_by_labels(findings):
    rules = [{"name": "never", "pods": {"labels": "tier=critical"}, "never": "spot"}]
    assert statuses(findings, if_image(LABEL), with_image("app:${TAG}"), rules) == ["unproven"]


@pytest.mark.parametrize(
    "policy",
    [
        kyverno("a", mutate={"patchStrategicMerge": {"spec": "{{ settings.data.spec }}"}}),
        kyverno("a", mutate=merge(**{"{{ field }}": "x"})),
        kyverno("a", mutate=json_patch([{"op": "add", "path": "/spec/{{ field }}", "value": "x"}])),
        kyverno("a", mutate={"patchesJson6902": "{{ settings.data.patch }}"}),
        admission_policy("a", cel('[JSONPatch{op: "add", path: "/spec/" + params.data.field, value: 1}]'))[0],
        admission_policy("a", cel('[JSONPatch{op: "add", path: variables.path, value: 1}]'))[0],
    ],
)
def test_a_policy_whose_variable_names_the_field_could_write_any(policy):
    assert could_write(policy, "tolerations")


def test_what_a_policy_only_checks_is_not_written():
    rule = {"preconditions": {"all": [{"key": "{{ request.object.metadata.labels.a }}"}]}}
    assert not could_write(kyverno("a", mutate=merge(dnsPolicy="Default"), **rule), "labels")


# Neither the scheduler nor admission turns a pod away for these, or lets it onto another node.
HARMLESS = """
    activeDeadlineSeconds args automountServiceAccountToken command containers dnsConfig dnsPolicy
    enableServiceLinks env envFrom ephemeralContainers hostname image imagePullPolicy imagePullSecrets
    initContainers lifecycle livenessProbe name preemptionPolicy readinessGates readinessProbe resizePolicy
    restartPolicyRules serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace startupProbe
    stdin stdinOnce subdomain terminationGracePeriodSeconds terminationMessagePath terminationMessagePolicy
    tty volumeDevices volumeMounts workingDir hostnameOverride
"""


def test_each_field_of_a_pod_is_listed_or_known_to_be_harmless(engine):
    with engine.sessions.lease(read_cluster(CLUSTER)) as session:
        schemas = session.api.get("/openapi/v3/api/v1")["components"]["schemas"]
    fields = set()
    for name in ("PodSpec", "Container"):
        fields.update(schemas[f"io.k8s.api.core.v1.{name}"]["properties"])
    pattern = f"{unknowns.MOVES}|{unknowns.KEEPS_OFF}"
    unlisted = {own for own in fields if not (speaks_of_placement(own) or re.search(pattern, own))}
    assert unlisted <= set(HARMLESS.split())


def test_a_refusal_by_another_rule_of_the_same_policy_stands(findings):
    objects = in_server("image", "!c.image.endsWith(':latest')")
    objects[0]["spec"]["validations"].append(
        {"expression": "has(object.spec.hostname)", "message": "this image needs a hostname"}
    )
    assert statuses(findings, objects, with_image("app:${TAG}"), RULES[:2]) == ["failed", "failed"]

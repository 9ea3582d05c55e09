"""Snapshots hold the ConfigMaps that policies name, and no others."""

import pytest

from placeproof.commands.snapshot import dumps, server
from placeproof.engine.world import from_files
from support import ask, pod, thing, write
from support.admission import POD_RULE, POOL, config_map, doubts, in_namespace, kueue, kyverno, merge

VERSION = "admissionregistration.k8s.io/v1"
NODE = thing("Node", "n", status={"allocatable": {"cpu": "4", "pods": "9"}})
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap"}
SETTINGS = config_map("settings", banned="named")
UNRELATED = config_map("other", password="hush")


def validating(name, kind=CONFIG_MAP, /, **reference):
    """A policy and its binding, which act in the namespace of their name."""
    spec = {
        "paramKind": kind,
        "matchConstraints": {"resourceRules": [POD_RULE], "namespaceSelector": in_namespace(name)},
        "validations": [{"expression": "object.metadata.name != params.data.banned", "message": "banned"}],
    }
    reference |= {"namespace": "default", "parameterNotFoundAction": "Deny"}
    binding = {"policyName": name, "validationActions": ["Deny"], "paramRef": reference}
    return [
        thing("ValidatingAdmissionPolicy", name, VERSION, spec=spec),
        thing("ValidatingAdmissionPolicyBinding", name, VERSION, spec=binding),
    ]


@pytest.fixture(scope="module")
def verdicts(engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parameters")
    objects = (
        *(NODE, SETTINGS, UNRELATED),
        *validating("named", name="settings"),
        *validating("selected", selector={"matchLabels": {"a": "b"}}),
        *validating("custom", {"apiVersion": "example.com/v1", "kind": "Limits"}, selector={}),
        *validating("rego", {"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": "K"}, selector={}),
    )
    saved = write(folder / "saved.yaml", dumps.take([str(write(folder / "dump.yaml", objects))]).as_yaml())
    names = ("named", "selected", "custom", "rego", "default")
    pods = write(folder / "pods.yaml", tuple(pod(name, namespace=name) for name in names))
    given = from_files(str(saved), [str(pods)])
    judged = ask(engine, given.cluster, given.pods)
    return {own.template.name: verdict for own, verdict in zip(given.pods, judged, strict=True)}


def test_a_saved_validating_policy_reads_its_saved_parameter(verdicts):
    assert "denied request: banned" in verdicts["named"].message


@pytest.mark.parametrize("name", ["selected", "custom", "rego"])
def test_one_whose_parameter_is_not_saved_is_unproven(verdicts, name):
    assert sorted(verdicts[name].likely) == ["n"]
    assert "could refuse the pod, and takes parameters" in doubts(verdicts[name])


def test_a_pod_that_none_could_match_is_not_in_doubt(verdicts):
    assert doubts(verdicts["default"]) == ""


@pytest.mark.parametrize(("name", "is_saved"), [("settings", True), ("{{request.namespace}}", False)])
def test_only_a_config_map_with_a_fixed_name_is_saved(tmp_path, name, is_saved):
    context = [{"name": "c", "configMap": {"name": name, "namespace": "{{request.namespace}}"}}]
    policy = kyverno("p", context=context, mutate=merge(nodeSelector={POOL: "{{c.data.banned}}"}))
    snapshot = dumps.take([str(write(tmp_path / "dump.yaml", (NODE, SETTINGS, UNRELATED, policy)))])
    assert "hush" not in snapshot.as_yaml()
    assert ("banned: named" in snapshot.as_yaml()) == is_saved
    assert ("default/settings is saved" in "".join(snapshot.notes())) == is_saved


def test_a_cluster_is_asked_for_the_named_config_map(production, tmp_path):
    policy, binding = validating("named", name="settings")
    made = [
        ("/api/v1/namespaces/default/configmaps", SETTINGS),
        ("/api/v1/namespaces/default/configmaps", UNRELATED),
        (f"/apis/{VERSION}/validatingadmissionpolicies", policy),
        (f"/apis/{VERSION}/validatingadmissionpolicybindings", binding),
    ]
    for path, item in made:
        production.api.must("POST", path, item)
    saved = server.take("prod", str(production.config(tmp_path / "config"))).as_yaml()
    for path, item in made:
        production.api.must("DELETE", f"{path}/{item['metadata']['name']}")
    assert "paramKind" in saved
    assert "banned: named" in saved
    assert "hush" not in saved


def test_the_settings_of_kyverno_and_kueue_are_saved_with_their_objects(tmp_path):
    settings = [
        config_map("kyverno", "kyverno", a="1"),
        config_map("kueue-manager-config", "kueue-system", b="2"),
    ]
    objects = (NODE, UNRELATED, kyverno("p"), kueue("WorkloadPriorityClass", "high"), *settings)
    saved = dumps.take([str(write(tmp_path / "dump.yaml", objects))]).as_yaml()
    assert "name: kyverno" in saved
    assert "name: kueue-manager-config" in saved
    assert "kind: WorkloadPriorityClass" in saved
    assert "hush" not in saved

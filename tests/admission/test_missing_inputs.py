"""What a policy or a queue reads, when it is absent, misspelt, or asked for in a roundabout way."""

import json

import pytest

from placeproof.admission import admission_policies
from support import CLUSTER, SPOT_TAINT, pod, thing, write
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
    group,
    in_namespace,
    json_patch,
    kueue,
    kyverno,
    merge,
    queue,
    verdicts_by_name,
)
from support.command import call

IGNORE = {"failurePolicy": "Ignore"}
JOB = controller("Job", labels={"kueue.x-k8s.io/queue-name": "q"})


def by_context(name, source, **spec):
    context = [{"name": "c", "configMap": {"namespace": "default", "name": source}}]
    mutation = merge(nodeSelector={POOL: "{{ c.data.pool || 'general' }}"})
    return kyverno(name, context=context, mutate=mutation, spec=spec)


def by_cel(name, source, **spec):
    value = '{"placeproof/pool": string(variables.c.data.pool)}'
    usual = {
        "matchConstraints": {"resourceRules": [POD_RULE], "namespaceSelector": in_namespace(name)},
        "variables": [{"name": "c", "expression": f'resource.Get("v1", "configmaps", "default", {source})'}],
        "mutations": [cel(f'[JSONPatch{{op: "add", path: "/spec/nodeSelector", value: {value}}}]')],
    }
    return thing("MutatingPolicy", name, "policies.kyverno.io/v1", spec=usual | spec)


@pytest.fixture(scope="module")
def verdicts(engine):
    policies = [
        by_context("prefixed", "pools-{{request.namespace}}"),
        by_context("ignored", "{{request.object.metadata.name}}", **IGNORE),
        by_cel("cel-prefixed", '"pools-" + "prefixed"'),
        by_cel("cel-absent", '"absent"', **IGNORE),
        by_cel("cel-unnamed", "object.metadata.name", **IGNORE),
        by_cel("cel-failing", "object.metadata.name"),
        by_cel("cel-mistaken", "", variables=[{"name": "c", "expression": "object.spec.nope"}]),
    ]
    names = [policy["metadata"]["name"] for policy in policies]
    pods = [pod(name, namespace=name, tolerations=[SPOT_TAINT]) for name in names]
    policies.append(by_cel("owned", '"pools-prefixed"'))
    pods.append(controller(name="owned", namespace="owned", tolerations=[SPOT_TAINT]))
    return verdicts_by_name(engine, cluster(config_map("pools-prefixed", pool="cheap"), *policies), pods)


def test_a_pods_field_that_a_patch_puts_on_a_deployment_is_dropped(verdicts):
    assert verdicts["owned"].message == ""
    assert verdicts["owned"].likely_pools == ["cheap"]


@pytest.mark.parametrize("name", ["prefixed", "cel-prefixed"])
def test_kyverno_reads_a_config_map_whose_name_it_works_out(verdicts, name):
    assert doubts(verdicts[name]) == ""
    assert verdicts[name].likely_pools == ["cheap"]


@pytest.mark.parametrize("name", ["ignored", "cel-absent", "cel-unnamed", "cel-failing"])
def test_a_missing_config_map_is_unproven_under_any_failure_policy(verdicts, name):
    assert repr(name) in doubts(verdicts[name])


def test_an_error_in_a_cel_mutation_is_unproven(verdicts):
    assert "no such key: nope" in doubts(verdicts["cel-mistaken"])


@pytest.mark.parametrize(
    ("policy", "key"),
    [
        (kyverno("default", mutate=json_patch(ADD_SPOT)), "rules"),
        (by_cel("default", '"a"'), "matchConstraints"),
    ],
    ids=["classic", "CEL"],
)
def test_a_kyverno_policy_whose_selection_is_misspelt_is_unproven(where, policy, key):
    misspelt = policy | {"spec": {key.removesuffix("s"): policy["spec"][key]}}
    [verdict] = where(pod(), cluster=cluster(misspelt))
    assert f"has no list under spec.{key}" in doubts(verdict)


@pytest.mark.parametrize(
    ("reference", "is_lacking"),
    [
        ({"name": "settings", "namespace": "default"}, False),
        ({"selector": {}}, False),
        ({"name": "settings", "namespace": "platform"}, True),
        ({"selector": {"matchLabels": {"a": "b"}}}, True),
    ],
)
def test_a_parameter_must_be_the_one_that_the_binding_picks(reference, is_lacking):
    kind = {"apiVersion": "v1", "kind": "ConfigMap"}
    pair = admission_policy("p", cel_patch(ADD_SPOT), paramKind=kind, binding={"paramRef": reference})
    [policy], _ = admission_policies.read(pair, [config_map("settings")])
    assert bool(policy.obstacle("1.34.3")) == is_lacking


@pytest.mark.parametrize(
    ("spec", "words"),
    [({"toleration": [SPOT_TAINT]}, "unknown key 'toleration'"), ({"tolerations": SPOT_TAINT}, "wrong type")],
)
def test_a_flavor_with_a_mistake_is_unproven(where, spec, words):
    objects = [kueue("ResourceFlavor", "any", **spec), *queue("q", group(any={"cpu": 4}))]
    [verdict] = where(JOB, cluster=cluster(*objects))
    assert words in doubts(verdict)


def test_a_queue_that_is_alone_in_its_cohort_is_a_doubt_if_it_could_borrow_another_flavor(where):
    flavors = [kueue("ResourceFlavor", "any"), kueue("ResourceFlavor", "lent")]
    objects = [*flavors, *queue("q", group(any={"cpu": 4}, lent={"cpu": 0}), cohortName="all")]
    [alone] = where(JOB, cluster=cluster(*objects))
    assert "may borrow from the cohort 'all'" in doubts(alone)
    [together] = where(JOB, cluster=cluster(*objects, *queue("o", group(any={"cpu": 4}), cohortName="all")))
    assert doubts(together) == ""
    [single] = where(JOB, cluster=cluster(*flavors, *queue("q", group(any={"cpu": 4}), cohortName="all")))
    assert doubts(single) == ""


@pytest.mark.parametrize("command", ["where", "explain"])
def test_a_command_exits_with_2_when_kube_scheduler_stands_in_unasked(tmp_path, command):
    nodes = write(tmp_path / "cluster.yaml", {"apiVersion": "placeproof/v1", "kind": "Cluster", **CLUSTER})
    manifest = write(tmp_path / "pod.yaml", pod(schedulerName="volcano"))
    arguments = (command, "--cluster", nodes, "-f", manifest, "--json")
    unasked = call(*arguments)
    assert unasked.returncode == 2
    assert "is meant for the scheduler 'volcano'" in json.dumps(json.loads(unasked.stdout))
    assert call(*arguments, "--judge-as", "default-scheduler").returncode == 0


def test_the_fixture_warns_that_created_pods_are_not_changed(placeproof):
    throwaway = placeproof.cluster(cluster(kyverno("default", mutate=json_patch(ADD_SPOT))))
    with pytest.warns(UserWarning, match="not changed by the ClusterPolicy 'default'"):
        assert throwaway.kubeconfig.exists()

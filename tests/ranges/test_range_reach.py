"""Values that only an admission policy or the workload itself shows to be worth trying."""

import pytest

from placeproof.workloads.choices.offer import namespaces_named_by
from support import CLUSTER, SPOT_TAINT, pod, thing
from support.ranges import any_pod, any_task, guard, simplest

SPOT_KEY = SPOT_TAINT["key"]
NO_SPOT_TOLERATION = f"object.spec.tolerations.all(t, has(t.key) && t.key != '{SPOT_KEY}')"
NAME_LABEL = "kubernetes.io/metadata.name"
BUT_LABS = {"matchExpressions": [{"key": NAME_LABEL, "operator": "NotIn", "values": ["labs"]}]}


def off_spot(findings, objects, workloads):
    [finding] = findings(
        cluster=CLUSTER | {"objects": objects}, workloads=workloads, rules=[{"never": "spot"}]
    )
    return finding


@pytest.mark.parametrize(
    "objects",
    [
        guard(f"request.namespace == 'labs' || {NO_SPOT_TOLERATION}"),
        guard(NO_SPOT_TOLERATION, namespaceSelector=BUT_LABS),
    ],
)
def test_a_namespace_that_only_admission_names(findings, objects):
    finding = off_spot(findings, objects, any_pod("namespace", "tolerations"))
    assert simplest(finding).startswith("app/p (namespace: labs; tolerations")


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        ({"expression": "object.metadata.namespace in ['a', \"b\"] || t.key == 'c'"}, ["a", "b"]),
        ({"expression": "'a' != request.namespace"}, ["a"]),
        ({"expression": "namespaceObject.metadata.name.startsWith('team-')"}, ["team-x"]),
        ({"match": {"excludedNamespaces": ["kube-*"], "kinds": ["pod"]}}, ["kube-x"]),
        ({"exclude": {"resources": {"namespaces": ["a", "{{ variable }}"]}}}, ["a"]),
        ({"namespaceSelector": {"matchLabels": {NAME_LABEL: "a", "team": "b"}}}, ["a"]),
    ],
)
def test_the_ways_to_name_a_namespace(spec, names):
    assert list(namespaces_named_by([{"spec": spec}])) == names


def test_a_toleration_that_another_one_excuses(findings):
    excused = "object.spec.tolerations.exists(t, has(t.key) && t.key == 'nvidia.com/gpu')"
    finding = off_spot(findings, guard(f"{excused} || {NO_SPOT_TOLERATION}"), any_pod("tolerations"))
    assert "nvidia.com/gpu" in simplest(finding)


def test_a_pod_default_of_another_namespace(findings):
    spec = {"selector": {}, "tolerations": [{"key": SPOT_KEY, "operator": "Exists"}]}
    default = thing("PodDefault", "cheap", "kubeflow.org/v1alpha1", spec=spec)
    default["metadata"]["namespace"] = "labs"
    finding = off_spot(findings, [], any_pod("namespace", item=[pod(), default]))
    assert simplest(finding) == "app/p (namespace: labs)"


def test_a_gpu_that_an_author_takes_out(findings):
    trainer = pod(gpu=1, tolerations=[{"key": "nvidia.com/gpu", "operator": "Exists"}])
    [finding] = findings(workloads=any_pod("gpu", item=trainer), rules=[{"only": "gpu"}])
    assert simplest(finding) == "app/p (no gpu)"


@pytest.mark.parametrize("plugin", ["dask", "pytorch"])
def test_a_gpu_that_only_a_role_asks_for(findings, plugin):
    workloads = any_task("gpu", version="1.16.8", task={plugin: {}})
    [finding] = findings(workloads=workloads, rules=[{"only": "gpu", "pods": {"requests": "nvidia.com/gpu"}}])
    assert finding.status == "passed"
    [note] = [note for note in finding.notes if note.code == "range"]
    assert "gpu (3 ways)" in note.text

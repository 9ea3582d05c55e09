"""Built-in kinds, training operators and custom resources."""

import pytest

from placeproof.data import place, plain
from placeproof.errors import InputError
from support import render_whole, render_workload, texts, write

SPEC = {"containers": [{"name": "c", "image": "i"}], "nodeSelector": {"pool": "a"}}
TEMPLATE = {"metadata": {"labels": {"app": "x"}}, "spec": SPEC}
POD = {"template": TEMPLATE}
JOBSET = "jobset.x-k8s.io/v1alpha2"


def thing(kind, api_version, spec, **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"} | metadata, "spec": spec}


def kubeflow(kind, key, version="v1", **roles):
    return thing(kind, f"kubeflow.org/{version}", {f"{key}ReplicaSpecs": roles})


@pytest.fixture
def render(tmp_path):
    return lambda *items, **keys: render_workload(tmp_path, {"manifest": list(items)} | keys)


JOBS = [
    {"name": "lead", "template": {"spec": POD}},
    {"name": "crew", "replicas": 2, "template": {"spec": POD | {"parallelism": 3}}},
]
KINDS = [
    (thing("Pod", "v1", SPEC), {"w/x": 1}),
    (thing("Deployment", "apps/v1", POD | {"replicas": 3}), {"w/x": 3}),
    (thing("Deployment", "apps/v1", POD | {"replicas": 0}), {"w/x": 0}),
    (thing("ReplicaSet", "apps/v1", POD), {"w/x": 1}),
    (thing("ReplicationController", "v1", POD), {"w/x": 1}),
    (thing("StatefulSet", "apps/v1", POD | {"replicas": 2}), {"w/x": 2}),
    (thing("DaemonSet", "apps/v1", POD), {"w/x": 1}),
    (thing("Job", "batch/v1", POD | {"parallelism": 4, "completions": 2}), {"w/x": 2}),
    (thing("CronJob", "batch/v1", {"jobTemplate": {"spec": POD | {"parallelism": 2}}}), {"w/x": 2}),
    (thing("RayCluster", "ray.io/v1", {"headGroupSpec": POD}), {"w/x/head": 1}),
    (
        kubeflow("PyTorchJob", "pytorch", Master=POD, worker=POD | {"replicas": 4}),
        {"w/x/master": 1, "w/x/worker": 4},
    ),
    (kubeflow("TFJob", "tf", Chief=POD, PS=POD), {"w/x/chief": 1, "w/x/ps": 1}),
    (kubeflow("XGBoostJob", "xgb", Master=POD), {"w/x/master": 1}),
    (kubeflow("PaddleJob", "paddle", Worker=POD), {"w/x/worker": 1}),
    (kubeflow("JAXJob", "jax", Worker=POD), {"w/x/worker": 1}),
    (kubeflow("MPIJob", "mpi", Launcher=POD, Worker=POD), {"w/x/launcher": 1, "w/x/worker": 0}),
    (kubeflow("MPIJob", "mpi", "v2beta1", Launcher=POD, Worker=POD), {"w/x/launcher": 1, "w/x/worker": 0}),
    (thing("JobSet", JOBSET, {"replicatedJobs": JOBS}), {"w/x/lead": 1, "w/x/crew": 6}),
]


@pytest.mark.parametrize(("item", "replicas"), KINDS, ids=[item["kind"] for item, _ in KINDS])
def test_each_kind_gives_its_pods(render, item, replicas):
    pods = render(item | {"metadata": {"name": "x", "namespace": "ml"}})
    assert {key: pod.template.replicas for key, pod in pods.items()} == replicas
    for pod in pods.values():
        assert (pod.template.kind, pod.manifest["metadata"]["namespace"]) == (item["kind"], "ml")
        assert pod.manifest["spec"]["nodeSelector"] == {"pool": "a"}
        assert place(pod.manifest["spec"]["nodeSelector"], "pool").line


def slots(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from slots(value[key], (*path, key))


@pytest.mark.parametrize("index", [0, 6, 8, 10, -1])
def test_a_wrong_type_anywhere_gives_pods_or_a_message(render, index):
    for *path, last in slots(KINDS[index][0]):
        for wrong in (None, "x", [1]):
            parent = item = plain(KINDS[index][0])
            for key in path:
                parent = parent[key]
            parent[last] = wrong
            try:
                assert render(item)
            except InputError as error:
                assert all(problem.at.line for problem in error.problems), str(error)


def test_a_daemon_set_gains_its_controllers_tolerations_and_the_file_does_not(tmp_path, render):
    own = {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute"}
    spec = SPEC | {"hostNetwork": True, "tolerations": [own | {"tolerationSeconds": 5}]}
    write(tmp_path / "d.yaml", thing("DaemonSet", "apps/v1", {"template": {"spec": spec}}))
    template = render("d.yaml")["w/x"].template
    tolerations = template.pod["spec"]["tolerations"]
    assert len(tolerations) == 7 and own in tolerations
    assert {place(each).note for each in tolerations} == {"DaemonSet controller"}
    assert template.owner["spec"]["template"]["spec"] == spec


@pytest.mark.parametrize(("metadata", "kept"), [({}, "n1"), ({"uid": "u"}, None)])
def test_only_a_dumped_pod_loses_its_node(render, metadata, kept):
    pod = render(thing("Pod", "v1", SPEC | {"nodeName": "n1"}, **metadata))["w/x"]
    assert pod.manifest["spec"].get("nodeName") == kept


def test_operators_add_labels_init_containers_and_a_restart_policy(render):
    torch = render(kubeflow("PyTorchJob", "pytorch", Master=POD, Worker=POD | {"restartPolicy": "ExitCode"}))
    worker = torch["w/x/worker"].manifest
    assert (
        worker["metadata"]["labels"].items()
        >= {"app": "x", "training.kubeflow.org/replica-type": "worker"}.items()
    )
    assert worker["spec"]["restartPolicy"] == "Never"
    assert [each["name"] for each in worker["spec"]["initContainers"]] == ["init-pytorch"]
    assert "initContainers" not in torch["w/x/master"].manifest["spec"]
    old, new = (
        render(kubeflow("MPIJob", "mpi", v, Launcher=POD))["w/x/launcher"].manifest for v in ("v1", "v2beta1")
    )
    assert old["spec"]["initContainers"][0]["resources"]["requests"]["ephemeral-storage"] == "5Gi"
    assert "initContainers" not in new["spec"]


def test_other_objects_are_applied_or_listed_as_skipped(tmp_path):
    quota, hook = thing("ResourceQuota", "v1", {}), thing("Role", "rbac.authorization.k8s.io/v1", {})
    listed = {"apiVersion": "v1", "kind": "List", "items": [quota, hook, thing("Service", "v1", {})]}
    whole = render_whole(tmp_path, {"manifest": [listed, thing("Pod", "v1", SPEC)]})
    assert whole.objects == [quota]
    assert texts(whole.pods[0].notes) == ("skipped, and not applied: 1 Role, 1 Service",)


def test_objects_that_share_a_name_are_told_apart(render):
    assert list(render(thing("Pod", "v1", SPEC), thing("Job", "batch/v1", POD))) == ["w/x.pod", "w/x.job"]


TASKS = thing("Flow", "example.com/v1", {"boss": SPEC, "tasks": [{"name": "crew", "replicas": 3} | POD]})


@pytest.mark.parametrize(
    "path", ["spec.tasks.0.template", "spec.tasks[0].template", "spec.tasks.crew.template"]
)
def test_template_paths(render, path):
    pods = render(TASKS, templatePaths={"main": "spec.boss", "crew": path})
    assert {key: pod.template.replicas for key, pod in pods.items()} == {"w/x": 1, "w/x/crew": 3}
    assert [pod.manifest["spec"] for pod in pods.values()] == [SPEC, SPEC]
    assert pods["w/x/crew"].manifest["metadata"]["labels"] == {"app": "x"}


REFUSED = [
    (TASKS, {"main": "spec.tasks"}, "has no pod template here"),
    (thing("Service", "v1", {}), {"main": "spec.tmplate"}, "no custom resource of this workload has"),
    (kubeflow("PyTorchJob", "tf", Worker=POD), {}, "has no spec.pytorchReplicaSpecs"),
    (kubeflow("PyTorchJob", "pytorch", Workers=POD), {}, "Did you mean 'Worker'?"),
    (kubeflow("TFJob", "tf", Worker=POD | {"replicas": "2"}), {}, "replicas: cannot be '2'"),
    (thing("Deployment", "apps/v1", {}), {}, "has no pod template here"),
]


@pytest.mark.parametrize(("item", "paths", "said"), REFUSED, ids=[item["kind"] for item, *_ in REFUSED])
def test_what_would_hide_a_pod_is_an_error(render, item, paths, said):
    with pytest.raises(InputError) as raised:
        render(item, thing("Pod", "v1", SPEC, name="other"), templatePaths=paths)
    assert said in str(raised.value)
    assert all(problem.at.line for problem in raised.value.problems)

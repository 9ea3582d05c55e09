"""Flyte's Ray plugin, release by release."""

import random

import pytest

from placeproof.data import plain
from placeproof.errors import InputError
from support import render_workload
from support.flyte import (
    CAPACITY,
    affinity,
    container,
    error,
    nest,
    noted,
    pod_template,
    pods,
    sizes,
    spec,
    terms,
    tolerated,
    toleration,
)

GPU = "nvidia.com/gpu"
DEFAULTS = {
    "default-tolerations": [toleration("all")],
    "default-affinity": affinity("pool=ml"),
    "default-node-selector": {"team": "ml"},
    "scheduler-name": "custom",
}


def with_group(task=None, **group):
    return (task or {}) | {"ray": {"workers": {"g": group}}}


def names(pod):
    return [each["name"] for each in spec(pod)["containers"]]


def test_ids_roles_and_counts(tmp_path):
    workload = (
        "flyte: {version: 2.0.43, task: {ray: {workers: {big: {replicas: 3}, idle: {replicas: 0}, one: }}}}"
    )
    found = render_workload(tmp_path, workload, name="9_Tune")
    assert [(key, pod.template.replicas, pod.template.worker) for key, pod in found.items()] == [
        ("9_Tune/head", 1, False),
        ("9_Tune/big", 3, True),
        ("9_Tune/idle", 0, True),
        ("9_Tune/one", 1, True),
        ("9_Tune/submitter", 1, False),
    ]
    assert found["9_Tune/head"].manifest["metadata"]["name"] == "task-9-tune-head"


@pytest.mark.parametrize("version", ["1.11.0", "1.16.8", "2.0.0", "2.0.43"])
def test_the_head_goes_to_spot_with_the_tasks_gpus(tmp_path, version):
    found = pods(tmp_path, CAPACITY, with_group({"gpu": 1}), version=version, interruptible=True)
    for role, name in (("head", "ray-head"), ("g", "ray-worker")):
        pod = found[role]
        assert (names(pod), terms(pod), tolerated(pod)) == ([name], ["capacity=spot"], ["spot"])
        assert sizes(pod)[GPU] == "1"


@pytest.mark.parametrize(
    ("version", "name", "expected_terms", "keys", "inherits"),
    [
        ("1.11.0", "ray-head", ["pool=ml,capacity=spot"], ["t", "spot", "all"], True),
        ("1.13.3", "ray-head", ["pool=ml,capacity=spot"], ["t", "spot", "all"], True),
        ("1.14.0", "primary", ["pool=ml,capacity=spot"], ["t", "spot", "all"], True),
        ("1.16.8", "primary", ["pool=ml,capacity=spot"], ["t", "spot", "all"], True),
        ("2.0.1", "ray-job-submitter", ["pool=ml,capacity=spot"], ["t", "spot", "all"], True),
        ("2.0.2", "ray-job-submitter", [], ["all"], False),
        ("2.0.3", "ray-job-submitter", ["pool=ml"], ["all"], False),
        ("2.0.43", "ray-job-submitter", ["pool=ml"], ["all"], False),
    ],
)
def test_the_submitter(tmp_path, version, name, expected_terms, keys, inherits):
    task = {"cpu": 2, "gpu": 1, "podTemplateName": "t", "ray": {}}
    given = {"podTemplates": pod_template("t", {"tolerations": [toleration("t")]}), "interruptible": True}
    pod = pods(tmp_path, CAPACITY | DEFAULTS, task, version=version, **given)["submitter"]
    assert (names(pod), terms(pod), tolerated(pod)) == ([name], expected_terms, keys)
    assert ("nodeSelector" in spec(pod), "schedulerName" in spec(pod)) == (inherits, inherits)
    full, small = {"cpu": "2", "memory": "1024Mi", GPU: "1"}, {"cpu": "500m", "memory": "200Mi"}
    assert sizes(pod) == (full if version < "2" else small)


@pytest.mark.parametrize(
    ("version", "expected", "cpu", "runtime"),
    [
        ("1.13.3", ["capacity=on-demand"], "1", None),
        ("1.14.0", ["capacity=on-demand"], 2, None),
        ("1.15.0", ["capacity=on-demand"], 2, "gvisor"),
        ("1.15.1", ["capacity=on-demand", "pool=gpu"], 2, "gvisor"),
        ("2.0.23", ["capacity=on-demand", "pool=gpu"], 2, "gvisor"),
        ("2.0.24", ["capacity=on-demand", "pool=gpu,capacity=on-demand"], 2, "gvisor"),
    ],
)
def test_a_groups_pod_spec(tmp_path, version, expected, cpu, runtime):
    own = {
        "affinity": affinity("pool=gpu"),
        "runtimeClassName": "gvisor",
        "containers": [container("ray-worker", requests={"cpu": 2}, limits={"cpu": 2})],
    }
    found = pods(tmp_path, CAPACITY, with_group({"cpu": 1}, podSpec=own), version=version)
    worker = found["g"]
    assert (terms(worker), sizes(worker)["cpu"], spec(worker).get("runtimeClassName")) == (
        expected,
        cpu,
        runtime,
    )
    assert ("memory" in sizes(worker)) == (version not in ("1.14.0", "1.15.0"))
    assert noted(worker, f"Flyte {version} ignores") == (len(expected) == 1)
    assert terms(found["head"]) == ["capacity=on-demand"]


def test_a_groups_other_containers_are_dropped(tmp_path):
    own = {"containers": [container("primary", limits={GPU: 1})]}
    head = pods(tmp_path, task={"ray": {"head": {"podSpec": own}}})["head"]
    assert (names(head), GPU in sizes(head, "limits")) == (["ray-head"], False)
    assert noted(head, "ignores the container 'primary'; the group's own is ray-head")


@pytest.mark.parametrize(("version", "pinned"), [("2.0.23", False), ("2.0.24", True)])
def test_a_gpu_that_only_a_group_requests(tmp_path, version, pinned):
    k8s = {
        "resource-tolerations": [{GPU: [toleration("missed")]}],
        "add-tolerations-for-extended-resources": [GPU],
        "gpu-device-node-label": "model",
    }
    own = {"containers": [container("ray-worker", requests={GPU: 1}, limits={GPU: 1})]}
    found = pods(tmp_path, k8s, with_group({"accelerator": "x"}, podSpec=own), version=version)
    assert (tolerated(found["g"]), tolerated(found["head"])) == (["model", GPU] if pinned else [GPU], [])


@pytest.mark.parametrize(("version", "device"), [("2.0.19", "task"), ("2.0.20", "own"), ("2.0.43", "own")])
def test_a_groups_own_accelerator(tmp_path, version, device):
    task = with_group({"gpu": 1, "accelerator": "task"}, accelerator="own")
    found = pods(tmp_path, {"gpu-device-node-label": "model"}, task, version=version)
    assert (terms(found["g"]), terms(found["head"])) == ([f"model={device}"], ["model=task"])


@pytest.mark.parametrize(
    ("version", "expected"),
    [("2.0.23", ["zone=a", "zone=b"]), ("2.0.24", ["zone=a,zone=b", "zone=b,zone=a"])],
)
def test_alternatives_in_the_default_affinity_become_unsatisfiable(tmp_path, version, expected):
    found = pods(tmp_path, {"default-affinity": affinity("zone=a", "zone=b")}, {"ray": {}}, version=version)
    assert (terms(found["head"]), terms(found["submitter"])) == (expected, ["zone=a", "zone=b"])


@pytest.mark.parametrize(("version", "value"), [("2.0.23", "group"), ("2.0.24", "spot")])
def test_the_interruptible_selector_is_applied_again(tmp_path, version, value):
    k8s, task = (
        {"interruptible-node-selector": {"a": "spot"}},
        with_group(podSpec={"nodeSelector": {"a": "group"}}),
    )
    worker = pods(tmp_path, k8s, task, version=version, interruptible=True)["g"]
    assert spec(worker)["nodeSelector"] == {"a": value}


@pytest.mark.parametrize(
    ("mode", "roles", "containers"),
    [
        ("K8sJobMode", ["head", "submitter"], ["ray-head"]),
        ("HTTPMode", ["head"], ["ray-head"]),
        ("SidecarMode", ["head"], ["ray-head", "ray-job-submitter"]),
    ],
)
def test_submission_modes(tmp_path, mode, roles, containers):
    found = pods(
        tmp_path, task={"ray": {}}, version="2.0.41", values=nest("plugins.ray.submissionMode", mode)
    )
    assert (list(found), names(found["head"])) == (roles, containers)


def test_a_mode_that_flyte_lacks_or_may_never_see(tmp_path):
    assert "cannot be" in error(tmp_path, values=nest("plugins.ray.submissionMode", "InteractiveMode"))
    found = pods(tmp_path, task={"ray": {}}, values=nest("config.k8s.plugins.ray.submissionMode", "HTTPMode"))
    assert list(found) == ["head", "submitter"]
    assert noted(
        found["head"], "submissionMode is ignored under config.k8s.plugins.ray; move it to leaseworker"
    )


def test_the_heads_extra_containers(tmp_path):
    values = nest("plugins.ray.logsSidecar", container("logs", requests={"cpu": 1}))
    found = pods(tmp_path, task={"ray": {"enableAutoscaling": True, "workers": {"g": {}}}}, values=values)
    assert (names(found["head"]), names(found["g"])) == (["ray-head", "logs", "autoscaler"], ["ray-worker"])


def test_rays_ports_count_on_the_hosts_network(tmp_path):
    head = pods(tmp_path, {"enable-host-networking-pod": True}, {"ray": {}})["head"]
    assert [port["containerPort"] for port in spec(head)["containers"][0]["ports"]] == [
        6379,
        10001,
        8265,
        8080,
    ]


def test_a_wrong_type_anywhere_is_never_a_traceback(tmp_path):
    def own(name):
        resources = {"requests": {"cpu": 1, "gpu": 1}, "limits": {"cpu": 1}}
        return {
            "affinity": affinity("a=b"),
            "tolerations": [toleration("a")],
            "nodeSelector": {"a": "b"},
            "hostNetwork": True,
            "containers": [container(name, **resources) | {"ports": []}],
            "initContainers": [container("default-init", **resources)],
        }

    def slots(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from slots(value[key])

    classes = [{"NVIDIA_GPU": nest("pod-template.template.spec", own("default"))}]
    k8s = CAPACITY | DEFAULTS | {"accelerator-device-classes": classes, "default-labels": {"a": "b"}}
    task = with_group({"gpu": 1, "accelerator": "T4", "podTemplateName": "t"}, podSpec=own("ray-worker"))
    template = pod_template("t", own("default"))
    template["template"]["metadata"] = {"labels": {"a": "b"}}
    good = {
        "values": {"plugins": {"k8s": k8s, "ray": {"logsSidecar": container("logs")}}},
        "task": task | {"podSpec": own("primary")},
        "podTemplates": template,
    }
    rng, outcomes = random.Random(5), set()
    for _ in range(200):
        source = plain(good)
        parent, key = rng.choice(list(slots(source)))
        parent[key] = rng.choice([None, True, 0, -1.5, "", "x", [], [None], [[]], ["x"], {}, {"a": {}}])
        try:
            pods(tmp_path, version=rng.choice(["1.11.0", "1.14.0", "1.16.8", "2.0.0", "2.0.43"]), **source)
            outcomes.add("rendered")
        except InputError as refused:
            assert all(any(problem.at) for problem in refused.problems)
            outcomes.add("refused")
    assert outcomes == {"rendered", "refused"}

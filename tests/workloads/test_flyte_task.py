"""A task's pod: platform settings, resources, PodTemplates and accelerators."""

import pytest

from placeproof.data import place
from support import render_whole, texts
from support.flyte import (
    CAPACITY,
    REQUIRED,
    affinity,
    container,
    error,
    nest,
    noted,
    pod,
    pod_template,
    requirement,
    sizes,
    spec,
    terms,
    tolerated,
    toleration,
)

DEVICE, PARTITION = "k8s.amazonaws.com/accelerator", "k8s.amazonaws.com/gpu-partition-size"
GPU = "nvidia.com/gpu"
LINES = pytest.mark.parametrize("version", ["1.16.8", "2.0.43"])


@LINES
@pytest.mark.parametrize(("flag", "term", "keys"), [(False, "on-demand", []), (True, "spot", ["spot"])])
def test_the_three_interruptible_keys(tmp_path, version, flag, term, keys):
    task = pod(tmp_path, CAPACITY, version=version, interruptible=flag)
    assert (terms(task), tolerated(task)) == ([f"capacity={term}"], keys)
    unset = pod(tmp_path, version=version, interruptible=flag)
    assert not {"affinity", "tolerations", "nodeSelector"} & spec(unset).keys()


def test_tolerations_keep_their_order_and_their_duplicates(tmp_path):
    k8s = CAPACITY | {
        "default-tolerations": [toleration("all")],
        "resource-tolerations": [{GPU: [toleration("gpu")]}, {"amd.com/gpu": [toleration("amd")]}],
    }
    own = {"tolerations": [toleration("all")]}
    task = pod(tmp_path, k8s, {"gpu": 1, "podSpec": own}, interruptible=True)
    assert tolerated(task) == ["gpu", "spot", "all", "all"]


@pytest.mark.parametrize(("key", "keys"), [("containers", ["gpu"]), ("initContainers", [])])
def test_resource_tolerations_look_at_regular_containers(tmp_path, key, keys):
    task = {"podSpec": {key: [container("other", limits={GPU: 1})]}}
    assert tolerated(pod(tmp_path, {"resource-tolerations": [{GPU: [toleration("gpu")]}]}, task)) == keys


def test_no_gpu_is_no_gpu_request(tmp_path):
    task = pod(tmp_path, {"resource-tolerations": [{GPU: [toleration("gpu")]}]}, {"gpu": 0})
    assert GPU not in sizes(task) and tolerated(task) == []


def test_plain_tasks_miss_tolerations_for_extended_resources(tmp_path):
    assert tolerated(pod(tmp_path, {"add-tolerations-for-extended-resources": [GPU]}, {"gpu": 1})) == []


@pytest.mark.parametrize(("flag", "last"), [(False, "task"), (True, "spot")])
def test_selectors_go_default_then_task_then_interruptible(tmp_path, flag, last):
    k8s = {"default-node-selector": dict.fromkeys("abc", "all"), "interruptible-node-selector": {"c": "spot"}}
    task = pod(tmp_path, k8s, {"podSpec": {"nodeSelector": dict.fromkeys("bc", "task")}}, interruptible=flag)
    assert spec(task)["nodeSelector"] == {"a": "all", "b": "task", "c": last}


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (None, ["pool=ml,capacity=on-demand"]),
        ({"podAntiAffinity": {}}, ["capacity=on-demand"]),
        (affinity("zone=a", "zone=b"), ["zone=a,capacity=on-demand", "zone=b,capacity=on-demand"]),
    ],
)
def test_any_affinity_of_the_tasks_replaces_the_default(tmp_path, own, expected):
    k8s = CAPACITY | {"default-affinity": affinity("pool=ml")}
    assert terms(pod(tmp_path, k8s, {"podSpec": {"affinity": own}})) == expected


@pytest.mark.parametrize(("version", "times"), [("1.16.8", 2), ("2.0.23", 2), ("2.0.24", 1)])
def test_an_identical_requirement(tmp_path, version, times):
    task = pod(tmp_path, CAPACITY, {"podSpec": {"affinity": affinity("capacity=on-demand")}}, version=version)
    assert terms(task)[0].count("capacity") == times


def test_scheduler_labels_network_and_namespace(tmp_path):
    k8s = {"scheduler-name": "volcano", "default-labels": {"team": "ml"}, "enable-host-networking-pod": True}
    task = pod(tmp_path, k8s, namespace="ml-production")
    metadata = task.manifest["metadata"]
    assert (spec(task)["schedulerName"], spec(task)["hostNetwork"]) == ("volcano", True)
    assert (metadata["labels"]["team"], metadata["namespace"]) == ("ml", "ml-production")
    assert spec(pod(tmp_path, k8s, {"podSpec": {"schedulerName": "own"}}))["schedulerName"] == "own"


def test_a_pod_specs_mistakes_reach_the_api_server(tmp_path):
    own = {"nodeSelector": {"spot": True}, "nodeSelectors": {}}
    task = pod(tmp_path, {}, {"podSpec": own | {"containers": [container("primary", limits={"cpu": "x"})]}})
    assert own.items() <= spec(task).items() and sizes(task, "limits")["cpu"] == "x"


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ({"podSpec": {"affinity": "spot"}}, "affinity: expected a map"),
        ({"podSpec": {"containers": ["primary"]}}, "containers: expected a list of maps"),
        ({"podSpec": {"nodeSelector": {"pool": "{{ .pool }}"}}}, "unrendered template"),
        ({"podTemplateName": "gpu"}, "there is no PodTemplate 'gpu'"),
        ({"partition": "1g.5gb"}, "needs an accelerator"),
        ({"accelerator": "T4:1"}, "holds a count"),
    ],
)
def test_bad_tasks(tmp_path, task, cause):
    assert cause in error(tmp_path, CAPACITY, task)


@pytest.mark.parametrize(
    ("resources", "request_", "limit"),
    [
        ({}, "250m", "250m"),
        ({"limits": {"cpu": 2}}, "2", "2"),
        ({"requests": {"cpu": 2}}, "2", "2"),
        ({"requests": {"cpu": 1}, "limits": {"cpu": 9}}, "1", "4"),
        ({"requests": {"cpu": 9}}, "4", "4"),
        ({"requests": {"cpu": 3}, "limits": {"cpu": 2}}, "2", "2"),
    ],
)
def test_defaults_and_caps(tmp_path, resources, request_, limit):
    platform = {"defaults": {"cpu": "250m"}, "limits": {"cpu": 4}}
    own = {"podSpec": {"containers": [container("primary", **resources)]}}
    task = pod(tmp_path, task=own, values=nest("config.task_resource_defaults.task_resources", platform))
    assert (sizes(task)["cpu"], sizes(task, "limits")["cpu"]) == (request_, limit)
    assert noted(task, "lowers the cpu request") == (resources.get("requests", {}).get("cpu", 0) > 2)


def test_the_tasks_own_sizes(tmp_path):
    task = pod(tmp_path, task={"cpu": 0.5, "memory": "2Gi", "ephemeralStorage": "9Gi", "gpu": 2})
    expected = {"cpu": "0.5", "memory": "2Gi", "ephemeral-storage": "9Gi", GPU: "2"}
    assert sizes(task) == sizes(task, "limits") == expected


@pytest.mark.parametrize("task", [{"cpu": 3}, {"memory": "2Gi"}, {"gpu": 2}])
def test_flyte_1_refuses_tasks_above_its_limits(tmp_path, task):
    message = error(tmp_path, task=task, version="1.16.8", values=nest("configmap.k8s.plugins.k8s", CAPACITY))
    assert "Flyte refuses this task" in message and "default of the flyte-core chart" in message


@pytest.mark.parametrize(("version", "init"), [("1.16.8", "1000m"), ("1.15.3", "0"), ("2.0.43", "0")])
def test_other_containers_get_no_defaults(tmp_path, version, init):
    own = {"containers": [container("side", requests={"cpu": 1})], "initContainers": [container("first")]}
    task = pod(tmp_path, task={"podSpec": own}, version=version)
    assert [each["name"] for each in spec(task)["containers"]] == ["side", "primary"]
    assert (sizes(task), sizes(task, key="initContainers")["cpu"]) == ({"cpu": "1", "memory": "0"}, init)
    assert noted(task, "no container is named primary") and noted(task, "a cpu limit of 0")


@pytest.mark.parametrize(("version", "kept"), [("1.16.8", False), ("2.0.43", True)])
def test_task_sizes_replace_the_pod_specs_in_flytekit_only(tmp_path, version, kept):
    own = {"containers": [container("primary", limits={GPU: 1})]}
    task = pod(tmp_path, task={"cpu": 2, "podSpec": own}, version=version)
    assert (sizes(task)["cpu"], GPU in sizes(task), noted(task, "flytekit drops")) == ("2", kept, not kept)


@pytest.mark.parametrize(("version", "cpu"), [("1.15.3", "100m"), ("1.16.8", "2"), ("2.0.43", "100m")])
def test_a_templates_resources_beat_defaults_in_1_16_only(tmp_path, version, cpu):
    template = pod_template("big", {"containers": [container("default", requests={"cpu": 2})]})
    values = nest("configmap.k8s.plugins.k8s", CAPACITY)
    task = pod(
        tmp_path, task={"podTemplateName": "big"}, version=version, values=values, podTemplates=template
    )
    assert sizes(task)["cpu"] == cpu


@LINES
def test_a_templates_terms_escape_the_capacity_requirement(tmp_path, version):
    keys = {"version": version, "podTemplates": pod_template("ml", {"affinity": affinity("pool=ml")})}
    assert terms(pod(tmp_path, CAPACITY, {"podTemplateName": "ml"}, **keys)) == [
        "pool=ml",
        "capacity=on-demand",
    ]
    task = pod(tmp_path, CAPACITY, {"podTemplateName": "ml", "gpu": 1, "accelerator": "x"}, **keys)
    assert terms(task) == [f"pool=ml,{DEVICE}=x", f"capacity=on-demand,{DEVICE}=x"]


def test_the_template_merge(tmp_path):
    base = {
        "priorityClassName": "low",
        "schedulerName": "template",
        "nodeSelector": {"a": "template", "b": "template"},
        "tolerations": [toleration("template"), toleration("both")],
        "containers": [
            container("default", limits={"a.io/all": 1}),
            container("primary", limits={"a.io/primary": 1}),
            container("side", limits={"a.io/side": 1}),
            container("never-added"),
        ],
    }
    own = {
        "priorityClassName": "",
        "schedulerName": "own",
        "nodeSelector": {"b": "own"},
        "tolerations": [toleration("both")],
        "containers": [{"name": "primary"}, container("side")],
    }
    task = pod(tmp_path, {}, {"podTemplateName": "t", "podSpec": own}, podTemplates=pod_template("t", base))
    assert (spec(task)["priorityClassName"], spec(task)["schedulerName"]) == ("low", "own")
    assert spec(task)["nodeSelector"] == {"a": "template", "b": "own"}
    assert tolerated(task) == ["template", "both", "both"]
    extras = [
        [name for name in each["resources"]["limits"] if "/" in name] for each in spec(task)["containers"]
    ]
    assert extras == [["a.io/all", "a.io/primary"], ["a.io/all", "a.io/side"]]


def test_a_named_template_is_used_instead_of_the_default(tmp_path):
    given = [pod_template(name, {"tolerations": [toleration(name)]}) for name in ("task-template", "own")]
    keys = {"values": {"clusterName": "union"}, "podTemplates": given}
    assert tolerated(pod(tmp_path, **keys)) == ["task-template"]
    assert tolerated(pod(tmp_path, task={"podTemplateName": "own"}, **keys)) == ["own"]
    assert "Did you mean 'own'?" in error(tmp_path, task={"podTemplateName": "owns"}, **keys)


def test_a_missing_default_template_is_ignored_with_a_note(tmp_path):
    assert noted(pod(tmp_path, {"default-pod-template-name": "base"}), "'base' is not under podTemplates")


def test_a_template_that_nothing_names_gets_a_note(tmp_path):
    assert noted(pod(tmp_path, podTemplates=[pod_template("idle", {})]), "does not use idle")


def test_the_tasks_namespace_is_tried_first(tmp_path):
    given = [pod_template("t", {"tolerations": [toleration(name)]}, name) for name in ("flyte", "a", "b")]
    task = {"podTemplateName": "t"}
    assert tolerated(pod(tmp_path, task=task, podTemplates=given, namespace="a")) == ["a"]
    assert tolerated(pod(tmp_path, task=task, podTemplates=given, namespace="c")) == ["flyte"]
    assert "several namespaces" in error(tmp_path, task=task, podTemplates=given[1:])


def test_other_objects_beside_templates(tmp_path):
    priority = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "low"}}
    source = {"version": "2.0.43", "podTemplates": priority}
    assert render_whole(tmp_path, {"flyte": source}).objects == [priority]
    wrong = {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": []}}
    assert "reads only the kind PodTemplate" in error(tmp_path, podTemplates=wrong)


@pytest.mark.parametrize(
    ("version", "name", "device", "resource"),
    [
        ("1.16.8", "custom", "custom", GPU),
        ("1.16.8", "T4", "nvidia-tesla-t4", GPU),
        ("1.16.8", "H100", "nvidia-h100", GPU),
        ("2.0.43", "H100", "nvidia-tesla-h100", GPU),
        ("2.0.43", "H200", "nvidia-h200", GPU),
        ("2.0.43", "A100_80G", "nvidia-a100-80gb", GPU),
        ("2.0.43", "H100 MEGA 80G", "nvidia-h100-mega-80gb", GPU),
        ("2.0.43", "L40s", "nvidia-l40s", GPU),
        ("2.0.43", "L40S", "L40S", GPU),
        ("2.0.43", "MI300X", "amd-mi300x", "amd.com/gpu"),
        ("2.0.43", "Trn1", "aws-neuron-trn1", "aws.amazon.com/neuron"),
        ("2.0.43", "Gaudi1", "habana-gaudi-dl1", "habana.ai/gaudi"),
    ],
)
def test_device_names(tmp_path, version, name, device, resource):
    task = pod(tmp_path, task={"gpu": 1, "accelerator": name}, version=version)
    assert (terms(task), sizes(task, "limits")[resource]) == ([f"{DEVICE}={device}"], "1")
    expected = {"key": DEVICE, "operator": "Equal", "value": device, "effect": "NoSchedule"}
    assert spec(task)["tolerations"] == [expected]


def test_tpus_have_labels_of_their_own(tmp_path):
    task = pod(tmp_path, task={"gpu": 4, "accelerator": "V5P", "partition": "2x2x1"})
    gke = "cloud.google.com/gke-tpu"
    assert terms(task) == [f"{gke}-accelerator=tpu-v5p-slice,{gke}-topology=2x2x1"]
    assert sizes(task)["google.com/tpu"] == "4"


@pytest.mark.parametrize(
    ("names", "name", "device", "note"),
    [
        ([{"NVIDIA-TESLA-T4": "t4"}], "T4", "t4", False),
        ([{"T4": "t4"}], "T4", "nvidia-tesla-t4", False),
        ({"NVIDIA-TESLA-T4": "t4"}, "T4", "nvidia-tesla-t4", True),
        ([{"NVIDIA-TESLA-T4": "t4"}], "H200", "H200", False),
    ],
)
def test_a_device_map_sees_the_sdks_names_and_replaces_the_default(tmp_path, names, name, device, note):
    task = pod(tmp_path, {"accelerator-devices": names}, {"gpu": 1, "accelerator": name})
    assert (terms(task), noted(task, "never matches")) == ([f"{DEVICE}={device}"], note)


WHOLE = {
    "gpu-unpartitioned-node-selector-requirement": requirement("mig=off"),
    "gpu-unpartitioned-toleration": toleration("mig"),
}


@LINES
@pytest.mark.parametrize(
    ("k8s", "partition", "term", "keys"),
    [
        ({}, "1g.5gb", f"{PARTITION}=1g.5gb", [PARTITION]),
        ({"gpu-partition-size-node-label": "size"}, "1g.5gb", "size=1g.5gb", ["size"]),
        ({}, "unpartitioned", f"{PARTITION}=DoesNotExist", []),
        (WHOLE, "unpartitioned", "mig=off", ["mig"]),
    ],
)
def test_partitions(tmp_path, version, k8s, partition, term, keys):
    asked = {"gpu": 1, "accelerator": "a100x", "partition": partition}
    task = pod(tmp_path, k8s | {"gpu-device-node-label": "model"}, asked, version=version)
    assert (terms(task), tolerated(task), sizes(task)[GPU]) == (
        [f"model=a100x,{term}"],
        ["model", *keys],
        "1",
    )


@LINES
def test_a_gpu_and_an_accelerator_need_each_other(tmp_path, version):
    bare, named = (pod(tmp_path, task=task, version=version) for task in ({"gpu": 1}, {"accelerator": "T4"}))
    assert terms(bare) == tolerated(bare) == terms(named) == tolerated(named) == []
    assert noted(named, "ignores the accelerator")


@pytest.mark.parametrize(
    ("version", "task", "resource", "pinned"),
    [
        ("1.16.8", {"accelerator": "T4"}, GPU, False),
        ("1.16.8", {"accelerator": "T4", "podSpec": {}}, "amd.com/gpu", True),
        ("2.0.43", {}, "amd.com/gpu", False),
        ("2.0.43", {"accelerator": "T4"}, GPU, True),
    ],
)
def test_gpu_resource_name(tmp_path, version, task, resource, pinned):
    found = pod(tmp_path, {"gpu-resource-name": "amd.com/gpu"}, task | {"gpu": 1}, version=version)
    assert ([name for name in sizes(found) if "/" in name], bool(terms(found))) == ([resource], pinned)


def test_a_device_class_beats_the_global_keys_and_its_template_leaks(tmp_path):
    own = {"device-node-label": "model", **nest("pod-template.template.spec.affinity", affinity("make=nv"))}
    k8s = CAPACITY | {"gpu-device-node-label": "global", "accelerator-device-classes": {"nvidia_gpu": own}}
    task = pod(tmp_path, k8s, {"gpu": 1, "accelerator": "x"})
    assert (terms(task), texts(task.notes)) == (["make=nv,model=x", "capacity=on-demand,model=x"], ())
    assert terms(pod(tmp_path, k8s, {"gpu": 1})) == ["capacity=on-demand"]


def test_everything_that_places_a_pod_has_an_origin(tmp_path):
    k8s = CAPACITY | {"default-node-selector": {"a": "1"}, "resource-tolerations": [{GPU: [toleration("g")]}]}
    base = {"nodeSelector": {"b": "1"}, "tolerations": [toleration("t")], "affinity": affinity("pool=ml")}
    asked = {"gpu": 1, "accelerator": "T4", "podTemplateName": "t", "podSpec": {"nodeSelector": {"c": "1"}}}
    found = spec(pod(tmp_path, k8s, asked, podTemplates=pod_template("t", base), interruptible=True))
    lines = (tmp_path / "workload.yaml").read_text().split("\n")

    def origins(places):
        return [(at.note, lines[at.line - 1].strip(" -")) for at in places]

    assert origins(map(place, found["tolerations"])) == [
        ("PodTemplate t", "key: t"),
        ("resource-tolerations", "key: g"),
        ("interruptible-tolerations", "key: spot"),
        ("accelerator", "accelerator: T4"),
    ]
    assert origins(place(found["nodeSelector"], key) for key in "abc") == [
        ("default-node-selector", 'a: "1"'),
        ("PodTemplate t", 'b: "1"'),
        ("podSpec", 'c: "1"'),
    ]
    leak, guard = found["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    assert origins(map(place, [leak, guard, *guard["matchExpressions"]])) == [
        ("PodTemplate t", "matchExpressions:"),
        *[("interruptible-node-selector-requirement", "key: capacity")] * 2,
        ("accelerator", "accelerator: T4"),
    ]

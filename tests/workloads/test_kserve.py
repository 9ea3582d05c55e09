"""KServe InferenceServices and their runtimes."""

import json

import pytest

from support import SPOT_TAINT, thing
from support.kinds import (
    assumptions,
    field,
    names,
    pod_spec,
    pods_of,
    refusal,
    resources,
    tolerated,
    toleration,
    unproven,
)

MODE = "serving.kserve.io/deploymentMode"
MODEL = {"modelFormat": {"name": "sklearn"}}
SIZES = {"requests": {"cpu": "1", "memory": "1Gi"}}


def runtime(name="sk", *, kind="ClusterServingRuntime", priority=1, auto=True, **spec):
    formats = [{"name": "sklearn", "version": "1", "autoSelect": auto, "priority": priority}]
    containers = [{"name": "kserve-container", "image": name, "resources": SIZES}]
    spec = {"supportedModelFormats": formats, "containers": containers, **spec}
    return thing(kind, name, "serving.kserve.io/v1alpha1", spec=spec)


def service(mode="Standard", annotations=None, transformer=None, **predictor):
    spec = {"predictor": predictor or {"model": MODEL}, "transformer": transformer}
    item = thing("InferenceService", "iris", "serving.kserve.io/v1beta1", spec=spec)
    item["metadata"]["annotations"] = ({MODE: mode} if mode else {}) | (annotations or {})
    return item


PLACING = runtime(nodeSelector={"a": "runtime", "b": "runtime"}, tolerations=[toleration("runtime")])


def test_the_predictor_is_merged_over_its_runtime(tmp_path):
    model = MODEL | {"resources": {"requests": {"cpu": "2"}}}
    item = service(
        model=model, nodeSelector={"b": "own"}, tolerations=[toleration("own")], transformer=pod_spec()
    )
    pods = pods_of(tmp_path, PLACING, item)
    assert field(pods["predictor"], "nodeSelector") == {"a": "runtime", "b": "own"}
    assert tolerated(pods["predictor"]) == ["own"]
    assert resources(pods["predictor"]) == {"requests": {"cpu": "2", "memory": "1Gi"}}
    assert field(pods["transformer"], "nodeSelector") is None


def test_a_runtimes_toleration_takes_the_predictor_to_spot(where):
    predictor, transformer = where(runtime(tolerations=[SPOT_TAINT]), service(transformer=pod_spec()))
    assert "cheap" in predictor.likely_pools
    assert transformer.likely_pools == ["general"]


@pytest.mark.parametrize(
    ("other", "predictor", "chosen"),
    [
        (runtime("other", priority=2), {"model": MODEL}, "other"),
        (runtime("other", priority=2), {"sklearn": {}}, "other"),
        (runtime("other", kind="ServingRuntime", priority=None), {"model": MODEL}, "other"),
        (runtime("other", priority=2, auto=False), {"model": MODEL}, "sk"),
        (runtime("other", auto=False), {"model": MODEL | {"runtime": "other"}}, "other"),
        (runtime("other", priority=2, disabled=True), {"model": MODEL}, "sk"),
        (runtime("other", priority=2, multiModel=True), {"model": MODEL}, "sk"),
        (runtime("other", priority=2, protocolVersions=["v2"]), {"model": MODEL}, "sk"),
        (
            runtime("other", priority=2, protocolVersions=["v2"]),
            {"sklearn": {"protocolVersion": "v2"}},
            "other",
        ),
    ],
)
def test_which_runtime_is_chosen(tmp_path, other, predictor, chosen):
    pod = pods_of(tmp_path, runtime(), other, service(**predictor))["predictor"]
    assert field(pod, "containers")[0]["image"] == chosen


def test_a_lone_request_above_the_default_limit_is_rejected(where):
    containers = [{"image": "app", "resources": {"requests": {"cpu": "4"}}}]
    [verdict] = where(service(containers=containers))
    assert verdict.outcome == "rejected"
    assert "must be less than or equal to cpu limit" in verdict.message


@pytest.mark.parametrize(
    ("uri", "containers", "init_containers", "volumes"),
    [
        ("s3://models/iris", [], ["storage-initializer"], []),
        ("oci://models/iris", ["modelcar"], [], []),
        ("pvc://models/iris", [], [], ["kserve-pvc-0"]),
    ],
)
def test_what_fetches_the_model(tmp_path, uri, containers, init_containers, volumes):
    pod = pods_of(tmp_path, runtime(), service(model=MODEL | {"storageUri": uri}, logger={}))["predictor"]
    assert names(pod) == ["kserve-container", *containers, "agent"]
    assert names(pod, "initContainers") == init_containers
    assert names(pod, "volumes") == volumes


@pytest.mark.parametrize(("gpus", "selector"), [({}, None), ({"nvidia.com/gpu": 1}, "nvidia-l4")])
def test_the_gke_annotation_selects_only_with_a_gpu(tmp_path, gpus, selector):
    model = MODEL | {"resources": {"limits": gpus}}
    item = service(annotations={"serving.kserve.io/gke-accelerator": "nvidia-l4"}, model=model)
    pod = pods_of(tmp_path, runtime(), item)["predictor"]
    assert (field(pod, "nodeSelector") or {}).get("cloud.google.com/gke-accelerator") == selector


def features(*enabled):
    return thing(
        "ConfigMap", "config-features", data={f"kubernetes.podspec-{key}": "enabled" for key in enabled}
    )


def test_knative_needs_a_flag_for_each_placement_field(tmp_path):
    item = service("Serverless")
    assert "Knative refuses nodeSelector, tolerations unless" in unproven(tmp_path, PLACING, item)
    assert "podspec-tolerations: enabled" in refusal(tmp_path, PLACING, item, features("nodeselector"))
    pod = pods_of(tmp_path, PLACING, item, features("nodeselector", "tolerations"))["predictor"]
    assert pod.notes == ()
    assert names(pod) == ["kserve-container", "queue-proxy"]


def test_the_flags_may_come_from_knatives_operator(tmp_path):
    spec = {"config": {"features": features("nodeselector", "tolerations")["data"]}}
    serving = thing("KnativeServing", "serving", "operator.knative.dev/v1beta1", spec=spec)
    assert unproven(tmp_path, PLACING, service("Serverless"), serving) == ""
    spec["workloads"] = [{"name": "activator", "nodeSelector": {"a": "b"}}]
    assert "KnativeServing" in unproven(tmp_path, PLACING, service("Serverless"), serving)


def test_the_mode_comes_from_kserves_config_map(tmp_path):
    assert assumptions(pods_of(tmp_path, PLACING, service(None))["predictor"]) == ["assumed-feature"]
    deploy = json.dumps({"defaultDeploymentMode": "RawDeployment"})
    config_map = thing("ConfigMap", "inferenceservice-config", data={"deploy": deploy})
    pod = pods_of(tmp_path, PLACING, service(None), config_map)["predictor"]
    assert assumptions(pod) == []
    assert names(pod) == ["kserve-container"]


@pytest.mark.parametrize(
    ("items", "said"),
    [
        ([service()], "a serving runtime for sklearn (v1), and none is given"),
        ([service("ModelMesh")], "ModelMesh"),
        ([runtime(workerSpec={}), service(model=MODEL, workerSpec={})], "workerSpec"),
        ([runtime("other"), PLACING, service()], "may choose the runtime 'other' or 'sk'"),
    ],
)
def test_what_is_not_known_is_unproven(tmp_path, items, said):
    assert said in unproven(tmp_path, *items)


def test_placement_inside_the_model_is_refused(tmp_path):
    item = service(model=MODEL | {"tolerations": [SPOT_TAINT]})
    assert "Move it to predictor.tolerations." in refusal(tmp_path, runtime(), item)


@pytest.mark.parametrize(
    ("uri", "annotations", "enabled", "is_tied"),
    [
        ("hf://org/llm/v1", {}, None, True),
        ("hf://org/llm", {"serving.kserve.io/nodegroup": "workers"}, True, True),
        ("hf://org/llm-2", {}, None, False),
        ("hf://org/llm", {}, False, False),
        ("hf://org/llm", {"serving.kserve.io/nodegroup": "others"}, None, False),
        ("hf://org/llm", {"serving.kserve.io/disable-localmodel": "true"}, None, False),
    ],
)
def test_a_cache_of_its_model_ties_a_predictor_to_nodes(tmp_path, uri, annotations, enabled, is_tied):
    spec = {"sourceModelUri": "hf://org/llm/", "nodeGroups": ["workers"]}
    cache = thing("LocalModelCache", "llm", "serving.kserve.io/v1alpha1", spec=spec)
    data = {} if enabled is None else {"localModel": json.dumps({"enabled": enabled})}
    settings = thing("ConfigMap", "inferenceservice-config", data=data)
    item = service(annotations=annotations, model=MODEL | {"storageUri": uri})
    pod = pods_of(tmp_path, runtime(), cache, settings, item)["predictor"]
    assert assumptions(pod) == (["unknown-volume"] if is_tied else [])

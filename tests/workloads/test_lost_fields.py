"""What goes in comes out: at no level of an object is a placement field lost in silence."""

import json
from copy import deepcopy

import pytest

from placeproof.errors import InputError
from placeproof.model.remarks import doubts_in
from support import render_whole, thing
from support.kinds import pod_spec, unproven

MARK = [{"key": "lost-or-found", "operator": "Exists"}]
TEMPLATE = {"spec": pod_spec()}
JOB = {"name": "node", "template": {"spec": {"template": TEMPLATE}}}
RAY = {
    "headGroupSpec": {"template": TEMPLATE},
    "workerGroupSpecs": [{"groupName": "g", "template": TEMPLATE}],
    "autoscalerOptions": {},
}
STEP = {"name": "step", "container": {"image": "a"}, "outputs": {"artifacts": [{"name": "o", "path": "/o"}]}}
DAG = {"name": "main", "dag": {"tasks": [{"name": "t", "template": "step"}]}}
DASK = {"scheduler": TEMPLATE, "worker": TEMPLATE}


def manifest(kind, version, spec, *others):
    return {"manifest": [thing(kind, "x", version, spec=spec), *others]}


WORKLOADS = {
    "RayJob": manifest("RayJob", "ray.io/v1", {"rayClusterSpec": RAY, "submitterConfig": {}}),
    "RayService": manifest("RayService", "ray.io/v1", {"rayClusterConfig": RAY}),
    "PyTorchJob": manifest(
        "PyTorchJob",
        "kubeflow.org/v1",
        {"pytorchReplicaSpecs": {"Worker": {"template": TEMPLATE}}, "runPolicy": {}},
    ),
    "JobSet": manifest("JobSet", "jobset.x-k8s.io/v1alpha2", {"replicatedJobs": [JOB]}),
    "TrainJob": manifest(
        "TrainJob",
        "trainer.kubeflow.org/v1alpha1",
        {
            "runtimeRef": {"name": "r"},
            "trainer": {},
            "podTemplateOverrides": [{"targetJobs": [{"name": "node"}]}],
        },
        thing(
            "ClusterTrainingRuntime",
            "r",
            "trainer.kubeflow.org/v1alpha1",
            spec={"mlPolicy": {}, "template": {"spec": {"replicatedJobs": [JOB]}}},
        ),
    ),
    "LeaderWorkerSet": manifest(
        "LeaderWorkerSet",
        "leaderworkerset.x-k8s.io/v1",
        {"leaderWorkerTemplate": {"workerTemplate": TEMPLATE}},
    ),
    "SparkApplication": manifest(
        "SparkApplication",
        "sparkoperator.k8s.io/v1beta2",
        {"driver": {"template": {"spec": {}}}, "executor": {}, "dynamicAllocation": {}},
    ),
    "DaskJob": manifest("DaskJob", "kubernetes.dask.org/v1", {"job": TEMPLATE, "cluster": {"spec": DASK}}),
    "Notebook": manifest("Notebook", "kubeflow.org/v1", {"template": TEMPLATE}),
    "Workflow": manifest(
        "Workflow",
        "argoproj.io/v1alpha1",
        {"entrypoint": "main", "templates": [DAG, STEP], "artifactGC": {"strategy": "OnWorkflowDeletion"}},
    ),
    "InferenceService": manifest(
        "InferenceService", "serving.kserve.io/v1beta1", {"predictor": {**pod_spec(), "logger": {}}}
    ),
    "Prometheus": manifest("Prometheus", "monitoring.coreos.com/v1", {"thanos": {}}),
    "Flyte": {
        "flyte": {
            "version": "2.0.43",
            "task": {"podSpec": {}, "podTemplateName": "x"},
            "podTemplates": [thing("PodTemplate", template={"spec": pod_spec("default")})],
        }
    },
    "Polyaxon": {
        "polyaxon": {
            "operation": {
                "kind": "component",
                "run": {"kind": "job", "container": {"image": "a", "lifecycle": {}}, "environment": {}},
            }
        }
    },
    "JupyterHub": {
        "jupyterhub": {
            "values": {
                "singleuser": {
                    "storage": {},
                    "extraPodConfig": {},
                    "profileList": [{"display_name": "p", "kubespawner_override": {}}],
                }
            }
        }
    },
}


def levels(value, path=()):
    """Yield the path of every map that could hold a field."""
    if isinstance(value, dict):
        yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if key != "metadata":
                yield from levels(value[key], (*path, key))


def with_mark(workload, path):
    # JSON has no shared parts, so the mark is at one level only.
    marked = json.loads(json.dumps(workload))
    part = marked
    for key in path:
        part = part[key]
    part["tolerations"] = deepcopy(MARK)
    return marked


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_field_at_any_level_reaches_a_pod_or_is_reported(tmp_path, name):
    def outcome(workload):
        try:
            whole = render_whole(tmp_path, workload)
        except InputError:
            return "refused"
        if any("lost-or-found" in json.dumps(pod.manifest) for pod in whole.pods):
            return "in a pod"
        remarks = [*whole.remarks, *(note for pod in whole.pods for note in pod.notes)]
        return "a doubt" if any(own.code != "unknown-volume" for own in doubts_in(remarks)) else "silence"

    workload = WORKLOADS[name]
    assert outcome(workload) == "silence"
    outcomes = {path: outcome(with_mark(workload, path)) for path in levels(workload)}
    assert [path for path in outcomes if outcomes[path] == "silence"] == []
    assert "in a pod" in outcomes.values()


def job_set(**beside):
    inside = {"template": {"spec": {"template": {"spec": pod_spec(tolerations=MARK)}}}}
    jobs = [{"name": "right", **inside}, JOB | beside]
    return thing("JobSet", version="jobset.x-k8s.io/v1alpha2", spec={"replicatedJobs": jobs})


@pytest.mark.parametrize("key", ["tolerations", "tolerattions", "workerTolerations"])
def test_a_field_is_lost_although_another_pod_has_the_same(tmp_path, key):
    assert f"{key} is set here, and no pod gets it" in unproven(tmp_path, job_set(**{key: MARK}))


def test_a_second_use_of_an_anchor_is_lost_on_its_own_line(tmp_path):
    text = """
        manifest:
          apiVersion: kubeflow.org/v1
          kind: PyTorchJob
          metadata: {name: x}
          spec:
            pytorchReplicaSpecs:
              Master:
                tolerations: &spot [{key: spot, operator: Exists}]
                template: {spec: {containers: [{name: a, image: a}]}}
              Worker:
                template: {spec: {containers: [{name: a, image: a}], tolerations: *spot}}
    """
    [doubt] = render_whole(tmp_path, text).pods[0].notes
    assert doubt.at.line == 8


@pytest.mark.parametrize(
    "beside",
    [{"tolerations": []}, {"env": {"nodeName": "a"}}, {"settings": {"NODE_NAME": "a"}}, {"podSelector": "a"}],
    ids=str,
)
def test_what_places_no_pod_is_not_lost(tmp_path, beside):
    assert unproven(tmp_path, job_set(**beside)) == ""


def test_a_field_that_really_is_overridden_is_not_lost(tmp_path):
    spec = {
        "entrypoint": "step",
        "tolerations": MARK,
        "templates": [STEP | {"tolerations": [{"key": "own"}]}],
    }
    assert unproven(tmp_path, thing("Workflow", version="argoproj.io/v1alpha1", spec=spec)) == ""

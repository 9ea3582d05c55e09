import pytest

from placeproof.model.queues import as_default_scheduler, foreign_scheduler
from support import render_workload

SPEC = {"containers": [{"name": "c", "image": "i"}]}
POD = {"template": {"spec": SPEC}}
KUEUE = {"labels": {"kueue.x-k8s.io/queue-name": "q"}}
GATE = {"name": "kueue.x-k8s.io/admission"}
QUEUED_JOB = {"metadata": KUEUE, "spec": POD}
TORCH = {"pytorchReplicaSpecs": {"Worker": POD}, "runPolicy": {"schedulingPolicy": {"queue": "q"}}}
CASES = [
    ("v1 Pod", {}, SPEC, None),
    ("v1 Pod", {"labels": {"queue": "mail"}}, SPEC | {"schedulerName": "default-scheduler"}, None),
    ("v1 Pod", {"annotations": {"yunikorn.apache.org/ignore-application": "true"}}, SPEC, None),
    ("v1 Pod", {}, SPEC | {"schedulingGates": [{"name": "example.com/mine"}]}, None),
    ("v1 Pod", {}, SPEC | {"schedulerName": "volcano"}, "the scheduler 'volcano'"),
    ("v1 Pod", {}, SPEC | {"schedulingGates": [GATE]}, "Kueue (by the gate kueue.x-k8s.io/admission)"),
    ("v1 Pod", KUEUE, SPEC, "the Kueue queue 'q'"),
    ("v1 Pod", {"labels": {"kai.scheduler/queue": "q"}}, SPEC, "the KAI queue 'q'"),
    ("v1 Pod", {"labels": {"applicationId": "a", "queue": "q"}}, SPEC, "the YuniKorn queue 'q'"),
    (
        "v1 Pod",
        {"annotations": {"yunikorn.apache.org/app-id": "a"}},
        SPEC,
        "YuniKorn (by yunikorn.apache.org/app-id)",
    ),
    ("v1 Pod", {"annotations": {"scheduling.volcano.sh/queue-name": "q"}}, SPEC, "the Volcano queue 'q'"),
    ("batch/v1 Job", KUEUE, POD, "the Kueue queue 'q'"),
    ("batch/v1 Job", {}, POD | {"managedBy": "kueue.x-k8s.io/multikueue"}, "Kueue (by managedBy)"),
    ("batch/v1 CronJob", {}, {"jobTemplate": QUEUED_JOB}, "the Kueue queue 'q'"),
    (
        "jobset.x-k8s.io/v1alpha2 JobSet",
        {},
        {"replicatedJobs": [{"name": "a", "template": QUEUED_JOB}]},
        "the Kueue queue 'q'",
    ),
    ("kubeflow.org/v1 PyTorchJob", {}, TORCH, "the Volcano queue 'q'"),
    (
        "ray.io/v1 RayJob",
        KUEUE,
        {"entrypoint": "x", "rayClusterSpec": {"headGroupSpec": POD}},
        "the Kueue queue 'q'",
    ),
    (
        "ray.io/v1 RayCluster",
        {"labels": {"ray.io/scheduler-name": "kai"}},
        {"headGroupSpec": POD},
        "the scheduler 'kai'",
    ),
    ("batch.volcano.sh/v1alpha1 Job", {}, {"tasks": [POD]}, "the scheduler 'volcano'"),
]


@pytest.mark.parametrize(("head", "metadata", "spec", "phrase"), CASES)
def test_marks_on_the_pod_or_its_owner(tmp_path, head, metadata, spec, phrase):
    api_version, kind = head.split()
    item = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"} | metadata, "spec": spec}
    paths = {"main": "spec.tasks.0.template"} if "tasks" in spec else {}
    pods = render_workload(tmp_path, {"manifest": item, "templatePaths": paths})
    assert {foreign_scheduler(pod.template) for pod in pods.values()} == {phrase}


def test_judge_as_drops_only_the_other_systems_holds():
    mine = {"name": "example.com/mine"}
    pod = {"spec": SPEC | {"schedulerName": "volcano", "schedulingGates": [GATE, mine]}}
    assert as_default_scheduler(pod) == {"spec": SPEC | {"schedulingGates": [mine]}}
    assert pod["spec"]["schedulerName"] == "volcano"
    assert as_default_scheduler({"spec": SPEC | {"schedulingGates": [GATE]}}) == {"spec": SPEC}

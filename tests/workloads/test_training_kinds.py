"""JobSet, TrainJob and LeaderWorkerSet."""

import pytest

from support import SPOT_TAINT, thing
from support.kinds import (
    assumptions,
    field,
    labels,
    names,
    pod_spec,
    pods_of,
    refusal,
    replicas,
    resources,
    tolerated,
    toleration,
    unproven,
)

TRAINER = "trainer.kubeflow.org/v1alpha1"
RACKS = {"pools": {"racked": {"labels": {"rack": "r1"}}, "loose": {}}}
GPU = {"limits": {"nvidia.com/gpu": 1}}
CLAIM = {"metadata": {"name": "data"}, "spec": {"storageClassName": "fast"}}


def job(name, spec=None, *, trains=False, **keys):
    metadata = {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}} if trains else {}
    template = {"metadata": metadata, "spec": {"template": {"spec": spec or pod_spec("node")}}}
    return {"name": name, "template": template, **keys}


def job_set(*jobs, **spec):
    return thing("JobSet", "set", "jobset.x-k8s.io/v1alpha2", spec={"replicatedJobs": list(jobs), **spec})


def annotated(item, annotations):
    item.setdefault("metadata", {})["annotations"] = annotations
    return item


def test_a_job_sets_labels_count_the_jobs_before_it(tmp_path):
    second = pods_of(tmp_path, job_set(job("a", replicas=3), job("b", replicas=2)))["b"]
    assert labels(second)["jobset.sigs.k8s.io/job-global-index"] == "3"
    assert labels(second)["jobset.sigs.k8s.io/global-replicas"] == "5"
    assert labels(second)["jobset.sigs.k8s.io/group-name"] == "default"


def test_a_claim_policy_reaches_the_jobs_that_mount_it(tmp_path):
    mounting = pod_spec()
    mounting["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
    pods = pods_of(
        tmp_path, job_set(job("a", mounting), job("b"), volumeClaimPolicies=[{"templates": [CLAIM]}])
    )
    assert names(pods["a"], "volumes") == ["data"]
    assert names(pods["b"], "volumes") == []


@pytest.mark.parametrize("level", ["set", "job", "pod"])
def test_an_exclusive_job_needs_a_node_with_the_topology(where, level):
    item = job_set(job("a"))
    template = item["spec"]["replicatedJobs"][0]["template"]
    owners = {"set": item, "job": template, "pod": template["spec"]["template"]}
    annotated(owners[level], {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"})
    [verdict] = where(item, cluster=RACKS)
    assert verdict.likely_pools == ["racked"]


def test_exclusive_placement_by_node_selector(tmp_path):
    keys = ("exclusive-topology", "node-selector")
    item = annotated(job_set(job("a")), {f"alpha.jobset.sigs.k8s.io/{key}": "x" for key in keys})
    pod = pods_of(tmp_path, item)["a"]
    assert field(pod, "nodeSelector") == {"alpha.jobset.sigs.k8s.io/namespaced-job": "default_set-a-0"}
    assert tolerated(pod) == ["alpha.jobset.sigs.k8s.io/no-schedule"]


def runtime(*jobs, policy=None, **spec):
    template = {"spec": {"replicatedJobs": list(jobs)}}
    spec = {"mlPolicy": policy or {"numNodes": 2, "torch": {}}, "template": template, **spec}
    return thing("ClusterTrainingRuntime", "torch", TRAINER, spec=spec)


def train_job(**spec):
    return thing("TrainJob", "tune", TRAINER, spec={"runtimeRef": {"name": "torch"}, **spec})


def patched(name, spec):
    patch = {"template": {"spec": {"replicatedJobs": [job(name, spec)]}}}
    return {"runtimePatches": [{"manager": "me", "trainingRuntimeSpec": patch}]}


PLACED = pod_spec("node", nodeSelector={"a": "runtime", "b": "runtime"}, tolerations=[toleration("runtime")])
TUNE = runtime(job("model-initializer", PLACED), job("node", PLACED, trains=True))
OVERRIDE = {"nodeSelector": {"b": "job"}, "tolerations": [toleration("job")]}
TARGET = {"targetJobs": [{"name": "node"}]}


@pytest.mark.parametrize(
    "spec",
    [
        patched("node", OVERRIDE),
        {"podTemplateOverrides": [TARGET | {"spec": OVERRIDE}]},
        {"podSpecOverrides": [TARGET | OVERRIDE]},
    ],
    ids=["2.2", "2.1", "2.0"],
)
def test_a_patch_replaces_the_tolerations_of_the_job_that_it_names(tmp_path, spec):
    pods = pods_of(tmp_path, TUNE, train_job(**spec))
    assert field(pods["node"], "nodeSelector") == {"a": "runtime", "b": "job"}
    assert tolerated(pods["node"]) == ["job"]
    assert tolerated(pods["model-initializer"]) == ["runtime"]


def test_an_initializer_that_no_patch_names_lands_elsewhere(where):
    plain_runtime = runtime(job("model-initializer"), job("node", trains=True))
    on_spot = {"tolerations": [SPOT_TAINT], "nodeSelector": {"eks.amazonaws.com/capacityType": "SPOT"}}
    initializer, node = where(plain_runtime, train_job(**patched("node", on_spot)))
    assert initializer.likely_pools == ["general"]
    assert node.likely_pools == ["cheap"]


@pytest.mark.parametrize(("trainer", "nodes"), [({}, 2), ({"numNodes": 5}, 5)])
def test_the_trainers_count_and_resources_go_to_its_job_alone(tmp_path, trainer, nodes):
    pods = pods_of(tmp_path, TUNE, train_job(trainer=trainer | {"resourcesPerNode": GPU}))
    assert replicas(pods) == {"model-initializer": 1, "node": nodes}
    assert resources(pods["node"]) == GPU
    assert resources(pods["model-initializer"]) is None


def test_resources_that_older_trainers_would_drop_are_a_doubt(tmp_path):
    sized = pod_spec("node")
    sized["containers"][0]["resources"] = {"limits": {"cpu": 2}}
    pods = pods_of(
        tmp_path, runtime(job("node", sized, trains=True)), train_job(trainer={"resourcesPerNode": GPU})
    )
    assert resources(pods["node"]) == {"limits": {"cpu": 2, "nvidia.com/gpu": 1}}
    assert assumptions(pods["node"]) == ["unknown-size"]
    assert pods["node"].template.size_is_guessed


@pytest.mark.parametrize(("as_node", "nodes", "node_resources"), [(True, 3, GPU), (False, 4, None)])
def test_an_mpi_launcher_that_is_a_node_takes_gpus_too(tmp_path, as_node, nodes, node_resources):
    mpi = runtime(job("node"), job("launcher", trains=True), policy={"mpi": {"runLauncherAsNode": as_node}})
    pods = pods_of(tmp_path, mpi, train_job(trainer={"numNodes": 4, "resourcesPerNode": GPU}))
    assert replicas(pods) == {"node": nodes, "launcher": 1}
    assert resources(pods["launcher"]) == GPU
    assert resources(pods["node"]) == node_resources


def test_a_gang_scheduled_runtime_names_its_scheduler(tmp_path):
    pods = pods_of(tmp_path, runtime(job("node", trains=True), podGroupPolicy={"volcano": {}}), train_job())
    assert pods["node"].template.queue.phrase == "Volcano (by podGroupPolicy)"


def test_a_job_without_its_runtime_is_unproven(tmp_path):
    assert "the ClusterTrainingRuntime 'torch', which is not given" in unproven(tmp_path, train_job())


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (patched("nodes", OVERRIDE), "Did you mean 'node'?"),
        (patched("node", {"priorityClassName": "p"}), "a patch cannot set it"),
        ({"trainer": OVERRIDE}, "a trainer has no nodeSelector"),
        ({"trainer": {"resources": GPU}}, "Write resourcesPerNode."),
    ],
)
def test_a_slip_in_a_train_job_is_refused(tmp_path, spec, said):
    assert said in refusal(tmp_path, TUNE, train_job(**spec))


def test_a_patch_that_has_lost_a_level_is_unproven(tmp_path):
    job = train_job(runtimePatches=[{"template": {"spec": OVERRIDE}}])
    assert "nodeSelector is set here, and no pod gets it" in unproven(tmp_path, TUNE, job)


def leader_worker_set(**group):
    group = {"size": 4, "workerTemplate": {"spec": PLACED}} | group
    spec = {"replicas": 2, "leaderWorkerTemplate": group}
    return thing("LeaderWorkerSet", "llm", "leaderworkerset.x-k8s.io/v1", spec=spec)


def test_the_leader_is_made_from_the_workers_template(tmp_path):
    pods = pods_of(tmp_path, leader_worker_set(volumeClaimTemplates=[CLAIM]))
    assert replicas(pods) == {"leader": 2, "worker": 6}
    assert tolerated(pods["leader"]) == ["runtime"]
    assert labels(pods["leader"])["leaderworkerset.sigs.k8s.io/worker-index"] == "0"
    assert pods["leader"].template.claims == (CLAIM,)


def test_a_leader_with_its_own_template_inherits_nothing(tmp_path):
    pods = pods_of(tmp_path, leader_worker_set(leaderTemplate={"spec": pod_spec()}))
    assert tolerated(pods["leader"]) == []
    assert tolerated(pods["worker"]) == ["runtime"]


def test_template_paths_still_name_the_roles(tmp_path):
    paths = {"crew": "spec.leaderWorkerTemplate.workerTemplate"}
    assert list(pods_of(tmp_path, leader_worker_set(), templatePaths=paths)) == ["leader", "crew"]
    assert list(pods_of(tmp_path, leader_worker_set(size=1), templatePaths=paths)) == ["crew"]


EXCLUSIVE = {"leaderworkerset.sigs.k8s.io/exclusive-topology": "rack"}


def test_an_exclusive_group_needs_nodes_with_the_topology(where):
    item = annotated(leader_worker_set(workerTemplate={"spec": pod_spec()}), EXCLUSIVE)
    assert [verdict.likely_pools for verdict in where(item, cluster=RACKS)] == [["racked"], ["racked"]]


def test_workers_that_follow_a_differently_placed_leader_are_unproven(tmp_path):
    assert unproven(tmp_path, annotated(leader_worker_set(), EXCLUSIVE)) == ""
    item = annotated(leader_worker_set(leaderTemplate={"spec": pod_spec()}), EXCLUSIVE)
    assert "the leader picks the group's domain" in unproven(tmp_path, item)


def test_a_field_beside_a_training_jobs_template_is_a_doubt(tmp_path):
    worker = {"template": {"spec": pod_spec()}, "tolerations": [SPOT_TAINT]}
    item = thing("PyTorchJob", "torch", "kubeflow.org/v1", spec={"pytorchReplicaSpecs": {"Worker": worker}})
    pod = pods_of(tmp_path, item)["worker"]
    assert tolerated(pod) == []
    assert [note.code for note in pod.notes] == ["lost-field"]


@pytest.mark.parametrize(
    ("volume", "outcome"),
    [("ssh-auth", "schedulable"), ("mpi-job-config", "schedulable"), ("other", "rejected")],
)
def test_a_launcher_may_mount_the_volumes_that_the_mpi_operator_adds(where, volume, outcome):
    spec = pod_spec()
    spec["containers"][0]["volumeMounts"] = [{"name": volume, "mountPath": "/mnt"}]
    launcher = {"Launcher": {"template": {"spec": spec}}}
    [verdict] = where(thing("MPIJob", "mpi", "kubeflow.org/v2beta1", spec={"mpiReplicaSpecs": launcher}))
    assert verdict.outcome == outcome


@pytest.mark.parametrize(("jobs", "status"), [(1, "passed"), (2, "unproven")])
def test_a_scenario_cannot_tell_exclusive_jobs_apart(findings, jobs, status):
    item = annotated(
        job_set(job("a", replicas=jobs)), {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}
    )
    scenario = {"name": "all run", "steps": [{"run": "w"}, {"expect": {"placedOn": "racked"}}]}
    [finding] = findings(cluster=RACKS, pods={"w": item}, scenarios=[scenario])
    assert finding.status == status


def test_a_runtime_with_no_policy_may_not_take_the_jobs_resources(tmp_path):
    bare = runtime(job("node", pod_spec("node"), trains=True))
    del bare["spec"]["mlPolicy"]
    item = train_job(trainer={"resourcesPerNode": {"limits": {"nvidia.com/gpu": 1}}})
    assert "a runtime with no mlPolicy" in unproven(tmp_path, bare, item)

"""Pods as the KubeRay operator makes them."""

import pytest

from placeproof.data import place, plain
from placeproof.errors import InputError
from support import render_workload, thing
from support.kinds import pods_of, running


def template(name, **spec):
    return {"spec": {"containers": [{"name": name, "image": "ray:2"}], **spec}}


def cluster(group=None, **keys):
    pinned = {
        "nodeSelector": {"pool": "a"},
        "tolerations": [{"operator": "Exists"}],
        "priorityClassName": "p",
    }
    workers = {"groupName": "small", "template": template("worker")} | (group or {})
    return {"headGroupSpec": {"template": template("head", **pinned)}, "workerGroupSpecs": [workers]} | keys


def job(group=None, **keys):
    return {"rayClusterSpec": cluster(group)} | keys


def render(folder, spec, kind="RayJob", name="tune"):
    item = {
        "apiVersion": "ray.io/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "ml"},
        "spec": spec,
    }
    return {pod.template.role: pod for pod in render_workload(folder, {"manifest": item}).values()}


def containers(pod, key="containers"):
    return {each["name"]: plain(each.get("resources")) for each in pod.manifest["spec"].get(key, ())}


def sized(cpu, memory, limits=None):
    requests = {"cpu": cpu, "memory": memory}
    return {"requests": requests, "limits": limits or requests}


SUBMITTER = {"ray-job-submitter": sized("500m", "200Mi", {"cpu": "1", "memory": "1Gi"})}
EXISTING = {"ray.io/cluster": "shared"}


@pytest.mark.parametrize(
    ("kind", "spec", "roles"),
    [
        ("RayCluster", cluster(), "head small"),
        ("RayService", {"rayClusterConfig": cluster()}, "head small"),
        ("RayJob", job(), "head small submitter"),
        ("RayCronJob", {"schedule": "0 * * * *", "jobTemplate": job()}, "head small submitter"),
        ("RayJob", job(submissionMode="K8sJobMode"), "head small submitter"),
        ("RayJob", job(submissionMode="HTTPMode"), "head small"),
        ("RayJob", job(submissionMode="InteractiveMode"), "head small"),
        ("RayJob", job(submissionMode="SidecarMode"), "head small"),
        ("RayJob", {"clusterSelector": EXISTING}, "submitter"),
        ("RayJob", job(clusterSelector=EXISTING), "submitter"),
    ],
)
def test_the_pods_of_each_kind_and_mode(tmp_path, kind, spec, roles):
    pods = render(tmp_path, spec, kind)
    assert [pod.id for pod in pods.values()] == [f"w/tune/{role}" for role in roles.split()]
    for role, pod in pods.items():
        assert (pod.template.kind, pod.template.worker) == (kind, role == "small")
        assert pod.manifest["metadata"]["namespace"] == "ml"


def test_the_default_submitter_inherits_only_the_image(tmp_path):
    pod = render(tmp_path, job())["submitter"]
    spec = pod.manifest["spec"]
    assert (sorted(spec), containers(pod)) == (["containers", "restartPolicy"], SUBMITTER)
    assert (spec["containers"][0]["image"], place(spec).note) == ("ray:2", "KubeRay default")


def test_a_submitter_template_is_used_as_written(tmp_path):
    own = template("mine", nodeSelector={"pool": "b"})
    pod = render(tmp_path, job(submitterPodTemplate=own))["submitter"]
    assert pod.manifest["spec"] == own["spec"]
    assert pod.manifest["metadata"]["labels"]["ray.io/originated-from-cr-name"] == "tune"


def test_the_containers_that_the_operator_adds(tmp_path):
    spec = {"submissionMode": "SidecarMode", "rayClusterSpec": cluster(enableInTreeAutoscaling=True)}
    pods = render(tmp_path, spec)
    assert containers(pods["head"]) == {"head": None, **SUBMITTER, "autoscaler": sized("500m", "512Mi")}
    assert containers(pods["head"], "initContainers") == {}
    assert containers(pods["small"], "initContainers") == {"wait-gcs-ready": sized("200m", "256Mi")}


def test_options_replace_an_added_containers_resources_whole(tmp_path):
    own = {"resources": {"limits": {"cpu": 2}}}
    spec = cluster(enableInTreeAutoscaling=True, autoscalerOptions=own)
    pods = render(tmp_path, spec | {"historyServerOptions": {"collectorOptions": own}}, "RayCluster")
    assert (
        containers(pods["head"])["autoscaler"] == containers(pods["small"])["collector"] == own["resources"]
    )


@pytest.mark.parametrize(
    ("group", "count"),
    [
        ({}, 0),
        ({"replicas": 4}, 4),
        ({"minReplicas": 2}, 2),
        ({"replicas": 5, "maxReplicas": 3, "numOfHosts": 2}, 6),
        ({"replicas": 5, "suspend": True}, 0),
    ],
)
def test_worker_counts(tmp_path, group, count):
    assert render(tmp_path, job(group))["small"].template.replicas == count


def test_labels(tmp_path):
    own = {"ray.io/group": "x", "app.kubernetes.io/name": "mine", "team": "template"}
    group = {"template": template("w") | {"metadata": {"labels": own}}, "labels": {"team": "group"}}
    pods = render(tmp_path, job(group | {"numOfHosts": 2, "resources": {"GPU": "8"}}))
    assert pods["small"].manifest["metadata"]["labels"] == {
        "ray.io/cluster": "tune",
        "ray.io/node-type": "worker",
        "ray.io/group": "small",
        "ray.io/is-ray-node": "yes",
        "ray.io/identifier": "tune-worker",
        "ray.io/worker-group-replica-index": "0",
        "ray.io/worker-group-replica-name": "small-0",
        "ray.io/replica-host-index": "0",
        "app.kubernetes.io/name": "mine",
        "app.kubernetes.io/created-by": "kuberay-operator",
        "team": "group",
    }
    assert pods["head"].manifest["metadata"]["labels"]["ray.io/group"] == "headgroup"
    assert containers(pods["small"]) == {"w": None}, "a group's resources are Ray's, not Kubernetes'"


@pytest.mark.parametrize(
    ("spec", "note"),
    [
        (job(submissionMode="HTTPMode", submitterPodTemplate=template("s")), "is unused"),
        (job(rayClusterSpec=cluster(gcsFaultToleranceOptions={"backend": "rocksdb"})), "without the volume"),
    ],
)
def test_notes(tmp_path, spec, note):
    [found] = next(iter(render(tmp_path, spec).values())).notes
    assert note in found.text


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (job({"minReplicas": 3, "maxReplicas": 2}), "minReplicas 3 is above maxReplicas 2"),
        (job(rayClusterSpec=cluster({"suspend": True}, enableInTreeAutoscaling=True)), "refuses to suspend"),
        (job(submissionMode="SidecarMode", submitterPodTemplate=template("s")), "Template in SidecarMode"),
        (job(submissionMode="SidecarMode", submitterConfig={}), "submitterConfig in SidecarMode"),
        (job(submissionMode="SidecarMode", clusterSelector=EXISTING), "clusterSelector in SidecarMode"),
        (job(suspend=True), "suspend without shutdownAfterJobFinishes"),
        (job(clusterSelector=EXISTING, backoffLimit=1), "backoffLimit beside clusterSelector"),
        (job(clusterSelector={"team": "ml"}), "names no cluster"),
        (job(submissionMode="HttpMode"), "Did you mean 'HTTPMode'"),
        (job(submiterPodTemplate=template("s")), "Did you mean 'submitterPodTemplate'"),
        (job(rayClusterSpec=cluster(workerGroupSpec=[])), "Did you mean 'workerGroupSpecs'"),
        (job({"tolerations": []}), "Move it to the spec of a pod template"),
        (job({"rayStartParams": {"labels": "a=b"}}), "refuses labels"),
        (job({"template": {"spec": {"containers": []}}}), "needs a container"),
        (job({"groupName": None}), "has no name"),
        (job({"replicas": "2"}), "without quotes"),
        (job(rayClusterSpec=cluster(enableInTreeAutoscaling="false")), "true or false"),
        (job(rayClusterSpec=cluster(workerGroupSpecs={"groupName": "a"})), "a list of maps"),
        ({"entrypoint": "python"}, "rayClusterSpec is missing"),
    ],
)
def test_objects_that_the_operator_refuses(tmp_path, spec, cause):
    with pytest.raises(InputError, match=rf"(?s)workload.yaml:\d+: .*{cause}"):
        render(tmp_path, spec)


@pytest.mark.parametrize("name", ["a" * 48, "1st", "a.b"])
def test_names_that_the_operator_refuses(tmp_path, name):
    with pytest.raises(InputError, match="KubeRay refuses the RayJob name"):
        render(tmp_path, job(), name=name)


def test_a_templates_mistakes_reach_the_api_server(tmp_path):
    own = {"nodeSelector": {"spot": True}, "tolerations": "all", "nodeSelectors": {}}
    worker = render(tmp_path, job({"template": template("w", **own)}))["small"]
    assert own.items() <= worker.manifest["spec"].items()


@pytest.mark.parametrize("flag", ["--batch-scheduler=volcano", "--enable-batch-scheduler"])
def test_the_operators_flag_hands_every_pod_to_its_scheduler(tmp_path, flag):
    operator = running("operator", "quay.io/kuberay/operator:v1.7.0", flag)
    pods = pods_of(tmp_path, operator, thing("RayCluster", "r", "ray.io/v1", spec=cluster()))
    assert pods["small"].manifest["spec"]["schedulerName"] == "volcano"


def test_the_operators_configuration_adds_sidecars_and_labels(tmp_path):
    text = """
    apiVersion: config.ray.io/v1alpha1
    workerSidecarContainers: [{name: logs, image: logs}]
    defaultPodLabels: {team: ml}
    """
    settings = thing("ConfigMap", "operator", data={"config.yaml": text})
    pods = pods_of(tmp_path, settings, thing("RayCluster", "r", "ray.io/v1", spec=cluster()))
    assert list(containers(pods["small"])) == ["worker", "logs"]
    assert list(containers(pods["head"])) == ["head"]
    assert pods["head"].manifest["metadata"]["labels"]["team"] == "ml"

"""Whatever a pod asks to run, a real worker runs the pause image."""

import pytest

from placeproof.controlplane import components, wait
from placeproof.controlplane.api import url
from support.kind import UNPULLABLE, pod, running

pytestmark = pytest.mark.kind
PODS = url("Pod", "default")
FAIL = {"command": ["false"]}
UNSTARTABLE = {
    "commands": pod(
        "commands",
        {
            **FAIL,
            "readinessProbe": {"exec": FAIL},
            "lifecycle": {"postStart": {"exec": FAIL}},
            "securityContext": {"privileged": True},
            "workingDir": "/missing",
        },
        securityContext={"sysctls": [{"name": "kernel.msgmax", "value": "1"}]},
    ),
    "missing-things": pod(
        "missing-things",
        {
            "envFrom": [{"secretRef": {"name": "missing"}}],
            "volumeMounts": [{"name": name, "mountPath": f"/{name}"} for name in ("map", "host")],
        },
        volumes=[
            {"name": "map", "configMap": {"name": "missing"}},
            {"name": "host", "hostPath": {"path": "/missing", "type": "Directory"}},
        ],
    ),
    "init": pod(
        "init",
        initContainers=[
            {
                "name": "sidecar",
                "image": UNPULLABLE,
                "restartPolicy": "Always",
                "startupProbe": {"exec": FAIL},
            },
            {"name": "setup", "image": UNPULLABLE, **FAIL, "resources": {"limits": {"nvidia.com/gpu": 1}}},
        ],
    ),
    "runtime": pod("runtime", runtimeClassName="sandboxed"),
    "bound": pod("bound", FAIL, nodeName="spot-1"),
}


@pytest.fixture(scope="module")
def api(plane):
    api = plane.api
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "sandboxed"}}
    api.ensure({**runtime, "handler": "missing", "overhead": {"podFixed": {"cpu": "50m"}}})
    plane.start(components.scheduler("stock", {}))
    for each in UNSTARTABLE.values():
        reply = api.request("POST", PODS, each, as_user=True)
        assert reply.ok, reply.message
    return api


@pytest.mark.parametrize("name", UNSTARTABLE)
def test_a_pod_that_could_never_start_runs_the_pause_image(api, name):
    status = running(api, name)["status"]
    started = [*status["containerStatuses"], *status.get("initContainerStatuses", ())]
    assert all("pause" in each["image"] and "running" in each["state"] for each in started)


def test_the_pod_still_takes_what_the_original_would(api):
    assert running(api, "init")["spec"]["nodeName"] == "accelerator-1"
    assert running(api, "runtime")["spec"]["overhead"] == {"cpu": "50m"}
    api.create(pod("two-gpus", {"resources": {"limits": {"nvidia.com/gpu": 2}}}))
    refused = wait.until(
        lambda: api.get(f"{PODS}/two-gpus")["status"].get("conditions"), "a verdict", api.check
    )
    assert "Insufficient nvidia.com/gpu" in refused[0]["message"]


def test_a_deployments_pods_run_it_too(plane, api):
    plane.start(components.controllers("workloads", ["deployment", "replicaset"]))
    labels = {"app": "web"}
    template = {"metadata": {"labels": labels}, "spec": pod("web", FAIL)["spec"]}
    spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}
    api.must("POST", url("Deployment", "default"), {"metadata": {"name": "web"}, "spec": spec})
    path = url("Deployment", "default", "web")
    wait.until(lambda: api.get(path)["status"].get("readyReplicas") == 2, "two ready replicas", api.check)
    images = [each["spec"]["containers"][0]["image"] for each in api.items("Pod", labelSelector="app=web")]
    assert ["pause" in image for image in images] == [True, True]


def test_an_update_cannot_bring_in_an_image(api):
    [container] = running(api, "commands")["spec"]["containers"]
    changed = api.patch(f"{PODS}/commands", {"spec": {"containers": [{**container, "image": UNPULLABLE}]}})
    assert changed["spec"]["containers"] == [container]
    debug = {"spec": {"ephemeralContainers": [{"name": "debug", "image": UNPULLABLE}]}}
    reply = api.request("PATCH", f"{PODS}/commands/ephemeralcontainers", debug, as_user=True)
    assert "runs only the pause image" in reply.message


def test_a_dry_run_shows_the_pod_as_written(api):
    [container] = api.must("POST", PODS, pod("dry", FAIL), dryRun="All")["spec"]["containers"]
    assert (container["image"], container["command"]) == (UNPULLABLE, ["false"])


@pytest.mark.parametrize(
    ("refused", "status", "text"),
    [
        (pod("bad", {"volumeMounts": [{"name": "no", "mountPath": "/a"}]}), 422, 'Not found: "no"'),
        (pod("bound"), 409, "already exists"),
    ],
)
def test_what_the_api_server_would_refuse_is_still_refused(api, refused, status, text):
    reply = api.request("POST", PODS, refused, as_user=True)
    assert (reply.status, text in reply.message) == (status, True), reply.message


def test_pod_security_judges_the_pod_as_written(api):
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    api.ensure({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "strict", "labels": labels}})
    account = {"name": "default", "namespace": "strict"}
    api.ensure({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
    privileged = {**pod("p", {"securityContext": {"privileged": True}}), "metadata": {"generateName": "p-"}}
    reply = api.request("POST", url("Pod", "strict"), privileged, as_user=True)
    assert "violates PodSecurity" in reply.message

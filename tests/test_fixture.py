"""The `placeproof` fixture."""

import pytest
from kubernetes.client import (
    ApiextensionsV1Api,
    CoreV1Api,
    RbacAuthorizationV1Api,
    V1Container,
    V1ObjectMeta,
    V1Pod,
    V1PodSpec,
    V1ResourceRequirements,
)

from placeproof import InputError
from placeproof.controlplane import wait
from support import CLUSTER, pod, thing


def running(core, name, namespace="default"):
    def found():
        seen = core.read_namespaced_pod(name, namespace)
        return seen if seen.status.phase == "Running" else None

    return wait.until(found, "the pod to run", lambda: None)


def test_the_interface_s_example(placeproof):
    cluster = placeproof.cluster("kind-configs/eks.yaml")
    verdict = cluster.where(pod(gpu=1, tolerations=[{"operator": "Exists"}]))
    assert verdict.eligible == cluster.nodes("gpu") == ["gpu-1"]
    assert (verdict.outcome, verdict.pools, verdict.message) == ("schedulable", ["gpu"], "")
    assert [node.metadata.name for node in CoreV1Api(cluster.api).list_node().items] == cluster.nodes()
    assert "127.0.0.1" in cluster.kubeconfig.read_text()


def test_a_typed_pod(placeproof):
    container = V1Container(
        name="a", image="a", resources=V1ResourceRequirements(limits={"nvidia.com/gpu": "1"})
    )
    typed = V1Pod(metadata=V1ObjectMeta(name="typed"), spec=V1PodSpec(containers=[container]))
    assert placeproof.cluster(CLUSTER).where(typed).eligible == ["accel-1"]


def test_an_empty_set_is_an_error_so_that_nothing_equals_it(placeproof):
    with pytest.raises(InputError, match="matches no node"):
        placeproof.cluster(CLUSTER).nodes("a=b")


@pytest.mark.parametrize("turn", [1, 2])
def test_what_a_test_creates_is_real_and_is_gone_afterwards(placeproof, turn):
    cluster = placeproof.cluster(CLUSTER)
    core = CoreV1Api(cluster.api)
    assert core.list_pod_for_all_namespaces().items == []
    assert cluster.where(pod(gpu=2)).eligible == ["accel-1"]
    core.create_namespace({"metadata": {"name": "mine"}})
    core.create_namespaced_pod("mine", pod("hog", gpu="2"))
    assert cluster.where(pod(gpu=2)).outcome == "unschedulable"
    assert running(core, "hog", "mine").spec.node_name == "accel-1"

    assert cluster.where(pod()).eligible == ["general-1", "general-2"]
    core.patch_node("general-1", {"spec": {"unschedulable": True}})
    assert cluster.where(pod()).eligible == ["general-2"]
    core.create_namespaced_resource_quota(
        "default", {"metadata": {"name": "q"}, "spec": {"hard": {"cpu": "1"}}}
    )
    assert [cluster.where(pod(cpu=cpu)).outcome for cpu in (2, 1)] == ["rejected", "schedulable"]


def test_two_clusters_at_once(placeproof):
    first, second = placeproof.cluster(CLUSTER), placeproof.cluster(CLUSTER | {"pools": {"other": {}}})
    core = CoreV1Api(first.api)
    assert second.where(pod(cpu="77m")).eligible == ["other-1"]
    assert len(core.list_node().items) == 4


@pytest.mark.parametrize("turn", [1, 2])
def test_objects_of_any_kind_are_gone_afterwards(placeproof, turn):
    api = placeproof.cluster(CLUSTER).api
    assert CoreV1Api(api).list_namespaced_service("default", field_selector="metadata.name=x").items == []
    assert ApiextensionsV1Api(api).list_custom_resource_definition().items == []
    CoreV1Api(api).create_namespaced_service("default", thing("Service", spec={"ports": [{"port": 80}]}))
    names = {"kind": "Toy", "plural": "toys"}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]}
    ApiextensionsV1Api(api).create_custom_resource_definition(
        thing("CustomResourceDefinition", "toys.example.com", "apiextensions.k8s.io/v1", spec=spec)
    )


def test_a_question_leaves_no_claim_behind(placeproof):
    cluster = placeproof.cluster(CLUSTER)
    core = CoreV1Api(cluster.api)
    space = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}}
    cluster.where(pod(volumes=[{"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": space}}}]))
    assert core.list_persistent_volume_claim_for_all_namespaces().items == []


def test_a_running_pod_is_not_judged_against_itself(placeproof):
    cluster = placeproof.cluster(CLUSTER)
    core = CoreV1Api(cluster.api)
    core.create_namespaced_pod("default", pod("hog", gpu="2"))
    with pytest.raises(InputError, match="in its own way"):
        cluster.where(running(core, "hog"))


def test_a_pod_for_another_scheduler_gets_no_verdict(placeproof):
    with pytest.raises(InputError, match="volcano"):
        placeproof.cluster(CLUSTER).where(pod(schedulerName="volcano"))


def test_a_test_gets_the_api_groups_that_rules_do_without(placeproof, where):
    where(pod())  # this leaves a control plane that lacks them
    cluster = placeproof.cluster(CLUSTER)
    assert RbacAuthorizationV1Api(cluster.api).list_namespaced_role("default").items == []

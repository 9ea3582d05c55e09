"""Clusters, dumps and kind configs."""

import json

import pytest

from placeproof.errors import InputError
from placeproof.model import providers
from placeproof.pools import read_cluster
from support import pod, texts, write
from support.nodes import node

ZONE, GPU = "topology.kubernetes.io/zone", {"resources": {"nvidia.com/gpu": 1}}
EKS, GKE, AKS = "eks.amazonaws.com/", "cloud.google.com/", "kubernetes.azure.com/"
TOLERATING = {"ExtendedResourceToleration"}


@pytest.fixture
def read(tmp_path):
    return lambda content: read_cluster(str(write(tmp_path / "c.yaml", content)))


def kind(*workers, **keys):
    nodes = [{"role": "control-plane"}, *({"role": "worker", **worker} for worker in workers)]
    return {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes, **keys}


def joining(kind="JoinConfiguration", **registration):
    return {"kubeadmConfigPatches": [json.dumps({"kind": kind, "nodeRegistration": registration})]}


PLUGINS = {"none": set(), "aks": {*TOLERATING, "PodNodeSelector", "PodTolerationRestriction"}}


def taints(each):
    return [*map(str, each.taints)]


@pytest.mark.parametrize(
    ("provider", "pool", "labels", "expected"),
    [
        ("none", {"spot": True}, {}, []),
        ("eks", GPU, {f"{EKS}nodegroup": "p", f"{EKS}capacityType": "ON_DEMAND"}, []),
        ("eks", {"spot": True}, {f"{EKS}nodegroup": "p", f"{EKS}capacityType": "SPOT"}, []),
        (
            "gke",
            GPU,
            {
                f"{GKE}gke-nodepool": "p",
                f"{GKE}gke-provisioning": "standard",
                f"{GKE}gke-accelerator": "unknown",
                f"{GKE}gke-gpu": "true",
            },
            ["nvidia.com/gpu=present:NoSchedule"],
        ),
        (
            "gke",
            {"spot": True},
            {f"{GKE}gke-nodepool": "p", f"{GKE}gke-spot": "true", f"{GKE}gke-provisioning": "spot"},
            [],
        ),
        (
            "aks",
            GPU,
            {
                "agentpool": "p",
                "accelerator": "nvidia",
                f"{AKS}agentpool": "p",
                f"{AKS}priority": "regular",
                f"{AKS}accelerator": "nvidia",
            },
            [],
        ),
        (
            "aks",
            {"spot": True},
            {
                "agentpool": "p",
                f"{AKS}agentpool": "p",
                f"{AKS}priority": "spot",
                f"{AKS}scalesetpriority": "spot",
            },
            [f"{AKS}scalesetpriority=spot:NoSchedule"],
        ),
        (
            "eks karpenter",
            {"spot": True},
            {"karpenter.sh/nodepool": "p", "karpenter.sh/capacity-type": "spot"},
            [],
        ),
        ("eks karpenter", GPU, {"karpenter.sh/nodepool": "p", "karpenter.sh/capacity-type": "on-demand"}, []),
    ],
)
def test_each_provider_labels_and_taints_its_nodes(read, provider, pool, labels, expected):
    keys = dict(zip(("provider", "provisioner"), provider.split(), strict=False))
    cluster = read(keys | {"pools": {"base": {}, "p": pool}})
    [made] = cluster.pools["p"]
    usual = ("kubernetes.io/", "beta.kubernetes.io/", "topology.", "placeproof/")
    assert {key: value for key, value in made.labels.items() if not key.startswith(usual)} == labels
    assert taints(made) == expected
    assert (providers.is_spot(made), providers.is_gpu(made)) == ("spot" in pool, "resources" in pool)
    assert cluster.admission == PLUGINS.get(provider, TOLERATING)


def test_gke_taints_gpus_only_beside_a_pool_without_and_a_pool_overrides_it(read):
    assert taints(*read({"provider": "gke", "pools": {"p": GPU}}).nodes) == []
    own = GPU | {"taints": ["nvidia.com/gpu=mine:NoSchedule"]}
    assert taints(read({"provider": "gke", "pools": {"p": own, "base": {}}}).nodes[0]) == own["taints"]


def test_a_pool_has_defaults_and_a_node_in_each_zone_at_rest(read):
    cluster = read({"pools": {"a": None, "b": {"count": 2, "zones": ["x", "y", "z"]}, "c": {"count": 0}}})
    assert cluster.nodes[0].allocatable == {
        "cpu": "16",
        "memory": "64Gi",
        "pods": "110",
        "ephemeral-storage": "100Gi",
    }
    assert [*cluster.by_name] == ["a-1", "b-1", "b-2"]
    zones = {name: each.labels[ZONE] for name, each in cluster.at_rest.by_name.items()}
    assert zones == {"a-1": "zone-a", "b-1": "x", "b-2": "y", "b-3": "z", "c-1": "zone-a"}


@pytest.mark.parametrize(
    ("labels", "provider", "pool", "spot"),
    [
        ({}, "none", "n", False),
        ({f"{EKS}nodegroup": "a", f"{EKS}capacityType": "SPOT"}, "eks", "a", True),
        ({f"{EKS}nodegroup": "a", "placeproof/pool": "b"}, "eks", "b", False),
        ({"karpenter.sh/nodepool": "a", "karpenter.sh/capacity-type": "reserved"}, "none", "a", False),
        ({f"{GKE}gke-nodepool": "a", f"{GKE}gke-preemptible": "true"}, "gke", "a", True),
        ({f"{AKS}agentpool": "a", f"{AKS}priority": "spot"}, "aks", "a", True),
    ],
)
def test_a_dump_shows_its_provider_and_gains_no_label_or_taint(read, labels, provider, pool, spot):
    cluster = read(json.dumps({"apiVersion": "v1", "kind": "List", "items": [node("n", labels)]}))
    [found] = cluster.nodes
    assert (cluster.provider, found.pool, providers.is_spot(found)) == (provider, pool, spot)
    assert (found.labels, found.taints) == (node("n", labels)["metadata"]["labels"], ())
    assert cluster.admission == PLUGINS.get(provider, TOLERATING)


def test_a_dump_sorts_its_objects_and_says_what_it_left(read):
    done = pod("done", nodeName="n") | {"status": {"phase": "Succeeded"}}
    other = [
        {"apiVersion": "v1", "kind": each, "metadata": {"name": "a"}} for each in ("Namespace", "Service")
    ]
    cluster = read(
        (node("n"), pod("on", nodeName="n"), pod("lost", nodeName="m"), pod("waits"), done, *other)
    )
    names = [
        [each["metadata"]["name"] for each in part]
        for part in (cluster.running, cluster.pending, cluster.objects)
    ]
    assert names == [["on"], ["waits"], ["a"]]
    assert [item["kind"] for item in cluster.others] == ["Service"]
    assert texts(cluster.remarks) == (
        "1 pending pod in the dump will not be placed",
        "left out: 1 pod on nodes not in the dump",
    )


def test_at_rest_only_lasting_taints_are_left(read):
    passing = ["node.kubernetes.io/not-ready:NoExecute", "karpenter.sh/disrupted:NoSchedule"]
    cluster = read((node("n", taints=[*passing, "mine:NoSchedule"], unschedulable=True), pod(nodeName="n")))
    [rested] = cluster.at_rest.nodes
    assert (taints(rested), rested.cordoned, cluster.at_rest.running) == (["mine:NoSchedule"], False, ())
    assert (
        "1 running pod, 1 cordon, passing taints (karpenter.sh/disrupted, node."
        in texts(cluster.at_rest.remarks)[0]
    )
    assert (cluster.nodes[0].cordoned, len(cluster.nodes[0].taints)) == (True, 3)


def test_a_cluster_adds_to_a_dump_and_takes_its_provider(read, tmp_path):
    write(tmp_path / "dump.yaml", node("n", {f"{AKS}agentpool": "a"}))
    cluster = read(
        "nodes: dump.yaml\nkubernetes: 1.30\nadmission: AlwaysPullImages\npools: {b: {spot: true}}"
    )
    assert list(cluster.by_name) == ["n", "b-1"]
    assert cluster.kubernetes == "1.30"
    assert taints(cluster.by_name["b-1"]) == [f"{AKS}scalesetpriority=spot:NoSchedule"]
    assert cluster.admission == {"AlwaysPullImages", *PLUGINS["aks"]}


def test_a_kind_config_gives_its_workers(read):
    labelled = {"labels": {"placeproof/pool": "gpu", "nvidia.com/gpu.count": 2, f"{EKS}nodegroup": "x"}}
    flags = [
        {"name": "node-labels", "value": "a=b,c="},
        {"name": "register-with-taints", "value": "t=1:NoExecute"},
    ]
    plugins = {
        "kind": "ClusterConfiguration",
        "apiServer": {"extraArgs": {"enable-admission-plugins": "PodNodeSelector"}},
    }
    cluster = read(
        kind(
            {},
            labelled | joining(taints=[{"key": "gpu", "effect": "NoSchedule"}]),
            joining(kubeletExtraArgs=flags),
            kubeadmConfigPatches=[json.dumps(plugins)],
        )
    )
    plain, gpu, flagged = cluster.nodes
    assert [*cluster.by_name] == ["worker-1", "gpu-1", "worker-2"]
    assert (taints(plain), taints(gpu), taints(flagged)) == ([], ["gpu:NoSchedule"], ["t=1:NoExecute"])
    assert (gpu.allocatable["nvidia.com/gpu"], flagged.labels["a"], flagged.labels["c"]) == ("2", "b", "")
    assert (cluster.provider, cluster.admission) == ("eks", {"PodNodeSelector", *TOLERATING})


HEADER = {"apiVersion": "placeproof/v1", "kind": "Snapshot"}
CRON = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}, "spec": {"template": pod()}}
BAD = {
    "has no node": "",
    "c.yaml:2: unknown key 'cpus'": "pools:\n  a: {cpus: 4}",
    "c.yaml:1: provider: cannot be": "provider: aws\npools: {a: {}}",
    "'64GB' is not a quantity": {"pools": {"a": {"memory": "64GB"}}},
    "has no effect": {"pools": {"a": {"taints": ["a=b"]}}},
    "same key and effect": {"pools": {"a": {"taints": ["a=b:NoSchedule", "a=c:NoSchedule"]}}},
    "cannot name a node": {"pools": {"GPU": {}}},
    "over the limit": {"pools": {"a": {"count": 10**9}}},
    "Kubernetes 1.20 cannot be run": {"kubernetes": "1.20", "pools": {"a": {}}},
    "Did you mean 'PodNodeSelector'": {"admission": ["PodNodeSelectors"], "pools": {"a": {}}},
    "two nodes named 'a-1'": {"nodes": node("a-1"), "pools": {"a": {}}},
    "cannot name another Cluster": {"nodes": "c.yaml"},
    "must be alone in its file": ({"pools": {}}, node("a")),
    "has no status.allocatable": node("a") | {"status": {}},
    "holds a pod template": (node("a"), CRON),
    "'new' is not a version": (HEADER | {"kubernetes": "new"}, node("a")),
    'apiVersion: cannot be "placeproof/v2"': (HEADER | {"apiVersion": "placeproof/v2"}, node("a")),
    "has no worker": kind(),
    "a kind config must be alone": (kind({}), node("a")),
    "unknown key 'taints'": kind({"taints": []}),
    "Did you mean 'taints'": kind(joining(taint=[])),
    "ignores an InitConfiguration": kind(joining("InitConfiguration", taints=[])),
    "featureGates could change placement": kind({}, featureGates={"A": True}),
    "gpu.count cannot be 'two'": kind({"labels": {"nvidia.com/gpu.count": "two"}}),
    "in this patch, this is not valid YAML": kind({"kubeadmConfigPatches": ["a: ["]}),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input(read, message):
    with pytest.raises(InputError) as raised:
        read(BAD[message])
    assert message in str(raised.value)
    assert all(problem.fix for problem in raised.value.problems)

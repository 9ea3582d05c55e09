"""Rules see the cluster at rest; `where -f` and the fixture see it as it is."""

import pytest

from support import pod, texts, write

SPOT = {"karpenter.sh/capacity-type": "spot"}


def node(name, labels=None, **spec):
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}}
    status = {"allocatable": {"cpu": "4", "memory": "8Gi", "pods": "10"}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def taint(key):
    return [{"key": key, "effect": "NoSchedule"}]


NO_GUARD = {
    "full": ((node("spot", SPOT), pod("hog", cpu=4, nodeName="spot")), "1 running pod"),
    "cordoned": ((node("spot", SPOT, unschedulable=True),), "1 cordon"),
    "not ready": ((node("spot", SPOT, taints=taint("node.kubernetes.io/not-ready")),), "not-ready"),
    "disrupted": ((node("spot", SPOT, taints=taint("karpenter.sh/disrupted")),), "karpenter.sh/disrupted"),
}


@pytest.mark.parametrize(("objects", "said"), NO_GUARD.values(), ids=NO_GUARD)
def test_a_passing_state_is_no_guard(findings, placeproof, tmp_path, objects, said):
    dump = write(tmp_path / "dump.yaml", (node("steady"), *objects))
    assert placeproof.cluster(dump).where(pod()).eligible == ["steady"]
    [finding] = findings(cluster="dump.yaml", pods={"w": pod()}, rules=[{"never": "spot"}])
    assert finding.status == "failed"
    assert said in texts(finding.notes)[0]


def test_an_empty_pool_or_zone_is_no_guard(findings):
    cluster = {
        "pools": {"steady": {"zones": ["b"]}, "cheap": {"spot": True, "count": 0, "zones": ["a", "b"]}}
    }
    zonal = pod(nodeSelector={"topology.kubernetes.io/zone": "b"})
    [finding] = findings(cluster=cluster, pods={"w": zonal}, rules=[{"never": "spot"}])
    assert "cheap (cheap-2)" in finding.failures[0].problem


def test_a_dumped_pod_is_asked_afresh(placeproof, tmp_path):
    dumped = pod("job", cpu=3, nodeName="a", priority=0)
    dumped["metadata"]["uid"] = "1234"
    cluster = placeproof.cluster(write(tmp_path / "dump.yaml", (node("a"), node("b"), dumped)))
    assert cluster.where(dumped).eligible == ["a", "b"]
    assert cluster.where(pod("job", cpu=3)).eligible == ["b"]


def test_workloads_do_not_see_each_other(findings):
    apart = {"labelSelector": {"matchLabels": {"app": "x"}}, "topologyKey": "kubernetes.io/os"}
    lonely = pod(
        labels={"app": "x"},
        affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}},
    )
    [finding] = findings(
        pods={"a": lonely, "b": lonely | {"metadata": {"name": "q"}}}, rules=[{"covers": "general"}]
    )
    assert finding.status == "passed"


def test_names_resolve_in_order(findings):
    pools = {"a": {"labels": {"cheap": "yes"}}, "b": {}, "c": {}}
    cluster = {"pools": pools, "nodeSets": {"spot": "cheap=yes", "b": {"pool": "c"}, "c": "a-1"}}
    rules = [{"only": "spot"}, {"never": "onDemand"}, {"never": "b"}, {"never": "c"}]
    found = findings(
        cluster=cluster,
        nodeSets={"c": {"pool": "c"}},
        pods={"w": pod(nodeSelector={"cheap": "yes"})},
        rules=rules,
    )
    assert [each.status for each in found] == ["passed"] * 4

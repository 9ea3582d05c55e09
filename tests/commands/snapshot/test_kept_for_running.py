"""What a snapshot keeps for `running` and `verify`, and of what starts nodes. No secret comes with it."""

import json

import pytest

from placeproof.commands.snapshot import dumps
from placeproof.model.remarks import doubts_in
from placeproof.pools import read_cluster
from support import pod, thing, write
from support.audit import node_pool
from support.running import PROTECTED, dumped, listing, node, owner_object, replica

TEXT_STATUS = """
NodeGroups:
  Name:        https://www.googleapis.com/compute/v1/projects/hush/zones/a/instanceGroups/gke-a-gpu-1f-grp
  Health:      Healthy (ready=0 unready=0 cloudProviderTarget=0 (minSize=0, maxSize=4))
               LastProbeTime: hush
"""
YAML_STATUS = """
nodeGroups:
- name: gke-a-gpu-1f-grp
  health: {status: hush, cloudProviderTarget: 0, minSize: 0, maxSize: 4}
"""


@pytest.fixture
def taken(tmp_path):
    def by_kind(*items):
        text = dumps.take([str(write(tmp_path / "dump.yaml", listing(node("general"), *items)))]).as_json()
        assert "hush" not in text
        path = write(tmp_path / "prod.json", text)
        assert dumps.take([str(path)]).as_json() == text
        return {item["kind"]: item for item in json.loads(text)["items"]}

    return by_kind


def test_a_pod_keeps_its_owners_and_the_annotations_that_make_it_critical(taken):
    owners = [
        owner_object("ReplicaSet", "web-7c9d8", "Rollout/web", hostname="hush"),
        owner_object("Job", "hush"),
    ]
    kept = taken(replica("web", annotations=PROTECTED | {"note": "hush"}), *owners)
    assert kept["Pod"]["metadata"]["annotations"] == PROTECTED
    assert kept["ReplicaSet"]["metadata"]["ownerReferences"][0]["kind"] == "Rollout"
    assert kept.keys() == {"Snapshot", "Node", "ReplicaSet", "Pod"}


def test_a_node_keeps_its_capacity(taken):
    item = node("general")
    item["status"]["capacity"] = {"cpu": "8", "nvidia.com/gpu": "4"}
    assert taken(item)["Node"]["status"]["capacity"] == {"cpu": "8", "nvidia.com/gpu": "4"}


def test_a_node_pool_keeps_its_limits_and_their_use(taken):
    pool = node_pool("gpu", "g5") | {
        "status": {"resources": {"cpu": "8"}, "conditions": [{"message": "hush"}]}
    }
    pool["spec"]["limits"] = {"cpu": 64}
    kept = taken(pool)["NodePool"]
    assert (kept["spec"]["limits"], kept["status"]) == ({"cpu": 64}, {"resources": {"cpu": "8"}})


def test_a_node_class_gives_the_same_nodes_without_its_script(taken, tmp_path):
    pool = node_pool("a", "m6i")
    pool["spec"]["template"]["spec"]["nodeClassRef"] = {
        "group": "karpenter.k8s.aws",
        "kind": "EC2NodeClass",
        "name": "a",
    }
    spec = {
        "role": "hush",
        "amiSelectorTerms": [{"id": "ami-hush"}, {"ssmParameter": "arn:aws:ssm:eu:hush:parameter/ami"}],
        "kubelet": {"kubeReserved": {"cpu": "1"}},
        "userData": "TOKEN=hush\nkubelet --register-with-taints=a=hush:NoSchedule --node-labels=b=hush",
        "subnetSelectorTerms": [{"tags": {"a": "hush"}}],
    }
    taken(pool, thing("EC2NodeClass", "a", "karpenter.k8s.aws/v1", spec=spec))
    before, after = (read_cluster(str(tmp_path / name)).spare[0] for name in ("dump.yaml", "prod.json"))
    assert after.allocatable == before.allocatable
    assert [own.why for own in after.guesses] == [own.why for own in before.guesses] != []
    assert after.label_guesses.keys() == before.label_guesses.keys()


@pytest.mark.parametrize("status", [TEXT_STATUS, YAML_STATUS])
def test_the_groups_of_the_autoscaler_keep_their_sizes(taken, tmp_path, status):
    kept = taken(thing("ConfigMap", "cluster-autoscaler-status", data={"status": status}))
    assert "maxSize: 4" in kept["ConfigMap"]["data"]["status"]
    [doubt] = doubts_in(read_cluster(str(tmp_path / "prod.json")).remarks)
    assert "the group gke-a-gpu-1f-grp" in doubt.text


def with_devices(version="resource.k8s.io/v1"):
    attributes = {"sort": {"string": "gpu"}, "parent": {"string": "hush"}, "project": {"int": 4545}}
    devices = [
        {"name": name, "attributes": attributes, "capacity": {"memory": {"value": "8Gi"}}} for name in "ab"
    ]
    pool = {"name": "general-1", "generation": 1, "resourceSliceCount": 1}
    offered = {"driver": "gpu.example.com", "nodeName": "general-1", "pool": pool, "devices": devices}
    wanted = {
        "selectors": [{"cel": {"expression": "device.attributes['gpu.example.com'].sort == 'gpu'"}}],
        "config": [{"opaque": {"driver": "gpu.example.com", "parameters": {"a": "hush"}}}],
    }
    return [
        dumped(thing("ResourceSlice", "a", version, spec=offered)),
        thing("DeviceClass", "gpu", version, spec=wanted),
    ]


@pytest.mark.parametrize(
    ("selectors", "status"),
    [
        ([], "passed"),
        ([{"cel": {"expression": "device.attributes['gpu.example.com'].parent != 'a'"}}], "unproven"),
    ],
)
def test_a_claim_is_judged_on_the_devices_of_a_snapshot(taken, findings, selectors, status):
    assert "4545" not in str(taken(node("other"), *with_devices()))
    request = {"name": "a", "exactly": {"deviceClassName": "gpu", "count": 2, "selectors": selectors}}
    wanted = {"requests": [request], "constraints": [{"matchAttribute": "gpu.example.com/parent"}]}
    claim = thing("ResourceClaim", "one", "resource.k8s.io/v1", spec={"devices": wanted})
    user = pod(resourceClaims=[{"name": "a", "resourceClaimName": "one"}])
    [finding] = findings(cluster="prod.json", pods={"w": [user, claim]}, rules=[{"only": "general"}])
    assert finding.status == status


def test_devices_of_a_beta_version_stay_out(taken):
    assert taken(*with_devices("resource.k8s.io/v1beta1")).keys() == {"Snapshot", "Node"}

"""eksctl's node groups."""

import pytest

from placeproof.errors import InputError
from placeproof.model import providers
from placeproof.pools import format_of, read_cluster
from placeproof.report.findings import as_text
from support import pod, write

MACHINE = "node.kubernetes.io/instance-type"
HELPER = "source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh\n"
BOOT = "/etc/eks/bootstrap.sh c --kubelet-extra-args "


def config(**parts):
    metadata = {"name": "orchard", "region": "eu-north-1"}
    return {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "metadata": metadata, **parts}


def nodes(key="nodeGroups", **group):
    return read_cluster(config(**{key: [{"name": "g", **group}]})).at_rest.nodes


def test_a_managed_group_has_the_labels_of_eks_and_eksctl():
    node = nodes("managedNodeGroups", spot=True, labels={"team": "ml", "ssd": True})[0]
    assert (
        node.labels.items()
        >= {
            "eks.amazonaws.com/nodegroup": "g",
            "eks.amazonaws.com/capacityType": "SPOT",
            "alpha.eksctl.io/cluster-name": "orchard",
            "topology.kubernetes.io/region": "eu-north-1",
            MACHINE: "m5.large",
            "team": "ml",
            "ssd": "true",
        }.items()
    )


def test_both_ways_to_write_taints_keep_their_lines(tmp_path):
    path = write(
        tmp_path / "eksctl.yaml",
        """
        apiVersion: eksctl.io/v1alpha5
        kind: ClusterConfig
        metadata: {name: orchard}
        nodeGroups:
          - name: old
            taints:
              batch: "only:NoSchedule"
              bare: NoExecute
        managedNodegroups:
          - name: new
            taints:
              - {key: batch, value: only, effect: NoSchedule}
        """,
    )
    cluster = read_cluster(str(path))
    lines = {
        (node.pool, str(taint)): node.origin(taint).line for node in cluster.nodes for taint in node.taints
    }
    assert lines == {
        ("old", "batch=only:NoSchedule"): 7,
        ("old", "bare:NoExecute"): 8,
        ("new", "batch=only:NoSchedule"): 12,
    }
    assert format_of(path) == "eksctl"


@pytest.mark.parametrize(
    ("distribution", "expected"),
    [
        ({}, {False}),
        ({"onDemandPercentageAboveBaseCapacity": 0}, {True}),
        ({"onDemandPercentageAboveBaseCapacity": 50}, {False, True}),
        ({"onDemandPercentageAboveBaseCapacity": 0, "onDemandBaseCapacity": 1}, {False, True}),
    ],
)
def test_a_group_may_mix_spot_and_on_demand(distribution, expected):
    made = nodes(
        amiFamily="AmazonLinux2", instancesDistribution={"instanceTypes": ["m5.large"], **distribution}
    )
    assert {providers.is_spot(node) for node in made} == expected
    assert {node.labels["node-lifecycle"] == "spot" for node in made} == expected


def test_an_instance_selector_picks_from_the_catalog():
    made = nodes(instanceSelector={"vCPUs": 4, "memory": "16GiB", "gpus": 1})
    assert {"g4dn.xlarge", "g5.xlarge"} <= {node.labels[MACHINE] for node in made}
    assert all(map(providers.is_gpu, made))


@pytest.mark.parametrize(
    ("command", "taints", "is_in_doubt"),
    [
        (f'{HELPER}{BOOT}"--register-with-taints=${{NODE_TAINTS}}"', ["a:NoSchedule"], False),
        (f'{HELPER}{BOOT}"${{KUBELET_EXTRA_ARGS}}"', ["a:NoSchedule"], False),
        (f'{BOOT}"--register-with-taints=${{NODE_TAINTS}}"', [], False),
        (f'{HELPER}{BOOT}"--v=2" # --register-with-taints=${{NODE_TAINTS}}', [], False),
        (f"{BOOT}'--register-with-taints=b=c:NoExecute'", ["b=c:NoExecute"], False),
        (f'{BOOT}"--register-with-taints=$(cat /etc/taints)"', [], True),
        ("/opt/join.sh", [], True),
        ("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n", ["a:NoSchedule"], False),
    ],
)
def test_a_bootstrap_override_decides_the_taints(command, taints, is_in_doubt):
    node = nodes(taints={"a": "NoSchedule"}, overrideBootstrapCommand=command)[0]
    assert [*map(str, node.taints)] == taints
    assert bool(node.guesses) == is_in_doubt


def test_auto_mode_has_its_built_in_pools():
    cluster = read_cluster(config(autoModeConfig={"enabled": True})).at_rest
    assert not cluster.pools["general-purpose"][0].taints
    assert str(cluster.pools["system"][0].taints[0]) == "CriticalAddonsOnly:NoSchedule"


STEADY = {"name": "steady", "instanceType": "m5.xlarge"}


@pytest.mark.parametrize(
    ("parts", "expected", "said"),
    [
        ({}, "passed", ""),
        ({"fargateProfiles": [{"name": "f", "selectors": [{"namespace": "kube-system"}]}]}, "passed", ""),
        ({"fargateProfiles": [{"name": "f", "selectors": [{"namespace": "def*"}]}]}, "unproven", "Fargate"),
        ({"karpenter": {"version": "1.2.1"}}, "unproven", "hold no NodePool"),
        ({"managedNodeGroups": [STEADY | {"launchTemplate": {"id": "lt-1"}}]}, "unproven", "launch template"),
    ],
)
def test_what_is_not_modelled_is_named(findings, parts, expected, said):
    cluster = config(**{"managedNodeGroups": [STEADY]} | parts)
    [finding] = findings(cluster=cluster, pods={"w": pod()}, rules=[{"can": "steady"}])
    assert finding.status == expected
    assert said in as_text(finding)


def test_variables_fill_placeholders(tmp_path):
    path = write(tmp_path / "eksctl.yaml", config(nodeGroups=[{"name": "g", "instanceType": "${TYPE}"}]))
    filled = read_cluster({"nodes": str(path), "variables": {"TYPE": "c5.large"}})
    assert filled.nodes[0].labels[MACHINE] == "c5.large"
    assert "the placeholder ${TYPE}, which has no value" in str(read_cluster(str(path)).remarks[0])


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ({"name": None}, "has no name"),
        ({"name": "two words"}, "cannot name a node group"),
        ({"taints": {"a": "b:Never"}}, "unknown taint effect"),
        ({"labels": ["a"]}, "needs a map of labels"),
    ],
)
def test_a_bad_group(group, message):
    with pytest.raises(InputError, match=message):
        nodes(**group)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_described_nodes_are_named_as_such(tmp_path, newline):
    path = tmp_path / "nodes.txt"
    path.write_bytes(newline.join(["Name:   a", "Roles:  <none>", "Labels: a=b", ""]).encode())
    with pytest.raises(InputError, match=r"nodes\.txt:1: this is the output of `kubectl describe nodes`"):
        read_cluster(str(path))

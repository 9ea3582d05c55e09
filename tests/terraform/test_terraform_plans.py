"""The JSON of a plan or a state."""

import json

import pytest

from placeproof.read.nodes import format_of, read_cluster
from support.nodes import node
from support.terraform import machines, said, spot_pools, taints

GROUP = {
    "node_group_name": "cheap",
    "capacity_type": "SPOT",
    "instance_types": ["m5.large"],
    "taint": [{"key": "spot", "value": None, "effect": "NO_SCHEDULE"}],
}
RESOURCE = {"mode": "managed", "type": "aws_eks_node_group", "name": "this"}
HEAD = {"format_version": "1.2", "terraform_version": "1.9.0"}


def change(after, actions=("create",), **more):
    return RESOURCE | {"address": str(after), "change": {"actions": [*actions], "after": after, **more}}


def read(folder, document, *others):
    path = folder / "plan.json"
    path.write_text(json.dumps(document, indent=1))
    assert format_of(path) == "terraform-json"
    return read_cluster({"nodes": [str(path), *others]}).at_rest


@pytest.mark.parametrize(
    "document",
    [
        {
            "resource_changes": [
                change(GROUP),
                change(None, ["delete"], before=GROUP | {"node_group_name": "old"}),
            ]
        },
        {
            "resource_changes": [],
            "prior_state": {"values": {"root_module": {"resources": [RESOURCE | {"values": GROUP}]}}},
        },
        {"values": {"root_module": {"child_modules": [{"resources": [RESOURCE | {"values": GROUP}]}]}}},
        {"version": 4, "resources": [RESOURCE | {"instances": [{"attributes": GROUP}]}]},
    ],
    ids=["plan", "targeted plan", "state", "state file"],
)
def test_each_form_gives_the_same_pool(tmp_path, document):
    cluster = read(tmp_path, HEAD | document)
    assert taints(cluster) == {"cheap": ["spot:NoSchedule"]}
    assert machines(cluster) == {"cheap": ["m5.large"]}
    assert spot_pools(cluster) == {"cheap"}


@pytest.mark.parametrize("unknown", [True, [{"value": True}]])
def test_an_unknown_taint_is_in_doubt(tmp_path, unknown):
    cluster = read(tmp_path, HEAD | {"resource_changes": [change(GROUP, after_unknown={"taint": unknown})]})
    assert taints(cluster) == {"cheap": []}
    assert "knows only after apply" in cluster.nodes[0].doubts[0].why


@pytest.mark.parametrize(
    ("expressions", "spot"), [({}, set()), ({"capacity_type": {"references": []}}, {"web"})]
)
def test_an_argument_that_is_not_set_has_its_default(tmp_path, expressions, spot):
    planned = change({"node_group_name": "web"}, after_unknown={"capacity_type": True})
    configuration = {"root_module": {"resources": [RESOURCE | {"expressions": expressions}]}}
    assert (
        spot_pools(read(tmp_path, HEAD | {"resource_changes": [planned], "configuration": configuration}))
        == spot
    )


def test_a_sensitive_value_is_not_read(tmp_path):
    planned = change(GROUP | {"labels": {"token": "hunter2"}}, after_sensitive={"labels": {"token": True}})
    cluster = read(tmp_path, HEAD | {"resource_changes": [planned]})
    assert "hunter2" not in repr(cluster.nodes) + said(cluster)


def test_gke_s_first_pool_counts_only_if_it_can_have_nodes(tmp_path):
    inline = [{"name": "default-pool", "initial_node_count": 0, "autoscaling": []}, {"name": "web"}]
    planned = change({"name": "main", "node_pool": inline}) | {"type": "google_container_cluster"}
    assert list(read(tmp_path, HEAD | {"resource_changes": [planned]}).pools) == ["web"]
    inline[0]["autoscaling"] = [{"max_node_count": 3}]
    assert "default-pool" in read(tmp_path, HEAD | {"resource_changes": [planned]}).pools


def test_a_plan_that_failed_is_unproven(tmp_path):
    assert "unproven" in said(read(tmp_path, HEAD | {"resource_changes": [change(GROUP)], "errored": True}))


def test_a_dumped_node_joins_the_pool_whose_name_is_its_prefix(tmp_path):
    planned = change({"node_group_name_prefix": "web-"}, after_unknown={"node_group_name": True})
    running = node("a", {"eks.amazonaws.com/nodegroup": "web-20260102030405060700000001"})
    assert list(read(tmp_path, HEAD | {"resource_changes": [planned]}, running).pools) == ["web"]

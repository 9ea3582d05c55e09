"""The JSON of a plan or a state."""

import base64
import json
import re

import pytest

from placeproof.pools import format_of, read_cluster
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
    assert "knows only after apply" in cluster.nodes[0].guesses[0].why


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
    assert cluster.nodes[0].label_guess("token")


def test_gke_s_first_pool_counts_only_if_it_can_have_nodes(tmp_path):
    inline = [{"name": "default-pool", "initial_node_count": 0, "autoscaling": []}, {"name": "web"}]
    planned = change({"name": "main", "node_pool": inline}) | {"type": "google_container_cluster"}
    assert list(read(tmp_path, HEAD | {"resource_changes": [planned]}).pools) == ["web"]
    inline[0]["autoscaling"] = [{"max_node_count": 3}]
    assert "default-pool" in read(tmp_path, HEAD | {"resource_changes": [planned]}).pools


def test_a_plan_that_failed_is_unproven(tmp_path):
    cluster = read(tmp_path, HEAD | {"resource_changes": [change(GROUP)], "errored": True})
    assert re.search("unproven: .*this plan is not complete", said(cluster))


def test_a_dumped_node_joins_the_pool_whose_name_is_its_prefix(tmp_path):
    planned = change({"node_group_name_prefix": "web-"}, after_unknown={"node_group_name": True})
    running = node("a", {"eks.amazonaws.com/nodegroup": "web-20260102030405060700000001"})
    assert list(read(tmp_path, HEAD | {"resource_changes": [planned]}, running).pools) == ["web"]


def self_managed(template, group, unknown=None):
    """A plan of the EKS module, whose tags and ids are not known yet."""
    module = {"module_address": 'module.eks.module.self_managed_node_group["cheap"]'}
    changes = [
        change(template, after_unknown=unknown or {}) | module | {"type": "aws_launch_template"},
        change({"name_prefix": "cheap-", **group}) | module | {"type": "aws_autoscaling_group"},
    ]
    return HEAD | {"resource_changes": changes}


def test_a_self_managed_group_in_a_plan(tmp_path):
    script = "/etc/eks/bootstrap.sh a --kubelet-extra-args '--register-with-taints=spot=yes:NoSchedule'"
    template = {"instance_type": "m5.large", "user_data": base64.b64encode(script.encode()).decode()}
    policy = {
        "instances_distribution": [{"on_demand_percentage_above_base_capacity": 50}],
        "launch_template": [{"override": [{"instance_type": "c5.large"}]}],
    }
    cluster = read(tmp_path, self_managed(template, {"mixed_instances_policy": [policy]}))
    assert taints(cluster) == {"cheap": ["spot=yes:NoSchedule"]}
    assert machines(cluster) == {"cheap": ["c5.large"]}
    assert {node.spot for node in cluster.nodes} == {True, False}


@pytest.mark.parametrize(
    ("template", "group", "is_guessed"),
    [
        ({"latest_version": 2, "metadata_options": [{"http_tokens": "required"}]}, {"max_size": 3}, False),
        ({}, {"instance_lifecycle_policy": [{"retention_triggers": []}]}, False),
        ({"next_year": True}, {}, True),
        ({}, {"next_year": True}, True),
        ({}, {"mixed_instances_policy": [{"instances_distribution": [{"next_year": True}]}]}, True),
    ],
)
def test_an_unknown_argument_puts_a_self_managed_group_in_doubt(tmp_path, template, group, is_guessed):
    known = {"instance_type": "m5.large", "user_data": "/etc/eks/bootstrap.sh a"}
    cluster = read(tmp_path, self_managed(known | template, {"launch_template": [{}]} | group))
    assert any(node.guesses for node in cluster.nodes) is is_guessed


def test_a_self_managed_group_with_unknown_user_data_is_in_doubt(tmp_path):
    template = {"instance_type": "m5.large", "instance_market_options": [{"market_type": "spot"}]}
    cluster = read(tmp_path, self_managed(template, {"launch_template": [{}]}, {"user_data": True}))
    assert spot_pools(cluster) == {"cheap"}
    assert all(node.guesses for node in cluster.nodes)

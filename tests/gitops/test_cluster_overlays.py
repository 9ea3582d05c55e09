"""A cluster's own files may be behind an overlay."""

import pytest

from placeproof.engine import loading, suite
from support import pod, thing

UNTAINT = {"target": {"kind": "NodePool"}, "patch": "- {op: remove, path: /spec/template/spec/taints}"}


def node_pool(name="cheap", key="spot"):
    spot = {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["spot"]}
    spec = {"requirements": [spot], "taints": [{"key": key, "effect": "NoSchedule"}]}
    return thing("NodePool", name, "karpenter.sh/v1", spec={"template": {"spec": spec}})


@pytest.fixture(autouse=True)
def pools(repository):
    repository.add(
        {
            "pools/base/kustomization.yaml": {"resources": ["pool.yaml"]},
            "pools/base/pool.yaml": node_pool(),
            "pools/prod/kustomization.yaml": {"resources": ["../base"], "patches": [UNTAINT]},
        }
    )


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ({"nodes": "pools/base"}, "passed"),
        ({"nodes": "pools/prod"}, "failed"),
        ({"objects": "pools/prod"}, "failed"),
        ({"nodes": "pools"}, "failed"),
    ],
)
def test_a_rule_is_judged_on_what_the_overlay_builds(repository, engine, keys, status):
    cluster = {"provider": "eks", "pools": {"general": {}}, **keys}
    [case] = suite.load_cases(repository.policy([pod()], cluster=cluster, rules=[{"never": "spot"}]))
    assert engine.run(case).status == status


def read(repository, cluster):
    [described] = loading.load_policy(repository.policy([pod()], cluster=cluster)).clusters
    return described


def pool_names(cluster):
    return {node.pool for node in (*cluster.nodes, *cluster.spare)}


def test_a_file_that_the_kustomization_does_not_list_is_left_out(repository):
    repository.add({"pools/base/retired.yaml": node_pool("retired")})
    assert pool_names(read(repository, "pools/base")) == {"cheap"}


def test_the_cluster_s_variables_fill_the_overlay(repository):
    repository.add({"pools/base/pool.yaml": node_pool("${name}")})
    assert pool_names(read(repository, {"nodes": "pools/prod", "variables": {"name": "batch"}})) == {"batch"}


def test_a_remote_base_is_unproven(repository):
    repository.add({"pools/prod/kustomization.yaml": {"resources": ["../base", "http://127.0.0.1:1/a.yaml"]}})
    [record] = read(repository, "pools/prod").remarks
    assert record.lead == "unproven"


def test_a_patch_that_matches_nothing_is_a_warning(repository):
    patch = UNTAINT | {"target": {"kind": "Provisioner"}}
    repository.add({"pools/prod/kustomization.yaml": {"resources": ["../base"], "patches": [patch]}})
    assert "unmatched-patch" in [note.code for note in read(repository, "pools/prod").remarks]

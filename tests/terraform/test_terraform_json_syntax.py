"""Source that is written as .tf.json."""

import json

import pytest

from placeproof.errors import InputError
from placeproof.pools import read_cluster
from support import write
from support.terraform import machines, spot_pools, taints


def read(folder, document):
    write(folder / "main.tf.json", json.dumps(document, indent=1))
    return read_cluster({"nodes": str(folder)}).at_rest


def test_json_means_what_the_usual_syntax_does(tmp_path):
    content = {"key": "${taint.value}", "value": 'a-${local.sizes["big"]}', "effect": "NO_SCHEDULE"}
    cheap = {
        "//": "a comment",
        "node_group_name": "cheap",
        "capacity_type": "%{ if var.spot }SPOT%{ else }ON_DEMAND%{ endif }",
        "instance_types": ["${local.sizes.big}"],
        "dynamic": {"taint": {"for_each": "${var.keys}", "content": content}},
    }
    plain = {"node_group_name": "plain", "taint": {"key": "one", "effect": "NO_EXECUTE"}}
    other = {"content": ["text"], "selector": {"a.b/c": "d"}, "policy": '{"a": "$${aws:user}"}'}
    document = {
        "variable": {"keys": {"type": "list(string)", "default": ["spot"]}, "spot": {"default": True}},
        "locals": [{"sizes": {"big": "m5.4xlarge"}}],
        "resource": {"aws_eks_node_group": {"cheap": cheap, "plain": [plain]}, "other_thing": {"a": other}},
    }
    cluster = read(tmp_path, document)
    assert taints(cluster) == {"cheap": ["spot=a-m5.4xlarge:NoSchedule"], "plain": ["one:NoExecute"]}
    assert machines(cluster) == {"cheap": ["m5.4xlarge"], "plain": ["t3.medium"]}
    assert spot_pools(cluster) == {"cheap"}


@pytest.mark.parametrize(
    "document",
    [
        {"resource": "a"},
        {"locals": {"a b": 1}},
        {"locals": {"a": "${1 +}"}},
        {"variable": {"a": {"type": "string\nb = 1"}}},
    ],
)
def test_bad_json_syntax_gets_its_line(tmp_path, document):
    with pytest.raises(InputError, match=r"main\.tf\.json:[2-4]"):
        read(tmp_path, document)

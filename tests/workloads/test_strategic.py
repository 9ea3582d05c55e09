"""Kubernetes' strategic merge patch, which Argo, KServe and Trainer apply to pods."""

import pytest

from placeproof.data import plain
from placeproof.workloads.kinds.strategic import merged
from support.kinds import affinity, toleration

BASE = {
    "containers": [
        {"name": "a", "image": "a", "resources": {"limits": {"cpu": "1"}}},
        {"name": "b", "image": "b"},
    ],
    "nodeSelector": {"a": "1", "b": "1"},
    "tolerations": [toleration("a")],
    "affinity": affinity("zone=a"),
}


@pytest.mark.parametrize(
    ("patch", "key", "expected"),
    [
        ({"nodeSelector": {"b": None, "c": "1"}}, "nodeSelector", {"a": "1", "c": "1"}),
        ({"nodeSelector": {"$patch": "replace", "c": "1"}}, "nodeSelector", {"c": "1"}),
        ({"tolerations": [toleration("b")]}, "tolerations", [toleration("b")]),
        ({"tolerations": None}, "tolerations", None),
        ({"affinity": affinity("zone=b")}, "affinity", affinity("zone=b")),
        ({"containers": [{"name": "a", "$patch": "delete"}]}, "containers", BASE["containers"][1:]),
        (
            {"containers": [{"name": "b", "image": "new"}]},
            "containers",
            [BASE["containers"][0], {"name": "b", "image": "new"}],
        ),
    ],
)
def test_maps_merge_and_only_keyed_lists_do(patch, key, expected):
    assert plain(merged(BASE, patch)).get(key) == expected

"""Whenever a rule's result differs between two revisions, `diff` lists a change."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from placeproof.commands.diff import report
from placeproof.commands.diff import run as diff
from placeproof.commands.diff.report import as_json
from placeproof.engine.suite import load_cases
from placeproof.errors import InputError
from support import SPOT_TAINT, pod, policy, thing, write
from support.git import commit

ARCH = "kubernetes.io/arch"
ZONE = "topology.kubernetes.io/zone"
SOFT = "soft=true:PreferNoSchedule"
RULES = [
    {"never": "spot"},
    {"never": "secure"},
    {"only": f"{ARCH}=amd64"},
    {"never": f"{ZONE}=b"},
    {"prefers": "main"},
    {"can": "onDemand"},
]
POOL = st.fixed_dictionaries(
    {},
    optional={
        "spot": st.booleans(),
        "labels": st.sampled_from([{"tier": "secure"}, {ARCH: "arm64"}]),
        "zones": st.sampled_from([["a"], ["a", "b"]]),
        "taints": st.sampled_from([[SOFT], ["spot=true:NoSchedule"]]),
        "cpu": st.sampled_from(["1", "8"]),
    },
)
POD = st.sampled_from([pod(), pod(cpu="2"), pod(tolerations=[SPOT_TAINT]), pod(nodeSelector={ARCH: "amd64"})])


def policy_with(other, subject=None, rules=RULES, nodes=None):
    """The pool `locked` is out of every pod's reach, and gives each rule's set a node."""
    locked = {
        "spot": True,
        "labels": {"tier": "secure", ARCH: "arm64"},
        "zones": ["b"],
        "taints": ["locked=true:NoSchedule"],
    }
    pools = {"main": {"zones": ["a"]}, "locked": locked}
    cluster = {"provider": "eks", "pools": pools}
    if nodes:
        cluster["nodes"] = nodes
    else:
        pools["other"] = {"zones": ["a"], **other}
    return policy(cluster, {"w": subject or pod()}, rules=rules, nodeSets={"secure": "tier=secure"})


def node_pool(architectures, capacities):
    requirements = [
        {"key": ARCH, "operator": "In", "values": architectures},
        {"key": "karpenter.sh/capacity-type", "operator": "In", "values": capacities},
    ]
    spec = {"template": {"spec": {"requirements": requirements}}}
    return thing("NodePool", "burst", "karpenter.sh/v1", spec=spec)


def results(engine, path):
    try:
        return {case.name: engine.run(case).status for case in load_cases(path)}
    except InputError:
        return {}


def compared(engine, folder, before, after):
    """Each rule's result on both sides, as `test` gives it, and the diff."""
    path = write(folder / "a.policy.yaml", before)
    then = results(engine, path)
    commit(folder)
    write(path, after)
    return then, results(engine, path), diff.run(engine, "HEAD", [folder])


@settings(max_examples=12)
@given(old=POOL, new=POOL, old_pod=POD, new_pod=POD)
def test_exactly_the_rules_with_a_new_result_are_listed(engine, old, new, old_pod, new_pod):
    with tempfile.TemporaryDirectory() as folder:
        then, now, changes = compared(
            engine, Path(folder), policy_with(old, old_pod), policy_with(new, new_pod)
        )
    assert len(then) == len(RULES)
    expected = {(name, then[name], now[name]) for name in then if then[name] != now[name]}
    assert {(rule.name, rule.before, rule.after) for rule in changes.rules} == expected
    assert changes or not expected


@pytest.mark.parametrize(
    ("old", "new", "event"),
    [
        ({}, {"labels": {"tier": "secure"}}, "was outside the set secure, and is now wholly in it"),
        ({}, {"labels": {ARCH: "arm64"}}, "changed its architecture"),
        ({}, {"zones": ["a", "b"], "count": 2}, "changed its zones from a to a, b"),
        ({"taints": [SOFT]}, {}, f"lost the taint {SOFT}"),
    ],
)
def test_a_pool_s_change_is_listed_even_with_no_rule(engine, tmp_path, old, new, event):
    *_, changes = compared(engine, tmp_path, policy_with(old, rules=[]), policy_with(new, rules=[]))
    assert f"the pool other {event}" in report.as_text(changes)


@pytest.mark.parametrize(
    ("new", "event"),
    [
        (node_pool(["amd64", "arm64"], ["spot", "on-demand"]), "changed its architecture"),
        (node_pool(["amd64"], ["spot"]), "was partly in the set spot, and is now wholly in it"),
    ],
)
def test_a_node_pool_s_change_is_listed(engine, tmp_path, new, event):
    old = node_pool(["amd64"], ["spot", "on-demand"])
    sides = [policy_with({}, rules=[], nodes=[item]) for item in (old, new)]
    for side in sides:
        side["cluster"]["pools"]["burst"] = {"cpu": 8}
    *_, changes = compared(engine, tmp_path, *sides)
    assert f"the pool burst {event}" in report.as_text(changes)


def test_an_object_that_cannot_be_read_is_listed_when_it_changes(engine, tmp_path):
    def holding(toleration):
        mystery = thing("Mystery", "m", "example.com/v1", spec={"tolerations": [toleration]})
        return policy(pods={"w": [pod(), mystery]})

    *_, changes = compared(engine, tmp_path, holding(SPOT_TAINT), holding({"operator": "Exists"}))
    printed = as_json(changes, {})
    assert [event["text"] for event in printed["events"]] == [
        "not judged in the workload w: the Mystery m changed"
    ]
    assert printed["judged"]["notJudged"] == 1

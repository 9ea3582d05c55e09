"""A test that could examine nothing is an error."""

import pytest

from placeproof import InputError
from support import pod, policy, run, write

PLAIN = {"w": pod()}
NEVER = {"never": "spot"}
CLAIMED = pod(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "home"}}])
FOREIGN = pod(schedulerName="my-own")
BEFORE_START = {
    "no pod of a workload": (
        PLAIN,
        {"pods": {"workload": "ww"}, **NEVER},
        "'ww' matches no pod",
        "Choose from: w.",
    ),
    "one wrong name in a list": (
        PLAIN,
        {"pods": {"role": ["main", "submiter"]}, **NEVER},
        "'submiter' matches no pod",
    ),
    "one wrong kind in a list": (PLAIN, {"pods": {"kind": ["Pod", "Jbo"]}, **NEVER}, "'Jbo' matches no pod"),
    "no pod with all the keys": (PLAIN, {"pods": {"interruptible": True}, **NEVER}, "matches no pod"),
    "every pod left out": (PLAIN, {"pods": {"not": {"workload": "w"}}, **NEVER}, "matches no pod"),
    "an empty selector key": (PLAIN, {"pods": None, **NEVER}, "pods: expected a map"),
    "an unknown name": (
        PLAIN,
        {"never": "spoot"},
        "no node set, pool or node named 'spoot'",
        "Did you mean 'spot'",
    ),
    "a label that no node has": (PLAIN, {"never": "eks.amazonaws.com/capacityType=spot"}, "ON_DEMAND, SPOT"),
    "one empty part of a union": (PLAIN, {"never": ["spot", "a=b"]}, "'a=b' matches no node"),
    "an empty negation": (PLAIN, {"never": {"not": "all"}}, "matches no node"),
    "an only that forbids nothing": (PLAIN, {"only": "all"}, "forbids no node"),
    "a prefers with no rival": (PLAIN, {"prefers": "all"}, "forbids no node"),
    "no assertion": (PLAIN, {"name": "empty"}, "asserts nothing"),
    "an assertion with no value": (PLAIN, {"never": None}, "not a set of nodes"),
    "blockedBy alone": (PLAIN, {"can": "all", "blockedBy": ["taint"]}, "beside never, only or pending"),
    "an xfail on an error": (PLAIN, {"never": "a=b", "xfail": "broken"}, "matches no node"),
}
ON_THE_CLUSTER = {
    "no pod with that request": (PLAIN, {"pods": {"requests": "amd.com/gpu"}, **NEVER}, "matches no pod"),
    "a missing claim": ({"w": CLAIMED}, {"can": "all"}, "no PersistentVolumeClaim 'home'"),
    "a missing node": ({"w": pod(nodeName="general-9")}, NEVER, "'general-9' is not in"),
    "an xfail on an error": ({"w": FOREIGN}, NEVER | {"xfail": "broken"}, "cannot be judged"),
    "another scheduler": ({"w": FOREIGN}, NEVER, "judgeAs"),
}


@pytest.mark.parametrize("case", BEFORE_START.values(), ids=BEFORE_START)
def test_found_before_a_cluster_starts(findings, case):
    with pytest.raises(InputError) as caught:
        findings(pods=case[0], rules=[case[1]])
    assert caught.value.problems[0].at.line > 1
    for part in ("a.policy.yaml:", *case[2:]):
        assert part in str(caught.value)


@pytest.mark.parametrize("case", ON_THE_CLUSTER.values(), ids=ON_THE_CLUSTER)
def test_found_on_the_cluster(findings, case):
    [finding] = findings(pods=case[0], rules=[case[1]])
    assert (finding.json_status, finding.exit_code) == ("error", 2)
    assert case[2] in finding.detail


def test_a_cluster_with_no_spot_node_cannot_prove_never_spot(findings):
    with pytest.raises(InputError, match=r"(?s)'spot' matches no node.*\{pool: spot\}"):
        findings(cluster={"pools": {"general": {}, "spot": {}}}, pods=PLAIN, rules=[NEVER])


def test_a_mistyped_request_is_still_selected(findings):
    rule = {"pods": {"requests": "nvidia.com/gpu"}, "only": "gpu"}
    [finding] = findings(pods={"good": pod(gpu=1), "typo": pod(gpu="one")}, rules=[rule])
    assert (finding.status, finding.failures[0].pods) == ("failed", ["typo/p"])


def test_a_policy_with_no_test(findings):
    with pytest.raises(InputError, match="has no test"):
        findings(pods=PLAIN)


def test_judge_as_asks_kube_scheduler_anyway(findings):
    queued = pod(schedulerName="volcano", tolerations=[{"operator": "Exists"}])
    [finding] = findings(workloads={"w": {"manifest": queued, "judgeAs": "default-scheduler"}}, rules=[NEVER])
    assert finding.status == "failed"


def test_a_folder_with_no_policy(tmp_path):
    result = run("test", cwd=tmp_path)
    assert result.returncode == 2
    assert "nothing is proved" in result.stderr


def test_a_time_out_is_exit_3_even_under_xfail(tmp_path):
    write(tmp_path / "a.policy.yaml", policy(pods=PLAIN, rules=[{"can": "spot", "xfail": "tainted"}]))
    result = run("test", "--backend", "embedded", cwd=tmp_path, env={"PLACEPROOF_TIMEOUT": "0.01"})
    assert result.returncode == 3
    assert "timed out" in result.stdout

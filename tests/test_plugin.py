"""The plugin, by running pytest."""

import json
from xml.etree import ElementTree

import pytest

from support import pod, policy, run, write

PODS = {"w": pod()}
GOOD = {"name": "stays off spot", "never": "spot"}
BAD = {"name": "reaches spot", "can": "spot"}
UNJUDGEABLE = {"name": "gpu pods", "pods": {"requests": "nvidia.com/gpu"}, "only": "gpu"}


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.undo()  # pytester moves HOME, and with it the cache of binaries
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(pytester.path)
    return pytester


def test_collecting_gives_stable_ids_and_starts_nothing(project, monkeypatch):
    monkeypatch.setenv("PLACEPROOF_BIN_DIR", "absent")
    for name in ("a.yaml", "b.yaml"):
        write(project.path / name, policy()["cluster"])
    scenario = {"name": "fills", "steps": [{"run": "w"}, {"expect": {"stays": True}}]}
    write(
        project.path / "x.policy.yml", policy(["a.yaml", "b.yaml"], PODS, rules=[GOOD], scenarios=[scenario])
    )
    result = project.runpytest_subprocess("--collect-only", "-q")
    assert result.ret == 0
    assert result.outlines[:4] == [
        f"x.policy.yml::{name}[{cluster}]"
        for cluster in ("a.yaml", "b.yaml")
        for name in ("stays off spot", "fills")
    ]


def test_k_junit_and_json(project):
    write(
        project.path / "a.policy.yaml",
        policy(pods=PODS, rules=[GOOD, BAD, BAD | {"name": "known spot", "xfail": "why"}, UNJUDGEABLE]),
    )
    result = project.runpytest_subprocess(
        "-k", "spot", "--junitxml=r.xml", "--placeproof-json=r.json", "--placeproof-html=r.html"
    )
    result.assert_outcomes(passed=1, failed=1, xfailed=1, deselected=1)
    assert result.ret == 1
    assert "runtest" not in result.stdout.str()
    cases = {case.get("name"): case for case in ElementTree.parse(project.path / "r.xml").iter("testcase")}
    assert "w/p cannot land on spot" in cases["reaches spot"].find("failure").text
    assert json.loads((project.path / "r.json").read_text())["summary"]["xfailed"] == 1
    assert "reaches spot" in (project.path / "r.html").read_text()
    result.stderr.fnmatch_lines(["placeproof: starting Kubernetes*"])


def test_a_forgotten_file_name_costs_no_policy(project):
    before = write(project.path / "a.policy.yaml", policy(pods=PODS, rules=[GOOD])).read_text()
    result = project.runpytest_subprocess("--placeproof-json", "a.policy.yaml")
    assert (result.ret, (project.path / "a.policy.yaml").read_text()) == (2, before)


def test_the_highest_exit_code_wins_across_workers(project):
    write(project.path / "a.policy.yaml", policy(pods=PODS, rules=[GOOD, BAD]))
    write(project.path / "b.policy.yaml", policy(pods=PODS, rules=[UNJUDGEABLE]))
    result = project.runpytest_subprocess("-n", "2")
    result.assert_outcomes(passed=1, failed=2)
    assert result.ret == 2
    result.stdout.fnmatch_lines(["*placeproof: Kubernetes 1.34.3, embedded backend*"])


def test_a_failed_cluster_is_exit_3_from_the_fixture_too(project, monkeypatch):
    monkeypatch.setenv("PLACEPROOF_BIN_DIR", "absent")
    project.makepyfile("def test_it(placeproof): placeproof.cluster({'pools': {'a': {}}}).kubeconfig")
    result = project.runpytest_subprocess()
    assert result.ret == 3
    result.stdout.fnmatch_lines(["PLACEPROOF_BIN_DIR has no program*"])


def test_a_policy_with_the_wrong_suffix_is_reported(project):
    write(project.path / "gpu-policy.yaml", policy(pods=PODS, rules=[GOOD]))
    result = project.runpytest_subprocess()
    assert result.ret == 2
    result.stdout.fnmatch_lines(["gpu-policy.yaml:1: this Policy would never run*"])


def test_shards_split_the_files_between_them(tmp_path):
    for name in "abc":
        write(tmp_path / f"{name}.policy.yaml", policy(pods=PODS, rules=[GOOD]))
    parts = [run("test", "--shard", f"{i}/2", "--collect-only", "-q", cwd=tmp_path).stdout for i in (1, 2)]
    assert [[line[0] for line in part.splitlines() if "::" in line] for part in parts] == [["a", "c"], ["b"]]
    assert run("test", "--shard", "3/2", cwd=tmp_path).returncode == 2


def test_the_command_runs_scenarios_on_two_workers(pytestconfig):
    report = json.loads(
        run("test", "policies/scenarios", "-n", "2", "--json", cwd=pytestconfig.rootpath).stdout
    )
    assert report["summary"] == {"passed": 8, "failed": 0, "xfailed": 1, "error": 0}

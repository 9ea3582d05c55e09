"""The example policy, as it stands and with each guard removed."""

import json
import shutil

import pytest

from support import DATA, run
from support.command import call


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(DATA / "example", tmp_path / "example")


def edit(path, old, new=""):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_passes_as_it_stands(example):
    result = run("test", cwd=example)
    assert result.returncode == 0, result.stdout
    assert "5 passed" in result.stdout
    assert "provider eks" in result.stdout
    assert "cheap-accel-1" in result.stdout
    assert "starting Kubernetes" in result.stderr
    assert sorted(path.name for path in example.iterdir()) == [
        "cluster.yaml",
        "union.policy.yaml",
        "values.yaml",
    ]


def test_fails_without_the_spot_taint(example):
    edit(example / "cluster.yaml", '    taints: ["union.ai/capacity-type=interruptible:NoSchedule"]\n')
    result = call("test", cwd=example)
    assert result.returncode == 1
    for part in (
        "union.policy.yaml:32: the rule 'the taint alone keeps the Ray submitter off spot' failed",
        "tune/submitter can land on the pool cheap, against 'never: spot'",
        "- the pool cheap has no taint",
        "- no node affinity",
        "is kept off cheap, but not by the taint check",
        "2 failed, 3 passed",
    ):
        assert part in result.stdout


def test_fails_without_the_non_interruptible_requirement(example):
    key = "        non-interruptible-node-selector-requirement:\n"
    edit(
        example / "values.yaml",
        key + "          {key: eks.amazonaws.com/capacityType, operator: In, values: [ON_DEMAND]}\n",
    )
    result = call("test", "--json", cwd=example)
    report = json.loads(result.stdout)
    assert result.returncode == 1
    assert report["summary"] == {"passed": 4, "failed": 1, "xfailed": 0, "error": 0}
    assert report["tests"][0]["failures"] == [
        {
            "pods": ["task[steady,cpu]", "task[steady,gpu]"],
            "problem": "is kept off cheap, cheap-accel, but not by the affinity check",
            "reasons": ["no node affinity"],
        }
    ]


def test_where_prints_the_fixed_json(example):
    report = json.loads(call("where", "union.policy.yaml", "--json", cwd=example).stdout)
    assert (report["backend"], report["kubernetes"]) == ("embedded", "1.34.3")
    assert report["pods"][-1] == {
        "id": "tune/submitter",
        "workload": "tune",
        "variant": [],
        "role": "submitter",
        "cluster": "cluster.yaml",
        "outcome": "schedulable",
        "eligible": ["general-1", "general-2"],
        "pools": ["general"],
        "surely": ["general"],
        "possibly": ["general"],
        "message": "",
    }
    assert report["pods"][3]["variant"] == ["thrifty", "gpu"]
    assert report["pods"][3]["pools"] == ["cheap-accel"]


def test_render_names_origins_and_starts_nothing(example):
    result = call("render", "union.policy.yaml", cwd=example)
    assert (result.returncode, result.stderr) == (0, "")
    assert "from values.yaml:10 (interruptible-tolerations)" in result.stdout
    pods = json.loads(call("render", "union.policy.yaml", "--json", cwd=example).stdout)["pods"]
    assert [origin["kind"] for origin in pods[2]["origins"]] == ["toleration", "affinity"]


def test_render_output_can_be_judged_from_standard_input(example):
    manifest = (DATA / "cases/ray-default-submitter/workload.yaml").read_text()
    rendered = call("render", "-f", "-", stdin=manifest).stdout
    result = call("where", "--cluster", "cluster.yaml", "-f", "-", cwd=example, stdin=rendered)
    assert result.returncode == 0
    rows = [line.split() for line in result.stdout.splitlines()]
    assert ["POD", "general", "cheap", "accel", "cheap-accel", "OUTCOME"] in rows
    assert [row[1:] for row in rows if row[-1:] == ["schedulable"]] == [["yes", "-", "-", "-", "schedulable"]]

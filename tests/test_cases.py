"""Publicly reported placement bugs, through the real command."""

import json

import pytest

from support import DATA
from support.command import call

CASES = sorted(path.parent for path in DATA.glob("cases/*/expected.json"))


def test_every_case_is_here():
    assert len(CASES) == 16


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case):
    expected = json.loads((case / "expected.json").read_text())
    result = call("where", "--json", "--cluster", "nodes.yaml", "-f", "workload.yaml", cwd=case)
    assert result.returncode == 0, result.stderr
    pods = json.loads(result.stdout)["pods"]
    if expected.get("rejected"):
        assert [(pod["outcome"], pod["eligible"]) for pod in pods] == [("rejected", [])]
        assert pods[0]["message"]
        return
    named = {pod["workload"] if pod["role"] == "main" else pod["role"]: pod for pod in pods}
    assert {name: pod["eligible"] for name, pod in named.items()} == expected["eligible"]
    for pod in pods:
        placed = "bypassed" if case.name == "nodename-bypass" else "schedulable"
        assert pod["outcome"] == (placed if pod["eligible"] else "unschedulable")
        assert bool(pod["message"]) != bool(pod["eligible"])

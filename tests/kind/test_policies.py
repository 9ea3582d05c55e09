"""Policies, through the command as a user runs it."""

import subprocess

import pytest

from support import DATA, write
from support.kind import WORKERS, command

pytestmark = pytest.mark.kind


def run(*arguments, cwd):
    done = subprocess.run(command("test", *arguments), cwd=cwd, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("path", "count"), [(DATA / "example", 5), (DATA / "kind", 6)], ids=["the example", "real workers"]
)
def test_policies_pass(tmp_path, path, count):
    status, said = run(path, cwd=tmp_path)
    assert (status, f"{count} passed" in said, "kind cluster" in said) == (0, True, True), said
    assert list(tmp_path.iterdir()) == []


def test_a_broken_rule_fails(tmp_path):
    spec = {"tolerations": [{"operator": "Exists"}], "containers": [{"name": "a", "image": "a"}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "greedy"}, "spec": spec}
    policy = {"apiVersion": "placeproof/v1", "kind": "Policy", "cluster": str(WORKERS)}
    policy |= {"workloads": {"greedy": {"manifest": pod}}, "rules": [{"name": "no spot", "never": "spot"}]}
    status, said = run(write(tmp_path / "broken.policy.yaml", policy), cwd=tmp_path)
    assert (status, "1 failed" in said) == (1, True), said

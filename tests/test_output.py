"""Output that cannot be written, and names that a CI runner could take for commands."""

import subprocess

import pytest

from placeproof import text
from support import COMMAND, pod, policy, run, write

POLICY = policy(pods={"w": pod()}, rules=[{"never": "spot"}])


@pytest.mark.parametrize("target", ["a.policy.yaml/results.xml", "/dev/full"])
def test_a_junit_file_that_cannot_be_written_is_bad_input(tmp_path, target):
    write(tmp_path / "a.policy.yaml", POLICY)
    result = run("test", "--collect-only", f"--junitxml={target}", cwd=tmp_path)
    assert result.returncode == 2
    assert f"cannot write {target}" in result.stderr


@pytest.mark.parametrize("arguments", [["schema"], ["render", "a.policy.yaml"], ["test", "--collect-only"]])
def test_a_full_standard_output_is_reported(tmp_path, arguments):
    write(tmp_path / "a.policy.yaml", POLICY)
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = subprocess.run([*COMMAND, *arguments], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 2
    assert result.stderr == b"cannot write the output: No space left on device\n"


@pytest.mark.parametrize("name", ["a\n::error::b", "a\n  ::error::b", "::error::b", "a ##[error]b"])
def test_a_name_cannot_give_a_ci_runner_a_command(name):
    lines = text.safe(name).splitlines()
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in lines)


def test_only_our_own_annotation_starts_a_line(tmp_path):
    write(tmp_path / "a.policy.yaml", policy(pods={"w": pod("a\n::error::b")}, rules=[{"never": "spot"}]))
    result = run("test", cwd=tmp_path, env={"GITHUB_ACTIONS": "true"})
    lines = [line.lstrip() for line in (result.stdout + result.stderr).splitlines()]
    [command] = [line for line in lines if line.startswith("::")]
    assert command.startswith("::error file=a.policy.yaml")

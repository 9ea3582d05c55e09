import pytest

from placeproof.errors import InputError
from placeproof.files import search
from support import pod, policy, write
from support.command import call

POLICY = policy(pods={"w": pod()}, rules=[{"never": "spot"}])
CONFIGS = {
    "pytest.ini": "",
    "tox.ini": "[pytest]\nnorecursedirs = team",
    "pyproject.toml": '[tool.pytest.ini_options]\nnorecursedirs = ["team/deep", ".*"]',
}


@pytest.mark.parametrize(("name", "settings"), CONFIGS.items(), ids=CONFIGS)
def test_it_finds_what_test_collects(tmp_path, name, settings):
    write(tmp_path / name, settings)
    for folder in (".", "team", "team/deep", "build", ".hidden", "env"):
        write(tmp_path / folder / "a.policy.yaml", POLICY)
    write(tmp_path / "env" / "pyvenv.cfg", "")
    write(tmp_path / "other.policy.yaml", {"apiVersion": "kyverno.io/v1", "kind": "Policy"})
    collected = call("test", "--collect-only", "-q", cwd=tmp_path).stdout.splitlines()
    expected = sorted(tmp_path / line.split("::")[0] for line in collected if "::" in line)
    assert 1 < len(expected) < 6
    assert search.policies([tmp_path]) == expected


def test_a_loop_of_links_ends_and_a_file_counts_once(tmp_path):
    file = write(tmp_path / "a.policy.yaml", POLICY)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert search.policies([tmp_path, file]) == [file]


def test_nothing_is_skipped_in_silence(tmp_path):
    with pytest.raises(InputError, match="there is no policy"):
        search.policies([tmp_path])
    write(tmp_path / "a.yaml", POLICY)
    with pytest.raises(InputError, match=r"(?s)nowhere does not exist.*Rename it to a\.policy\.yaml"):
        search.policies([tmp_path, tmp_path / "nowhere"])


def test_a_policy_in_a_folder_that_is_left_out_gets_a_warning(tmp_path):
    for folder in (".", "build/team", ".hidden", "node_modules"):
        write(tmp_path / folder / "a.policy.yaml", POLICY)
    notes = search.left_out([tmp_path, tmp_path / ".hidden"])
    assert [note.at.file for note in notes] == [str(tmp_path / "build/team/a.policy.yaml")]
    assert notes[0].lead == "warning"


@pytest.mark.parametrize(
    ("flags", "code", "warned"),
    [([], 0, True), (["--strict"], 2, True), (["--strict", "--ignore=build"], 0, False)],
)
def test_strict_does_not_pass_while_a_policy_is_left_out(tmp_path, flags, code, warned):
    write(tmp_path / "a.policy.yaml", POLICY)
    write(tmp_path / "build" / "b.policy.yaml", POLICY)
    result = call("test", "--collect-only", *flags, cwd=tmp_path)
    assert result.returncode == code
    assert ("warning: build/b.policy.yaml:1: this policy does not run" in result.stdout) is warned

"""No policy of ours is skipped, and no other tool's file is claimed."""

import json

import pytest

from placeproof.files import discover
from support import run, write

OURS = "apiVersion: placeproof/v1\nkind: Policy\n"
KYVERNO = "apiVersion: kyverno.io/v1\nkind: Policy\nspec:\n  rules: []\n"
AS_JSON = {"apiVersion": "placeproof/v1", "kind": "Policy"}
FILES = {
    "a policy": ("a.policy.yaml", OURS.encode(), "policy"),
    "the short suffix": ("a.policy.yml", OURS.encode(), "policy"),
    "a misspelt apiVersion": ("a.policy.yaml", b"apiVersion: placeprof/v1\nworkloads: {}\n", "policy"),
    "the same in JSON": ("a.policy.yaml", b'{\n  "apiVersion": "v1",\n  "workloads": {}\n}', "policy"),
    "no apiVersion": ("a.policy.yaml", b"rules: []\nworkloads: {}\n", "policy"),
    "only rules": ("a.policy.yaml", b"rules:\n  - never: spot\n", "policy"),
    "an empty file": ("a.policy.yaml", b"# soon\n---\n", "policy"),
    "another tool's rules": ("a.policy.yaml", b"rules:\n  - id: no-eval\n", None),
    "another tool's": ("a.policy.yaml", KYVERNO.encode(), None),
    "another tool's, in UTF-16": ("a.policy.yaml", KYVERNO.encode("utf-16"), None),
    "another tool's, with no apiVersion": ("a.policy.yaml", b"Version: 2012-10-17\nStatement: []\n", None),
    "another tool's, that mentions us": ("a.policy.yaml", f"# see placeproof\n{KYVERNO}".encode(), None),
    "the wrong suffix": ("spot-policy.yaml", OURS.encode(), "misnamed"),
    "no stem": ("policy.yaml", OURS.encode("utf-8-sig"), "misnamed"),
    "capitals": ("a.Policy.YAML", OURS.encode("utf-16"), "misnamed"),
    "saved by Notepad": ("a.policy.yaml.txt", OURS.replace("\n", "\r\n").encode(), "misnamed"),
    "JSON on one line": ("a.policy.json", json.dumps(AS_JSON).encode(), "misnamed"),
    "indented JSON": ("a.json", json.dumps(AS_JSON, indent=2).encode(), "misnamed"),
    "JSON with tabs": ("a.json", json.dumps(AS_JSON, indent="\t").encode(), "misnamed"),
    "a Cluster": ("cluster.yaml", b"apiVersion: placeproof/v1\nkind: Cluster\n", None),
    "a policy quoted in a ConfigMap": (
        "a.yaml",
        b"data:\n  a: |\n    " + OURS.replace("\n", "\n    ").encode(),
        None,
    ),
    "a policy quoted in a page": ("README.md", OURS.encode(), None),
}


@pytest.mark.parametrize("case", FILES)
def test_a_file(case, tmp_path):
    name, content, expected = FILES[case]
    (path := tmp_path / name).write_bytes(content)
    assert (discover.is_policy(path), discover.is_misnamed(path)) == (
        expected == "policy",
        expected == "misnamed",
    )


def test_a_broken_link_is_claimed_so_that_it_is_reported(tmp_path):
    (path := tmp_path / "a.policy.yaml").symlink_to("gone")
    assert discover.is_policy(path)


def test_the_command_reports_one_and_leaves_the_other(tmp_path):
    write(tmp_path / "spot.yaml", OURS)
    write(tmp_path / "kyverno.policy.yaml", KYVERNO)
    result = run("test", cwd=tmp_path)
    assert result.returncode == 2
    assert "spot.yaml:1: this Policy would never run" in result.stdout
    assert "Rename it to spot.policy.yaml." in result.stdout
    assert "kyverno" not in result.stdout

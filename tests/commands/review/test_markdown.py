"""Markdown is read back with a CommonMark parser, as GitHub would read it."""

import json
import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from placeproof.commands.diff import run as diff
from placeproof.model.codes import Code
from placeproof.model.finding import Failure, Finding
from placeproof.model.remarks import Note
from placeproof.report import github, markdown
from placeproof.report.findings import Results
from support import SPOT_TAINT, pod, policy, write
from support.command import call
from support.git import commit

HOSTILE = "EVIL | `a` ``` <img src=x> @team [b](c) \\| 100%,x::y\n\n# EVIL"
RULES = [{"name": "fine", "never": "gpu"}, {"name": HOSTILE, "never": "spot"}]


def tokens(document):
    parsed = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(document)
    return [each for token in parsed for each in (token.children or [token])]


def outside_code(document):
    return [
        (each.type, "" if each.type in ("code_inline", "fence") else each.content)
        for each in tokens(document)
    ]


def failed(text, **more):
    failures = [Failure([text], text, [text])]
    keys = {
        "name": text,
        "file": text,
        "cluster": text,
        "failures": failures,
        "notes": [Note(Code.ASIDE, text)],
        **more,
    }
    return Finding(kind="rule", line=3, status="failed", exit_code=1, **keys)


@given(st.text("`|\\<>@*_#[]()~&\n\r\x1b\u2028 a", min_size=1, max_size=12))
@example(HOSTILE)
@example("`" * 900)
def test_no_text_changes_the_structure(text):
    assert outside_code(markdown.of_results(Results([failed(text)]))) == outside_code(
        markdown.of_results(Results([failed("plain")]))
    )


def test_a_long_report_fits_a_comment_with_its_failures_first():
    passed = [Finding(kind="rule", name=f"é{n}" * 20, file="a", line=n, status="passed") for n in range(5000)]
    document = markdown.of_results(Results([*passed, failed("needle", detail="long\n" * 10_000)]))
    assert len(document.encode()) < 65_536
    assert document.startswith("### Placement policies: 1 failed, 5,000 passed\n\n**Failed:** `needle`")
    assert "too long for a comment" in document[-200:]


def test_a_diff_keeps_names_in_code(engine, tmp_path):
    file = tmp_path / "EVIL`|@team<b>.policy.yaml"
    matrix = {"axis": {HOSTILE: {}}}
    commit(write(file, policy(workloads={"w": {"manifest": pod(), "matrix": matrix}})).parent)
    write(file, policy(workloads={"w": {"manifest": pod(tolerations=[SPOT_TAINT]), "matrix": matrix}}))
    document = markdown.of_diff(diff.run(engine, "HEAD", [tmp_path]), engine.ran_on)
    assert "- gains `cheap` (spot)" in document
    assert "EVIL" in document
    assert "EVIL" not in str(outside_code(document))


def test_where(tmp_path):
    file = write(tmp_path / "a.policy.yaml", policy(pods={"w": pod(), "big": pod(cpu="99")}))
    lines = call("where", file, "--format", "markdown").stdout.splitlines()
    assert "| Pod | `general` | `cheap` | `accel` | Outcome |" in lines
    assert "| `w/p` | yes | - | - | schedulable |" in lines
    assert any(line.startswith("big/p: 0/4 nodes are available") for line in lines)


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--format", "markdwon"], "Did you mean 'markdown'?"),
        (["--format", "markdown", "--json"], "Give --json or --format."),
        (["--html", "a.policy.yaml"], "would replace a.policy.yaml"),
        (["--html", "."], "it is a folder"),
        (["--html", "a.policy.yaml/page.html"], "not a folder"),
    ],
)
def test_bad_flags_are_refused_before_any_work(tmp_path, flags, told):
    file = write(tmp_path / "a.policy.yaml", "precious")
    result = call("test", *flags, cwd=tmp_path)
    assert (result.returncode, result.stdout, file.read_text()) == (2, "", "precious")
    assert told in result.stderr


@pytest.fixture
def actions(tmp_path):
    write(
        tmp_path / "deploy" / "a.policy.yaml", policy(pods={"w": pod(tolerations=[SPOT_TAINT])}, rules=RULES)
    )
    summary = write(tmp_path / "summary.md", "earlier\n")
    return {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(tmp_path), "GITHUB_STEP_SUMMARY": str(summary)}


def annotations(output):
    return [line for line in output.splitlines() if line.startswith("::")]


@pytest.mark.parametrize("output", ["json", "markdown"])
def test_annotations_leave_standard_output_clean(tmp_path, actions, output):
    result = call("test", "--format", output, cwd=tmp_path / "deploy", env=actions)
    assert result.returncode == 1
    lines = (tmp_path / "deploy" / "a.policy.yaml").read_text().splitlines()
    number = 1 + next(index for index, line in enumerate(lines) if "EVIL" in line)
    [annotation] = annotations(result.stderr)
    assert annotation.startswith(f"::error file=deploy/a.policy.yaml,line={number},title=EVIL")
    assert "100%25%2Cx%3A%3Ay%0A%0A# EVIL (inline)::w/p can land on the pool cheap" in annotation
    summary = (tmp_path / "summary.md").read_text()
    assert summary.startswith("earlier\n\n### Placement policies: 1 failed, 1 passed")
    if output == "json":
        assert json.loads(result.stdout)["summary"]["failed"] == 1
    else:
        assert summary == f"earlier\n\n{result.stdout}"


def test_plain_pytest_annotates_a_file_that_cannot_be_read(tmp_path, actions, monkeypatch):
    write(tmp_path / "deploy" / "a.policy.yaml", "apiVersion: placeproof/v1\nkind: Policy\n\tcluster: x\n")
    for name, value in actions.items():
        monkeypatch.setenv(name, value)
    result = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    [annotation] = annotations(result.stdout)
    assert annotation.startswith("::error file=deploy/a.policy.yaml,line=3,")
    assert "1 error" in (tmp_path / "summary.md").read_text()


def test_a_summary_that_is_full_or_cannot_be_written_is_left_alone(tmp_path, monkeypatch):
    said, full = [], write(tmp_path / "summary.md", "x" * (2**20 - 2))
    monkeypatch.setattr("placeproof.progress.write", said.append)
    for target in (full, tmp_path):
        monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(target))
        github.summarise("report")
    assert full.stat().st_size == 2**20 - 2
    assert ["is full" in said[0], "cannot write" in said[1]] == [True, True]

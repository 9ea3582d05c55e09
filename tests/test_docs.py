"""The docs' examples run, and their links lead somewhere."""

import re
import shlex
import shutil
import sys
from types import ModuleType

import pytest
import typer

from placeproof import cli
from placeproof.engine.suite import load_cases
from placeproof.files import documents
from placeproof.policy.base import validate
from placeproof.policy.cluster import ClusterFile
from placeproof.policy.policy import PolicyFile
from placeproof.report.findings import as_text
from placeproof.workloads import kinds
from support import ROOT, pod, policy, thing, write
from support.command import call
from support.kinds import unproven
from support.pages import FENCE, follow

README = ROOT / "README.md"
PAGES = [*sorted(ROOT.glob("docs/*.md")), ROOT / "CHANGELOG.md"]


def blocks(language, pattern="", pages=(README, *PAGES)):
    found = [
        pytest.param(text, id=page.name)
        for page in pages
        for kind, text in FENCE.findall(page.read_text())
        if re.fullmatch(language, kind) and re.search(pattern, text, re.MULTILINE)
    ]
    assert found
    return found


def test_the_readme_s_gate_is_what_init_writes_and_its_finding_is_real(tmp_path):
    example = shutil.copytree(ROOT / "example", tmp_path / "example")
    assert follow(README, example) == [0]
    repository = shutil.copytree(ROOT / "policies" / "gate" / "repository", tmp_path / "sound")
    shutil.rmtree(repository / "trial")
    assert call("init", cwd=repository).returncode == 0
    [shown] = blocks("yaml", "discover", [README])
    assert (repository / "placement" / "placement.policy.yaml").read_text() == shown.values[0]


def test_the_example_s_gate_passes():
    assert call("test", "--strict", "example", cwd=ROOT).returncode == 0


def test_the_audit_s_page_shows_what_it_prints():
    assert follow(ROOT / "docs" / "audit.md", ROOT) == [0]


@pytest.mark.parametrize("text", blocks("yaml", r"\AapiVersion: .*\nkind: Policy", PAGES))
def test_whole_policies_pass(engine, tmp_path, text):
    found = [engine.run(case) for case in load_cases(write(tmp_path / "a.policy.yaml", text))]
    assert [as_text(each) for each in found if each.status != "passed"] == []


@pytest.mark.parametrize("text", blocks("yaml", r"\A(?!# \S+\.yaml)(?s:.*)^(workloads|pools):", PAGES))
def test_parts_of_files_are_valid(text):
    [part] = documents.parse(text, "page")
    if "pools" in part:
        assert validate(ClusterFile, part).pools
    else:
        assert validate(PolicyFile, policy() | part).workloads


@pytest.mark.parametrize("text", blocks("python", "def test_"))
def test_python_examples_pass(placeproof, text):
    names = {}
    exec(text, names)
    [test] = (value for name, value in names.items() if name.startswith("test_"))
    test(placeproof)


@pytest.mark.parametrize("text", blocks("python", "def render"))
def test_the_sample_kind_cannot_drop_a_field(tmp_path, monkeypatch, text):
    module = ModuleType("widget")
    exec(text, vars(module))
    monkeypatch.setitem(sys.modules, f"{kinds.__name__}.widget", module)
    monkeypatch.setitem(kinds._MODULES, ("example.com", "Widget"), "widget")

    def widget(**keys):
        template = {"spec": pod(nodeSelector={"pool": "a"})["spec"]}
        return thing("Widget", version="example.com/v1", spec={"template": template, **keys})

    assert unproven(tmp_path, widget(nodeSelector={"pool": "b"})) == ""
    lost = widget(tolerations=[{"operator": "Exists"}])
    assert "tolerations is set here, and no pod gets it" in unproven(tmp_path, lost)


@pytest.mark.parametrize("text", blocks("console", r"^\$ placeproof where tests/"))
def test_where_prints_what_is_shown(text):
    command, _, shown = text.partition("\n")
    assert call(*shlex.split(command)[2:], cwd=ROOT).stdout == shown


@pytest.mark.parametrize("text", blocks("sh|console", r"^(\$ )?placeproof \w"))
def test_commands_and_their_flags_exist(text):
    commands = typer.main.get_command(cli.build()).commands
    for line in re.findall(r"^(?:\$ )?placeproof (\w[^|\n]*)", text, re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        known = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", FENCE.sub("", page.read_text())
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES if f"({page.relative_to(ROOT)})" not in README.read_text()] == []


def test_the_tutorial_goes_from_a_failure_to_a_pass(tmp_path):
    assert follow(ROOT / "docs" / "tutorial.md", tmp_path) == [1, 0, 0, 0]


def test_the_architecture_s_new_kind_gives_a_pod():
    [block] = blocks("python", "def render", [ROOT / "docs" / "architecture.md"])
    names = {}
    exec(block.values[0], names)
    widget = thing("Widget", "w", "example.com/v1", spec={"template": {"spec": pod()["spec"]}})
    [template] = names["render"](widget, None).templates
    assert template.pod["spec"] == pod()["spec"]

"""The recipes in docs/ci.md."""

import os
import re
import shlex
import subprocess
import sys

import pytest
import typer
import yaml

from placeproof import cli, tools
from support import ROOT, write

PAGE = (ROOT / "docs" / "ci.md").read_text()
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
HOOKS = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
ACTIONLINT = tools.Package("actionlint", "1.7.12", ("actionlint",))


def recipe(name):
    [text] = re.findall(rf"```yaml\n(# \S*{re.escape(name)}.*?)```", PAGE, re.DOTALL)
    return text


def lint(workflow, file="-", cwd=None):
    command = [tools.on_path_or_fetched(ACTIONLINT), "-no-color", file]
    return subprocess.run(command, input=workflow, cwd=cwd, capture_output=True, text=True, timeout=120)


def sharded(workflow):
    [(strategy, command)] = re.findall(r"\| GitHub Actions \| `(.*?)` \| `(.*?)` \|", PAGE)
    assert "    steps:" in workflow
    assert "placeproof test -n 2" in workflow
    return workflow.replace("    steps:", f"    {strategy}\n    steps:").replace(
        "placeproof test -n 2", command
    )


@pytest.mark.parametrize("change", [str, sharded])
def test_actionlint_accepts_the_github_recipe(change):
    result = lint(change(recipe("placement.yaml")))
    assert (result.returncode, result.stdout) == (0, "")


def test_actionlint_accepts_the_nightly_recipe():
    assert lint(recipe("verify.yaml")).stdout == ""


def test_actionlint_would_notice_a_mistake():
    assert "fetch-dept" in lint(recipe("placement.yaml").replace("fetch-depth", "fetch-dept")).stdout


def test_the_gitlab_recipe_caches_the_folder_that_it_names():
    base = yaml.safe_load(recipe(".gitlab-ci"))[".placeproof"]
    [cached] = base["cache"]["paths"]
    assert base["variables"]["PLACEPROOF_CACHE_DIR"] == f"$CI_PROJECT_DIR/{cached}"


def test_the_recipes_use_commands_and_flags_that_exist():
    commands = typer.main.get_command(cli.build()).commands
    lines = re.findall(r"(?:run: |- |\| `)placeproof ([^`>\n]+)", PAGE)
    lines += re.findall(r"command: (.*)", PAGE)
    lines += [ACTION["inputs"]["command"]["default"], *(hook["entry"].partition(" ")[2] for hook in HOOKS)]
    assert len(lines) == 12
    for name, *arguments in map(shlex.split, lines):
        known = {flag for parameter in commands[name].params for flag in parameter.opts}
        passed_on = {"-n", "--junitxml"} if name == "test" else set()
        assert {word.partition("=")[0] for word in arguments if word.startswith("-")} <= known | passed_on


@pytest.mark.parametrize(("key", "code"), [("command", 0), ("comand", 1)])
def test_actionlint_checks_the_action_and_the_workflow_that_uses_it(tmp_path, key, code):
    (tmp_path / ".git").mkdir()
    write(tmp_path / "action.yml", (ROOT / "action.yml").read_text())
    workflow = recipe("audit.yaml").replace("OWNER/placeproof@COMMIT", "./").replace("command:", f"{key}:")
    path = write(tmp_path / ".github" / "workflows" / "audit.yaml", workflow)
    result = lint(None, path, tmp_path)
    assert result.returncode == code, result.stdout


def test_actionlint_accepts_the_action_s_steps():
    """It does not look inside a composite action, so the steps are put in a job."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    assert (
        lint(yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})).stdout == ""
    )


def test_the_action_passes_its_command_on_as_text(tmp_path):
    (tmp_path / "placeproof").symlink_to(sys.prefix)
    environment = os.environ | {"RUNNER_TEMP": str(tmp_path), "COMMAND": "audit '$(echo a) b'"}
    script = ACTION["runs"]["steps"][-1]["run"]
    result = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert result.returncode == 2
    assert "$(echo a) b is not a folder" in result.stderr


def test_the_hooks_run_once_for_every_commit():
    [repository] = yaml.safe_load(recipe(".pre-commit-config"))["repos"]
    assert {hook["id"] for hook in repository["hooks"]} <= {hook["id"] for hook in HOOKS}
    for hook in HOOKS:
        assert not hook["pass_filenames"]
        assert hook["always_run"]
        assert hook["stages"] == ["pre-commit", "pre-merge-commit", "manual"]


def test_the_audit_recipe_may_upload_in_a_private_repository():
    permissions = yaml.safe_load(recipe("audit.yaml"))["permissions"]
    assert permissions == {"actions": "read", "contents": "read", "security-events": "write"}


def test_the_action_s_cache_key_follows_placeproof_s_source(tmp_path):
    _, install, cache, _ = ACTION["runs"]["steps"]
    assert "steps.install.outputs.source" in cache["with"]["key"]
    script = install["run"].partition("pytest-xdist")[2]
    output = tmp_path / "output"
    environment = os.environ | {"GITHUB_ACTION_PATH": str(tmp_path), "GITHUB_OUTPUT": str(output)}
    for version in ("1", "1", "2"):
        write(tmp_path / "src" / "programs.py", f"HELM = {version}")
        subprocess.run(["bash", "-ec", script], env=environment, check=True)
    first, same, upgraded = output.read_text().split()
    assert first == same
    assert first != upgraded

"""The recipes in docs/ci.md."""

import re
import shlex
import subprocess

import pytest
import typer
import yaml

from placeproof import cli, tools
from support import ROOT

PAGE = (ROOT / "docs" / "ci.md").read_text()
ACTIONLINT = tools.Package("actionlint", "1.7.12", ("actionlint",))


def recipe(name):
    [text] = re.findall(rf"```yaml\n(# \S*{re.escape(name)}.*?)```", PAGE, re.DOTALL)
    return text


def lint(workflow):
    command = [tools.on_path_or_fetched(ACTIONLINT), "-no-color", "-"]
    return subprocess.run(command, input=workflow, capture_output=True, text=True, timeout=120)


def sharded(workflow):
    [(strategy, command)] = re.findall(r"\| GitHub Actions \| `(.*?)` \| `(.*?)` \|", PAGE)
    assert "    steps:" in workflow
    assert "placeproof test -n 2" in workflow
    return workflow.replace("    steps:", f"    {strategy}\n    steps:").replace(
        "placeproof test -n 2", command
    )


@pytest.mark.parametrize("change", [str, sharded])
def test_actionlint_accepts_the_github_recipe(change):
    result = lint(change(recipe(".github")))
    assert (result.returncode, result.stdout) == (0, "")


def test_actionlint_would_notice_a_mistake():
    assert "fetch-dept" in lint(recipe(".github").replace("fetch-depth", "fetch-dept")).stdout


def test_the_gitlab_recipe_caches_the_folder_that_it_names():
    base = yaml.safe_load(recipe(".gitlab-ci"))[".placeproof"]
    [cached] = base["cache"]["paths"]
    assert base["variables"]["PLACEPROOF_CACHE_DIR"] == f"$CI_PROJECT_DIR/{cached}"


def test_the_recipes_use_commands_and_flags_that_exist():
    commands = typer.main.get_command(cli.build()).commands
    lines = re.findall(r"(?:run: |- |\| `)placeproof ([^`>\n]+)", PAGE)
    assert len(lines) == 6
    for name, *arguments in map(shlex.split, lines):
        known = {flag for each in commands[name].params for flag in each.opts}
        passed_on = {"-n", "--junitxml"} if name == "test" else set()
        assert {each.partition("=")[0] for each in arguments if each.startswith("-")} <= known | passed_on

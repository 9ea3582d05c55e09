"""What a user gets from installing, and what it does to a project that has tests of its own."""

import json
import os
import shutil
import subprocess
import zipfile

import pytest

from support import DATA, ROOT, pod, policy, run, write
from support.install import OFFLINE, PIP, PROJECT, call, environment, repository

HEAVY = {
    "kubernetes",
    "pydantic",
    "yaml",
    "typer",
    "urllib3",
    "tenacity",
    "cryptography",
    "rattler",
    "filelock",
}
# Runs a module as `python -m` does, and records what it imported and started.
WATCHED = """
import atexit, json, runpy, sys
started = []
sys.addaudithook(lambda event, given: event == "subprocess.Popen" and started.append(str(given[1])))
atexit.register(lambda: json.dump({"modules": list(sys.modules), "started": started}, open(record, "w")))
_, record, *sys.argv = sys.argv
runpy.run_module(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("checkout"))


@pytest.fixture(scope="module")
def wheel(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(*PIP, "wheel", *OFFLINE, "--no-deps", "--wheel-dir", folder, checkout)
    [path] = folder.iterdir()
    return path


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return environment(tmp_path_factory.mktemp("from wheel"), wheel)


@pytest.fixture
def from_git(checkout, tmp_path_factory):
    building = PROJECT["build-system"]["requires"]
    return environment(tmp_path_factory.mktemp("from git"), f"git+{checkout.as_uri()}", *building)


def watched(programs, record, *arguments, cwd):
    command = [programs / "python", "-P", "-c", WATCHED, record, *arguments]
    env = {"PATH": os.environ["PATH"], "HOME": str(record.parent)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    found = json.loads(record.read_text())
    return done, set(found["modules"]), found["started"]


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel, checkout):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (path for path in (checkout / "src").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert packed == {str(path.relative_to(checkout / "src")) for path in files}
    assert "placeproof/py.typed" in packed


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_a_first_policy_passes(source, request, tmp_path):
    programs = request.getfixturevalue(source)
    home = call(programs / "python", "-c", "import placeproof; print(placeproof.__file__)", cwd=tmp_path)
    assert home.startswith(str(programs.parent))
    call(programs / "placeproof", "init", cwd=tmp_path)
    passed = json.loads(call(programs / "placeproof", "test", "--json", cwd=tmp_path))["summary"]["passed"]
    assert passed > 0
    assert f" {passed} passed" in call(programs / "python", "-P", "-m", "pytest", cwd=tmp_path)


@pytest.mark.parametrize(("typed", "offered"), [("wh", "where"), ("test --back", "--backend")])
def test_completion_in_bash(from_wheel, typed, offered):
    script = f"""
        PATH=$1:$PATH
        eval "$(placeproof --show-completion)"
        complete=$(complete -p placeproof | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        COMP_WORDS=(placeproof {typed}) COMP_CWORD={len(typed.split())}
        $complete placeproof
        echo "${{COMPREPLY[@]}}"
    """
    assert call("bash", "-ec", script, "bash", from_wheel).split() == [offered]


def test_a_project_with_no_policies_is_unchanged(from_wheel, tmp_path):
    project = tmp_path / "project"
    write(project / "test_own.py", "def test_good(): pass\ndef test_bad(): assert 1 == 2\n")
    write(project / "broken.yaml", "a: [")
    write(project / "kyverno.policy.yaml", "apiVersion: kyverno.io/v1\nkind: Policy\n")
    command = ["pytest", "-qq", "-rA", "-Werror", "-p", "no:cacheprovider"]
    loaded, modules, started = watched(from_wheel, tmp_path / "record", *command, cwd=project)
    blocked, before, _ = watched(
        from_wheel, tmp_path / "record", *command, "-p", "no:placeproof", cwd=project
    )
    assert (loaded.returncode, loaded.stdout, loaded.stderr) == (1, blocked.stdout, blocked.stderr)
    assert "PASSED test_own.py::test_good" in loaded.stdout
    ours = ("", ".errors", ".plugin", ".files", ".files.discover", ".version")
    assert modules - before == {f"placeproof{name}" for name in ours}
    assert started == []
    assert not (tmp_path / ".cache").exists()


def test_help_imports_none_of_the_work(from_wheel, tmp_path):
    done, modules, started = watched(from_wheel, tmp_path / "record", "placeproof", "--help", cwd=tmp_path)
    assert (done.returncode, started) == (0, [])
    assert modules & {*HEAVY, "pytest", "placeproof.engine"} == {"typer"}


@pytest.mark.parametrize("command", ["test", "where", "explain", "render", "mutate"])
def test_bad_input_starts_nothing(from_wheel, tmp_path, command):
    shutil.copytree(DATA / "example", project := tmp_path / "project")
    write(project / "typo.policy.yaml", policy(pods={"app": pod()}, rules=[{"nevr": "spot"}]))
    arguments = ["."] if command in ("test", "mutate") else ["typo.policy.yaml"]
    done, modules, started = watched(
        from_wheel, tmp_path / "r", "placeproof", command, *arguments, cwd=project
    )
    assert (done.returncode, started) == (2, [])
    assert "Did you mean 'never'?" in done.stdout + done.stderr
    assert not modules & {"kubernetes", "cryptography", "rattler", "tenacity"}


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_the_command_ignores_the_projects_own_test_set_up(tmp_path, flags):
    write(tmp_path / "conftest.py", "import not_installed")
    write(tmp_path / "tests" / "test_own.py", "import not_installed")
    write(tmp_path / "deploy" / "__init__.py", "import not_installed")
    write(tmp_path / "deploy" / "a.policy.yaml", policy(pods={"app": pod()}, rules=[{"never": "spot"}]))
    write(
        tmp_path / "pytest.ini",
        """
        [pytest]
        addopts = --cov=app -m unit -p not_installed --strict-config --doctest-modules
        testpaths = tests
        required_plugins = pytest-django
        filterwarnings = error, ignore::not_installed.Warning
        usefixtures = database
        minversion = 99
        DJANGO_SETTINGS_MODULE = app.settings
        """,
    )
    before = sorted(tmp_path.rglob("*"))
    env = {"PYTEST_ADDOPTS": "--cov", "PYTEST_PLUGINS": "not_installed"}
    result = run("test", "--json", *flags, cwd=tmp_path, env=env)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["summary"]["passed"] == 1
    assert sorted(tmp_path.rglob("*")) == before


def test_an_audit_works_from_the_wheel(from_wheel, tmp_path):
    shutil.copytree(ROOT / "example", tmp_path / "example")
    printed = call(from_wheel / "placeproof", "audit", "example", "--html", "audit.html", cwd=tmp_path)
    assert "3 findings." in printed
    assert "cpu-on-accelerator" in (tmp_path / "audit.html").read_text()

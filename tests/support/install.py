"""New environments, made with no network: they borrow just the declared dependencies from this one."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PIP = [sys.executable, "-m", "pip", "--quiet", "--no-cache-dir", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-build-isolation"]


def call(*command, cwd=None):
    ours = ("GITHUB_", "GIT_", "PYTEST_", "PYTHONPATH", "PIP_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repository(folder):
    """The working tree's package, committed to a repository of its own."""
    shutil.copytree(ROOT / "src", folder / "src")
    for path in ROOT.iterdir():
        if path.is_file() and path.name != ".git":
            shutil.copy(path, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Add the package"]):
        call(*git, *arguments, cwd=folder)
    return folder


def environment(folder, source, *more):
    """The bin folder of a new environment in which pip has installed `source`."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for each in _closure([*PROJECT["project"]["dependencies"], *more]):
        for name in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(each.locate_file(name))
    call(*PIP, "--python", folder / "bin" / "python", "install", *OFFLINE, source)
    return folder / "bin"


def _closure(requirements, extras=()):
    for wanted in map(Requirement, requirements):
        if not wanted.marker or any(wanted.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield (found := distribution(wanted.name))
            yield from _closure(found.requires or (), wanted.extras)

"""`make lint` holds imports to the layout. These tests show that its contracts can fail."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT

FORBIDDEN = {
    "a rule reaches a cluster": ("rules/judging.py", "import placeproof.scheduler.session"),
    "the model reads a file": ("model/pod.py", "import placeproof.files.files"),
    "one feature uses another": ("commands/diff/run.py", "import placeproof.commands.mutate.run"),
    "the engine knows pytest": ("engine/suite.py", "import pytest"),
    "a command takes the raw verdict": ("commands/diff/run.py", "import placeproof.model.verdict"),
    "a folder has no layer": ("extra/__init__.py", "import placeproof.data"),
}


def lint_with(folder, file, line):
    """Run import-linter on a copy of the source in which a file has one more line."""
    source = shutil.copytree(ROOT / "src" / "placeproof", folder / "placeproof")
    (source / file).parent.mkdir(exist_ok=True)
    with (source / file).open("a") as module:
        module.write(f"\n{line}\n")
    command = [
        Path(sys.executable).with_name("lint-imports"),
        "--no-cache",
        "--config",
        ROOT / "pyproject.toml",
    ]
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_an_import_from_an_earlier_layer_is_allowed(tmp_path):
    result = lint_with(tmp_path, "rules/judging.py", "import placeproof.model.pod")
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("case", FORBIDDEN.values(), ids=FORBIDDEN)
def test_an_import_against_the_layout_is_refused(tmp_path, case):
    result = lint_with(tmp_path, *case)
    assert result.returncode == 1
    assert "BROKEN" in result.stdout

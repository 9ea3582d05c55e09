import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock

from support import ROOT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def oracle(tmp_path_factory):
    """Runs a script of this folder on some cases, with the real packages. The first use installs them."""
    home, requirements = ROOT / ".venv-oracle", ROOT / "requirements-oracle.txt"
    python, stamp = home / "bin" / "python", home / "installed.txt"
    wanted = f"{sys.version}\n{home}\n{requirements.read_text()}"
    home.mkdir(exist_ok=True)
    with FileLock(home / "install.lock"):
        if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
            run(sys.executable, "-m", "venv", home)
            run(python, "-m", "pip", "install", "--quiet", "--no-compile", "-r", requirements)
            stamp.write_text(wanted)
    # Polyaxon looks for its settings under the home and working folders.
    empty = tmp_path_factory.mktemp("polyaxon-home")
    env = {key: value for key, value in os.environ.items() if not key.startswith("POLYAXON_")}
    env["HOME"] = str(empty)

    def ask(script_name, cases):
        script = Path(__file__).with_name(script_name)
        return json.loads(run(python, "-I", script, input=json.dumps(cases), env=env, cwd=empty))

    return ask


@pytest.fixture(scope="session")
def polyaxon(oracle):
    return partial(oracle, "ask_polyaxon.py")
